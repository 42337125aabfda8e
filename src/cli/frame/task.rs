//! One input on its way through a command.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;

use super::claims::Claims;
use super::hints::{explain, with_flags};
use super::idle::IdleFlags;
use super::progress::Progress;
use super::spec::{Spec, beside};
use super::warnings::pattern;
use crate::cli::folders::{BYTES_PER_ROW, Input, Kind, PairedInputs, Record, Status, milliseconds, stamp};
use crate::cli::placement::{Chooser, Cost, footprint};
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::io::split_name;
use crate::memory;

/// The `device_reason` of a command that computes nothing heavy.
pub const NO_WORK_FOR_A_GPU: &str = "this command has no work for a GPU";

pub(super) const MORE_MEMORY: &str = "give it more (ulimit -v, Slurm's --mem), or split the cloud";

/// What the tasks of a run share.
pub struct Shared<'a> {
    pub spec: &'a Spec<'a>,
    pub chooser: &'a Chooser,
    pub paired: &'a [PairedInputs],
    pub claims: &'a Claims,
    /// The flags on the command line.
    pub typed: &'a [String],
    /// Shows the stage of a run's only task.
    pub spinner: Option<&'a Progress>,
}

/// Tells a command which files to read and write, and collects what it has to say about them.
pub struct Task<'a> {
    shared: &'a Shared<'a>,
    input: PathBuf,
    seconds: Vec<PathBuf>,
    /// Guesses for the input and then each second file.
    rows: Vec<u32>,
    /// Where the main output goes if there is one. Other outputs are named after it either way.
    target: PathBuf,
    failure: Option<ErrorKind>,
    idle: IdleFlags,
    /// The bytes that the work is expected to take.
    reserved: u64,
    /// What this input's last success wrote, if the command's outputs are numbered.
    pub(super) earlier_outputs: Vec<PathBuf>,
    /// Changes with the input or any of its second files.
    pub(super) version: u64,
    pub(super) record: Record,
    pub(super) summary: String,
}

impl<'a> Task<'a> {
    /// A task for `input`, which is at `path`. It has failed already if a second file is missing.
    pub(super) fn new(shared: &'a Shared<'a>, input: &Input, path: PathBuf, target: PathBuf) -> Self {
        let mut task = Self {
            shared,
            input: path,
            seconds: Vec::new(),
            rows: vec![input.rows],
            target,
            failure: None,
            idle: shared.spec.idle.clone(),
            reserved: 0,
            earlier_outputs: Vec::new(),
            version: input.version,
            record: Record::on_cpu("nothing was computed"),
            summary: String::new(),
        };
        for paired in shared.paired {
            match paired.of_file(&input.name, input.id) {
                Ok((partner, path)) => {
                    task.seconds.push(path);
                    task.rows.push(partner.rows);
                    task.version = stamp::combine(task.version, paired.version_of(partner));
                }
                Err(error) => task.fail(error),
            }
        }
        task
    }

    /// The file to read.
    pub fn input(&self) -> &Path {
        &self.input
    }

    /// The input's file name, for captions.
    pub fn name(&self) -> String {
        self.input.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// This input's second file, for an `argument` and a `kind` that were given to [`Spec::paired`]. The argument may
    /// be a folder, and one folder may hold files of several kinds.
    pub fn paired(&self, argument: &Path, kind: Kind) -> PathBuf {
        let index = self.shared.paired.iter().position(|paired| paired.argument == argument && paired.kind == kind);
        index.map_or(argument, |index| self.seconds[index].as_path()).to_owned()
    }

    /// What the pipe at `path` held, if that is a second file. A pipe can be read only once, so it is kept for every input.
    pub fn piped(&self, path: &Path) -> Result<Option<&'a [u8]>> {
        self.shared.paired.iter().find(|paired| paired.argument == path).and_then(PairedInputs::piped).transpose()
    }

    /// Where the main output goes. `None` if the command writes one only with `-o`, and that was not given.
    pub fn output(&self) -> Option<&Path> {
        self.shared.spec.writes_output().then_some(&self.target)
    }

    /// The extension of the main output, without the dot.
    pub fn extension(&self) -> &str {
        split_name(&self.target).1
    }

    /// Calls `write` with the path of the main output, if there is one. `write` must go through `io::atomic`.
    pub fn write<T: Default>(&mut self, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        match self.output() {
            Some(path) => self.write_to(path.to_owned(), write),
            None => Ok(T::default()),
        }
    }

    /// Calls `write` with `<output stem>.<tail>`.
    pub fn write_beside<T>(&mut self, tail: &str, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let path = self.beside(tail);
        if !self.shared.spec.beside.contains(&tail) {
            self.shared.claims.require_free(&path)?;
        }
        self.write_to(path, write)
    }

    /// Calls `write` with a `path` that was not known before the input was read.
    pub fn write_at<T>(&mut self, path: PathBuf, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        self.shared.claims.require_free(&path)?;
        self.write_to(path, write)
    }

    /// Removes each `<output stem>.<part>.<extension>` that the journal says an earlier run wrote and this one did not,
    /// if `is_part` knows it.
    pub fn remove_earlier_parts(&mut self, is_part: impl Fn(&str) -> bool) -> Result<()> {
        let written: HashSet<_> = self.record.outputs.iter().collect();
        for path in self.earlier_outputs.iter().filter(|path| !written.contains(path)) {
            let part = Path::new(split_name(path).0).extension().and_then(|part| part.to_str()).unwrap_or_default();
            let is_own = is_part(part) && *path == self.beside(&format!("{part}.{}", self.extension()));
            if is_own && path.exists() && self.shared.claims.require_free(path).is_ok() {
                std::fs::remove_file(path).map_err(|error| Error::writing(path, error))?;
            }
        }
        Ok(())
    }

