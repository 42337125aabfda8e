//! `pcproc report`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use serde_json::{Value, json};

use super::folders::{Means, Record, Status, milliseconds, report};
use super::frame::console::{self, count, counted};
use super::frame::{Exit, Globals, NO_WORK_FOR_A_GPU};
use crate::error::Result;

/// How many failed or missing inputs the summary names.
const NAMED: usize = 20;

/// Sum up all shards of a run on many files, and write index.html
#[derive(Args)]
#[command(after_help = "\
Exits 1 if any input failed or is missing.

Example:
  pcproc sample scans/ -o out/ --preview
  pcproc report out/")]
pub struct Report {
    /// The output folder of the run
    folder: PathBuf,
}

impl Report {
    pub fn run(&self, globals: &Globals) -> Result<Exit> {
        let mut record = Record::on_cpu(NO_WORK_FOR_A_GPU);
        let summary = self.sum_up(&mut record).map_err(|error| record.error = Some(error.to_string()));
        if let Some(error) = &record.error {
            record.status = Status::Failed;
            console::error(error);
        }
        match summary {
            _ if globals.json => console::print(&console::json(&self.folder, &record))?,
            Ok(summary) if !globals.quiet => console::print(&summary)?,
            _ => {}
        }
        Ok(if record.status == Status::Ok { Exit::Done } else { Exit::Failed })
    }

    fn sum_up(&self, record: &mut Record) -> Result<String> {
        let start = Instant::now();
        let report = report::Report::read(&self.folder)?;
        record.timings_ms.read = milliseconds(start);
        record.outputs = report.write()?;
        record.timings_ms.write = milliseconds(start) - record.timings_ms.read;

        let statuses = [Status::Ok, Status::Failed, Status::Missing];
        let [ok, failed, missing] = statuses.map(|status| report.with_status(status).count());
        let names = |status| report.with_status(status).map(|(name, _)| name).collect::<Vec<_>>();
        let averages = report.averages.as_ref();
        let by_folder = |averages: &report::Averages| -> Value {
            averages.by_folder.iter().map(|(name, folder)| (name, object(&folder.means))).collect()
        };
        let keys = [
            ("ok", json!(ok)),
            ("failed", json!(failed)),
            ("missing", json!(missing)),
            ("failed_inputs", json!(names(Status::Failed))),
            ("missing_inputs", json!(names(Status::Missing))),
            ("unmatched", json!(report.unpaired)),
            // The earlier name, which scripts may rely on.
            ("unpaired_truths", json!(report.unpaired)),
            ("shards", json!(report.shards)),
            ("unfinished_shards", json!(report.unfinished_shards())),
            ("means", averages.map(|averages| object(&averages.of_files)).into()),
            ("means_by_folder", averages.map(by_folder).into()),
            ("mean_of_folders", averages.map(|averages| object(&averages.of_folders)).into()),
        ];
        record.results.extend(keys.map(|(key, value)| (key.to_owned(), value)));
        if failed + missing > 0 {
            let (folder, files) = (self.folder.display(), counted(report.files.len(), "input"));
            let cause = format!("of {files}, {} failed and {} are missing", count(failed), count(missing));
            record.error = Some(format!("{folder}: {cause}; run again with --resume once any fault is mended"));
        }

        let mut text = console::plain(&report.recipe.to_string());
        text += &format!("\n{} ok, {} failed, {} missing", count(ok), count(failed), count(missing));
        text.extend(averages.map(|averages| {
            if averages.has_categories() { folder_table(averages) } else { console::means(&averages.of_files) }
        }));
        let explained = |(name, record): &(String, Record)| {
            let error = record.error.as_deref().unwrap_or_default();
            console::plain(&if record.status == Status::Failed { error.to_owned() } else { format!("{name}: {error}") })
        };
        for (status, total) in [(Status::Failed, failed), (Status::Missing, missing)] {
            let items: Vec<_> = report.with_status(status).take(NAMED).map(explained).collect();
            text += &console::list(status.word(), &items, total);
        }
        let unpaired = report.unpaired.as_deref().unwrap_or_default();
        let named: Vec<_> = unpaired.iter().take(NAMED).map(|name| console::plain(name)).collect();
        text += &console::list("truths with no input, which are not measured", &named, unpaired.len());
        if missing > 0 && report.shards > 1 {
            let indices: Vec<_> = report.unfinished_shards().iter().map(u32::to_string).collect();
            text += &format!("\nunfinished shards, of {}: {}", report.shards, indices.join(","));
        }
        let written: Vec<_> = record.outputs.iter().map(|path| console::shown(path)).collect();
        Ok(format!("{text}\nwrote {}", written.join(", ")))
    }
}

fn object(means: &Means) -> Value {
    means.iter().collect()
}

fn folder_table(averages: &report::Averages) -> String {
    let keys = || averages.of_files.iter().map(|(key, _)| key);
    let row = |name: &str, files: usize, means: &Means| {
        let cells = keys().map(|key| means.get(key).map_or(String::new(), console::number));
        [name.to_owned(), count(files)].into_iter().chain(cells).collect()
    };
    let files = averages.by_folder.values().map(|folder| folder.files).sum();
    let mut rows = vec![["folder", "files"].into_iter().chain(keys()).map(str::to_owned).collect()];
    rows.extend(averages.by_folder.iter().map(|(name, folder)| row(&format!("{name}/"), folder.files, &folder.means)));
    rows.push(row("mean of folders", files, &averages.of_folders));
    rows.push(row("mean of files", files, &averages.of_files));
    console::grid(&rows)
}
