//! What a command says about itself, and the three stages that take its inputs to its outputs.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::spec::Spec;
use super::task::Task;
use crate::cli::folders::milliseconds;
use crate::cli::placement::Cost;
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};

/// Longer work gains nothing from a shared launch, and its results could be too large to hold all at once.
const MICRO_BATCH_MAX_MS: f64 = 20.0;

/// A command that turns each input file into a result. It is usually the struct that holds the command's arguments.
pub trait FileCommand: Sync {
    /// One input, with its second files, in memory.
    type Data;
    /// What the operator returns.
    type Answer;

    /// The files that the command reads and writes. Options that are wrong whatever the data are refused here.
    fn spec(&self) -> Result<Spec<'_>>;

    /// The cost for about this many rows in the input and in its first second file, before anything is read.
    /// Only a command that is [`Spec::without_gpu`] may leave out this and [`FileCommand::cost`].
    fn guess(&self, _rows: usize, _second_rows: usize) -> Cost {
        Cost::default()
    }

    /// Reads [`Task::input`], and second files through [`Task::paired`].
    fn read(&self, task: &mut Task) -> Result<Self::Data>;

    /// The cost of [`FileCommand::compute`].
    fn cost(&self, _data: &Self::Data) -> Cost {
        Cost::default()
    }

    /// Runs the operator. If the GPU fails, this may be called again with the CPU.
    fn compute(&self, device: &Device, data: &Self::Data) -> Result<Self::Answer>;

    /// Runs the operator on several small inputs, which lets them share launches. After an error, each is tried alone.
    fn compute_micro_batch(&self, device: &Device, data: &[&Self::Data]) -> Result<Vec<Self::Answer>> {
        data.iter().map(|data| self.compute(device, data)).collect()
    }

    /// Writes the outputs, and gives `task` the command's JSON keys and summary.
    fn write(&self, task: &mut Task, data: Self::Data, answer: Self::Answer) -> Result<()>;
}

/// Told of a task that has ended. `Break` leaves the other tasks undone.
pub type Conclude<'a> = &'a mut dyn FnMut(usize, &mut Task) -> ControlFlow<()>;

/// A [`FileCommand`] without its types, so that the rest of the frame is compiled once.
pub trait DynCommand: Sync {
    fn spec(&self) -> Result<Spec<'_>>;
    fn guess(&self, task: &Task) -> Cost;
    /// Takes tasks through all three stages, and hands each to `conclude`, with its index, as soon as it has ended.
    fn process(&self, tasks: &mut [Task], conclude: Conclude) -> ControlFlow<()>;
}

impl<C: FileCommand> DynCommand for C {
    fn spec(&self) -> Result<Spec<'_>> {
        FileCommand::spec(self)
    }

    fn guess(&self, task: &Task) -> Cost {
        let [rows, second_rows] = task.guessed_rows();
        FileCommand::guess(self, rows, second_rows)
    }

    fn process(&self, tasks: &mut [Task], conclude: Conclude) -> ControlFlow<()> {
        let loaded: Vec<_> = tasks.iter_mut().map(|task| read(self, task)).collect();
        let mut shared = compute_micro_batch(self, tasks, &loaded).into_iter();
        for (index, (task, data)) in tasks.iter_mut().zip(loaded).enumerate() {
            if let Some(data) = data {
                task.show_stage("computing");
                let alone = |task: &mut Task| task.compute(self.cost(&data), |device| self.compute(device, &data));
                if let Some(answer) = shared.next().or_else(|| attempt(task, alone)) {
                    write(self, task, data, answer);
                }
            }
            conclude(index, task)?;
        }
        ControlFlow::Continue(())
    }
}

fn read<C: FileCommand>(command: &C, task: &mut Task) -> Option<C::Data> {
    task.show_stage("reading");
    let start = Instant::now();
    let data = attempt(task, |task| command.read(task));
    task.record.timings_ms.read = milliseconds(start);
    data
}

fn write<C: FileCommand>(command: &C, task: &mut Task, data: C::Data, answer: C::Answer) {
    task.show_stage("writing");
    let (start, computed) = (Instant::now(), task.record.timings_ms.compute);
    if attempt(task, |task| command.write(task, data, answer)).is_some() {
        task.warn_of_idle_flags();
    }
    let timings = &mut task.record.timings_ms;
    timings.write = (milliseconds(start) - (timings.compute - computed)).max(0.0);
}

/// One answer for each of several inputs that were read, or none at all if they must be computed one by one.
fn compute_micro_batch<C: FileCommand>(command: &C, tasks: &mut [Task], loaded: &[Option<C::Data>]) -> Vec<C::Answer> {
    let ready = tasks.iter_mut().zip(loaded).filter_map(|(task, data)| Some((task, data.as_ref()?)));
    let (mut tasks, data): (Vec<_>, Vec<_>) = ready.unzip();
    let [first, _, ..] = &mut tasks[..] else { return Vec::new() };
    let cost = data.iter().map(|data| command.cost(data)).sum::<Cost>();
    if cost.gpu_ms > MICRO_BATCH_MAX_MS {
        return Vec::new();
    }
    let Ok(answers) = guarded(|| first.compute(cost, |device| command.compute_micro_batch(device, &data))) else {
        return Vec::new();
    };
    first.record.timings_ms.compute /= data.len() as f64;
    let model = first.record.clone();
    for task in tasks {
        task.record.timings_ms.compute = model.timings_ms.compute;
        task.record.device.clone_from(&model.device);
        task.record.device_reason.clone_from(&model.device_reason);
    }
    answers
}

/// Runs one stage of a task that has not failed, and marks the task as failed if the stage does.
fn attempt<T>(task: &mut Task, stage: impl FnOnce(&mut Task) -> Result<T>) -> Option<T> {
    if task.failure().is_some() {
        return None;
    }
    guarded(|| stage(task)).map_err(|error| task.fail(error)).ok()
}

/// A bug that one file brings out must not end a night's run.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let bug = |_| Err(Error::input("pcproc met a bug of its own", "please report it with the message above"));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}

/// Whether every later input would fail in the same way.
pub fn is_fatal(kind: ErrorKind) -> bool {
    use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(
        kind,
        ErrorKind::Usage
            | ErrorKind::Gpu
            | ErrorKind::GpuMemory
            | ErrorKind::Io(StorageFull | QuotaExceeded | FileTooLarge)
    )
}
