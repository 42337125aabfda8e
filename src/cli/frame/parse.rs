//! Parsers for the values of flags, so that a wrong one is refused before any file is read.

use crate::cloud::MAX_ROWS;

type Parsed<T> = Result<T, String>;

/// A count from 1 to the most rows that a cloud may have.
pub fn count(text: &str) -> Parsed<usize> {
    let count = text.parse().ok().filter(|count| (1..=MAX_ROWS).contains(count));
    count.ok_or_else(|| format!("give a whole number from 1 to {MAX_ROWS}"))
}

/// A distance between `f32` positions.
pub fn length(text: &str) -> Parsed<f32> {
    let length = Some(positive(text)? as f32).filter(|length| length.is_normal());
    length.ok_or_else(|| "give a number that single precision can hold".into())
}

/// Finite and above zero.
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

/// A picture's width and height, as `WxH`.
pub fn size(text: &str) -> Parsed<[u32; 2]> {
    let side = |digits: &str| digits.trim().parse().ok();
    let size = text.split_once(['x', 'X', ',']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    let size = size.ok_or("give a width and a height in pixels, such as 1280x960")?;
    crate::geom::require_image_size(size).map(|()| size).map_err(|error| error.to_string())
}
