//! `pcproc evaluate`: one task for the frame, which scores all `pairs` of files by one measure, into one set of `scores`.

mod boxes;
mod kitti;
mod labels;
mod pairs;
mod scores;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::frame::{self, Exit, FileCommand, FileOptions, Globals, Kind, Output, Spec, Task, Unnamed};
use crate::cloud::ClassNames;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::io::{Decimal, read_class_names, split_name};
use pairs::Pairs;
use scores::Scores;

const PREVIEW: &str = "png";
const BINARY: [&str; 6] = ["npy", "label", "bin", "pcd.bin", "las", "laz"];

/// Score labels by mIoU, or boxes by average precision
#[derive(Args)]
#[command(after_help = "\
Examples:
  pcproc evaluate labels predictions/ labels/ --ignore 0
  pcproc evaluate boxes results/ label_2/ --protocol kitti --frames val.txt")]
pub struct Evaluate {
    #[command(subcommand)]
    what: What,
}

#[derive(Subcommand)]
enum What {
    Labels(labels::Labels),
    Boxes(boxes::Boxes),
}

/// The arguments of every measure.
#[derive(Args)]
struct Files {
    /// The results: a file, or a folder of them
    predicted: PathBuf,

    /// The truth: a file, or a folder whose files pair with the results by relative path without the extension
    truth: PathBuf,

    /// Score only the frames that this file lists, one on each line, as KITTI's val.txt does
    #[arg(long, value_name = "FILE")]
    frames: Option<PathBuf>,

    /// A name for each label that is a number: a name on each line from 0, or lines such as "40 road"
    #[arg(long, value_name = "FILE")]
    class_names: Option<PathBuf>,

    /// Also save the scores, as .csv or .json
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Also draw the scores, to <output stem>.png or else <predicted stem>.evaluate.png
    #[arg(long)]
    preview: bool,

    /// The decimal mark of a text file whose numbers could be read either way
    #[arg(long, value_name = "point|comma")]
    decimal: Option<Decimal>,
}

trait Measure: Sync {
    fn files(&self) -> &Files;

    /// What the predictions and the truths may be, in order of preference.
    fn kinds(&self) -> [&[Kind]; 2];

    /// The calibration, or a folder of them, if one is read.
    fn calibration(&self) -> Option<&Path> {
        None
    }

    fn score(&self, task: &mut Task, pairs: &Pairs, names: Option<ClassNames>) -> Result<Scores>;
}

impl Evaluate {
    pub fn run(&self, globals: &Globals) -> Result<Exit> {
        let measure: &dyn Measure = match &self.what {
            What::Labels(labels) => labels,
            What::Boxes(boxes) => boxes,
        };
        let Files { predicted, truth, output, .. } = measure.files();
        if predicted.is_dir() && truth.is_file() {
            let cause = format!("{} is a folder, and {} is not", predicted.display(), truth.display());
            return Err(Error::usage(cause, "give a folder with a truth for each frame"));
        }
        // The default picture is named after the input, and `.` has no name.
        let named = predicted.file_name().is_none().then(|| predicted.canonicalize().ok()).flatten();
        let input = [named.unwrap_or_else(|| predicted.clone())];
        frame::run(&Scoring { measure, input, options: FileOptions::only(output.clone()) }, globals, Default::default())
    }
}

struct Scoring<'a> {
    measure: &'a dyn Measure,
    input: [PathBuf; 1],
    options: FileOptions,
}

impl FileCommand for Scoring<'_> {
    type Data = Scores;
    type Answer = ();

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.input, &self.options, self.measure.kinds()[0][0], Output::OneOf(&["csv", "json"]));
        let spec = spec.suffix("evaluate").unnamed(Unnamed::Measures).in_one_task().without_gpu();
        Ok(spec.beside(self.measure.files().preview, PREVIEW))
    }

    /// Frames are scored as they are read, so that they are never all in memory.
    fn read(&self, task: &mut Task) -> Result<Scores> {
        let pairs = Pairs::find(self.measure.files(), self.measure.kinds(), self.measure.calibration())?;
        let is_binary = |path: &Path| BINARY.iter().any(|known| split_name(path).1.eq_ignore_ascii_case(known));
        task.note_flag("--decimal", !pairs.paths().all(is_binary), || "without a text file".into());
        let names = self.measure.files().class_names.as_deref().map(read_class_names).transpose()?;
        self.measure.score(task, &pairs, names)
    }

    fn compute(&self, _: &Device, _: &Scores) -> Result<()> {
        Ok(())
    }

    fn write(&self, task: &mut Task, scores: Scores, (): ()) -> Result<()> {
        task.write(|path| scores.save(path))?;
        if self.measure.files().preview {
            let picture = scores.chart.draw(&task.name(), &scores.headline);
            task.write_beside(PREVIEW, |path| picture.save(path))?;
        }
        scores.json.as_object().into_iter().flatten().for_each(|(key, value)| task.set(key, value.clone()));
        task.summarize(scores.summary());
        Ok(())
    }
}
