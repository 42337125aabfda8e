//! `pcproc unstack`.

use std::collections::HashSet;
use std::path::{Component, PathBuf};

use clap::Args;

use super::folders::path_of_name;
use super::frame::console::counted;
use super::frame::{
    self, CloudFiles, Exit, FileCommand, FileOptions, Globals, Kind, Output, Preview, Spec, Task, Unnamed, parse,
};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::io::{Format, Stacked, is_named_copc, split_name};
use crate::render::preview;

/// Write each cloud of a (B, N, 3 or more) array to a file of its own
#[derive(Args)]
#[command(after_help = "\
Clouds go under the archive's names, or else to 000000.npy and so on. A preview goes to preview.png among them.

Examples:
  pcproc unstack train.npz -o shapes/
  pcproc unstack results.npz --key predicted -o predicted/ --format ply
  pcproc unstack ply_data_train0.h5 -o shapes/")]
pub struct Unstack {
    /// An NPY, NPZ or HDF5 file
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// The folder to write to
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,

    /// The array of an NPZ or HDF5 file [default: points, or its only one of three dimensions, or data]
    #[arg(long, value_name = "NAME")]
    key: Option<String>,

    /// The format of the outputs, as an extension [default: that of each name, or npy]
    #[arg(long, value_name = "EXT", value_parser = parse::extension)]
    format: Option<String>,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    clouds: CloudFiles,
}

impl Unstack {
    pub fn run(&self, globals: &Globals) -> Result<Exit> {
        if self.output.is_file() || self.output.as_os_str() == "-" {
            return Err(Error::usage(format!("-o {} is no folder", self.output.display()), "name one"));
        }
        let files = FileOptions { format: self.format.clone(), ..FileOptions::only(None) };
        frame::run(&Unstacking { flags: self, files }, globals, Default::default())
    }

    /// Each cloud's path within the folder.
    fn file_names(&self, stacked: &Stacked) -> Result<Vec<PathBuf>> {
        let mut taken = HashSet::new();
        let file_name = |index: usize| {
            let name = stacked.names.as_ref().map_or_else(|| format!("{index:06}"), |names| names[index].clone());
            let refuse = |why| Error::input(format!("the name {name:?} {why}"), "correct or remove the array of names");
            let path: PathBuf = path_of_name(&name).components().filter(|part| *part != Component::CurDir).collect();
            if path.file_name().is_none() || !path.components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(refuse("is no path within a folder"));
            }
            let (mut stem, own) = match split_name(&path) {
                (stem, "laz") if is_named_copc(&path) => (split_name(stem.as_ref()).0.to_owned(), "laz"),
                (stem, extension) if Format::from_path(&path).is_some() => (stem.to_owned(), extension),
                _ => (path.file_name().unwrap_or_default().to_owned(), "npy"),
            };
            stem.push(format!(".{}", self.format.as_deref().unwrap_or(own)));
            let path = path.with_file_name(stem);
            if taken.insert(path.clone()) { Ok(path) } else { Err(refuse("would give two clouds one file")) }
        };
        (0..stacked.shape()[0]).map(file_name).collect()
    }
}

struct Unstacking<'a> {
    flags: &'a Unstack,
    files: FileOptions,
}

impl FileCommand for Unstacking<'_> {
    type Data = Stacked;
    type Answer = Vec<PathBuf>;

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(std::slice::from_ref(&self.flags.input), &self.files, Kind::Cloud, Output::Cloud);
        let spec = spec.attaching(&self.flags.clouds.input).unnamed(Unnamed::Describes);
        Ok(spec.in_one_task().without_gpu().viewed(&self.flags.preview))
    }

    fn read(&self, task: &mut Task) -> Result<Stacked> {
        let Unstack { input, key, clouds, .. } = self.flags;
        let mut stacked = Stacked::read(input, key.as_deref(), clouds.input.options().columns.as_ref())?;
        task.note_flag("--key", stacked.is_archive, || "on an .npy file".into());
        task.note_flag("--columns", true, String::new);
        task.warn(std::mem::take(&mut stacked.warnings));
        let fields = clouds.input.read_attached(task, stacked.shape().iter().product())?;
        task.note_flag("--decimal", !fields.is_empty(), || "on an array".into());
        task.warn(frame::attach(stacked.rows_mut(), fields)?);
        Ok(stacked)
    }

    fn compute(&self, _: &Device, stacked: &Stacked) -> Result<Vec<PathBuf>> {
        self.flags.file_names(stacked)
    }

    fn write(&self, task: &mut Task, stacked: Stacked, names: Vec<PathBuf>) -> Result<()> {
        let Unstack { output, clouds, preview, .. } = self.flags;
        for (index, name) in names.iter().enumerate() {
            clouds.write_at(task, output.join(name), &stacked.cloud(index)?)?;
        }
        if preview.wanted {
            let named = |index: usize| Ok((names[index].to_string_lossy().into_owned(), stacked.cloud(index)?));
            let picture = preview::sheet(
                &preview.view.request(""),
                &preview::on_sheet(names.len()).into_iter().map(named).collect::<Result<Vec<_>>>()?,
            )?;
            task.write_at(output.join("preview.png"), |path| picture.save(path))?;
        }
        let [clouds, points] = stacked.shape();
        task.set("clouds", clouds);
        task.set("points", points);
        task.summarize(format!("{} of {}", counted(clouds, "cloud"), counted(points, "point")));
        Ok(())
    }
}
