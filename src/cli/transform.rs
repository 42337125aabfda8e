//! `pcproc transform`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde_json::json;

use super::frame::console::{self, counted};
use super::frame::{
    CloudFiles, FileCommand, FileOptions, Kind, Normalize, Output, Preview, Spec, Task, moved_warning, parse,
};
use crate::cloud::Cloud;
use crate::device::Device;
use crate::error::Result;
use crate::io;
use crate::prepare::transform::Transform as Affine;
use crate::render::preview;

/// Move, turn, scale or normalize a cloud
#[derive(Args)]
#[command(group(ArgGroup::new("steps").required(true).multiple(true).args(STEPS)))]
#[command(after_help = "\
The steps apply in the order listed here, whatever their order on the command line. Normals turn too.

Examples:
  pcproc transform scan.ply --rotate 90,0,0 --preview    # from y up to z up
  pcproc transform scans/ --pose poses/ -o world/
  pcproc transform shapes/ --normalize sphere -o unit/")]
pub struct Transform {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Apply this 4x4 or 3x4 matrix, in text or NPY; a folder holds one for each input
    #[arg(long, value_name = "FILE")]
    pose: Option<PathBuf>,

    /// Apply the inverse of the pose
    #[arg(long, requires = "pose")]
    invert: bool,

    /// Multiply the coordinates by this
    #[arg(long, value_name = "S", value_parser = parse::positive)]
    scale: Option<f64>,

    /// Turn by these degrees about the fixed x, then y, then z
    #[arg(long, value_name = "X,Y,Z", value_parser = parse::numbers::<3>, allow_hyphen_values = true)]
    rotate: Option<[f64; 3]>,

    /// Add this to each point
    #[arg(long, value_name = "X,Y,Z", value_parser = parse::numbers::<3>, allow_hyphen_values = true)]
    translate: Option<[f64; 3]>,

    #[command(flatten)]
    normalize: Normalize,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

const STEPS: [&str; 5] = ["pose", "scale", "rotate", "translate", "normalize"];

impl Transform {
    fn read_pose(&self, task: &Task) -> Result<Option<Affine>> {
        let Some(path) = self.pose.as_ref().map(|pose| task.paired(pose, Kind::Camera)) else { return Ok(None) };
        let rows = task.piped(&path)?.map_or_else(|| io::read_pose(&path), |bytes| io::parse_pose(bytes, &path))?;
        let pose = Affine::from_pose(rows).and_then(|pose| if self.invert { pose.inverse() } else { Ok(pose) });
        pose.map(Some).map_err(|error| error.in_file(&path))
    }
}

impl FileCommand for Transform {
    type Data = (Option<Affine>, Cloud);
    type Answer = Affine;

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).suffix("transformed");
        let spec = spec.attaching(&self.clouds.input);
        Ok(spec.paired(self.pose.as_deref(), Kind::Camera).without_gpu().preview(&self.preview))
    }

    fn read(&self, task: &mut Task) -> Result<Self::Data> {
        Ok((self.read_pose(task)?, self.clouds.input.read(task)?))
    }

    fn compute(&self, _: &Device, (pose, cloud): &Self::Data) -> Result<Affine> {
        let steps = [
            *pose,
            self.scale.map(Affine::scaling),
            self.rotate.map(Affine::rotation),
            self.translate.map(Affine::translation),
        ];
        let whole = steps.into_iter().flatten().fold(Affine::identity(), Affine::then);
        self.normalize.shape.map_or(Ok(whole), |shape| whole.then_normalize(cloud, shape))
    }

    fn write(&self, task: &mut Task, (_, mut cloud): Self::Data, transform: Affine) -> Result<()> {
        let before = self.preview.wanted.then(|| cloud.clone());
        transform.apply(&mut cloud)?;
        task.warn(moved_warning(&cloud));
        self.clouds.write(task, &cloud)?;
        if let Some(before) = &before {
            self.preview.write(task, |request| preview::moved(request, before, &cloud))?;
        }
        let matrix = transform.matrix();
        task.set("points", cloud.len());
        task.set("matrix", json!(matrix));
        let line =
            |row: &[f64; 4]| format!("\n{}", row.map(|number| format!(" {:>12}", console::number(number))).concat());
        let rows: String = matrix[..3].iter().map(line).collect();
        task.summarize(format!("{}, moved by{rows}", counted(cloud.len(), "point")));
        Ok(())
    }
}
