//! Extra bytes: the fields that follow the standard ones, and the record that describes them.

use bytemuck::{Pod, Zeroable};

use super::header::{EXTRA_BYTES, is_kind, padded, text};
use crate::cloud::{LasRecord, Scalar, Values};
use crate::io::column::Column;
use crate::io::numeric::collect;

/// A standard field that cannot hold a column gets an approximation. The column follows under this prefix.
pub const EXACT_PREFIX: &str = "exact_";
const EXACT_MARK: &str = "unrounded standard field";

/// As many as one record holds.
pub const MAX_DESCRIPTORS: usize = u16::MAX as usize / size_of::<Descriptor>();

const TYPES: [Scalar; 10] = {
    use Scalar::*;
    [U8, I8, U16, I16, U32, I32, U64, I64, F32, F64]
};
const HAS_RANGE: u8 = 0b110;
const HAS_SCALE: u8 = 1 << 3;
const HAS_OFFSET: u8 = 1 << 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Descriptor {
    reserved: u16,
    /// 0 for bare bytes; else one more than the place in [`TYPES`], plus 10 for each further number.
    data_type: u8,
    /// Flags, or the number of bare bytes.
    options: u8,
    name: [u8; 32],
    unused: u32,
    no_data_min_max: [u8; 72],
    scale: [f64; 3],
    offset: [f64; 3],
    description: [u8; 32],
}

impl Descriptor {
    pub fn all(records: &[LasRecord]) -> Vec<Self> {
        let data = records.iter().find(|record| is_kind(record, EXTRA_BYTES)).map_or(&[][..], |record| &record.data);
        data.chunks_exact(size_of::<Self>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// Describes `column`, which has one number per row.
    pub fn of(column: &Column, is_exact: bool) -> Self {
        let place = TYPES.iter().position(|&scalar| scalar == column.stored).unwrap_or(0);
        let description = padded(if is_exact { EXACT_MARK } else { "" });
        let data_type = place as u8 + 1;
        Self { data_type, name: padded(&column.name), description, ..Self::zeroed() }
    }

    pub fn name(&self) -> String {
        text(&self.name)
    }

    /// The name of the standard field whose exact values this holds.
    pub fn stands_for(&self) -> Option<String> {
        self.name().strip_prefix(EXACT_PREFIX).filter(|_| text(&self.description) == EXACT_MARK).map(str::to_owned)
    }

    /// The stored type and the numbers per row.
    pub fn shape(&self) -> Option<(Scalar, usize)> {
        match usize::from(self.data_type) {
            0 => Some((Scalar::U8, self.options.into())),
            code @ ..=30 => Some((TYPES[(code - 1) % 10], (code - 1) / 10 + 1)),
            _ => None,
        }
    }

    /// The scale and offset of the number at `index` in a column, if it has either.
    fn transform(&self, index: usize) -> Option<(f64, f64)> {
        let (Self { scale, offset, options, .. }, (_, count)) = (*self, self.shape()?);
        (self.data_type != 0 && options & (HAS_SCALE | HAS_OFFSET) != 0).then(|| {
            let given = |flag: u8, numbers: [f64; 3]| (options & flag != 0).then_some(numbers[index % count]);
            (given(HAS_SCALE, scale).unwrap_or(1.0), given(HAS_OFFSET, offset).unwrap_or(0.0))
        })
    }

    /// What stored numbers mean.
    pub fn decode(&self, stored: Values) -> Values {
        if self.transform(0).is_none() {
            return stored;
        }
        let scaled = |index| self.transform(index).map_or(0.0, |(scale, offset)| stored.f64_at(index) * scale + offset);
        collect(Scalar::F64, stored.len(), &scaled)
    }

    /// `column` stored as this describes, and the description without its old range, if that loses nothing.
    pub fn encode<'a>(mut self, column: &Column<'a>) -> Option<(Self, Column<'a>)> {
        let (scalar, _) = self.shape().filter(|&(_, count)| count == column.count && self.name() == column.name)?;
        self.options &= if self.data_type == 0 { u8::MAX } else { !HAS_RANGE };
        if self.transform(0).is_none() {
            return (scalar == column.stored).then(|| (self, column.clone()));
        }
        let raw =
            |index| self.transform(index).map_or(0.0, |(scale, offset)| (column.values.f64_at(index) - offset) / scale);
        let stored = collect(scalar, column.values.len(), &raw);
        (self.decode(stored.clone()) == *column.values)
            .then(|| (self, Column { count: column.count, ..Column::owned(&column.name, stored) }))
    }
}
