//! Color and normals in the spelling that the readers of each format expect, without losing a value.

use super::Format;
use super::column::{Column, make_unique, numbers};
use crate::cloud::{Cloud, Field, Scalar, plain_name};

pub const CHANNELS: [&str; 3] = ["red", "green", "blue"];

/// The columns that stand for `cloud` in a file of `format`.
pub fn columns<'a>(cloud: &'a Cloud, format: Format, warnings: &mut Vec<String>) -> Vec<Column<'a>> {
    let mut columns: Vec<_> = cloud.fields().iter().map(Column::from).collect();
    if cloud.metadata.source != Some(format.extension()) {
        match format {
            Format::Pcd => pack(cloud, &mut columns),
            _ => unpack(cloud, &mut columns),
        }
        if matches!(format, Format::Ply | Format::Pcd) {
            let normals = if format == Format::Ply { ["nx", "ny", "nz"] } else { ["normal_x", "normal_y", "normal_z"] };
            rename(&mut columns, Some(cloud.coordinates()), ["x", "y", "z"]);
            rename(&mut columns, cloud.normals(), normals);
            let intensity = cloud.intensity().filter(|field| plain_name(&field.name) == "intensity");
            rename(&mut columns, intensity.map(|field| [field]), ["intensity"]);
        }
        if format == Format::Ply {
            rename(&mut columns, cloud.color_channels(), CHANNELS);
            narrow_color(cloud, &mut columns);
        }
    }
    if matches!(format, Format::Ply | Format::Pcd) {
        columns.iter_mut().for_each(|column| make_one_word(&mut column.name, warnings));
    }
    make_unique(columns.iter_mut().map(|column| &mut column.name), warnings);
    columns
}

/// Moves x, y and z to the front, for formats where position is all that names them.
pub fn coordinates_first(cloud: &Cloud, columns: &mut [Column]) {
    columns.sort_by_key(|column| cloud.coordinates().iter().position(|axis| column.is(axis)).unwrap_or(3));
}

fn rename<const N: usize>(columns: &mut [Column], fields: Option<[&Field; N]>, names: [&str; N]) {
    for (field, name) in fields.into_iter().flatten().zip(names) {
        if columns.iter().all(|column| column.name != name)
            && let Some(column) = columns.iter_mut().find(|column| column.is(field))
        {
            column.name = name.to_owned();
        }
    }
}

/// Headers are split at white space, and most readers take only ASCII.
fn make_one_word(name: &mut String, warnings: &mut Vec<String>) {
    let word: String = name.chars().map(|letter| if letter.is_ascii_graphic() { letter } else { '_' }).collect();
    let word = if word.chars().all(|letter| letter == '_') { "field".to_owned() } else { word };
    if word != *name {
        warnings.push(format!("the field {name:?} is written as {word:?}"));
        *name = word;
    }
}

/// Whether 16-bit channels are 8-bit ones that were widened, as they are on the way into LAS.
fn is_widened(channels: [&Field; 3]) -> bool {
    let is_widened = |field: &&Field| numbers(&field.values).all(|level| level % 257.0 == 0.0);
    channels.iter().all(|field| field.values.scalar() == Scalar::U16) && channels.iter().all(is_widened)
}

fn narrow_color(cloud: &Cloud, columns: &mut [Column]) {
    for field in cloud.color_channels().filter(|&channels| is_widened(channels)).into_iter().flatten() {
        if let Some(column) = columns.iter_mut().find(|column| column.is(field)) {
            let levels: Vec<_> = numbers(&field.values).map(|level| (level / 257.0) as u8).collect();
            *column = Column::owned(&column.name, levels);
        }
    }
}

/// PCL and Open3D see only a packed color. Channels that eight bits cannot hold stay beside it.
fn pack(cloud: &Cloud, columns: &mut Vec<Column>) {
    let (Some(channels), None) = (cloud.color_channels(), cloud.packed_color()) else { return };
    let is_byte = |field: &&Field| field.values.scalar() == Scalar::U8;
    let exact = channels.iter().all(is_byte) || is_widened(channels);
    let alpha = cloud.alpha().filter(|field| exact && is_byte(field) && field.name != "a");
    let colors = cloud.colors().into_iter().flatten().enumerate();
    let words = colors.map(|(row, [red, green, blue])| {
        u32::from_le_bytes([blue, green, red, alpha.map_or(0, |alpha| alpha.values.as_bytes()[row])])
    });
    let packed = match alpha {
        Some(_) => Column::owned("rgba", words.collect::<Vec<_>>()),
        None => Column::owned("rgb", words.map(f32::from_bits).collect::<Vec<_>>()),
    };
    let place = columns.iter().position(|column| exact && column.is(channels[0]));
    columns.insert(place.unwrap_or(columns.len()), packed);
    if exact {
        columns.retain(|column| !channels.into_iter().chain(alpha).any(|field| column.is(field)));
    }
}

/// Only PCD readers understand a packed color.
fn unpack(cloud: &Cloud, columns: &mut Vec<Column>) {
    let Some(packed) = cloud.packed_color() else { return };
    let Some(place) = columns.iter().position(|column| column.is(packed)) else { return };
    let words = packed.packed_bytes();
    if cloud.color_channels().is_some() {
        let colors = cloud.colors().unwrap_or_default();
        if words.iter().zip(colors).all(|(word, [red, green, blue])| *word == [blue, green, red, 0]) {
            columns.remove(place);
        } else {
            // As a float it may be NaN, which text would lose.
            columns[place] =
                Column::owned(&packed.name, words.iter().map(|&w| u32::from_le_bytes(w)).collect::<Vec<_>>());
        }
        return;
    }
    // In `rgb` the fourth byte is padding, unless it varies.
    let has_alpha = plain_name(&packed.name) == "rgba" || words.iter().any(|word| word[3] != words[0][3]);
    let bytes = [("red", 2), ("green", 1), ("blue", 0), ("alpha", 3)].into_iter().take(3 + usize::from(has_alpha));
    let channel = |(name, byte): (&str, usize)| Column::owned(name, words.iter().map(|w| w[byte]).collect::<Vec<_>>());
    columns.splice(place..=place, bytes.map(channel));
}

/// Stores `column` as `scalar`, and warns if that changes a number.
pub fn store_as(column: &mut Column, scalar: Scalar, is_coordinate: bool, warnings: &mut Vec<String>) {
    column.stored = scalar;
    let error = column.rounding();
    if error > 0.0 {
        let (name, unit) = (&column.name, if is_coordinate { " m" } else { "" });
        let way_out = if scalar == Scalar::F32 { ".ply or .pcd" } else { ".pcd" };
        let (error, scalar) = (two_digits(error), scalar.name());
        warnings.push(format!("{scalar} rounds {name} by up to {error}{unit}; write {way_out} to keep every digit"));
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
