//! Counts as people write them.

/// `1,234,567`.
pub fn count(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// `1 file`, `2,000 files`.
pub fn counted(number: usize, noun: &str) -> String {
    let plural = if noun.ends_with('x') { "es" } else { "s" };
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { plural })
}
