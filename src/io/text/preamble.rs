//! Working out a table from its first lines: the dialect, the header, and where the rows begin.

use super::dialect::{Dialect, comment, is_filler};
use super::doubt::{Doubt, Doubts};
use super::sniff::{SEPARATORS, Shape, sniff};
use crate::error::Result;
use crate::io::Decimal;
use crate::io::limits::require_columns;

/// The dialect is judged on so many lines that begin like a number, and no more bytes of them than this.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 16;

/// Says whether column names are the ones that a kind of file should have, which are at least three.
pub type IsHeader<'a> = &'a dyn Fn(&[String]) -> bool;

pub struct Preamble<'a> {
    pub dialect: Dialect,
    /// The column names: a line that the caller knows, else the last line above the rows if it is as wide as they are.
    pub header: Option<Vec<String>>,
    /// Where there is no header: the words of the last line above the rows, if they are about as many as the columns,
    /// and whether that line is a comment.
    pub near_header: Option<(Vec<String>, bool)>,
    /// The list of varying length that the header names after the columns, such as COLMAP's `TRACK[]`.
    pub list: Option<String>,
    /// The offset of the header's line.
    pub header_start: Option<usize>,
    /// About the separator.
    pub warning: Option<String>,
    /// A line with only a whole number above the rows, as in PTS.
    pub count: Option<u64>,
    /// The offset of the first row, or the length of the text if there is none.
    pub start: usize,
    /// The first rows.
    pub rows: Vec<&'a [u8]>,
    /// Cells in the first row, without empty ones at its end that have no name.
    pub width: usize,
}

/// The lines of `text` with their offsets. LF, CRLF and CR each end one.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, text.get(next..).filter(|rest| !rest.is_empty())?);
        let len = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next += len + 1 + usize::from(rest[len..].starts_with(b"\r\n"));
        Some((start, &rest[..len]))
    })
}

impl<'a> Preamble<'a> {
    pub fn of(text: &'a [u8], decimal: Option<Decimal>, is_header: IsHeader) -> Result<Self> {
        let filled = lines(text).filter(|(_, line)| !is_filler(line));
        let sample = sample(filled.clone().map(|(_, line)| line));
        let (dialect, warning) = sniff(&sample, filled.clone().next().map(|(_, line)| line), decimal)?;
        let usual_width = sample.get(sample.len() / 2).map_or(0, |line| Shape::of(line, dialect).width);
        let first = |from: usize, is_it: &dyn Fn(Shape) -> bool| {
            // pandas heads a table that has an index and no names with the numbers of its columns.
            let mut lines = filled.clone().skip_while(|&(offset, line)| offset < from || line.starts_with(b",0,1,2"));
            let found = lines.find(|(_, line)| line.iter().any(is_number_like) && is_it(Shape::of(line, dialect)));
            found.map_or(text.len(), |(offset, _)| offset)
        };
        // Whatever stands above a header is a title, even with numbers in it.
        let clean = first(0, &|shape| shape.words == 0 && shape.width == usual_width);
        // No row of a labeled table is clean, and reading each of them as names is slow.
        let is_word = |cell: &&[u8]| cell.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
        let early = lines(&text[..clean])
            .take(SAMPLE_LINES)
            .filter(|(_, line)| dialect.cells(line).filter(is_word).count() >= 3);
        let mut headers = early.filter(|(_, line)| comment(line).is_none() && is_header(&names(line, dialect)));
        let start = match headers.next() {
            Some((header, _)) => {
                first(header + 1, &|shape| shape.numbers >= 2 || shape.is_row(usual_width) || shape.is_mostly_digits())
            }
            None => first(0, &|shape| shape.is_row(usual_width)),
        };
        let rows = filled.skip_while(|&(offset, _)| offset < start).take(SAMPLE_LINES).map(|(_, line)| line);
        let rows: Vec<_> = rows.collect();
        let width = rows.first().map_or(0, |line| Shape::of(line, dialect).width);
        require_columns(width as u64)?;

        let above: Vec<_> = lines(&text[..start]).filter(|(_, line)| !line.is_empty()).collect();
        let above = above[above.len().saturating_sub(SAMPLE_LINES)..].iter().rev().copied();
        let mut said = above.clone().filter(|(_, line)| !is_filler(line));
        let count = said.clone().take(2).find_map(|(_, line)| whole_number(line));
        let mut preamble = Self {
            dialect,
            header: None,
            near_header: None,
            list: None,
            header_start: None,
            warning,
            count,
            start,
            rows,
            width,
        };
        let with_list = above.clone().find_map(|(at, line)| Some((at, names_before_list(line, is_header)?)));
        if let Some((at, (names, list))) = with_list.filter(|(_, (names, _))| names.len() <= width) {
            return Ok(Self {
                width: names.len(),
                header: Some(names),
                list: Some(list),
                header_start: Some(at),
                ..preamble
            });
        }
        // A lone row with no line ending may be cut, and then the header is right and the row is short.
        let may_be_cut = preamble.rows.len() == 1 && text.last().is_some_and(|last| !b"\r\n".contains(last));
        let known_width = (width > 0 && !may_be_cut).then_some(width);
        let known =
            above.clone().find_map(|(at, line)| Some((at, known_names(line, dialect, known_width, is_header)?)));
        let last = said.next().map(|(at, line)| (at, names(line, dialect)));
        (preamble.header_start, preamble.header) =
            known.or(last.filter(|(_, names)| names.len() == width && width > 0)).unzip();
        if let Some(names) = &preamble.header {
            let cells = preamble.rows.first().map_or(usize::MAX, |line| dialect.cells(line).count());
            preamble.width = width.max(names.len().min(cells));
        } else if let Some((_, line)) = above.clone().find(|(_, line)| line.iter().any(u8::is_ascii_alphabetic)) {
            let words = names(comment(line).unwrap_or(line), dialect);
            let is_near = words.len() >= 3 && (1..=2).contains(&words.len().abs_diff(width));
            preamble.near_header = (is_near && words.iter().all(|word| dialect.number(word.as_bytes()).is_none()))
                .then(|| (words, comment(line).is_some()));
        }
        Ok(preamble)
    }

