//! Warnings that name what an output cannot hold.

use super::Format;
use super::column::Column;
use super::las;
use super::numeric::NOTICEABLE;
use crate::cloud::{Cloud, Metadata, Scalar};

/// Stores `column` as `scalar`, and warns if that changes a number.
pub fn store_as(column: &mut Column, scalar: Scalar, is_coordinate: bool, warnings: &mut Vec<String>) {
    column.stored = scalar;
    let error = column.rounding();
    if error > 0.0 {
        let (name, unit) = (&column.name, if is_coordinate { " m" } else { "" });
        let hint = if scalar == Scalar::F32 { ".ply or .pcd" } else { ".pcd" };
        let (error, scalar) = (two_digits(error), scalar.name());
        warnings.push(format!("{scalar} rounds {name} by up to {error}{unit}; write {hint} to keep every digit"));
    }
}

/// Stores x, y and z, or all of an NPY array, in the type that the caller asked for.
pub fn apply_dtype(cloud: &Cloud, columns: &mut [Column], format: Format, dtype: Scalar, warnings: &mut Vec<String>) {
    let fixed = match format {
        Format::Las | Format::Laz => Some("scaled integers"),
        Format::Bin | Format::PcdBin if dtype != Scalar::F32 => Some("f32"),
        Format::Bin | Format::PcdBin => return,
        _ => None,
    };
    if let Some(fixed) = fixed {
        return warnings.push(format!(".{} always holds {fixed}, so `dtype` has no effect", format.extension()));
    }
    let is_chosen =
        |column: &&mut Column| format == Format::Npy || cloud.coordinates().iter().any(|axis| column.is(axis));
    columns.iter_mut().filter(is_chosen).for_each(|column| store_as_asked(column, dtype, warnings));
}

/// Stores `column` as `dtype`, and warns if that moves a number noticeably.
pub fn store_as_asked(column: &mut Column, dtype: Scalar, warnings: &mut Vec<String>) {
    column.stored = dtype;
    let error = column.rounding();
    if error > NOTICEABLE {
        warnings.push(format!("`dtype={}` rounds {} by up to {}", dtype.name(), column.name, two_digits(error)));
    }
}

/// `0.25`, `0.00049` or `3.1e-8`.
pub fn two_digits(number: f64) -> String {
    let short = format!("{number:.1e}");
    short.parse().ok().filter(|number| (1e-6..1e9).contains(number)).map_or(short, |number: f64| number.to_string())
}

/// The warning for columns that a format has no room for.
pub fn dropped_warning<'a>(format: Format, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let names = names.collect::<Vec<_>>().join(", ");
    let extension = format.extension();
    (!names.is_empty()).then(|| format!(".{extension} cannot hold {names}; write .ply or .pcd to keep every field"))
}

/// The warnings for what the cloud's file had besides its rows, and `format` has no room for.
pub fn metadata_warnings(cloud: &Cloud, format: Format) -> Vec<String> {
    let Metadata { viewpoint, grid, has_faces, las, .. } = &cloud.metadata;
    let (is_las, extension) = (matches!(format, Format::Las | Format::Laz), format.extension());
    let losses = [
        (viewpoint.is_some() && format != Format::Pcd, "viewpoint", ".pcd"),
        (grid.is_some() && format != Format::Pcd, "organized cloud's width and height", ".pcd"),
        (las::coordinate_system(cloud).is_some() && !is_las, "coordinate system", ".las or .laz"),
    ];
    let warning = |(_, what, hint)| format!(".{extension} cannot hold the {what}; write {hint} to keep that");
    let mut warnings: Vec<_> = losses.into_iter().filter(|&(lost, ..)| lost).map(warning).collect();
    warnings.extend(has_faces.then(|| "the mesh's faces or edges are left out, and only points are written".into()));
    if las.as_deref().is_some_and(las::has_external_waveforms) {
        warnings.push("the waveforms in the .wdp file beside the input are left out".into());
    }
    if !is_las {
        warnings.extend(las::no_data_marks(cloud).map(|(name, mark)| {
            format!(".{extension} cannot say that {mark} means no data in {name}; write .las or .laz to keep that")
        }));
    }
    warnings
}
