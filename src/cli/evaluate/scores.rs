//! What a measure found, in each form that it is shown in.

use std::path::Path;

use serde_json::Value;

use crate::cli::frame::console::{self, count};
use crate::error::Result;
use crate::io::text::Dialect;
use crate::io::{atomic, split_name};
use crate::render::chart::Chart;

/// How many classes a warning names.
const NAMED: usize = 5;

pub struct Scores {
    /// What was scored, and the main figure.
    pub headline: String,
    /// The command's own keys.
    pub json: Value,
    pub header: &'static [&'static str],
    pub rows: Vec<Vec<Cell>>,
    pub chart: Chart,
}

pub enum Cell {
    Text(String),
    Count(usize),
    /// From 0 to 1, if there is one.
    Share(Option<f64>),
    /// From 0 to 100, if there is one.
    Percent(Option<f64>),
}

impl Cell {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn shown(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Count(number) => count(*number),
            Self::Share(Some(share)) => format!("{share:.4}"),
            Self::Percent(Some(percent)) => format!("{percent:.2}"),
            Self::Share(None) | Self::Percent(None) => "-".into(),
        }
    }

    fn saved(&self) -> String {
        match self {
            Self::Text(text) => Dialect::CSV.quote(text),
            Self::Count(number) => number.to_string(),
            Self::Share(score) | Self::Percent(score) => score.map_or(String::new(), |score| score.to_string()),
        }
    }
}

impl Scores {
    pub fn summary(&self) -> String {
        let header = self.header.iter().map(|name| name.replace('_', " ")).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::shown).collect());
        console::plain(&self.headline) + &console::grid(&[header].into_iter().chain(rows).collect::<Vec<_>>())
    }

    /// Writes the table as CSV, or the keys as JSON.
    pub fn save(&self, path: &Path) -> Result<()> {
        atomic::write(path, |out| {
            if split_name(path).1.eq_ignore_ascii_case("json") {
                return writeln!(out, "{:#}", self.json);
            }
            writeln!(out, "{}", self.header.join(","))?;
            self.rows.iter().try_for_each(|row| {
                let cells = row.iter().map(Cell::saved).chain(std::iter::repeat(String::new()));
                writeln!(out, "{}", cells.take(self.header.len()).collect::<Vec<_>>().join(","))
            })
        })
    }
}

/// `"car", "bus" and 3 more`, or `None` for no names.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let mut names = names.into_iter();
    let first: Vec<_> = names.by_ref().take(NAMED).map(|name| format!("{:?}", name.as_ref())).collect();
    let more = match names.count() {
        0 => String::new(),
        more => format!(" and {} more", count(more)),
    };
    (!first.is_empty()).then(|| first.join(", ") + &more)
}