    /// The lines between the header and the rows that could be rows. `named_width` is for [`Doubt::of_filler`].
    pub fn doubts(&self, text: &[u8], named_width: Option<usize>) -> Doubts {
        let (mut doubts, mut counts, mut has_title) = (Doubts::default(), 0, false);
        for (at, line) in lines(&text[..self.start]).filter(|&(at, _)| Some(at) > self.header_start) {
            let doubt = if is_filler(line) {
                Doubt::of_filler(line, self.dialect, named_width).filter(|_| !has_title)
            } else if whole_number(line).is_some() {
                counts += 1;
                (counts > 1).then_some(Doubt::Digits)
            } else {
                doubts.end_sheet(0);
                has_title = self.header_start.is_none();
                let shape = Shape::of(line, self.dialect);
                (shape.is_mostly_digits() || (!has_title && shape.starts_with_digit)).then_some(Doubt::Digits)
            };
            doubt.into_iter().for_each(|doubt| doubts.note(doubt, at as u64, 0));
        }
        doubts
    }
}

/// The number on a line that holds nothing else.
pub fn whole_number(line: &[u8]) -> Option<u64> {
    std::str::from_utf8(line).ok()?.trim_matches(|c: char| c.is_whitespace() || ",;\"\u{feff}".contains(c)).parse().ok()
}

fn is_number_like(byte: &u8) -> bool {
    byte.is_ascii_digit() || b"nN".contains(byte)
}

/// The first lines that have digits, so that a long title does not decide the dialect.
fn sample<'a>(lines: impl Iterator<Item = &'a [u8]> + Clone) -> Vec<&'a [u8]> {
    let mut bytes = 0;
    let has_digits = |line: &&[u8]| line.iter().filter(|byte| byte.is_ascii_digit()).count() >= 2;
    let fits = |line: &&[u8]| {
        bytes += line.len();
        bytes - line.len() < SAMPLE_BYTES
    };
    let sample: Vec<_> = lines.clone().filter(has_digits).take(SAMPLE_LINES).take_while(fits).collect();
    if sample.is_empty() { lines.take(SAMPLE_LINES).collect() } else { sample }
}

fn names(line: &[u8], dialect: Dialect) -> Vec<String> {
    let mut names: Vec<_> = dialect.cells(line).map(Dialect::text).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

/// The names on `line`, if the caller knows them. A header may be a comment, and may have its own separator.
fn known_names(line: &[u8], dialect: Dialect, width: Option<usize>, is_header: IsHeader) -> Option<Vec<String>> {
    let dialects = [dialect].into_iter().chain(SEPARATORS.map(Dialect::new));
    let mut known = dialects.map(|dialect| names(comment(line).unwrap_or(line), dialect)).filter(|n| is_header(n));
    // A comment of another width is prose that happens to mention the names.
    known
        .clone()
        .find(|names| width.is_none_or(|width| names.len() == width))
        .or_else(|| known.next().filter(|_| comment(line).is_none()))
}

/// The names of a header like `X, Y, Z, TRACK[] as (IMAGE_ID, POINT2D_IDX)`, and the name of its list.
fn names_before_list(line: &[u8], is_header: IsHeader) -> Option<(Vec<String>, String)> {
    let text = comment(line)?;
    let mut names = names(&text[..memchr::memmem::find(text, b"[]")?], Dialect::CSV);
    let list = names.pop()?;
    is_header(&names).then_some((names, list))
}
