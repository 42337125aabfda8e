//! Summing up every shard of the run that wrote a folder.

mod averages;
mod metrics;
mod page;
mod thumbnail;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use averages::Averages;
pub use metrics::is_metrics_table;
use rayon::prelude::*;

use super::history::History;
use super::manifest::{Manifest, Recipe};
use super::record::{Record, Status};
use super::shard::Shard;
use crate::error::Result;

/// What became of each input of the latest run in a folder.
pub struct Report {
    folder: PathBuf,
    pub recipe: Recipe,
    pub shards: u32,
    /// Each input's name with its record, sorted by name.
    pub files: Vec<(String, Record)>,
    /// The means of the results, if they are measurements that can be averaged.
    pub averages: Option<Averages>,
    /// The truths that no input was measured against, if the run recorded them.
    pub unpaired: Option<Vec<String>>,
}

impl Report {
    pub fn read(folder: &Path) -> Result<Self> {
        let Manifest { recipe, averages, shards, inputs, unpaired, .. } = Manifest::read(folder)?;
        let history = History::read(folder, &inputs.iter().map(|name| &**name).collect::<Vec<_>>())?;
        let options = recipe.digest();
        let missing = |why: String| Record { status: Status::Missing, error: Some(why), ..Record::default() };
        let files = inputs.into_par_iter().enumerate().map(|(index, name)| {
            let record = match history.entry(index, &options) {
                None if shards > 1 => missing(format!("shard {} has not done it", Shard::of(&name, shards))),
                None => missing("the run ended before it was done".into()),
                Some(entry) => match entry.damage(folder) {
                    Some(damage) if entry.record.status == Status::Ok => missing(damage),
                    _ => entry.into_record(folder),
                },
            };
            (name.into_owned(), record)
        });
        let files: Vec<_> = files.collect();
        let averages = averages.then(|| Averages::of(&files));
        Ok(Self { folder: folder.to_owned(), recipe, shards, files, averages, unpaired })
    }

    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &(String, Record)> {
        self.files.iter().filter(move |(_, record)| record.status == status)
    }

    /// The indices of the shards that have inputs missing.
    pub fn unfinished_shards(&self) -> BTreeSet<u32> {
        self.with_status(Status::Missing).map(|(name, _)| Shard::of(name, self.shards).index).collect()
    }

    /// Writes `index.html`, and the table of measurements if there are any. Returns their paths.
    pub fn write(&self) -> Result<Vec<PathBuf>> {
        let table = self.averages.as_ref().map(|averages| metrics::write(self, averages)).transpose()?;
        Ok([page::write(self, table.as_deref())?].into_iter().chain(table).collect())
    }
}
