//! The types that PCL's point structs and Open3D expect. They read a field of another type as zeros.

use rayon::prelude::*;

use crate::cloud::{Cloud, Scalar, Values};
use crate::io::Format;
use crate::io::column::Column;
use crate::io::loss;
use crate::io::numeric::{NOTICEABLE, is_whole_within, survives_f32};

/// The fields that must be `f32`, in groups that share a type.
const FLOATS: [&[&str]; 4] = [&["x", "y", "z"], &["normal_x", "normal_y", "normal_z"], &["curvature"], &["intensity"]];

/// Gives the known fields those types where that loses nothing or `dtype` asks for it, and warns of the others.
pub fn choose(cloud: &Cloud, columns: &mut [Column], dtype: Option<Scalar>, warnings: &mut Vec<String>) {
    let source = cloud.metadata.source.and_then(Format::from_extension);
    let may_retype = source != Some(Format::Pcd);
    let mut unreadable = Vec::new();
    for names in FLOATS {
        let is_member = |column: &Column| names.iter().any(|name| column.name.eq_ignore_ascii_case(name));
        let mut group: Vec<_> =
            columns.iter_mut().filter(|column| is_member(column) && column.stored != Scalar::F32).collect();
        let is_intensity = names == ["intensity"];
        let loses_nothing = |column: &&mut Column| match &*column.values {
            Values::F64(numbers) if source.is_some_and(Format::is_text) => digits_survive(numbers),
            Values::F64(_) if !is_intensity => false,
            _ => Column { stored: Scalar::F32, ..(**column).clone() }.rounding() == 0.0,
        };
        match dtype {
            Some(Scalar::F32) => {
                group.iter_mut().for_each(|column| loss::store_as_asked(column, Scalar::F32, warnings))
            }
            Some(_) if !is_intensity => {}
            _ if may_retype && group.iter().all(loses_nothing) => {
                group.iter_mut().for_each(|column| column.stored = Scalar::F32);
            }
            // Whoever wrote a PCD with such an intensity has a point type for it.
            None if may_retype || !is_intensity => unreadable.extend(group.iter().map(|column| column.name.clone())),
            _ => {}
        }
    }
    if !unreadable.is_empty() {
        let names = unreadable.join(", ");
        warnings.push(format!(
            "Open3D, and PCL before 1.15, will read {names} as zeros, for not being f32; give `dtype=f32` for them"
        ));
    }
    let is_label =
        |column: &&mut Column| column.name == "label" && is_whole_within(&column.values, 0.0, u32::MAX.into());
    columns.iter_mut().filter(|_| may_retype).filter(is_label).for_each(|column| column.stored = Scalar::U32);
}

fn digits_survive(numbers: &[f64]) -> bool {
    let is_near = |number: f64| !number.is_finite() || (f64::from(number as f32) - number).abs() <= NOTICEABLE;
    numbers.par_iter().with_min_len(1 << 14).all(|&number| survives_f32(number) && is_near(number))
}
