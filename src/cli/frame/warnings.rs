//! The warnings of a run on many files, gathered so that one that repeats is said once, with a count.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::console::counted;

/// Warnings in the order in which they first came.
#[derive(Default)]
pub struct Warnings {
    kinds: Vec<Repeated>,
    by_pattern: HashMap<String, usize>,
}

/// Warnings that differ only in their numbers and their files.
struct Repeated {
    /// The first input in the run's order, so that threads do not change what is said.
    first: (usize, PathBuf, String),
    files: usize,
    /// How many files there were when it was last said.
    said: usize,
}

impl Warnings {
    /// Counts the `warnings` of the input at position `file`.
    pub fn add(&mut self, file: usize, input: &Path, warnings: &[String]) {
        let mut counted = Vec::new();
        for warning in warnings {
            // Two that look alike within one file are two warnings.
            let mut pattern = pattern(warning);
            while counted.contains(&pattern) {
                pattern.push('+');
            }
            counted.push(pattern.clone());
            let this = || (file, input.to_owned(), warning.clone());
            let index = *self.by_pattern.entry(pattern).or_insert_with(|| {
                self.kinds.push(Repeated { first: this(), files: 0, said: 0 });
                self.kinds.len() - 1
            });
            let kind = &mut self.kinds[index];
            kind.files += 1;
            if file < kind.first.0 {
                kind.first = this();
            }
        }
    }

    /// How many kinds of warning there are.
    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    /// Those of the first `most` kinds that are unsaid, or that at the end have spread since, each with its first file.
    pub fn take(&mut self, most: usize, is_end: bool) -> Vec<(PathBuf, String)> {
        let due = self.kinds.iter_mut().take(most).filter(|kind| kind.said == 0 || (is_end && kind.said < kind.files));
        due.map(|kind| {
            kind.said = kind.files;
            let (_, input, warning) = &kind.first;
            let others = match kind.files - 1 {
                0 => String::new(),
                others => {
                    format!(" (likewise {}{})", counted(others, "other file"), if is_end { "" } else { " so far" })
                }
            };
            (input.clone(), format!("{warning}{others}"))
        })
        .collect()
    }
}

/// `warning` without its numbers, and without any path that it begins with.
pub fn pattern(warning: &str) -> String {
    let text = warning.split_once(": ").filter(|(head, _)| Path::new(head).exists()).map_or(warning, |(_, text)| text);
    let words = text.split(' ').filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
    // One point, but two points.
    words.map(|word| word.trim_end_matches([',', ';', 's'])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_says_a_warning_early_and_its_count_at_the_end() {
        let mut warnings = Warnings::default();
        let add = |warnings: &mut Warnings, file: usize| {
            warnings.add(file, Path::new(&format!("{file}.ply")), &[format!("has {}", counted(file, "hole"))]);
        };
        [2, 1].into_iter().for_each(|file| add(&mut warnings, file));
        let said = |others: &str| [(PathBuf::from("1.ply"), format!("has 1 hole (likewise {others})"))];
        assert_eq!(warnings.take(9, false), said("1 other file so far"));
        add(&mut warnings, 1000);
        assert!(warnings.take(9, false).is_empty());
        assert_eq!(warnings.take(9, true), said("2 other files"));
    }
}
