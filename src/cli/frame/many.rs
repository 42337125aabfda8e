//! A run on many files.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::command::{DynCommand, is_fatal};
use super::exit::Exit;
use super::options::Globals;
use super::preflight::Preflight;
use super::spec::{Spec, Unnamed};
use super::tally::Tally;
use super::task::{Shared, Task};
use crate::cli::folders::journal::{self, Journal};
use crate::cli::folders::{History, Input, Manifest, Recipe, Record, Shard, Status, pipeline, stale};
use crate::cli::placement::{Chooser, Cost, Request};
use crate::error::Result;

pub fn run(
    command: &dyn DynCommand,
    spec: &Spec,
    globals: &Globals,
    chooser: &Chooser,
    mut recipe: Recipe,
) -> Result<Exit> {
    if spec.uses_gpu && matches!(globals.device, Request::Cuda(_)) {
        // A GPU that was demanded starts while the folders are searched.
        chooser.prepare(Cost::default());
    }
    let preflight = Preflight::new(spec, &recipe.command)?;
    let shard = spec.files.shard.unwrap_or(Shard::WHOLE);
    let claims = preflight.claims(shard)?;
    if spec.uses_gpu {
        chooser.require_demanded()?;
    }
    let share: Vec<&Input> = preflight.dataset.inputs.iter().filter(|input| shard.holds(&input.name)).collect();
    let names: Vec<&str> = share.iter().map(|input| &*input.name).collect();
    recipe.leave_out_paths(spec.paired.iter().map(|(path, _)| *path));
    if spec.unnamed == Unnamed::Measures && spec.writes_output() {
        recipe.options.insert("--output".into(), vec!["PATH".into()]);
    }

    let options = recipe.digest();
    let folder = preflight.folder.as_deref();
    let history = folder.filter(|_| spec.files.resume || spec.numbered);
    let history = history.map(|folder| History::read(folder, &names)).transpose()?;
    let unpaired = preflight.unpaired();
    let earlier_run = folder.filter(|folder| folder.join(journal::FOLDER).exists());
    let journal = folder.map(|folder| Journal::open(folder, shard, options.clone())).transpose()?;
    // Only once the journal is locked is it sure that this shard's temporaries are stale.
    earlier_run.inspect(|folder| stale::clear_in_tree(folder, shard));
    if let Some(folder) = folder {
        let inputs = preflight.dataset.inputs.iter().map(|input| (*input.name).into()).collect();
        Manifest {
            version: journal::VERSION,
            recipe,
            averages: spec.averages,
            shards: shard.count,
            inputs,
            unpaired: Some(unpaired.clone()),
        }
        .write(folder)?;
    }

    let shared =
        Shared { spec, chooser, paired: &preflight.paired, claims: &claims, typed: &globals.typed, spinner: None };
    let tally = Tally::new(spec, globals, folder, share.len());
    tally.note_passed_over(&preflight.dataset.warnings);
    tally.note_unpaired(&unpaired);
    let mut run =
        Run { command, preflight: &preflight, shared, share, options, history, journal, finished: Vec::new(), tally };
    run.finished = (0..names.len()).into_par_iter().map(|file| run.earlier_record(file).is_some()).collect();
    run.tally.expect(run.finished.iter().filter(|&&finished| !finished).count());
    let to_do = |file: usize| (!run.finished[file]).then(|| run.task(file));
    let files = || (0..names.len()).into_par_iter().map(to_do);
    if spec.uses_gpu {
        chooser.prepare(files().flatten_iter().map(|task| command.guess(&task)).sum());
    }
    let sizes: Vec<_> = files().map(|task| task.map_or(0, |task| task.bytes())).collect();
    // A worker finishes the files that it holds, so with --fail-fast it holds one at a time.
    pipeline::run(&run, &sizes, chooser.uses_gpu() && !spec.files.fail_fast)?;
    run.tally.finish()
}

/// One shard's files, by their position in `share`.
struct Run<'a> {
    command: &'a dyn DynCommand,
    preflight: &'a Preflight<'a>,
    shared: Shared<'a>,
    share: Vec<&'a Input>,
    options: String,
    history: Option<History>,
    journal: Option<Journal>,
    finished: Vec<bool>,
    tally: Tally<'a>,
}

impl Run<'_> {
    fn task(&self, file: usize) -> Task<'_> {
        let input = self.share[file];
        Task::new(&self.shared, input, self.preflight.dataset.path(input), self.preflight.target(input))
    }

    /// The record of an earlier run, if it had the same input and options and its outputs are as it left them.
    fn earlier_record(&self, file: usize) -> Option<Record> {
        let mut entry = self.history.as_ref().filter(|_| self.shared.spec.files.resume)?.entry(file, &self.options)?;
        let stamp = std::mem::take(&mut entry.stamp);
        let record = entry.into_record(self.preflight.folder.as_deref()?);
        let is_current = || stamp == journal::stamp_of(self.task(file).version, &record.outputs);
        (record.status == Status::Ok && is_current()).then_some(record)
    }

    fn earlier_outputs(&self, file: usize) -> Option<Vec<PathBuf>> {
        let entry = self.history.as_ref().filter(|_| self.shared.spec.numbered)?.latest_success(file)?;
        Some(entry.into_record(self.preflight.folder.as_deref()?).outputs)
    }

    /// Journals and reports a task that has been through the command.
    fn conclude(&self, file: usize, task: &mut Task) -> ControlFlow<()> {
        if let Some(journal) = &self.journal
            && let Err(error) = journal.append(&self.share[file].name, task.version, &task.record)
        {
            task.fail(error);
            self.tally.add_fatal(file, task);
            return ControlFlow::Break(());
        }
        match task.failure() {
            Some(kind) if is_fatal(kind) => self.tally.add_fatal(file, task),
            _ => self.tally.add(file, task.input(), &task.record, &task.summary),
        }
        let stops = task.failure().is_some_and(|kind| is_fatal(kind) || self.shared.spec.files.fail_fast);
        if stops || self.tally.has_lost_its_reader() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl pipeline::Work for Run<'_> {
    fn process(&self, files: Range<usize>) -> ControlFlow<()> {
        let (mut positions, mut tasks) = (Vec::new(), Vec::new());
        for file in files {
            match self.finished[file].then(|| self.earlier_record(file)).flatten() {
                Some(record) => {
                    let record = Record { status: Status::Skipped, timings_ms: Default::default(), ..record };
                    self.tally.add(file, &self.preflight.dataset.path(self.share[file]), &record, "");
                }
                None => {
                    positions.push(file);
                    let mut task = self.task(file);
                    task.earlier_outputs = self.earlier_outputs(file).unwrap_or_default();
                    tasks.push(task);
                }
            }
        }
        self.command.process(&mut tasks, &mut |index, task| self.conclude(positions[index], task))
    }

    fn announce(&self, file: usize) {
        if !self.finished[file] {
            read_ahead(&self.preflight.dataset.path(self.share[file]));
        }
    }

    fn tick(&self) {
        self.tally.tick();
    }
}

/// Asks the system to bring a file into its cache, so that no core waits for a disk or a network.
fn read_ahead(path: &Path) {
    #[cfg(target_os = "linux")]
    if let Some(file) = path.is_file().then(|| std::fs::File::open(path).ok()).flatten() {
        let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::WillNeed);
    }
    let _ = path;
}
