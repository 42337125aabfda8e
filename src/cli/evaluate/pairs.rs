//! Finding each frame's prediction and truth, and working through them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Files;
use crate::cli::folders::stamp::FileId;
use crate::cli::folders::{Dataset, Kind, PairedInputs, without_extension};
use crate::cli::frame::console::{count, counted};
use crate::cli::frame::{Claims, FileWarnings, Task, read_in_chunks};
use crate::error::{Error, Result};
use crate::io;

/// Small files are read together, up to about this many rows, and large ones one by one.
const ROWS_AT_ONCE: u64 = 1 << 22;

pub struct Pairs {
    /// Sorted by name. There is at least one.
    pub frames: Vec<Frame>,
    pub calibrations: Option<PairedInputs>,
    /// The warnings about files that were left out.
    passed_over: Vec<(PathBuf, String)>,
}

pub struct Frame {
    pub predicted: Option<File>,
    pub truth: File,
}

#[derive(Clone)]
pub struct File {
    /// The relative path.
    pub name: String,
    pub path: PathBuf,
    rows: u64,
}

/// The files of one argument, by their relative paths without the extension.
struct Side {
    dataset: Dataset,
    by_stem: BTreeMap<String, File>,
}

impl Side {
    fn find(argument: &Path, kinds: &[Kind], other: &Path) -> Result<Self> {
        argument.metadata().map_err(|error| Error::reading(argument, error))?;
        // The other side may lie inside this one.
        let excluded = Vec::from_iter(FileId::of(other).filter(|&id| Some(id) != FileId::of(argument)));
        let find = |kind: Kind| Dataset::find(&[argument.to_owned()], kind, &excluded);
        let first = find(kinds[0]).map_err(|error| match kinds {
            [Kind::Labels] if find(Kind::Cloud).is_ok() => {
                error.with_hint("it has clouds, so name their labels with --field")
            }
            _ => error,
        });
        let dataset = first.or_else(|error| kinds[1..].iter().find_map(|&kind| find(kind).ok()).ok_or(error))?;
        let mut by_stem = BTreeMap::new();
        for input in &dataset.inputs {
            let file = File { name: input.name.to_string(), path: dataset.path(input), rows: input.rows.into() };
            if let Some(earlier) = by_stem.insert(without_extension(&input.name).to_owned(), file) {
                let cause = format!("has two files for one frame, {} and {}", earlier.name, input.name);
                return Err(Error::input(cause, "move one of them away").in_file(argument));
            }
        }
        Ok(Self { dataset, by_stem })
    }

    fn ids(&self) -> impl Iterator<Item = FileId> {
        self.dataset.inputs.iter().filter_map(|input| input.id)
    }
}

impl Pairs {
    /// A prediction with no truth is an error. What a truth with no prediction means is up to the measure.
    pub fn find(files: &Files, kinds: [&[Kind]; 2], calibration: Option<&Path>) -> Result<Self> {
        let mut ours = Side::find(&files.predicted, kinds[0], &files.truth)?;
        let mut theirs = Side::find(&files.truth, kinds[1], &files.predicted)?;
        let calibrations = calibration.map(|path| PairedInputs::find(path, Kind::Camera, &[])).transpose()?;
        if let Some(output) = &files.output {
            let lists = files.frames.iter().chain(&files.class_names).filter_map(|path| FileId::of(path));
            let ids = ours.ids().chain(theirs.ids()).chain(lists);
            Claims::new(ids, calibrations.as_slice(), Vec::new()).require_not_input(output)?;
        }
        if !files.truth.is_dir() {
            // Two files are a pair whatever their names.
            ours.by_stem = theirs.by_stem.keys().cloned().zip(ours.by_stem.into_values()).collect();
        }
        if let Some(list) = &files.frames {
            theirs.by_stem = listed_truths(list, &theirs.by_stem, &files.truth)?;
            ours.by_stem.retain(|stem, _| theirs.by_stem.contains_key(stem));
        }
        let frame = |(stem, truth): (String, File)| Frame { predicted: ours.by_stem.remove(&stem), truth };
        let frames = theirs.by_stem.into_iter().map(frame).collect();
        if let Some((stem, file)) = ours.by_stem.first_key_value() {
            let others = match ours.by_stem.len() - 1 {
                0 => String::new(),
                others => format!(", like {}", counted(others, "other prediction")),
            };
            let cause = format!("has no partner in {}{others}", files.truth.display());
            let hint = format!("put a truth called {stem}.* there, or list the frames to score with --frames");
            return Err(Error::input(cause, hint).in_file(&file.path));
        }
        let passed_over = [ours.dataset.warnings, theirs.dataset.warnings].concat();
        Ok(Self { frames, calibrations, passed_over })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.frames.iter().flat_map(|frame| frame.predicted.iter().chain([&frame.truth])).map(|file| &*file.path)
    }

    /// The frames with no prediction.
    pub fn unmatched(&self) -> Vec<&str> {
        self.frames.iter().filter(|frame| frame.predicted.is_none()).map(|frame| &*frame.truth.name).collect()
    }

    /// `there is no prediction for 2 of the 9 frames, such as a.txt`, if that is so.
    pub fn shortfall(&self) -> Option<String> {
        let unmatched = self.unmatched();
        let (some, all) = (count(unmatched.len()), counted(self.frames.len(), "frame"));
        Some(format!("there is no prediction for {some} of the {all}, such as {}", unmatched.first()?))
    }

    /// Runs `score` on the frames in parallel, and hands its results to `add` in their order.
    pub fn for_each<'a, T: Send>(
        &'a self,
        task: &mut Task,
        score: impl Fn(&'a Frame, &mut FileWarnings<'a>) -> Result<T> + Sync,
        mut add: impl FnMut(&'a Frame, T) -> Result<()>,
    ) -> Result<()> {
        self.passed_over.iter().for_each(|(path, warning)| task.warn_about(path, [warning.clone()]));
        let rows = |frame: &Frame| frame.truth.rows + frame.predicted.as_ref().map_or(0, |file| file.rows);
        read_in_chunks(task, &self.frames, rows, ROWS_AT_ONCE, score, |_, index, result, _| {
            add(&self.frames[index], result)
        })
    }
}

/// The truths that `list` names, with or without their extensions.
fn listed_truths(list: &Path, truths: &BTreeMap<String, File>, folder: &Path) -> Result<BTreeMap<String, File>> {
    let find = |(line, name): (usize, String)| {
        let found = truths.get_key_value(&name).or_else(|| truths.get_key_value(without_extension(&name)));
        found.map(|(stem, file)| (stem.clone(), file.clone())).ok_or_else(|| {
            let cause = format!("line {line}: the frame {name:?} has no truth in {}", folder.display());
            Error::input(cause, "give each frame's relative path on a line of its own, leading zeros included")
        })
    };
    io::read_list(list)?.into_iter().map(find).collect::<Result<_>>().map_err(|error| error.in_file(list))
}
