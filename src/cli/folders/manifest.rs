//! What a run set out to do, so that a shard that never started is missed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{journal, names};
use crate::error::{Error, Result};
use crate::io::atomic;

/// A command with the options that shape its outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recipe {
    pub command: String,
    /// Each flag with its values.
    pub options: BTreeMap<String, Vec<String>>,
}

impl Recipe {
    pub fn digest(&self) -> String {
        let words = self.options.iter().flat_map(|(flag, values)| [flag].into_iter().chain(values));
        let text = words.fold(self.command.clone(), |text, word| text + "\0" + word);
        format!("{:016x}", names::hash(text.as_bytes()))
    }

    /// Drops the values that are these paths. A file counts by its stamp, however its path was spelled.
    pub fn leave_out_paths<'a>(&mut self, paths: impl Iterator<Item = &'a Path>) {
        for path in paths {
            let path = path.to_string_lossy();
            for (flag, values) in &mut self.options {
                if *values == [&*path] {
                    *values = vec!["PATH".into()];
                }
                for value in values.iter_mut().filter(|_| flag == "--with") {
                    if let Some((name, _)) = value.split_once('=').filter(|&(_, spelled)| spelled == path) {
                        *value = format!("{name}=PATH");
                    }
                }
            }
        }
    }
}

impl std::fmt::Display for Recipe {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "pcproc {}", self.command)?;
        self.options.iter().try_for_each(|(flag, values)| match &values[..] {
            [] => write!(out, " {flag}"),
            _ => write!(out, " {flag} {}", values.join(",")),
        })
    }
}

/// Every shard writes the same manifest, whole or not at all.
#[derive(Serialize, Deserialize)]
pub struct Manifest<'a> {
    pub version: u32,
    pub recipe: Recipe,
    /// Whether the results are measurements whose means are of interest.
    pub averages: bool,
    pub shards: u32,
    /// The names of the inputs of all shards, sorted.
    pub inputs: Vec<Cow<'a, str>>,
    /// The truths that no input is paired with. pcproc 0.1.0 did not look for them.
    pub unpaired: Option<Vec<String>>,
}

impl Manifest<'_> {
    pub fn write(&self, folder: &Path) -> Result<()> {
        atomic::write(&path_in(folder), |out| Ok(serde_json::to_writer(out, self)?))
    }

    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = path_in(folder);
        let bytes = std::fs::read(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => {
                Error::input("holds no record of a run", "name the output folder of a run on many files")
                    .in_file(folder)
            }
            _ => Error::reading(&path, error),
        })?;
        let damaged = |error| Error::input(format!("is damaged: {error}"), "run again with --resume").in_file(&path);
        journal::require_version(serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.version, &path)?;
        let manifest: Self = serde_json::from_slice(&bytes).map_err(damaged)?;
        Ok(Self { shards: manifest.shards.max(1), ..manifest })
    }
}

fn path_in(folder: &Path) -> PathBuf {
    folder.join(journal::FOLDER).join("run.json")
}
