//! The means of a run's measurements: over its files, within each folder, and over the folders.

use std::collections::BTreeMap;

use crate::cli::folders::record::{Means, Record, Status};

/// Stands for the folder of the inputs that are in none.
const TOP: &str = ".";

#[derive(Default)]
pub struct Averages {
    pub of_files: Means,
    /// By the first folder of the relative path, where datasets keep the category.
    pub by_folder: BTreeMap<String, Folder>,
    /// The macro average, in which each folder counts once.
    pub of_folders: Means,
}

#[derive(Default)]
pub struct Folder {
    pub files: usize,
    pub means: Means,
}

impl Averages {
    /// Over those of `files` that are `ok`.
    pub fn of(files: &[(String, Record)]) -> Self {
        let mut averages = Self::default();
        for (name, record) in files.iter().filter(|(_, record)| record.status == Status::Ok) {
            let first = name.split_once('/').map_or(TOP, |(first, _)| first);
            let folder = averages.by_folder.entry(first.to_owned()).or_default();
            folder.files += 1;
            folder.means.add(record);
            averages.of_files.add(record);
        }
        averages.by_folder.values().for_each(|folder| averages.of_folders.extend(folder.means.iter()));
        averages
    }

    /// Whether there are folders to set side by side.
    pub fn has_categories(&self) -> bool {
        self.by_folder.keys().filter(|name| *name != TOP).count() >= 2
    }
}
