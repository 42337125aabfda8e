//! Reading labels from NPY, text, bare integers or `.label`.

use std::path::Path;

use super::PACKED_LABELS;
use crate::cloud::{Field, Scalar, Values, require_row_limit};
use crate::error::{Error, Result};
use crate::io::limits::{cut_short, require_memory};
use crate::io::npy::{self, Header};
use crate::io::numeric::{collect, narrowed, numbers};
use crate::io::source::Source;
use crate::io::{Decimal, detect, split_name, text};
use crate::words::{count, counted};

/// The types of a bare `.bin`, from the widest. The wide ones are signed, for the -1 of "no label".
const BARE_TYPES: [Scalar; 4] = [Scalar::I64, Scalar::I32, Scalar::U16, Scalar::U8];

/// How to read a file of labels.
#[derive(Clone, Copy, Debug, Default)]
pub struct LabelOptions {
    /// How many points the file is for. Another count is an error.
    pub rows: Option<usize>,
    /// The decimal mark of a text file whose numbers could be read either way.
    pub decimal: Option<Decimal>,
}

/// A file of labels, or of other numbers, that was read.
#[derive(Clone, Debug)]
pub struct Labels {
    /// Named `label`. If its numbers are all whole, their type is an integer.
    pub field: Field,
    /// The high halves of a `.label` file.
    pub instances: Option<Values>,
    /// What was skipped or guessed.
    pub warnings: Vec<String>,
    /// The type in the file, before whole numbers became integers.
    stored: Scalar,
}

impl Labels {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.field.values.len() / self.field.count
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.field.values.is_empty()
    }

    /// The numbers as the field `name`. Floats stay floats under the name of a measurement, whole or not.
    pub(crate) fn into_field(self, name: &str) -> Field {
        let mut field = Field { name: name.to_owned(), ..self.field };
        if self.stored != field.values.scalar() && (!field.is_unknown() || field.is_normal()) {
            field.values = collect(self.stored, field.values.len(), &|index| field.values.f64_at(index));
        }
        field
    }
}

/// Reads the labels at `path`: NPY, text, SemanticKITTI's `.label`, or a `.bin` of bare integers.
pub fn read_labels(path: &Path, options: &LabelOptions) -> Result<Labels> {
    read(Source::open(path)?, path, options).map_err(|error| error.in_file(path))
}

/// Reads `bytes` as if they were the labels at `path`.
pub fn read_labels_from(bytes: &[u8], path: &Path, options: &LabelOptions) -> Result<Labels> {
    read(Source::in_memory(path, bytes.to_vec()), path, options).map_err(|error| error.in_file(path))
}

fn read(source: Source, path: &Path, &LabelOptions { rows, decimal }: &LabelOptions) -> Result<Labels> {
    let (mut warnings, mut instances) = (Vec::new(), None);
    let is_npy = source.bytes(0, npy::MAGIC.len(), &mut Vec::new())? == npy::MAGIC;
    let extension = split_name(path).1.to_ascii_lowercase();
    let is_bare = [PACKED_LABELS, "bin", "pcd.bin"].contains(&&*extension);
    detect::refuse_other_files(&source, is_bare)?;
    let columns = match &*extension {
        _ if is_npy => from_array(&source, rows, &mut warnings)?,
        PACKED_LABELS => {
            let [classes, objects] = from_packed(&source)?;
            instances = Some(objects);
            vec![classes]
        }
        _ if is_bare => vec![from_bare(&source, rows, &mut warnings)?],
        _ => text::read_columns(&detect::in_utf8(source, path)?, decimal)?,
    };
    let (width, values) = (columns.len(), interleave(columns)?);
    // Above the first good row, a damaged one cannot be told from a title.
    let note = if is_npy || is_bare { "" } else { "; lines above the first row of numbers count as a header" };
    require_rows((values.len() / width) as u64, rows, note)?;
    let stored = values.scalar();
    let is_whole = stored.is_float() && numbers(&values).all(|number| number.fract() == 0.0);
    let values = is_whole.then(|| narrowed(&values)).flatten().unwrap_or(values);
    Ok(Labels { field: Field::with_count("label", width, values), instances, warnings, stored })
}

fn require_rows(found: u64, wanted: Option<usize>, note: &str) -> Result<()> {
    require_row_limit(found)?;
    match wanted {
        Some(wanted) if wanted as u64 != found => Err(Error::input(
            format_args!("has {} for {}", counted(found as usize, "row"), counted(wanted, "point")),
            format!("give a row for each point, in the cloud's order{note}"),
        )),
        _ => Ok(()),
    }
}

