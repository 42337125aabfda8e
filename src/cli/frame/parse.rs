//! Parsers for the values of flags, so that a wrong one is refused before any file is read.

use crate::cloud::MAX_ROWS;

type Parsed<T> = Result<T, String>;

/// A count from 1 to the most rows that a cloud may have.
pub fn count(text: &str) -> Parsed<usize> {
    let count = text.parse().ok().filter(|count| (1..=MAX_ROWS).contains(count));
    count.ok_or_else(|| format!("give a whole number from 1 to {MAX_ROWS}"))
}

/// A length: finite and above zero.
pub fn positive(text: &str) -> Parsed<f64> {
    let value = finite(text).ok().filter(|&value| value > 0.0);
    value.ok_or_else(|| "give a finite number above zero".into())
}

pub fn finite(text: &str) -> Parsed<f64> {
    let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| "give a finite number".into())
}

/// `N` finite numbers with commas between them.
pub fn numbers<const N: usize>(text: &str) -> Parsed<[f64; N]> {
    let numbers = text.split(',').map(finite).collect::<Parsed<Vec<_>>>().ok();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| format!("give {N} numbers with commas between"))
}

/// An extension, with or without its dot.
pub fn extension(text: &str) -> Parsed<String> {
    Ok(text.trim_start_matches('.').to_ascii_lowercase())
}
