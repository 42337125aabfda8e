//! What the user sees of a run on many files: a line for each if wanted, warnings, progress and the summary.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::console::{self, count, counted, duration};
use super::exit::Exit;
use super::options::Globals;
use super::progress::Progress;
use super::spec::{Spec, Unnamed};
use super::task::Task;
use super::warnings::Warnings;
use crate::cli::folders::{Means, Record, Status};
use crate::error::{Error, Result};
use crate::parallel::lock;

/// How many kinds of warning are shown, and how many failures the summary names. The journal has them all.
const SHOWN: usize = 20;
/// A shorter run says its warnings at its end, once each. A longer one does not keep the user waiting for them.
const WARNINGS_HELD: Duration = Duration::from_secs(10);

pub struct Tally<'a> {
    spec: &'a Spec<'a>,
    globals: &'a Globals,
    folder: Option<&'a Path>,
    files: usize,
    start: Instant,
    progress: Progress,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ok: usize,
    skipped: usize,
    failed: usize,
    warnings: Warnings,
    failures: Vec<String>,
    devices: BTreeMap<String, usize>,
    means: Means,
    /// Lines come out in the order of the inputs. These wait for the one at `next_line`.
    waiting: BTreeMap<usize, Option<String>>,
    next_line: usize,
    fatal: Option<Exit>,
    cannot_print: Option<Error>,
}

impl<'a> Tally<'a> {
    pub fn new(spec: &'a Spec<'a>, globals: &'a Globals, folder: Option<&'a Path>, files: usize) -> Self {
        let progress = Progress::bar(!globals.quiet);
        Self { spec, globals, folder, files, start: Instant::now(), progress, state: Mutex::default() }
    }

    /// Sets how many files are not finished already, from which the time left follows.
    pub fn expect(&self, files: usize) {
        self.progress.set_total(files);
    }

    pub fn note_passed_over(&self, warnings: &[(PathBuf, String)]) {
        if !self.globals.quiet {
            warnings.iter().for_each(|(path, warning)| console::warn(path, warning));
        }
    }

    pub fn note_unpaired(&self, names: &[String]) {
        if let (Some(truth), [first, ..], false) = (self.spec.truth, names, self.globals.quiet) {
            let files = counted(names.len(), "file");
            console::warn(truth, &format!("has {files} that no input is measured against, such as {first}"));
        }
    }

    pub fn tick(&self) {
        let mut state = lock(&self.state);
        if self.start.elapsed() > WARNINGS_HELD {
            self.say_warnings(&mut state, false);
        }
        self.progress.advance(state.ok + state.failed, state.failed);
    }

    fn say_warnings(&self, state: &mut State, is_end: bool) {
        let most = if self.folder.is_some() { SHOWN } else { usize::MAX };
        for (input, warning) in state.warnings.take(most, is_end) {
            self.progress.around(|| console::warn(&input, &warning));
        }
    }

    /// Counts and shows the input at position `file`.
    pub fn add(&self, file: usize, input: &Path, record: &Record, summary: &str) {
        let describes = self.spec.unnamed == Unnamed::Describes || (self.spec.is_in_parts && self.files == 1);
        let describes = describes && !self.globals.quiet && record.status == Status::Ok;
        let line = if self.globals.json {
            Some(console::json(input, record))
        } else {
            describes.then(|| console::headline(input, summary))
        };
        let mut state = lock(&self.state);
        match record.status {
            Status::Ok => {
                state.ok += 1;
                *state.devices.entry(record.device.clone()).or_default() += 1;
            }
            Status::Skipped => state.skipped += 1,
            Status::Failed | Status::Missing => state.failed += 1,
        }
        state.means.add(record);
        if !self.globals.quiet && record.status != Status::Skipped {
            state.warnings.add(file, input, &record.warnings);
        }
        if let Some(error) = &record.error {
            self.progress.around(|| console::error(error));
            if state.failures.len() < SHOWN {
                state.failures.push(console::shown(input));
            }
        }
        state.waiting.insert(file, line);
        self.print_waiting(&mut state, false);
    }

    /// Counts a failure that ends the run. Files in flight meet the same trouble, which is told only once.
    pub fn add_fatal(&self, file: usize, task: &Task) {
        let mut state = lock(&self.state);
        if state.fatal.is_none() {
            state.fatal = task.failure().map(Exit::from);
            drop(state);
            self.add(file, task.input(), &task.record, "");
        }
    }

    /// Whether standard output is gone or full.
    pub fn has_lost_its_reader(&self) -> bool {
        lock(&self.state).cannot_print.is_some()
    }

    fn print_waiting(&self, state: &mut State, past_gaps: bool) {
        while let Some(first) = state.waiting.first_entry().filter(|first| past_gaps || *first.key() == state.next_line)
        {
            state.next_line += 1;
            if let Some(line) = first.remove().filter(|_| state.cannot_print.is_none()) {
                state.cannot_print = self.progress.around(|| console::print(&line)).err();
            }
        }
    }

    pub fn finish(&self) -> Result<Exit> {
        self.progress.clear();
        let mut state = lock(&self.state);
        self.print_waiting(&mut state, true);
        self.say_warnings(&mut state, true);
        if let Some(error) = state.cannot_print.take() {
            return Err(error);
        }
        match (self.globals.quiet, self.globals.json) {
            (true, _) => {}
            (false, true) => console::note(&self.summary(&state)),
            (false, false) => console::print(&self.summary(&state))?,
        }
        Ok(state.fatal.unwrap_or(if state.failed > 0 { Exit::Failed } else { Exit::Done }))
    }

    fn summary(&self, state: &State) -> String {
        let left = self.files - state.ok - state.skipped - state.failed;
        let counts = [(state.skipped, "skipped"), (state.failed, "failed"), (left, "left undone")];
        let mut text = format!("{}: {} ok", counted(self.files, "file"), count(state.ok));
        for (files, word) in counts.into_iter().filter(|&(files, _)| files > 0) {
            text += &format!(", {} {word}", count(files));
        }
        text += &format!(" in {}", duration(self.start.elapsed()));
        if !state.devices.is_empty() {
            text += &format!(" on {}", state.devices.keys().map(String::as_str).collect::<Vec<_>>().join(", "));
        }
        if self.spec.averages {
            text += &console::means(&state.means);
        }
        text += &console::list("failed", &state.failures, state.failed);
        if let Some(folder) = self.folder.map(console::shown) {
            if state.warnings.len() > SHOWN {
                text += &format!("\n{} not shown", counted(state.warnings.len() - SHOWN, "other warning"));
            }
            text += &match left {
                0 => format!("\nresults are in {folder}; `pcproc report {folder}` makes a page of them"),
                _ => "\nstopped early; the same command with --resume does the rest".into(),
            };
        }
        text
    }
}