/// The leading dimensions that make up `rows` count as one, as those of an organized cloud or a batch do.
fn from_array(source: &Source, rows: Option<usize>, warnings: &mut Vec<String>) -> Result<Vec<Values>> {
    let mut header = Header::read(source)?;
    if header.structured {
        return Err(Error::input("is a structured array", "save the one field as a plain array"));
    }
    let sides: Vec<_> = header.shape.iter().copied().filter(|&side| side != 1).collect();
    let product = |sides: &[u64]| sides.iter().fold(1, |product: u64, &side| product.saturating_mul(side));
    let leading = (0..=sides.len()).find(|&leading| Some(product(&sides[..leading]) as usize) == rows);
    let (leading, trailing) = sides.split_at(leading.unwrap_or(sides.len().min(1)));
    require_rows(product(leading), rows, "")?;
    if product(trailing) == 0 || (header.fortran_order && (leading.len() > 1 || trailing.len() > 1)) {
        return Err(Error::input(
            format_args!("is an array of shape {:?}", header.shape),
            "reshape it to a value or a row for each point",
        ));
    }
    header.shape = vec![product(leading), product(trailing)];
    let array = npy::read_table(source, header)?;
    warnings.extend(array.warnings);
    Ok(array.fields.into_iter().map(|field| field.values).collect())
}

fn from_packed(source: &Source) -> Result<[Values; 2]> {
    if !source.len().is_multiple_of(4) {
        return Err(cut_short(format_args!("its {} bytes are no whole number of 32-bit labels", source.len())));
    }
    require_memory(source.len(), 2)?;
    let words = whole_file(source, Scalar::U32)?;
    let half = |first: usize| {
        let halves = words.as_bytes().as_chunks::<4>().0.iter();
        Values::U16(halves.map(|word| u16::from_le_bytes([word[first], word[first + 1]])).collect())
    };
    Ok([half(0), half(2)])
}

fn from_bare(source: &Source, rows: Option<usize>, warnings: &mut Vec<String>) -> Result<Values> {
    let Some(rows) = rows else { return guess_bare(source, warnings) };
    let mut types = BARE_TYPES.into_iter().rev();
    let Some(scalar) = types.find(|scalar| rows as u64 * scalar.size() as u64 == source.len()) else {
        return Err(Error::input(
            format_args!("has {} bytes for {}", count(source.len() as usize), counted(rows, "point")),
            "give one integer of 1, 2, 4 or 8 bytes for each point, in the cloud's order",
        ));
    };
    let values = whole_file(source, scalar)?;
    if holds_floats(&values) {
        return Err(Error::input("looks like floats, and is read as integers", "save it as .npy, which has a type"));
    }
    Ok(values)
}

/// Takes the widest type in which all numbers are as small as labels are.
fn guess_bare(source: &Source, warnings: &mut Vec<String>) -> Result<Values> {
    for scalar in BARE_TYPES.into_iter().filter(|scalar| source.len().is_multiple_of(scalar.size() as u64)) {
        let (values, top) = (whole_file(source, scalar)?, if scalar.size() > 2 { 65535.0 } else { 255.0 });
        if numbers(&values).all(|number| (-128.0..=top).contains(&number)) {
            warnings.push(format!("was read as {}, by the look of it; .npy would say its type", scalar.name()));
            return Ok(values);
        }
    }
    unreachable!("any bytes are u8")
}

fn whole_file(source: &Source, scalar: Scalar) -> Result<Values> {
    let rows = source.len() / scalar.size() as u64;
    require_row_limit(rows)?;
    require_memory(rows, scalar.size())?;
    let mut values = Values::zeros(scalar, rows as usize);
    source.fill(0, values.as_bytes_mut())?;
    Ok(values)
}

/// Whether all but the zeros have the bits of everyday floats, and so are integers beyond 800 million.
fn holds_floats(values: &Values) -> bool {
    let as_float = |index: usize| match values {
        Values::I32(bits) => f64::from(f32::from_bits(bits[index] as u32)),
        Values::I64(bits) => f64::from_bits(bits[index] as u64),
        _ => 0.0,
    };
    let mut sizes = (0..values.len()).map(|index| as_float(index).abs()).filter(|&size| size != 0.0).peekable();
    sizes.peek().is_some() && sizes.all(|size| (1e-9..1e9).contains(&size))
}

/// One or more columns, row after row, in their own type or else in `f64`.
fn interleave(mut columns: Vec<Values>) -> Result<Values> {
    let (width, scalar, rows) = (columns.len(), columns[0].scalar(), columns[0].len());
    if width == 1 {
        return Ok(columns.remove(0));
    }
    require_memory(rows as u64, 8 * width)?;
    if columns.iter().any(|column| column.scalar() != scalar) {
        return Ok(collect(Scalar::F64, rows * width, &|index| columns[index % width].f64_at(index / width)));
    }
    let (mut values, size) = (Values::zeros(scalar, rows * width), scalar.size());
    for (index, number) in values.as_bytes_mut().chunks_exact_mut(size).enumerate() {
        number.copy_from_slice(&columns[index % width].as_bytes()[index / width * size..][..size]);
    }
    Ok(values)
}
