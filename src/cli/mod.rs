//! The command line: one file for each command, over a shared `frame`.

#![allow(rustdoc::invalid_html_tags, reason = "the comments on flags are help text, with placeholders in <>")]

mod compare;
mod completions;
mod convert;
mod crop;
mod demo;
mod doctor;
mod evaluate;
mod filter;
mod folders;
mod frame;
mod group;
mod help;
mod info;
mod interpolate;
mod iou;
mod merge;
mod nms;
mod normals;
mod placement;
mod process;
mod project;
mod render;
mod report;
mod sample;
mod split;
mod stack;
mod transform;
mod unstack;
mod voxel;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use frame::{Exit, Globals, console};

use crate::error::Result;
use folders::Recipe;

/// Exact, fast point cloud processing and 3D box filtering, on a GPU or the CPU
#[derive(Parser)]
#[command(name = "pcproc", version, max_term_width = 100, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    globals: Globals,
}

const EXAMPLES: &str = "\
Examples:
  pcproc demo scenes/                       # some data to try it on
  pcproc sample scan.ply                    # 2,048 farthest points to scan.sampled.ply
  pcproc sample scans/ -o out/ --preview    # a whole tree, with pictures
  pcproc sample --help";

// In the order of `help::JOBS`.
#[derive(Subcommand)]
enum Command {
    Sample(sample::Sample),
    Voxel(voxel::Voxel),
    Group(group::Group),
    Interpolate(interpolate::Interpolate),
    Info(info::Info),
    Convert(convert::Convert),
    Transform(transform::Transform),
    Filter(filter::Filter),
    Normals(normals::Normals),
    Merge(merge::Merge),
    Split(split::Split),
    Stack(stack::Stack),
    Unstack(unstack::Unstack),
    Iou(iou::Iou),
    Nms(nms::Nms),
    Crop(crop::Crop),
    Compare(compare::Compare),
    Evaluate(evaluate::Evaluate),
    Report(report::Report),
    Render(render::Render),
    Project(project::Project),
    Demo(demo::Demo),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
}

/// Runs the command in the process's arguments, and ends the process.
pub fn main() -> ! {
    main_with(std::env::args_os())
}

/// Runs the command in `arguments`, whose first is the program's name, in a process that has no other thread.
pub fn main_with(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> ! {
    // SAFETY: no other thread has been started yet.
    unsafe { process::shorten_start_up() };
    let parser = help::group_commands(Arguments::command());
    let mut parser = parser.mut_subcommands(take_negative_numbers);
    let matches = parser.try_get_matches_from_mut(arguments).unwrap_or_else(|error| error.exit());
    let Arguments { command, mut globals } = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let subcommand = std::iter::successors(Some((&parser, &matches)), |&(parser, matches)| {
        matches.subcommand().and_then(|(name, own)| Some((parser.find_subcommand(name)?, own)))
    });
    let subcommand = subcommand.last();
    let recipe = subcommand.map(|(parser, own)| frame::recipe(parser, own));
    globals.typed = subcommand.map(|(parser, own)| frame::typed_flags(parser, own)).unwrap_or_default();
    frame::handle_signals();
    process::hide_codec_panics();
    process::share_one_heap_if_limited();
    let exit = run(&command, &globals, recipe.unwrap_or_default()).unwrap_or_else(|error| {
        frame::wait_if_ending();
        let exit = error.kind().into();
        console::error(&frame::explain(error));
        exit
    });
    exit.now()
}

/// Lets `--size -1` be refused as a size, and not as an unknown flag.
fn take_negative_numbers(command: clap::Command) -> clap::Command {
    command.mut_subcommands(take_negative_numbers).mut_args(|argument| {
        let has_value = argument.get_action().takes_values() && !argument.is_positional();
        argument.allow_negative_numbers(has_value)
    })
}

fn run(command: &Command, globals: &Globals, recipe: Recipe) -> Result<Exit> {
    globals.start_threads()?;
    match command {
        Command::Info(command) => frame::run(command, globals, recipe),
        Command::Convert(command) => frame::run(command, globals, recipe),
        Command::Transform(command) => frame::run(command, globals, recipe),
        Command::Filter(command) => frame::run(command, globals, recipe),
        Command::Split(command) => frame::run(command, globals, recipe),
        Command::Sample(command) => frame::run(command, globals, recipe),
        Command::Voxel(command) => frame::run(command, globals, recipe),
        Command::Normals(command) => frame::run(command, globals, recipe),
        Command::Group(command) => frame::run(command, globals, recipe),
        Command::Interpolate(command) => frame::run(command, globals, recipe),
        Command::Compare(command) => frame::run(command, globals, recipe),
        Command::Iou(command) => frame::run(command, globals, recipe),
        Command::Nms(command) => frame::run(command, globals, recipe),
        Command::Crop(command) => frame::run(command, globals, recipe),
        Command::Render(command) => command.run(globals, recipe),
        Command::Project(command) => frame::run(command, globals, recipe),
        Command::Merge(command) => command.run(globals),
        Command::Stack(command) => command.run(globals),
        Command::Unstack(command) => command.run(globals),
        Command::Evaluate(command) => command.run(globals),
        Command::Demo(command) => command.run(globals),
        Command::Report(command) => command.run(globals),
        Command::Doctor(command) => command.run(globals),
        Command::Completions(command) => command.run(Arguments::command()),
    }
}
