//! Writing a field without its cloud.

use std::path::Path;

use super::PACKED_LABELS;
use crate::cloud::{Field, Scalar};
use crate::error::{Error, Result};
use crate::io::column::Column;
use crate::io::numeric::numbers;
use crate::io::text::{Digits, write_rows};
use crate::io::{atomic, loss, npy, records, split_name};

/// Writes `field` as the extension of `path` says, whole or not at all: `.npy`, `.label`, or else text.
///
/// Only a `.label` has room for `instances`, and only an NPY takes a `dtype`. Returns warnings about rounding.
pub fn write_labels(
    path: &Path,
    field: &Field,
    instances: Option<&Field>,
    dtype: Option<Scalar>,
) -> Result<Vec<String>> {
    let (mut column, mut warnings) = (Column::from(field), Vec::new());
    column.store_packed_color_as_integer();
    match &*split_name(path).1.to_ascii_lowercase() {
        "npy" => {
            dtype.inspect(|&dtype| loss::store_as_asked(&mut column, dtype, &mut warnings));
            let shape = [column.rows(), column.count];
            atomic::write(path, |out| {
                npy::write_header(out, column.stored, &shape[..if field.count == 1 { 1 } else { 2 }])?;
                records::write(out, &[column])
            })
        }
        PACKED_LABELS => {
            let mut words: Vec<_> = halves(field)?.collect();
            for (word, instance) in words.iter_mut().zip(instances.map(halves).transpose()?.into_iter().flatten()) {
                *word |= instance << 16;
            }
            atomic::write_bytes(path, bytemuck::cast_slice(&words))
        }
        _ => atomic::write(path, |out| write_rows(out, &[column], b' ', Digits::OfF64)),
    }?;
    Ok(warnings)
}

/// The numbers of `field`, if each fits half of a `.label`'s word.
fn halves(Field { name, count, values }: &Field) -> Result<impl Iterator<Item = u32>> {
    let cause = match numbers(values).find(|&number| f64::from(number as u16) != number) {
        _ if *count > 1 => format!("the field {name:?} has {count} numbers in a row"),
        Some(number) => format!("the field {name:?} holds {number}"),
        None => return Ok(numbers(values).map(|number| number as u32)),
    };
    Err(Error::input(cause, ".label holds one whole number from 0 to 65,535, so write .npy or .txt"))
}
