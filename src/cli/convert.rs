//! `pcproc convert`.

use std::path::PathBuf;

use clap::Args;

use super::frame::console::counted;
use super::frame::{CloudFiles, FileCommand, FileOptions, KeptFields, Kind, Output, Preview, Spec, Task};
use crate::cloud::Cloud;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::render::preview;

/// Write a cloud in another format, with every row
#[derive(Args)]
#[command(after_help = "\
With one name in --fields, an .npy, .txt or .label output holds that field alone.

Examples:
  pcproc convert scan.laz -o scan.ply
  pcproc convert scan.ply -o scan.pcd --encoding compressed
  pcproc convert sweeps/ -o clouds/ --format ply
  pcproc convert sweep.bin --with label=sweep.label -o sweep.ply
  pcproc convert labeled.ply --fields label -o labels.npy")]
pub struct Convert {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    fields: KeptFields,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

impl FileCommand for Convert {
    type Data = Cloud;
    type Answer = ();

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).without_gpu();
        let spec = spec.attaching(&self.clouds.input).or_one_field(&self.fields)?;
        if self.files.output.is_none() && self.files.format.is_none() && !spec.has_many_files() {
            return Err(Error::usage("no output is named", "give one with -o, whose extension picks the format"));
        }
        Ok(spec.preview(&self.preview))
    }

    fn read(&self, task: &mut Task) -> Result<Cloud> {
        self.clouds.input.read(task)
    }

    fn compute(&self, _: &Device, _: &Cloud) -> Result<()> {
        Ok(())
    }

    fn write(&self, task: &mut Task, cloud: Cloud, (): ()) -> Result<()> {
        let cloud = self.fields.write(task, &self.clouds, cloud)?;
        self.preview.write(task, |request| preview::plain(request, &cloud))?;
        task.set("points", cloud.len());
        task.summarize(counted(cloud.len(), "point"));
        Ok(())
    }
}
