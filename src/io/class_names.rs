//! Files of class names: a name on each line, with or without its value before it.

use std::collections::BTreeMap;
use std::path::Path;

use super::decode;
use super::source::read_small;
use super::text::filled_lines;
use crate::cloud::ClassNames;
use crate::error::{Error, Result};

const LARGEST_FILE: u64 = 1 << 20;
const SEPARATORS: [char; 6] = [',', ';', ':', '=', '|', '\t'];
const HINT: &str = "give a name on each line for the values from 0, or a value and its name, as in \"40 road\"";

pub fn read_class_names(path: &Path) -> Result<ClassNames> {
    parse_class_names(&read_small(path, LARGEST_FILE, "a list of names", HINT)?, path)
}

/// Reads `bytes` as if they were the file at `path`.
pub fn parse_class_names(bytes: &[u8], path: &Path) -> Result<ClassNames> {
    parse(&decode::to_string(bytes)).map_err(|cause| Error::input(cause, HINT).in_file(path))
}

fn parse(text: &str) -> Result<ClassNames, String> {
    let lines: Vec<(usize, &str)> =
        filled_lines(text, 0).map(|row| (row.line, bare(row.text))).filter(|(_, line)| !line.is_empty()).collect();
    if lines.is_empty() || text.contains('\0') {
        return Err("holds no list of names".into());
    }
    // What comes before the first value is a title or a header.
    let Some(first) = lines.iter().position(|(_, line)| numbered(line).is_some()) else {
        return match lines.iter().find(|(_, line)| line.contains(SEPARATORS)) {
            Some((number, _)) => Err(format!("line {number} has several cells, and no value in the first")),
            None => Ok(ClassNames::new((0..).zip(lines.iter().map(|&(_, name)| name)))),
        };
    };
    if first > lines.len() - first {
        return Err(format!("line {} starts with a value, and line {} does not", lines[first].0, lines[0].0));
    }
    let mut names = BTreeMap::new();
    for (number, line) in &lines[first..] {
        let (value, name) = numbered(line).ok_or_else(|| format!("line {number} is not a value and a name"))?;
        if names.insert(value, name).is_some() {
            return Err(format!("line {number} names the value {value} again"));
        }
    }
    Ok(ClassNames::new(names))
}

/// The value that `line` starts with, and the next cell.
fn numbered(line: &str) -> Option<(i64, &str)> {
    let (value, rest) = line.split_once(|letter: char| letter.is_whitespace() || SEPARATORS.contains(&letter))?;
    let rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || SEPARATORS.contains(&letter));
    let name = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split(SEPARATORS).next(),
    };
    Some((ClassNames::number_in(bare(value))?, bare(name?)))
}

/// `text` without the quotes, brackets and separators that a spreadsheet, YAML or JSON puts around it.
fn bare(text: &str) -> &str {
    text.trim_matches(|letter: char| {
        letter.is_whitespace() || SEPARATORS.contains(&letter) || "\"'[]{}".contains(letter)
    })
}
