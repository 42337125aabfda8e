//! The inputs of a command that joins many clouds into one output. The frame sees such a run as one task.

use std::path::{Path, PathBuf};

use super::attached;
use super::chunks::read_in_chunks;
use super::claims::Claims;
use super::clouds::CloudInput;
use super::options::FileOptions;
use super::task::Task;
use crate::cli::folders::stamp::FileId;
use crate::cli::folders::{Dataset, Kind, PairedInputs};
use crate::cloud::Cloud;
use crate::error::{Error, Result};
use crate::io::{self, LabelOptions, Loaded};

/// Small files are read together, up to about this many rows, so that memory stays near the output's size.
const ROWS_AT_ONCE: u64 = 1 << 20;

pub struct Joined {
    pub files: FileOptions,
    pub members: Vec<Member>,
    /// The warnings about files that were left out.
    passed_over: Vec<(PathBuf, String)>,
    /// The files of `--with`.
    labels: Vec<PairedInputs>,
}

/// One of the clouds.
pub struct Member {
    /// The relative path.
    pub name: String,
    pub path: PathBuf,
    rows: u64,
    id: Option<FileId>,
}

impl Joined {
    /// Finds the clouds of each group of arguments in turn, without the `paired` files, and refuses an `output`
    /// that is any of them.
    pub fn find<'a>(
        groups: impl Iterator<Item = &'a [PathBuf]>,
        flags: &CloudInput,
        paired: &[PairedInputs],
        output: &Path,
    ) -> Result<Self> {
        if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Error::usage(
                format!("-o {} names a folder", output.display()),
                "name one file for all inputs",
            ));
        }
        let labels = flags.attached.iter().map(|attached| PairedInputs::find(&attached.path, Kind::Labels, &[]));
        let labels = labels.collect::<Result<Vec<_>>>()?;
        let apart = labels.iter().filter_map(|labels| FileId::of(&labels.argument));
        let excluded: Vec<FileId> = paired.iter().flat_map(PairedInputs::ids).chain(apart).collect();
        let (mut members, mut passed_over, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        for arguments in groups {
            let mut dataset = Dataset::find(arguments, Kind::Cloud, &excluded)?;
            labels.iter().for_each(|labels| dataset.drop_second_files(arguments, &labels.argument, Kind::Labels));
            ids.extend(dataset.inputs.iter().filter_map(|input| input.id));
            members.extend(dataset.inputs.iter().map(|input| Member {
                name: input.name.to_string(),
                path: dataset.path(input),
                rows: input.rows.into(),
                id: input.id,
            }));
            passed_over.extend(dataset.warnings);
        }
        ids.extend(labels.iter().flat_map(PairedInputs::ids));
        Claims::new(ids.into_iter(), paired, Vec::new()).require_not_input(output)?;
        Ok(Self { files: FileOptions::only(Some(output.to_owned())), members, passed_over, labels })
    }

    /// Reads one cloud with the fields of `--with`.
    fn load(&self, member: &Member, flags: &CloudInput) -> Result<Loaded> {
        let mut loaded = io::read_cloud(&member.path, &flags.options())?;
        let options = LabelOptions { rows: Some(loaded.cloud.len()), decimal: flags.decimal };
        let find = |argument: &Path| match self.labels.iter().find(|labels| labels.argument == argument) {
            Some(labels) => Ok(labels.of_file(&member.name, member.id)?.1),
            None => Ok(argument.to_owned()),
        };
        let read = |path: &Path| io::read_labels(path, &options);
        let (fields, warnings) = attached::read_fields(&flags.attached, &member.path, find, read)?;
        loaded.warnings.extend(warnings.into_iter().chain(attached::attach(&mut loaded.cloud, fields)?));
        Ok(loaded)
    }

    /// Hands each cloud to `take` in order, with its position. `take` returns warnings about it.
    pub fn read(
        &self,
        task: &mut Task,
        flags: &CloudInput,
        mut take: impl FnMut(usize, Cloud) -> Result<Vec<String>>,
    ) -> Result<()> {
        self.passed_over.iter().for_each(|(path, warning)| task.warn_about(path, [warning.clone()]));
        read_in_chunks(
            task,
            &self.members,
            |member| member.rows,
            ROWS_AT_ONCE,
            |member, _| self.load(member, flags),
            |task, index, loaded, warnings| {
                let path = self.members[index].path.as_path();
                flags.note_use(task, &loaded);
                let more = take(index, loaded.cloud).map_err(|error| error.in_file(path))?;
                warnings.extend(loaded.warnings.into_iter().chain(more).map(|warning| (path, warning)));
                Ok(())
            },
        )
    }
}
