//! Lines of numbers to columns. Plain lines take a quick path, and every other line a careful one.

use super::dialect::{Dialect, Separator, is_filler};
use super::doubt::{Doubt, Doubts};
use super::number;
use super::preamble::whole_number;
use crate::cloud::{Field, Values, with_values};
use crate::io::Decimal;
use crate::io::limits::excerpt;

type Push = fn(&mut Values, &[u8]) -> Option<()>;

/// What to do with one cell of a row. A number is an index into [`Schema::fields`].
#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    /// The header gave the type.
    Typed(usize),
    PackedColor(usize),
    UntypedPackedColor(usize),
    /// The cells give the type.
    Inferred(usize),
    Skipped,
}

pub struct Schema {
    pub dialect: Dialect,
    pub cells: Vec<Cell>,
    /// Without rows.
    pub fields: Vec<Field>,
    /// Whether lines with only a count may come between rows, as they do between the scans of a PTS file.
    pub has_counts: bool,
    /// A line that is passed over wherever it comes: the header, in files that were joined.
    pub repeated: Option<Vec<String>>,
    /// Whether a row may go on with a list, which is left out.
    pub has_list: bool,
    /// The number of columns, if a header shows that the first may hold words.
    pub named_width: Option<usize>,
}

/// The rows of one block of text.
pub struct Parsed {
    pub columns: Vec<Values>,
    pub rows: usize,
    /// The sum of the count lines.
    pub counted: u64,
    /// Where parsing stopped: after the last row wanted, or at the start of the faulty line.
    pub end: usize,
    pub fault: Option<Fault>,
    pub doubts: Doubts,
}

pub struct Fault {
    /// What follows "line 7".
    pub cause: String,
    /// Whether the other decimal mark would make a number of the cell.
    pub has_other_mark: bool,
}

impl Schema {
    /// For text in which every line that is not blank or a comment is a row.
    pub fn plain(dialect: Dialect, cells: Vec<Cell>, fields: Vec<Field>) -> Self {
        Self { dialect, cells, fields, has_counts: false, repeated: None, has_list: false, named_width: None }
    }

    /// Parses whole lines until `limit` rows, a fault, or the end of `text`.
    pub fn parse(&self, text: &[u8], limit: usize) -> Parsed {
        let columns = self.fields.iter().map(|field| field.values.clone()).collect();
        let mut parsed = Parsed { columns, rows: 0, counted: 0, end: 0, fault: None, doubts: Doubts::default() };
        let (mut scratch, may_be_plain) = (Vec::new(), self.dialect.decimal == Decimal::Point);
        while parsed.end < text.len() && parsed.rows < limit {
            let rest = &text[parsed.end..];
            if may_be_plain && let Some(len) = self.plain_row(rest, &mut parsed.columns) {
                parsed.end += len;
                parsed.rows += 1;
                continue;
            }
            self.drop_partial_row(&mut parsed);
            let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
            if let Some(count) = self.has_counts.then(|| whole_number(line)).flatten() {
                parsed.counted = parsed.counted.saturating_add(count);
            } else if is_filler(line) {
                if let Some(doubt) = Doubt::of_filler(line, self.dialect, self.named_width) {
                    parsed.doubts.note(doubt, parsed.end as u64, parsed.rows as u64);
                }
            } else if self.is_repeated(line) {
                parsed.doubts.end_sheet(parsed.rows as u64);
            } else {
                parsed.fault = self.any_row(line, &mut parsed.columns, &mut scratch).err();
                if parsed.fault.is_some() {
                    self.drop_partial_row(&mut parsed);
                    break;
                }
                parsed.rows += 1;
            }
            parsed.end = text.len().min(parsed.end + line.len() + 1);
        }
        parsed
    }

    fn drop_partial_row(&self, parsed: &mut Parsed) {
        for (column, field) in parsed.columns.iter_mut().zip(&self.fields) {
            with_values!(column, numbers => numbers.truncate(parsed.rows * field.count));
        }
    }

    fn is_repeated(&self, line: &[u8]) -> bool {
        let is_same =
            |names: &[String]| self.dialect.cells(line).take(names.len()).eq(names.iter().map(String::as_bytes));
        self.repeated.as_deref().is_some_and(is_same)
    }

    /// Reads bare numbers in one pass, and gives the length of their line with its ending.
    #[inline]
    fn plain_row(&self, text: &[u8], columns: &mut [Values]) -> Option<usize> {
        let separator = self.dialect.separator;
        let past_blanks = |mut at: usize| {
            while text.get(at).is_some_and(|&byte| byte == b' ' || (byte == b'\t' && separator == Separator::Blank)) {
                at += 1;
            }
            at
        };
        let mut at = past_blanks(0);
        for (index, cell) in self.cells.iter().enumerate() {
            let (Cell::Typed(field) | Cell::Inferred(field)) = *cell else { return None };
            let end = at + number::push(&mut columns[field], &text[at..])?;
            at = past_blanks(end);
            match separator {
                _ if index + 1 == self.cells.len() => {}
                Separator::Blank if at > end => {}
                Separator::Byte(byte) if text.get(at) == Some(&byte) => at = past_blanks(at + 1),
                _ => return None,
            }
        }
        match text[at..] {
            [] => Some(at),
            [b'\r', b'\n', ..] => Some(at + 2),
            [b'\n' | b'\r', ..] => Some(at + 1),
            _ => None,
        }
    }

    fn any_row(&self, line: &[u8], columns: &mut [Values], scratch: &mut Vec<u8>) -> Result<(), Fault> {
        let mut texts = self.dialect.cells(line);
        let wrong_width = || {
            let cause = format!("has {} values where {} belong", self.dialect.cells(line).count(), self.cells.len());
            Fault { cause, has_other_mark: false }
        };
        for (index, cell) in self.cells.iter().enumerate() {
            let text = texts.next().ok_or_else(wrong_width)?;
            let (field, push): (_, Push) = match *cell {
                Cell::Typed(field) => (field, number::push_cell),
                Cell::PackedColor(field) => (field, number::push_packed),
                Cell::UntypedPackedColor(field) => (field, number::push_untyped_packed),
                Cell::Inferred(field) => (field, number::push_widening),
                Cell::Skipped => continue,
            };
            let spelled =
                if number::is_missing(text) { Some(&b"nan"[..]) } else { self.dialect.normalize(text, scratch) };
            if spelled.and_then(|spelled| push(&mut columns[field], spelled)).is_none() {
                let kind = match cell {
                    Cell::Inferred(_) => "a number".to_owned(),
                    _ => format!("of type {}", columns[field].scalar().name()),
                };
                let reads_with = |decimal| Dialect { decimal, settled: true, ..self.dialect }.number(text).is_some();
                return Err(Fault {
                    cause: format!("has {} in column {}, which is not {kind}", excerpt(text), index + 1),
                    has_other_mark: reads_with(Decimal::Point) || reads_with(Decimal::Comma),
                });
            }
        }
        if self.has_list || texts.all(<[u8]>::is_empty) { Ok(()) } else { Err(wrong_width()) }
    }
}