    /// Like [`Task::remove_earlier_parts`], for parts that were numbered up to `end`. Warns of any that is left beyond.
    pub fn remove_numbered_from(&mut self, end: usize) -> Result<()> {
        self.remove_earlier_parts(|part| part.parse::<usize>().is_ok())?;
        let path = |number: usize| self.beside(&format!("{number}.{}", self.extension()));
        let earlier: HashSet<_> = self.earlier_outputs.iter().collect();
        let next = (end..).map(path).find(|path| !earlier.contains(path));
        let stale = next.filter(|path| path.exists() && self.shared.claims.require_free(path).is_ok());
        self.warn(
            stale.map(|path| format!("{} and any later numbers are not from this run; remove them", path.display())),
        );
        Ok(())
    }

    /// `<output stem>.<tail>`.
    pub fn beside(&self, tail: &str) -> PathBuf {
        beside(&self.target, tail)
    }

    fn write_to<T>(&mut self, path: PathBuf, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let value = write(&path)?;
        self.record.outputs.push(path);
        Ok(value)
    }

    /// Runs `work` on the device that suits `cost`, and again on the CPU if the GPU fails and that is allowed.
    /// The frame does this for [`super::FileCommand::compute`]; a command calls it for results that it streams in pieces.
    pub fn compute<T>(&mut self, cost: Cost, work: impl Fn(&Device) -> Result<T>) -> Result<T> {
        if !self.shared.spec.uses_gpu {
            self.record.device_reason = NO_WORK_FOR_A_GPU.into();
            return self.timed(|| work(&Device::Cpu));
        }
        let chooser = self.shared.chooser;
        let placed = self.timed(|| chooser.run(cost, work))?;
        (self.record.device, self.record.device_reason) = (placed.device, placed.reason);
        self.warn(placed.warning);
        Ok(placed.value)
    }

    fn timed<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let value = work();
        self.record.timings_ms.compute += milliseconds(start);
        value
    }

    /// Fails unless the memory is free to work on the cloud at `path`, and on any that were read before it.
    /// An allocation that failed later would end the whole process.
    pub(super) fn reserve_for_points(&mut self, path: &Path, points: usize) -> Result<()> {
        // The input is read first, and the same file may be the second too.
        let is_second = path != self.input || self.reserved > 0;
        let mut each = self.shared.spec.bytes_per_point[usize::from(is_second)];
        if self.shared.chooser.demands_gpu() {
            each = each.min(footprint::POSITIONS);
        }
        self.reserved += points as u64 * each;
        self.require_memory(0)
    }

    /// Fails unless `bytes` are free beside what is reserved for the points.
    pub fn require_memory(&self, bytes: u64) -> Result<()> {
        memory::require((self.reserved + bytes).into(), "working on it", MORE_MEMORY)
    }

    /// Says whether one of this task's files made use of `flag`, and if not, `why`.
    pub fn note_flag(&mut self, flag: &'static str, is_used: bool, why: impl FnOnce() -> String) {
        self.idle.note(flag, (!is_used).then(why));
    }

    pub(super) fn warn_of_idle_flags(&mut self) {
        self.warn(self.idle.warnings(self.shared.typed));
    }

    /// Adds warnings about the input or its outputs.
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings.into_iter().map(|warning| with_flags(&warning)) {
            if !self.record.warnings.contains(&warning) {
                self.record.warnings.push(warning);
            }
        }
    }

    /// Like [`Task::warn`], but for those that differ from an earlier one only in their numbers.
    pub(super) fn warn_once(&mut self, warnings: Vec<String>) {
        let is_new = |warning: &String| {
            let new = pattern(&with_flags(warning));
            self.record.warnings.iter().all(|known| pattern(known) != new)
        };
        let new: Vec<_> = warnings.into_iter().filter(is_new).collect();
        self.warn(new);
    }

    /// Adds warnings about `path`, and names it unless it is the input.
    pub fn warn_about(&mut self, path: &Path, warnings: impl IntoIterator<Item = String>) {
        let prefix = if path == self.input { String::new() } else { format!("{}: ", path.display()) };
        self.warn(warnings.into_iter().map(|warning| format!("{prefix}{warning}")));
    }

    /// Sets one of the command's own JSON keys. Numbers also become columns of the report.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.record.results.insert(key.to_owned(), value.into());
    }

    /// Says what was done, such as `512 of 2,048 points`. The frame adds the files, the device and the time.
    pub fn summarize(&mut self, summary: String) {
        self.summary = summary;
    }

    pub(super) fn fail(&mut self, error: Error) {
        // A signal makes writes fail, through no fault of their inputs.
        super::exit::wait_if_ending();
        if self.failure.is_none() {
            self.failure = Some(error.kind());
            self.record.status = Status::Failed;
            self.record.error = Some(explain(error.in_file(&self.input)));
        }
    }

    pub(super) fn failure(&self) -> Option<ErrorKind> {
        self.failure
    }

    pub(super) fn show_stage(&self, stage: &'static str) {
        self.shared.spinner.inspect(|spinner| spinner.set_stage(stage));
    }

    /// What a reader tells how far it has come.
    pub fn gauge(&self) -> Option<crate::io::Progress> {
        self.shared.spinner.and_then(Progress::gauge)
    }

    /// The rows of the input and of its first second file, as far as their sizes tell.
    pub(super) fn guessed_rows(&self) -> [usize; 2] {
        [0, 1].map(|file| self.rows.get(file).map_or(0, |&rows| rows as usize))
    }

    /// About how many bytes the input and its second files take once they are read.
    pub(super) fn bytes(&self) -> u64 {
        self.rows.iter().map(|&rows| u64::from(rows) * BYTES_PER_ROW).sum()
    }
}
