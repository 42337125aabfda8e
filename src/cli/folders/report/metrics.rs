//! Each input's measurements and their means, as CSV.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Averages, Report};
use crate::cli::folders::record::Means;
use crate::error::Result;
use crate::io::atomic;
use crate::io::text::Dialect;

const HEADER: &str = "file,status";

/// Whether `path` is a table that [`write`] made, and so neither an input nor anybody's output.
pub fn is_metrics_table(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"metrics."))
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == HEADER.as_bytes()
}

/// Writes `metrics.csv`, or a numbered name if a cloud has that one.
pub fn write(report: &Report, averages: &Averages) -> Result<PathBuf> {
    let mut path = report.folder.join("metrics.csv");
    let mut number = 0;
    while path.exists() && !is_metrics_table(&path) {
        number += 1;
        path.set_file_name(format!("metrics.{number}.csv"));
    }
    atomic::write(&path, |out| {
        let cells = |cell: &dyn Fn(&str) -> Option<String>| -> String {
            averages.of_files.iter().map(|(key, _)| format!(",{}", cell(key).unwrap_or_default())).collect()
        };
        let mean_cells = |means: &Means| cells(&|key| Some(means.get(key)?.to_string()));
        writeln!(out, "{HEADER}{}", cells(&|key| Some(key.to_owned())))?;
        for (name, record) in &report.files {
            let value = |key: &str| record.results.get(key).map(ToString::to_string);
            writeln!(out, "{},{}{}", Dialect::CSV.quote(name), record.status.word(), cells(&value))?;
        }
        if averages.has_categories() {
            for (name, folder) in &averages.by_folder {
                writeln!(out, "{},mean{}", Dialect::CSV.quote(&format!("{name}/")), mean_cells(&folder.means))?;
            }
            writeln!(out, "mean of folders,{}", mean_cells(&averages.of_folders))?;
        }
        writeln!(out, "mean,{}", mean_cells(&averages.of_files))
    })?;
    Ok(path)
}
