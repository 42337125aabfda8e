//! Lists of names, one on each line, such as the split files of datasets.

use std::path::Path;

use super::decode;
use super::source::read_small;
use super::text::filled_lines;
use crate::error::{Error, Result};

/// Millions of names.
const LARGEST_FILE: u64 = 1 << 28;
const HINT: &str = "give a text file with one name on each line";

/// Each name with the number of its line. Blank lines and comments are skipped, and there must be something else.
pub fn read_list(path: &Path) -> Result<Vec<(usize, String)>> {
    let bytes = read_small(path, LARGEST_FILE, "a list", HINT)?;
    let text = decode::to_string(&bytes);
    let is_padding = |letter: char| letter.is_whitespace() || "\",;\u{feff}".contains(letter);
    let names: Vec<_> =
        filled_lines(&text, 0).map(|row| (row.line, row.text.trim_matches(is_padding).to_owned())).collect();
    if names.is_empty() { Err(Error::input("lists nothing", HINT).in_file(path)) } else { Ok(names) }
}
