//! Everything about a run on many files that is settled, or refused, before any work.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::claims::{Claims, once_folders_exist};
use super::spec::{Spec, Unnamed, dotted};
use crate::cli::folders::stamp::FileId;
use crate::cli::folders::{Dataset, Input, PairedInputs, Shard, folder_name, path_of_name};
use crate::error::{Error, Result};
use crate::io::split_name;

/// The inputs of all shards, their second files, and where their outputs go.
pub struct Preflight<'a> {
    spec: &'a Spec<'a>,
    /// `None` if the run writes nothing, not even a journal.
    pub folder: Option<PathBuf>,
    pub dataset: Dataset,
    pub paired: Vec<PairedInputs>,
}

impl<'a> Preflight<'a> {
    pub fn new(spec: &'a Spec<'a>, command: &str) -> Result<Self> {
        if let Some(format) = &spec.files.format {
            spec.require_extension(format, &format!("--format {format}"))?;
        }
        let folder = output_folder(spec, command)?;
        // A mistyped path must not cost a folder its record of the last run, or fail once for every input.
        let only_input = spec.inputs.first().filter(|_| spec.inputs.len() == 1);
        for path in spec.paired.iter().map(|(path, _)| *path).chain(only_input.map(PathBuf::as_path)) {
            path.metadata().map_err(|error| Error::reading(path, error))?;
        }
        let output_id = || FileId::of(&once_folders_exist(folder.as_ref()?));
        loop {
            let output = output_id();
            let seconds = spec.paired.iter().filter(|(path, kind)| *kind != spec.kind || path.is_dir());
            let excluded: Vec<_> = seconds.filter_map(|(path, _)| FileId::of(path)).chain(output).collect();
            let mut dataset = Dataset::find(spec.inputs, spec.kind, &excluded)?;
            let paired = spec.paired.iter().map(|&(path, kind)| PairedInputs::find(path, kind, output.as_slice()));
            let paired = paired.collect::<Result<Vec<_>>>()?;
            for &(path, kind) in spec.paired.iter().filter(|(_, kind)| *kind != spec.kind) {
                dataset.drop_second_files(spec.inputs, path, kind);
            }
            // Another shard may have made the output folder, and filled it, while the inputs were searched.
            if output_id() == output {
                return Ok(Self { spec, folder, dataset, paired });
            }
        }
    }

    /// Where the main output of `input` goes.
    pub fn target(&self, input: &Input) -> PathBuf {
        let relative = path_of_name(&input.name);
        let folder = self.folder.as_deref().unwrap_or(Path::new(""));
        folder.join(relative.with_file_name(self.spec.file_name(input, &self.paired, None)))
    }

    /// The truths that no input is measured against.
    pub fn unpaired(&self) -> Vec<String> {
        let truths = self.paired.iter().find(|paired| Some(&*paired.argument) == self.spec.truth);
        truths.map(|truths| truths.unpaired(&self.dataset.inputs)).unwrap_or_default()
    }

    /// Refuses a run in which an output would replace an input or another output.
    pub fn claims(&self, shard: Shard) -> Result<Claims> {
        let inputs = &self.dataset.inputs;
        let outputs = |input| self.spec.outputs(&self.target(input)).collect::<Vec<_>>();
        let keys = inputs.par_iter().flat_map_iter(outputs).map(|output| Claims::key(&output)).collect();
        let claims = Claims::new(inputs.iter().filter_map(|input| input.id), &self.paired, keys);
        let Some(folder) = &self.folder else { return Ok(claims) };
        let shown = |input| self.dataset.path(input).display().to_string();
        if let Some(key) = claims.clash() {
            let claim = |input| Some((input, outputs(input).into_iter().find(|output| Claims::key(output) == key)?));
            if let [(a, output), (b, _)] = &inputs.iter().filter_map(claim).take(2).collect::<Vec<_>>()[..] {
                let cause = format!("{} and {} would both write {}", shown(a), shown(b), output.display());
                return Err(Error::usage(cause, "rename one, or run them into different folders"));
            }
        }
        if let Some([a, b]) = inputs.windows(2).find(|pair| pair[0].name == pair[1].name) {
            let cause = format!("{} and {} have the same name", shown(a), shown(b));
            return Err(Error::usage(cause, "give the folder that holds them both"));
        }
        if once_folders_exist(folder).exists() {
            // Each shard looks only at its own outputs, which spares a shared file system.
            let share = inputs.par_iter().filter(|input| shard.holds(&input.name));
            share.flat_map_iter(outputs).try_for_each(|output| claims.require_not_input(&output))?;
        }
        Ok(claims)
    }
}

fn output_folder(spec: &Spec, command: &str) -> Result<Option<PathBuf>> {
    let Some(folder) = &spec.files.output else {
        if spec.unnamed == Unnamed::Describes && spec.files.resume {
            return Err(Error::usage("there is no run to resume without an output folder", "give one with -o"));
        }
        let suffix = spec.suffix.unwrap_or(command);
        let source = match spec.inputs {
            [only] if spec.is_in_parts && !only.is_dir() => Some(split_name(only).0.to_owned()),
            inputs => source_name(inputs),
        };
        let name = source.map_or(suffix.into(), |name| dotted(&name, [suffix]));
        return Ok((spec.unnamed != Unnamed::Describes).then(|| name.into()));
    };
    let is_spelled_as_folder = folder.to_string_lossy().ends_with(std::path::is_separator);
    if !folder.is_dir() && (folder.exists() || (spec.could_write(folder) && !is_spelled_as_folder)) {
        let cause = format!("-o {} names a file, but a run on many files writes a folder", folder.display());
        return Err(Error::usage(cause, "name a folder, and choose the format with --format"));
    }
    Ok(Some(folder.clone()))
}

/// The name of the only input folder, or of the one that all inputs were named in.
fn source_name(inputs: &[PathBuf]) -> Option<std::ffi::OsString> {
    match inputs {
        [only] if only.is_dir() => folder_name(only),
        _ => {
            let parent = inputs[0].parent().filter(|&parent| inputs.iter().all(|path| path.parent() == Some(parent)));
            parent.filter(|parent| !parent.as_os_str().is_empty()).and_then(folder_name)
        }
    }
}
