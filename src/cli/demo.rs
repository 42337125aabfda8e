//! `pcproc demo`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::frame::{Exit, Globals, console};
use crate::demo::{DATASETS, FILES};
use crate::error::Result;

const TO_TRY: &str = "\
  pcproc render room.ply
  pcproc sample room.ply -n 4096 --preview
  pcproc group airplane.pcd -n 64 -k 128 --preview
  pcproc nms street.proposals.csv --preview
  pcproc render street.bin --boxes street.proposals.kept.csv
  pcproc project street.bin --calib street.calib.txt --size 1242x375 --preview";

/// Write a few small scenes, and print commands to try on them
#[derive(Args)]
#[command(after_help = "\
Examples:
  pcproc demo scenes/
  pcproc demo scenes/ --datasets")]
pub struct Demo {
    /// Where to write them. It is made if it is missing
    folder: PathBuf,

    /// Also write tiny datasets in the layouts of ModelNet and KITTI, for the recipes of the manual
    #[arg(long)]
    datasets: bool,
}

impl Demo {
    pub fn run(&self, globals: &Globals) -> Result<Exit> {
        let outputs = crate::demo::write(&self.folder, self.datasets)?;
        if globals.json {
            let outputs: Vec<_> = outputs.iter().map(|path| path.to_string_lossy()).collect();
            let commands: Vec<_> = TO_TRY.lines().map(str::trim).collect();
            console::print(&json!({ "status": "ok", "outputs": outputs, "commands": commands }).to_string())?;
        } else if !globals.quiet {
            let datasets = DATASETS.into_iter().filter(|_| self.datasets);
            let files = FILES.iter().map(|file| (file.name, file.about)).chain(datasets);
            let files = console::table(files.map(|(name, about)| (name, about.to_owned())));
            let folder = for_shell(&self.folder);
            console::print(&format!("Wrote to {folder}:{files}\n\nTry:\n  cd {folder}\n  {TO_TRY}"))?;
        }
        Ok(Exit::Done)
    }
}

/// `path` as one word that can be pasted into a shell.
fn for_shell(path: &Path) -> String {
    let text = console::shown(path);
    let is_plain =
        |letter: char| letter.is_alphanumeric() || "._-:".contains(letter) || std::path::is_separator(letter);
    if text.chars().all(is_plain) { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
