//! A text table that is small enough to hold whole, with its words and line numbers.

use super::dialect::{Dialect, is_filler};
use super::doubt::Doubt;
use super::preamble::{IsHeader, Preamble, lines};
use crate::error::Result;
use crate::io::Decimal;

pub struct Table<'a> {
    text: &'a str,
    start: usize,
    pub dialect: Dialect,
    /// A line that `is_header` accepts, even in a comment; else the last line above the rows, if as wide as they are.
    pub header: Option<Vec<String>>,
    /// About the separator.
    pub warning: Option<String>,
}

/// A line that holds data. [`Dialect::cells`] splits it.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// Counted from 1.
    pub line: usize,
    pub text: &'a str,
}

impl<'a> Table<'a> {
    pub fn parse(text: &'a str, decimal: Option<Decimal>, is_header: IsHeader) -> Result<Self> {
        let Preamble { dialect, header, start, warning, .. } = Preamble::of(text.as_bytes(), decimal, is_header)?;
        Ok(Self { text, start, dialect, header, warning })
    }

    /// Everything above the first row, as it was written: titles, comments and the header.
    pub fn preamble(&self) -> &'a str {
        &self.text[..self.start]
    }

    /// The warning for comments that could be rows of `width` cells, the first of which may hold words.
    pub fn comment_warning(&self, width: usize) -> Option<String> {
        let could_be_row =
            |line| is_filler(line) && Doubt::of_filler(line, self.dialect, Some(width)) == Some(Doubt::Comment);
        let (number, _) = (1..).zip(lines(self.text.as_bytes())).find(|(_, (_, line))| could_be_row(line))?;
        Some(Doubt::Comment.warning(number))
    }

    /// The rows, without blank lines and comments.
    pub fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        filled_lines(self.text, self.start)
    }
}

/// The lines of `text` from the offset `start` on, without blank ones and comments.
pub fn filled_lines(text: &str, start: usize) -> impl Iterator<Item = Row<'_>> {
    let rows = (1..).zip(lines(text.as_bytes())).filter(move |(_, (at, line))| *at >= start && !is_filler(line));
    rows.map(move |(line, (at, bytes))| Row { line, text: &text[at..at + bytes.len()] })
}
