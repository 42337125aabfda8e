//! Lists of names, one on each line, such as the split files of datasets.

use std::path::Path;

use super::decode;
use super::source::read_small;
use super::text::is_filler;
use crate::error::{Error, Result};

/// Millions of names.
const LARGEST_FILE: u64 = 1 << 28;
const HINT: &str = "give a text file with one name on each line";

/// Each name with the number of its line. Blank lines and comments are skipped, and there must be something else.
pub fn read_list(path: &Path) -> Result<Vec<(usize, String)>> {
    let fault = |cause: &str| Error::input(cause, HINT).in_file(path);
    let bytes = read_small(path, LARGEST_FILE)?.ok_or_else(|| fault("is too large for a list"))?;
    let text = decode::to_string(&bytes).replace("\r\n", "\n");
    let lines = (1..).zip(text.split(['\r', '\n'])).filter(|(_, line)| !is_filler(line.as_bytes()));
    let is_padding = |letter: char| letter.is_whitespace() || "\",;\u{feff}".contains(letter);
    let names: Vec<_> = lines.map(|(number, line)| (number, line.trim_matches(is_padding).to_owned())).collect();
    if names.is_empty() { Err(fault("lists nothing")) } else { Ok(names) }
}
