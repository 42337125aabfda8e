//! A field on its way into a file: perhaps renamed or stored as another type, and not copied for either.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::numeric::{convert, numbers};
use crate::cloud::{Field, Scalar, Values};

#[derive(Clone, Debug)]
pub struct Column<'a> {
    pub name: String,
    pub count: usize,
    pub values: Cow<'a, Values>,
    /// The type in the file.
    pub stored: Scalar,
}

impl<'a> From<&'a Field> for Column<'a> {
    fn from(Field { name, count, values }: &'a Field) -> Self {
        Self { name: name.clone(), count: *count, values: Cow::Borrowed(values), stored: values.scalar() }
    }
}

impl Column<'_> {
    pub fn owned(name: &str, values: impl Into<Values>) -> Self {
        let values = values.into();
        Self { name: name.to_owned(), count: 1, stored: values.scalar(), values: Cow::Owned(values) }
    }

    /// Whether this column stands for `field`.
    pub fn is(&self, field: &Field) -> bool {
        std::ptr::eq(&*self.values, &field.values)
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.count
    }

    /// Bytes per row in the file.
    pub fn size(&self) -> usize {
        self.count * self.stored.size()
    }

    /// One name for each number in a row.
    pub fn names(&self) -> Vec<String> {
        match self.count {
            1 => vec![self.name.clone()],
            count => (0..count).map(|index| format!("{}_{index}", self.name)).collect(),
        }
    }

    /// One column for each number in a row.
    pub fn split(&self) -> Vec<Self> {
        let size = self.values.scalar().size();
        let part = |(index, name): (usize, String)| {
            let mut values = Values::zeros(self.values.scalar(), self.rows());
            let numbers = self.values.as_bytes().chunks_exact(size).skip(index).step_by(self.count);
            values.as_bytes_mut().chunks_exact_mut(size).zip(numbers).for_each(|(to, from)| to.copy_from_slice(from));
            Self::owned(&name, values)
        };
        self.names().into_iter().enumerate().map(part).collect()
    }

    /// The bytes of `rows` in the stored type.
    pub fn bytes(&self, rows: Range<usize>) -> Cow<'_, [u8]> {
        if self.stored == self.values.scalar() {
            return Cow::Borrowed(&self.values.as_bytes()[rows.start * self.size()..rows.end * self.size()]);
        }
        Cow::Owned(
            convert(&self.values, rows.start * self.count..rows.end * self.count, self.stored).as_bytes().to_vec(),
        )
    }

    /// Keeps the type of a packed color for a typed text file, unless one is NaN. PCL prints integers too.
    pub fn protect_packed_color(&mut self) {
        if matches!(&*self.values, Values::F32(colors) if colors.iter().any(|color| !color.is_finite())) {
            self.store_packed_color_as_integer();
        }
    }

    pub fn store_packed_color_as_integer(&mut self) {
        if let Values::F32(colors) = &*self.values
            && Field::with_count(&self.name, self.count, Vec::<f32>::new()).is_packed_color()
        {
            *self = Self::owned(&self.name, colors.iter().map(|color| color.to_bits()).collect::<Vec<_>>());
        }
    }

    /// The most that storing moves a number.
    pub fn rounding(&self) -> f64 {
        let round = match self.stored {
            stored if stored == self.values.scalar() => return 0.0,
            Scalar::F32 => |number: f64| f64::from(number as f32),
            _ => |number: f64| number,
        };
        let of_integer = |number: i128| (round(number as f64) as i128 - number).abs() as f64;
        match &*self.values {
            Values::U64(numbers) => numbers.iter().map(|&number| of_integer(number.into())).fold(0.0, f64::max),
            Values::I64(numbers) => numbers.iter().map(|&number| of_integer(number.into())).fold(0.0, f64::max),
            values => numbers(values).map(|number| (round(number) - number).abs()).fold(0.0, f64::max),
        }
    }
}

/// Gives a repeated name a number, and says so.
pub fn make_unique<'a>(names: impl Iterator<Item = &'a mut String>, warnings: &mut Vec<String>) {
    let mut seen = HashSet::new();
    for (index, name) in names.enumerate() {
        let given = name.clone();
        while !seen.insert(name.clone()) {
            *name = format!("{name}_{index}");
        }
        if *name != given {
            warnings.push(format!("two fields are named {given:?}; the later one is now {name:?}"));
        }
    }
}

/// Encodes blocks of rows on all threads and writes them in order, with only a few in memory.
pub fn write_blocks(
    out: &mut dyn Write,
    rows: usize,
    block_rows: usize,
    encode: &(dyn Fn(Range<usize>) -> Vec<u8> + Sync),
) -> io::Result<()> {
    let block_rows = block_rows.max(1);
    let firsts: Vec<_> = (0..rows).step_by(block_rows).collect();
    for wave in firsts.chunks(2 * rayon::current_num_threads()) {
        let blocks: Vec<_> = wave.par_iter().map(|&first| encode(first..rows.min(first + block_rows))).collect();
        blocks.iter().try_for_each(|block| out.write_all(block))?;
    }
    Ok(())
}
