//! Finding the second file that goes with each input.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::dataset::{Dataset, Input};
use super::kind::Kind;
use super::names::{self, without_extension};
use super::stamp::FileId;
use crate::error::{Error, Result};

/// One file for every input, or a folder whose files pair with inputs by relative path without the extension.
pub struct PairedInputs {
    /// The path as it was given.
    pub argument: PathBuf,
    pub kind: Kind,
    files: Dataset,
    is_folder: bool,
    /// Set if the argument is a pipe.
    pipe: Option<OnceLock<Result<Drained>>>,
}

/// What came through a pipe.
struct Drained {
    bytes: Vec<u8>,
    hash: u64,
}

impl PairedInputs {
    pub fn find(argument: &Path, kind: Kind, excluded: &[FileId]) -> Result<Self> {
        let files = Dataset::find(&[argument.to_owned()], kind, excluded)?;
        Ok(Self {
            argument: argument.to_owned(),
            kind,
            files,
            is_folder: argument.is_dir(),
            pipe: is_pipe(argument).then(OnceLock::new),
        })
    }

    /// The partner of the input called `name`, and where it is.
    pub fn of(&self, name: &str) -> Result<(&Input, PathBuf)> {
        self.of_file(name, None)
    }

    /// Like [`PairedInputs::of`], for the input that is the file `id`. Labels may lie beside their cloud, as `a.label`
    /// does beside `a.bin`, which is then not its own partner.
    pub fn of_file(&self, name: &str, id: Option<FileId>) -> Result<(&Input, PathBuf)> {
        let inputs = &self.files.inputs;
        let stem = without_extension(name);
        let mut candidates: Vec<_> = if !self.is_folder {
            inputs.iter().collect()
        } else {
            let prefix = format!("{stem}.");
            let later = &inputs[inputs.partition_point(|input| *input.name < *prefix)..];
            let similar = later.iter().take_while(|input| input.name.starts_with(&prefix));
            similar.filter(|input| without_extension(&input.name) == stem).collect()
        };
        if self.kind == Kind::Labels && id.is_some() && candidates.len() > 1 {
            candidates.retain(|candidate| candidate.id != id);
        }
        let folder = self.argument.display();
        let partner = match candidates[..] {
            [only] => only,
            [] => {
                let cause = format!("has no partner in {folder}");
                return Err(Error::input(cause, format!("put a {} file called {stem}.* there", self.kind.noun())));
            }
            [first, second, ..] => candidates.iter().find(|input| &*input.name == name).ok_or_else(|| {
                let cause = format!("has two partners in {folder}, {} and {}", first.name, second.name);
                Error::input(cause, "move one of them away")
            })?,
        };
        Ok((partner, self.files.path(partner)))
    }

    /// The contents of the argument if it is a pipe, which the first call drains.
    pub fn piped(&self) -> Option<Result<&[u8]>> {
        Some(self.drained()?.as_ref().map(|drained| &drained.bytes[..]).map_err(Error::clone))
    }

    /// Changes with `partner`. A pipe has no size or time to tell by, so its contents count.
    pub fn version_of(&self, partner: &Input) -> u64 {
        self.drained().map_or(partner.version, |drained| drained.as_ref().map_or(0, |drained| drained.hash))
    }

    fn drained(&self) -> Option<&Result<Drained>> {
        Some(self.pipe.as_ref()?.get_or_init(|| {
            let bytes = std::fs::read(&self.argument).map_err(|error| Error::reading(&self.argument, error))?;
            Ok(Drained { hash: names::hash(&bytes), bytes })
        }))
    }

    /// The names of the folder's files that have the stem of none of `inputs`.
    pub fn unpaired(&self, inputs: &[Input]) -> Vec<String> {
        if !self.is_folder {
            return Vec::new();
        }
        let stems: HashSet<_> = inputs.iter().map(|input| without_extension(&input.name)).collect();
        let alone = self.files.inputs.iter().filter(|file| !stems.contains(without_extension(&file.name)));
        alone.map(|file| file.name.to_string()).collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = FileId> {
        self.files.inputs.iter().filter_map(|input| input.id)
    }
}

#[cfg(unix)]
fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type()))
}

#[cfg(not(unix))]
fn is_pipe(_: &Path) -> bool {
    false
}
