//! What became of one input.

use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    Failed,
    /// Finished by an earlier run.
    Skipped,
    /// Part of a run, with nothing to show for it.
    Missing,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Missing => "missing",
        }
    }
}

/// Milliseconds in each stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timings {
    pub read: f64,
    pub compute: f64,
    pub write: f64,
}

pub fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_micros() as f64 / 1000.0
}

/// The facts that `--json`, the journal and the report all give.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub status: Status,
    pub error: Option<String>,
    pub warnings: Vec<String>,
    /// The journal stores these in its own way, relative to its folder.
    #[serde(skip)]
    pub outputs: Vec<PathBuf>,
    pub device: String,
    pub device_reason: String,
    pub timings_ms: Timings,
    /// The command's own keys.
    pub results: Map<String, Value>,
}

impl Record {
    /// A record of success so far, with the reason why no GPU took part.
    pub fn on_cpu(reason: &str) -> Self {
        Self { device: "cpu".into(), device_reason: reason.into(), ..Self::default() }
    }
}

/// The mean of each numeric result over many records.
#[derive(Default)]
pub struct Means(Vec<(String, f64, usize)>);

impl Means {
    pub fn add(&mut self, record: &Record) {
        self.extend(record.results.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_f64()?))));
    }

    pub fn extend<'a>(&mut self, values: impl Iterator<Item = (&'a str, f64)>) {
        for (key, value) in values {
            match self.0.iter_mut().find(|(known, ..)| known == key) {
                Some((_, sum, count)) => (*sum, *count) = (*sum + value, *count + 1),
                None => self.0.push((key.to_owned(), value, 1)),
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<f64> {
        self.iter().find(|(known, _)| *known == key).map(|(_, mean)| mean)
    }

    /// Each key with its mean, in the order in which they first came.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f64)> {
        self.0.iter().map(|(key, sum, count)| (key.as_str(), sum / *count as f64))
    }
}
