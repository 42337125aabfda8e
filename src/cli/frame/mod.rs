//! What every command shares: naming outputs, choosing a device, JSON, exit statuses and runs on many files.
//!
//! A command implements [`FileCommand`] and gets all of that from [`run`]. Three types meet there:
//!
//! - A [`Spec`] says, before anything is read, which files the command reads and writes.
//! - A [`Task`] is one input on its way through the command. It tells the command where to read and write, and collects
//!   the warnings, results and timings that become the input's record.
//! - The [`FileCommand`] takes a task through three stages: `read`, `compute` and `write`. The frame picks the device
//!   for the second, repeats it on the CPU if a GPU fails, and keeps one input's failure from the others.
//!
//! `single` drives one task and prints its summary. `many` drives a task for each input: `preflight` finds the files
//! and refuses clashes (`claims`), `folders::pipeline` spreads the tasks over the threads, and each that ends goes to
//! the journal, under the run's `recipe`, and to the `tally`, which gathers repeated `warnings`.
//!
//! A command that makes one output of many inputs is a single task, which finds them with `joined` and reads them in
//! `chunks`.
//!
//! The rest are flags that commands flatten into their own (`options`, `clouds`, `attached`, `fields`, `boxes`,
//! `normalize`, `camera`, `preview`, `view`, `parse`), the wording of messages (`hints`, `idle`), and the process's
//! ends (`console`, `progress`, `exit`).

mod attached;
mod boxes;
mod camera;
mod chunks;
mod claims;
mod clouds;
mod command;
pub mod console;
mod exit;
mod fields;
mod hints;
mod idle;
mod joined;
mod many;
mod normalize;
mod options;
pub mod parse;
mod preflight;
mod preview;
mod progress;
mod recipe;
mod single;
mod spec;
mod tally;
mod task;
mod view;
mod warnings;

pub use attached::attach;
pub use boxes::{BoxColumns, BoxInput, BoxNames, POINTS_PER_BOX, box_names, read_boxes};
pub use camera::CameraFlags;
pub use chunks::{FileWarnings, read_in_chunks};
pub use claims::Claims;
pub use clouds::{CloudFiles, CloudInput, INDICES, moved_warning, write_indices};
pub use command::FileCommand;
pub use exit::{Exit, handle_signals, wait_if_ending};
pub use fields::KeptFields;
pub use hints::explain;
pub use joined::Joined;
pub use normalize::Normalize;
pub use options::{FileOptions, Globals};
pub use preview::Preview;
pub use recipe::{recipe, typed_flags};
pub use spec::{Output, Spec, Unnamed};
pub use task::{NO_WORK_FOR_A_GPU, Task};
pub use view::ViewFlags;

pub use crate::cli::folders::Kind;
use crate::cli::folders::Recipe;
use crate::cli::placement::Chooser;
use crate::error::{Error, Result};

/// Runs a command on its one file, or on its many.
pub fn run(command: &dyn command::DynCommand, globals: &Globals, recipe: Recipe) -> Result<Exit> {
    let spec = command.spec()?;
    if spec.files.output.as_ref().is_some_and(|output| output.as_os_str() == "-") {
        let hint = if spec.unnamed == Unnamed::Prints {
            "leave it out to print the result"
        } else {
            "name a file or a folder"
        };
        return Err(Error::usage("-o - is not standard output here", hint));
    }
    // Never dropped: the system reclaims a GPU faster than the driver would, and one still starting is not awaited.
    let lasting = |chooser: Chooser| &*Box::leak(Box::new(chooser));
    if spec.has_many_files() {
        many::run(command, &spec, globals, lasting(Chooser::for_many(globals.device)), recipe)
    } else {
        single::run(command, &spec, globals, lasting(Chooser::new(globals.device)))
    }
}
