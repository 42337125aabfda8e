//! Text that is nothing but columns of numbers, even a single one, under a header or not.

use super::blocks;
use super::cloud::narrow;
use super::dialect::{Dialect, Separator, is_filler};
use super::number::is_missing;
use super::preamble::lines;
use super::rows::{Cell, Schema};
use super::sniff::{Shape, sniff};
use crate::cloud::{Field, Scalar, Values};
use crate::error::{Error, Result};
use crate::io::Decimal;
use crate::io::decode::without_bom;
use crate::io::limits::{MAX_HEADER, excerpt, header_too_long, require_columns};
use crate::io::source::Source;

const SAMPLE_LINES: usize = 200;

/// One column or more. Lines of words above the first row are passed over.
pub fn read_columns(source: &Source, decimal: Option<Decimal>) -> Result<Vec<Values>> {
    let mut buffer = Vec::new();
    let head = source.bytes(0, MAX_HEADER, &mut buffer)?;
    let (text, is_whole) = (without_bom(head), head.len() as u64 == source.len());
    if text.contains(&0) {
        return Err(Error::input("is in no known format", "use .npy, text, .label, or a .bin of integers"));
    }
    let filled = lines(text).filter(|(_, line)| !is_filler(line));
    let is_row = |line: &[u8]| {
        let first = line.split(|byte| b" \t,;|\"".contains(byte)).find(|cell| !cell.is_empty()).unwrap_or_default();
        is_missing(first) || Dialect { settled: true, ..Dialect::BLANK }.number(first).is_some()
    };
    let rows = filled.clone().skip_while(|(_, line)| !is_row(line));
    let sample: Vec<_> = rows.clone().take(SAMPLE_LINES).map(|(_, line)| line).collect();
    let Some((start, first)) = rows.clone().next() else {
        return match filled.clone().nth(1) {
            Some((_, line)) => Err(Error::input(
                format_args!("holds words such as {}, not numbers", excerpt(line)),
                "give each class a number",
            )),
            None if is_whole => Ok(vec![Values::zeros(Scalar::U8, 0)]),
            None => Err(header_too_long()),
        };
    };
    let header = filled.take_while(|&(offset, _)| offset < start).last().map(|(_, line)| line);
    let dialect = settle_commas(sniff(&sample, header, decimal)?.0, &sample, header, decimal)?;
    let width = Shape::of(first, dialect).width.max(1);
    require_columns(width as u64)?;
    let empty = vec![Field::new("", Values::zeros(Scalar::I64, 0)); width];
    let schema = Schema::plain(dialect, (0..width).map(Cell::Inferred).collect(), empty);
    let mut fields = blocks::read(source, (head.len() - text.len() + start) as u64, &schema, None)?.fields;
    narrow(&mut fields);
    Ok(fields.into_iter().map(|field| field.values).collect())
}

/// `0,5` is two whole numbers, or one with a decimal comma. A cloud has more columns, so sniffing takes it for two.
fn settle_commas(sniffed: Dialect, sample: &[&[u8]], header: Option<&[u8]>, given: Option<Decimal>) -> Result<Dialect> {
    let single = Dialect { decimal: Decimal::Comma, settled: true, ..Dialect::BLANK };
    let is_one_number = |line: &&[u8]| !line.contains(&b'.') && single.number(line.trim_ascii()).is_some();
    if sniffed.separator != Separator::Byte(b',') || !sample.iter().all(is_one_number) {
        return Ok(sniffed);
    }
    match (given, header.map(|header| header.contains(&b','))) {
        (Some(Decimal::Comma), _) | (None, Some(false)) => Ok(single),
        (None, None) => Err(Error::input(
            "its commas may be decimal marks or may part two columns",
            "say which mark is the decimal one with `decimal=comma` or `decimal=point`",
        )),
        _ => Ok(sniffed),
    }
}
