//! The NPY header: a Python dictionary that gives the type, the order and the shape.

use std::io::{self, Write};

use crate::cloud::Scalar;
use crate::error::Result;
use crate::io::decode;
use crate::io::limits::{MAX_HEADER, damaged, header_too_long};
use crate::io::source::Source;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Deeper than any header that we can use, and far from the end of the stack.
const MAX_DEPTH: usize = 8;

pub struct Header {
    /// One without a name for a plain array.
    pub members: Vec<Member>,
    pub structured: bool,
    pub fortran_order: bool,
    pub shape: Vec<u64>,
    /// Where the data begins.
    pub offset: u64,
}

/// One field of a structured type.
pub struct Member {
    pub name: String,
    /// Such as `<f4`.
    pub code: String,
    pub count: u64,
}

impl Header {
    pub fn read(source: &Source) -> Result<Self> {
        let start = source.exactly(0, 10, "its header")?;
        if !start.starts_with(MAGIC) {
            return Err(damaged("is not an NPY file"));
        }
        let width = if start[6] == 1 { 2 } else { 4 };
        let len =
            source.exactly(8, width, "its header")?.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
        if len > MAX_HEADER {
            return Err(header_too_long());
        }
        let text = source.exactly(8 + width as u64, len, "its header")?;
        let header =
            parse(&mut &*decode::to_string(&text), 0).and_then(|items| Self::from(&items, (8 + width + len) as u64));
        header.ok_or_else(|| damaged("the header does not describe a plain or structured NumPy array"))
    }

    fn from(dictionary: &Literal, offset: u64) -> Option<Self> {
        let entry =
            |key| dictionary.items()?.chunks_exact(2).find(|pair| pair[0].word() == Some(key)).map(|pair| &pair[1]);
        let descr = entry("descr")?;
        let members = match descr {
            Literal::Word(code) => vec![Member { name: String::new(), code: code.clone(), count: 1 }],
            Literal::Items(members) => members.iter().map(member).collect::<Option<_>>()?,
        };
        let fortran_order = entry("fortran_order")?.word()?.to_lowercase().parse().ok()?;
        Some(Self {
            members,
            structured: descr.word().is_none(),
            fortran_order,
            shape: shape(entry("shape")?)?,
            offset,
        })
    }
}

fn member(literal: &Literal) -> Option<Member> {
    let [name, code, rest @ ..] = literal.items()? else { return None };
    let count = rest.first().map_or(Some(Vec::new()), shape)?.into_iter().try_fold(1, u64::checked_mul)?;
    Some(Member { name: name.word()?.to_owned(), code: code.word()?.to_owned(), count })
}

fn shape(literal: &Literal) -> Option<Vec<u64>> {
    // Python 2 wrote `3L`.
    literal.items()?.iter().map(|size| size.word()?.trim_end_matches('L').parse().ok()).collect()
}

/// A Python literal. A dictionary is its keys and values in turn.
enum Literal {
    Word(String),
    Items(Vec<Literal>),
}

impl Literal {
    fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    fn items(&self) -> Option<&[Self]> {
        if let Self::Items(items) = self { Some(items) } else { None }
    }
}

/// Takes one literal off the front of `text`.
fn parse(text: &mut &str, depth: usize) -> Option<Literal> {
    let mut letters = text.trim_start().chars();
    match letters.next()? {
        '{' | '[' | '(' if depth < MAX_DEPTH => {
            let mut items = Vec::new();
            *text = letters.as_str();
            loop {
                *text = text.trim_start_matches([' ', ',', ':', '\n']);
                if let Some(rest) = text.strip_prefix(['}', ']', ')']) {
                    *text = rest;
                    return Some(Literal::Items(items));
                }
                items.push(parse(text, depth + 1)?);
            }
        }
        quote @ ('\'' | '"') => {
            let mut word = String::new();
            loop {
                match letters.next()? {
                    letter if letter == quote => break,
                    '\\' => word.push(letters.next()?),
                    letter => word.push(letter),
                }
            }
            *text = letters.as_str();
            Some(Literal::Word(word))
        }
        _ => {
            let start = text.trim_start();
            let (word, rest) = start.split_at(start.find(|letter: char| !letter.is_ascii_alphanumeric())?);
            *text = rest;
            (!word.is_empty()).then(|| Literal::Word(word.to_owned()))
        }
    }
}

/// NumPy's code for a little-endian `scalar`, in quotes.
pub fn descr(scalar: Scalar) -> String {
    format!("'{}{}{}'", if scalar.size() == 1 { '|' } else { '<' }, &scalar.name()[..1], scalar.size())
}

/// Writes the header of a C-order array, padded so that the data is aligned.
pub fn write(out: &mut dyn Write, descr: &str, shape: &[usize]) -> io::Result<()> {
    out.write_all(&header_bytes(descr, shape))
}

/// What [`write`] writes.
pub fn header_bytes(descr: &str, shape: &[usize]) -> Vec<u8> {
    let sizes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let mut text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({sizes}{comma}), }}").into_bytes();
    let (version, width) = if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
    text.resize((8 + width + text.len() + 1).next_multiple_of(64) - 8 - width - 1, b' ');
    text.push(b'\n');
    [MAGIC, &[version, 0], &text.len().to_le_bytes()[..width], &text].concat()
}
