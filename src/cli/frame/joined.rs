//! The inputs of a command that joins many clouds into one output. The frame sees such a run as one task.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::attached;
use super::claims::Claims;
use super::clouds::CloudInput;
use super::console::counted;
use super::options::FileOptions;
use super::task::Task;
use super::warnings::pattern;
use crate::cli::folders::stamp::FileId;
use crate::cli::folders::{Dataset, Kind, PairedInputs, PassedOver};
use crate::cloud::Cloud;
use crate::error::{Error, Result};
use crate::io::{self, LabelOptions, Loaded};

/// Small files are read together, up to about this many rows, so that memory stays near the output's size.
const ROWS_AT_ONCE: u64 = 1 << 20;

pub struct Joined {
    pub files: FileOptions,
    pub members: Vec<Member>,
    passed_over: Vec<(PassedOver, PathBuf)>,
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
            passed_over.extend(dataset.passed_over);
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
        let mut said = Repeats::default();
        said.add_passed_over(&self.passed_over, Kind::Cloud);
        let (gauge, mut done) = (task.gauge(), 0);
        while done < self.members.len() {
            let mut rows = 0;
            let is_room = |member: &&Member| {
                rows += member.rows;
                rows <= ROWS_AT_ONCE
            };
            let wave = &self.members[done..][..self.members[done..].iter().take_while(is_room).count().max(1)];
            let loaded: Vec<_> = wave.par_iter().map(|member| self.load(member, flags)).collect();
            for (Member { path, .. }, loaded) in wave.iter().zip(loaded) {
                let loaded = loaded?;
                flags.note_use(task, &loaded);
                let more = take(done, loaded.cloud).map_err(|error| error.in_file(path))?;
                loaded.warnings.into_iter().chain(more).for_each(|warning| said.add(path, warning));
                done += 1;
            }
            gauge.iter().for_each(|gauge| gauge(done as u64, self.members.len() as u64));
        }
        said.tell(task);
        Ok(())
    }
}

/// Warnings, of which those that differ only in their numbers are said once.
#[derive(Default)]
pub struct Repeats<'a>(Vec<Repeat<'a>>);

struct Repeat<'a> {
    pattern: String,
    path: &'a Path,
    warning: String,
    others: usize,
}

impl<'a> Repeats<'a> {
    pub fn add_passed_over(&mut self, passed_over: &'a [(PassedOver, PathBuf)], kind: Kind) {
        for (why, path) in passed_over {
            let what = match why {
                PassedOver::ForeignFile => format!("is not a {} file", kind.noun()),
                _ => "is a broken link".into(),
            };
            self.add(path, format!("{what} and is passed over"));
        }
    }

    pub fn tell(self, task: &mut Task) {
        for Repeat { path, warning, others, .. } in self.0 {
            let more =
                if others > 0 { format!(" (likewise {})", counted(others, "other file")) } else { String::new() };
            task.warn_about(path, [warning + &more]);
        }
    }

    pub fn add(&mut self, path: &'a Path, warning: String) {
        let pattern = pattern(&warning);
        match self.0.iter_mut().find(|known| known.pattern == pattern && known.path != path) {
            Some(known) => known.others += 1,
            None => self.0.push(Repeat { pattern, path, warning, others: 0 }),
        }
    }
}
