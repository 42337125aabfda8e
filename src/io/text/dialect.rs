//! How a line splits into cells, and how a cell spells a number.

use std::borrow::Cow;

use crate::io::{Decimal, decode};

/// What a spreadsheet takes for the start of a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Any run of spaces and tabs.
    Blank,
    Byte(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub separator: Separator,
    pub decimal: Decimal,
    /// Whether the decimal mark is beyond doubt, so that the other mark in `1,234` can only group thousands.
    pub(super) settled: bool,
}

impl Dialect {
    pub const BLANK: Self = Self::new(Separator::Blank);
    pub const CSV: Self = Self::new(Separator::Byte(b','));

    pub const fn new(separator: Separator) -> Self {
        Self { separator, decimal: Decimal::Point, settled: false }
    }

    /// The cells of a line, trimmed and without their quotes. Doubled quotes stay doubled: see [`Self::text`].
    pub fn cells(self, line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
        let separator = self.separator;
        let separates = move |byte: &u8| match separator {
            Separator::Blank => byte.is_ascii_whitespace(),
            Separator::Byte(separator) => *byte == separator,
        };
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let mut text = rest?;
            while let [first, others @ ..] = text
                && first.is_ascii_whitespace()
                && separator != Separator::Byte(*first)
            {
                text = others;
            }
            if separator == Separator::Blank && matches!(text, [] | [b'#', ..]) {
                return None;
            }
            let quoted = closing_quote(text).unwrap_or(0);
            let end = text[quoted..].iter().position(separates).map_or(text.len(), |end| quoted + end);
            rest = text.get(end + 1..);
            let cell = trim(&text[..end]);
            Some(if quoted > 0 && cell.len() == quoted + 1 { trim(&cell[1..quoted]) } else { cell })
        })
    }

    /// A cell as text: the inverse of [`Self::quote`].
    pub fn text(cell: &[u8]) -> String {
        let text = decode::to_string(cell).replace("\"\"", "\"");
        text.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).map(str::to_owned).unwrap_or(text)
    }

    /// Whether a spreadsheet would run `cell`.
    pub fn is_formula(self, cell: &[u8]) -> bool {
        cell.first().is_some_and(|&first| FORMULA_STARTS.contains(&first.into())) && self.number(cell).is_none()
    }

    /// `text` as one cell, which a spreadsheet shows and never runs.
    pub fn quote(self, text: &str) -> String {
        let text =
            format!("{}{}", if self.is_formula(text.as_bytes()) { "'" } else { "" }, text.replace(['\r', '\n'], " "));
        let splits = text.contains([',', ';', '|', '\t', '"', '#', '%', '/'])
            || (self.separator == Separator::Blank && (text.is_empty() || text.contains(' ')));
        if splits { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    }

    /// The number in a cell. `nan` and `inf` are numbers.
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        fast_float2::parse(self.normalize(cell, &mut Vec::new())?).ok()
    }

    /// A number with a decimal point, a plain minus and no grouping, or `None` if its marks do not fit this dialect.
    pub(super) fn normalize<'a>(self, cell: &'a [u8], scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let (decimal, other) = if self.decimal == Decimal::Comma { (b',', b'.') } else { (b'.', b',') };
        if decimal == b'.' && cell.iter().all(|byte| byte.is_ascii_alphanumeric() || b".+-".contains(byte)) {
            return Some(cell);
        }
        let cell = plain_marks(cell);
        let (whole, fraction) = cell.split_at(cell.iter().position(|&byte| byte == decimal).unwrap_or(cell.len()));
        let group = [other, b' ', b'\''].into_iter().find(|mark| whole.contains(mark));
        if let Some(mark) = group {
            let could_be_decimal = mark == other && fraction.is_empty() && whole.split(|&b| b == mark).count() == 2;
            if !is_grouped(whole, mark) || (could_be_decimal && !self.settled) {
                return None;
            }
        }
        scratch.clear();
        scratch.extend(whole.iter().filter(|&&byte| Some(byte) != group));
        match fraction {
            [] => {}
            [b','] => return None,
            [_, digits @ ..] => scratch.extend([b'.'].iter().chain(digits)),
        }
        Some(scratch)
    }
}

/// Whether `whole` is like `-12,345,678`.
pub(super) fn is_grouped(whole: &[u8], mark: u8) -> bool {
    let digits = whole.strip_prefix(b"-").or(whole.strip_prefix(b"+")).unwrap_or(whole);
    let mut groups = digits.split(|&byte| byte == mark);
    digits.iter().all(|&byte| byte.is_ascii_digit() || byte == mark)
        && groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && first[0] != b'0')
        && groups.all(|group| group.len() == 3)
}

/// Whether a line holds no data: it is blank, a comment, or a spreadsheet's row of empty cells.
pub fn is_filler(line: &[u8]) -> bool {
    comment(line).is_some() || trim(line).iter().all(|byte| b" \t,;|\"\x1a".contains(byte))
}

/// The text of a comment line.
pub(super) fn comment(line: &[u8]) -> Option<&[u8]> {
    let line = trim(line);
    // A spreadsheet's error value, such as #N/A, starts a row.
    let is_error_value = [&b"#N/A"[..], b"#VALUE!", b"#DIV/0!", b"#REF!", b"#NUM!"].iter().any(|e| line.starts_with(e));
    let marked = matches!(line, [b'#' | b'%', ..] | [b'/', b'/', ..]) && !is_error_value;
    marked.then(|| &line[line.iter().take_while(|byte| b"#%/ ".contains(byte)).count()..])
}

/// Without white space, no-break spaces or a byte order mark at either end.
fn trim(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii();
    if text.first().is_none_or(u8::is_ascii) && text.last().is_none_or(u8::is_ascii) {
        return text;
    }
    let is_space = |c: char| c.is_whitespace() || c == '\u{feff}';
    std::str::from_utf8(text).map_or(text, |text| text.trim_matches(is_space).as_bytes())
}

fn plain_marks(cell: &[u8]) -> Cow<'_, [u8]> {
    if cell.is_ascii() {
        return Cow::Borrowed(cell);
    }
    let text = decode::to_string(cell).replace('\u{2212}', "-").replace(['\u{a0}', '\u{202f}', '\u{2019}'], " ");
    Cow::Owned(text.into_bytes())
}

/// The place of the quote that closes the one at the start of `text`.
fn closing_quote(text: &[u8]) -> Option<usize> {
    text.first().filter(|&&first| first == b'"')?;
    let mut at = 1;
    loop {
        at += memchr::memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}
