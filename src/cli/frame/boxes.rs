//! The flags for reading box files, and doing so on a task's behalf.

use std::path::{Path, PathBuf};

use clap::Args;

use super::task::Task;
use crate::cli::folders::Kind;
use crate::error::Result;
use crate::io::{self, BoxFile, BoxReadOptions, Calibration, Decimal};

/// Rows are guessed from a file's size as if they were points, and a box takes at least as much room as this many.
pub const POINTS_PER_BOX: usize = 2;

const HEADING: &str = "Box files";

/// The flags of a command that reads nothing but boxes.
#[derive(Args)]
pub struct BoxInput {
    /// The KITTI calibration, or a folder of them, for boxes in KITTI label or result files
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub calib: Option<PathBuf>,

    /// The decimal mark of a text file whose numbers could be read either way
    #[arg(long, value_name = "point|comma", help_heading = HEADING)]
    decimal: Option<Decimal>,

    #[command(flatten)]
    box_columns: BoxColumns,
}

/// The flag of every command that reads boxes.
#[derive(Args)]
pub struct BoxColumns {
    /// The columns of a box file, such as x,y,z,dx,dy,dz,heading,_,_,score,label
    #[arg(long, value_name = "NAMES", value_parser = box_names, help_heading = HEADING)]
    box_columns: Option<BoxNames>,
}

/// Under its own name, so that clap takes the list for one value.
pub type BoxNames = Vec<String>;

pub fn box_names(text: &str) -> Result<BoxNames> {
    let names: BoxNames = text.split(',').map(|name| name.trim().to_owned()).collect();
    BoxReadOptions { box_columns: Some(names.clone()), ..BoxReadOptions::default() }.validate().map(|()| names)
}

impl BoxColumns {
    /// These, for a file that has no `own`.
    pub fn unless(&self, own: Option<&BoxNames>) -> Self {
        Self { box_columns: own.or(self.box_columns.as_ref()).cloned() }
    }
}

impl BoxInput {
    /// Reads the task's input, or its second file for an argument that was given to `Spec::paired`.
    pub fn read(&self, task: &mut Task, argument: Option<&Path>) -> Result<BoxFile> {
        read_boxes(task, argument, self.calib.as_deref(), self.decimal, &self.box_columns)
    }
}

/// Like [`BoxInput::read`], for a command with its own `--calib` and `--decimal`.
pub fn read_boxes(
    task: &mut Task,
    argument: Option<&Path>,
    calib: Option<&Path>,
    decimal: Option<Decimal>,
    BoxColumns { box_columns }: &BoxColumns,
) -> Result<BoxFile> {
    let path = argument.map_or_else(|| task.input().to_owned(), |argument| task.paired(argument, Kind::Boxes));
    let calibration = calib.map(|calib| read_calibration(task, calib)).transpose()?;
    let options = BoxReadOptions { calibration, decimal, box_columns: box_columns.clone(), uncalibrated: false };
    let file = match task.piped(&path)? {
        Some(bytes) => io::read_boxes_from(bytes.to_vec(), &path, &options)?,
        None => io::read_boxes(&path, &options)?,
    };
    task.note_flag("--calib", file.is_kitti(), || "on boxes that are not KITTI labels".into());
    task.note_flag("--decimal", file.is_text(), || "on a .npy file".into());
    task.warn_about(&path, file.warnings().iter().cloned());
    Ok(file)
}

/// Reads the task's calibration, for an `argument` that was given to `Spec::paired`.
pub fn read_calibration(task: &Task, argument: &Path) -> Result<Calibration> {
    let path = task.paired(argument, Kind::Camera);
    match task.piped(&path)? {
        Some(bytes) => Calibration::parse(bytes, &path).map_err(|error| error.in_file(&path)),
        None => Calibration::read(&path),
    }
}
