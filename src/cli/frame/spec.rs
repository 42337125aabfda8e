//! The files that a command reads and writes, and what its outputs are called.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::idle::IdleFlags;
use super::options::FileOptions;
use crate::cli::folders::{Input, Kind, PairedInputs, path_of_name};
use crate::cloud::Field;
use crate::error::{Error, Result};
use crate::io::{Format, PACKED_LABELS, is_named_copc, split_name};

static CLOUD_EXTENSIONS: LazyLock<Vec<&str>> =
    LazyLock::new(|| Format::ALL.iter().map(|one| one.extension()).collect());

/// The formats that the main output can have.
#[derive(Clone, Copy)]
pub enum Output {
    /// Any cloud format: the input's by default.
    Cloud,
    /// Like `Cloud`, with the fields of the second file too. A format of fixed columns must be that of both files.
    Merged,
    /// One of these extensions: the input's by default, or else the first.
    LikeInput(&'static [&'static str]),
    /// One of these extensions: the first by default.
    OneOf(&'static [&'static str]),
}

/// What a command does when `-o` is not given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unnamed {
    /// Writes its output under a default name.
    Writes,
    /// Prints the result of one input to standard output, and writes those of many under default names.
    Prints,
    /// Writes no main output, unless `--format` asks for one. A run on many files still keeps a journal, for `report`.
    Measures,
    /// Writes nothing at all.
    Describes,
}

/// Built by [`super::FileCommand::spec`].
pub struct Spec<'a> {
    pub(super) inputs: &'a [PathBuf],
    pub(super) files: &'a FileOptions,
    pub(super) kind: Kind,
    pub(super) suffix: Option<&'static str>,
    pub(super) unnamed: Unnamed,
    pub(super) beside: Vec<&'static str>,
    pub(super) paired: Vec<(&'a Path, Kind)>,
    pub(super) uses_gpu: bool,
    pub(super) averages: bool,
    pub(super) idle: IdleFlags,
    pub(super) truth: Option<&'a Path>,
    pub(super) numbered: bool,
    pub(super) bytes_per_point: [u64; 2],
    pub(super) is_in_parts: bool,
    is_one_task: bool,
    output: Output,
    pub(super) writes_labels: bool,
    added: Vec<Field>,
}

impl<'a> Spec<'a> {
    /// A command that reads `inputs` of this `kind`, and writes one `output` for each.
    pub fn new(inputs: &'a [PathBuf], files: &'a FileOptions, kind: Kind, output: Output) -> Self {
        Self {
            inputs,
            files,
            kind,
            suffix: None,
            unnamed: Unnamed::Writes,
            beside: Vec::new(),
            paired: Vec::new(),
            uses_gpu: true,
            averages: false,
            idle: IdleFlags::default(),
            truth: None,
            numbered: false,
            bytes_per_point: [0; 2],
            is_in_parts: false,
            is_one_task: false,
            output,
            writes_labels: false,
            added: Vec::new(),
        }
    }

    /// Default outputs are `<stem>.<suffix>.<extension>`, or in `<folder>.<suffix>`.
    pub fn suffix(self, suffix: &'static str) -> Self {
        Self { suffix: Some(suffix), ..self }
    }

    pub fn unnamed(self, unnamed: Unnamed) -> Self {
        Self { unnamed, ..self }
    }

    /// If `wanted`, the command also writes `<output stem>.<tail>`.
    pub fn beside(mut self, wanted: bool, tail: &'static str) -> Self {
        self.beside.extend(wanted.then_some(tail));
        self
    }

    /// The command reads a second file, if one is given. A folder is paired with the inputs.
    pub fn paired(mut self, argument: Option<&'a Path>, kind: Kind) -> Self {
        self.paired.extend(argument.map(|path| (path, kind)));
        // The first is the one that a command's cost and format depend on.
        self.paired.sort_by_key(|&(_, kind)| kind == Kind::Labels);
        self
    }

    /// Like [`Spec::paired`], for what the inputs are measured against. A truth that meets no input gets a warning.
    pub fn against(self, truth: &'a Path, kind: Kind) -> Self {
        Self { truth: Some(truth), ..self.paired(Some(truth), kind) }
    }

    /// If `wanted`, the command also writes `<output stem>.<number>.<extension>` for as many numbers as it finds.
    pub fn numbered(self, wanted: bool) -> Self {
        Self { numbered: wanted, ..self }
    }

    /// The command has no main output. It writes `<output stem>.<part>.<extension>` into a folder, even for one input.
    pub fn in_parts(self) -> Self {
        Self { is_in_parts: true, numbered: true, ..self }
    }

    /// If `is_idle`, a user who gave `flag` is told that it has no effect, and `why`.
    pub fn ignoring(mut self, is_idle: bool, flag: &'static str, why: &str) -> Self {
        self.idle.note(flag, is_idle.then(|| why.to_owned()));
        self
    }

    /// The memory that the work takes beside its clouds, for each point of the input and of a second cloud.
    /// An input for which that is not free fails as soon as it is read.
    pub fn bytes_per_point(mut self, input: u64, second: u64) -> Self {
        self.bytes_per_point = [self.bytes_per_point[0].max(input), self.bytes_per_point[1].max(second)];
        self
    }

    /// The command adds a field like this one, so PLY stands in for a format that cannot hold it.
    pub fn adding(mut self, field: Field) -> Self {
        self.added.push(field);
        self
    }

    /// The command has no work for a GPU, and so needs none whatever `--device` says.
    pub fn without_gpu(self) -> Self {
        Self { uses_gpu: false, ..self }
    }

    /// The command finds its own inputs, so the run is one task however many there are.
    pub fn in_one_task(self) -> Self {
        Self { is_one_task: true, ..self }
    }

    /// The summary of many files gives the means of the command's numeric results.
    pub fn averaged(self) -> Self {
        Self { averages: true, ..self }
    }

    /// One file counts as many when it goes to a folder, so that a pattern behaves the same however often it matches.
    pub fn has_many_files(&self) -> bool {
        if self.is_one_task || self.is_in_parts {
            return self.is_in_parts;
        }
        let FileOptions { output, format, resume, shard, .. } = self.files;
        let names_folder = |path: &Path| {
            let ends_in_separator = path.to_string_lossy().ends_with(std::path::is_separator);
            path.is_dir() || ends_in_separator || (format.is_some() && path.extension().is_none())
        };
        let is_one_file = matches!(self.inputs, [only] if !only.is_dir());
        !is_one_file || *resume || shard.is_some() || output.as_deref().is_some_and(names_folder)
    }

    pub(super) fn writes_output(&self) -> bool {
        self.files.output.is_some()
            || match self.unnamed {
                Unnamed::Writes => true,
                Unnamed::Prints => self.has_many_files(),
                Unnamed::Measures => self.files.format.is_some(),
                Unnamed::Describes => false,
            }
    }

    pub(super) fn prints(&self) -> bool {
        self.unnamed == Unnamed::Prints && self.files.output.is_none()
    }

    /// Every file that is known to be written for a task with this `target`.
    pub(super) fn outputs(&self, target: &Path) -> impl Iterator<Item = PathBuf> {
        // Inputs whose parts would clash have the same pattern.
        let pattern = || beside(target, &format!("*.{}", split_name(target).1));
        let main = self.writes_output().then(|| if self.is_in_parts { pattern() } else { target.to_owned() });
        main.into_iter().chain(self.beside.iter().map(move |tail| beside(target, tail)))
    }

    /// `<stem>[.<suffix>].<extension>` for the output of `input`.
    pub(super) fn file_name(&self, input: &Input, paired: &[PairedInputs], suffix: Option<&str>) -> OsString {
        let path = path_of_name(&input.name);
        let ((stem, own), format) = (split_name(&path), Format::from_path(&path));
        let second_format = || Format::from_path(&paired.first()?.of(&input.name).ok()?.1);
        let can_hold = |format: Format| self.added.iter().all(|field| format.can_hold(field));
        let keeps_own = match self.output {
            Output::Cloud => format.is_some_and(can_hold),
            Output::Merged => {
                format.is_some_and(|own| can_hold(own) && (!own.has_fixed_columns() || second_format() == format))
            }
            Output::LikeInput(_) => self.allows(own),
            Output::OneOf(_) => false,
        };
        let extension = self.files.format.as_deref().unwrap_or(if keeps_own { own } else { self.extensions()[0] });
        let name = dotted(stem, suffix.into_iter().chain([extension]));
        // What we write is plain LAZ, whatever the input was.
        if is_named_copc(name.as_ref()) { dotted(split_name(stem.as_ref()).0, [extension]) } else { name }
    }

    /// Whether `path` is named like a main output.
    pub(super) fn could_write(&self, path: &Path) -> bool {
        self.allows(split_name(path).1)
    }

    /// Refuses a format that the command cannot write. `what` is the flag that asked for it.
    pub(super) fn require_extension(&self, extension: &str, what: &str) -> Result<()> {
        if self.allows(extension) {
            return Ok(());
        }
        let choices = self.extensions().join(", ");
        Err(match extension {
            "" => {
                let or_folder = if self.is_one_task { "" } else { ", or / for a folder" };
                Error::usage(format!("{what} has no extension"), format!("add one ({choices}){or_folder}"))
            }
            _ => Error::usage(format!("{what} is not a format that this command writes"), format!("use {choices}")),
        })
    }

    fn allows(&self, extension: &str) -> bool {
        let mut known = self.extensions().iter().chain(self.writes_labels.then_some(&PACKED_LABELS));
        known.any(|known| known.eq_ignore_ascii_case(extension))
    }

    fn extensions(&self) -> &'static [&'static str] {
        match self.output {
            Output::Cloud | Output::Merged => &CLOUD_EXTENSIONS,
            Output::LikeInput(extensions) | Output::OneOf(extensions) => extensions,
        }
    }
}

/// `<stem of target>.<tail>`, in the same folder.
pub fn beside(target: &Path, tail: &str) -> PathBuf {
    target.with_file_name(dotted(split_name(target).0, [tail]))
}

pub fn dotted<'a>(stem: &OsStr, parts: impl IntoIterator<Item = &'a str>) -> OsString {
    let mut name = stem.to_owned();
    parts.into_iter().for_each(|part| name.extend([".".as_ref(), OsStr::new(part)]));
    name
}
