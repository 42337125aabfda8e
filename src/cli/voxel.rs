//! `pcproc voxel`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::frame::console::counted;
use super::frame::{CloudFiles, FileCommand, FileOptions, Kind, Output, Preview, Spec, Task, parse};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Cloud, non_finite_warning};
use crate::device::Device;
use crate::error::Result;
use crate::io::{npy, npz};
use crate::ops::mixing::blend_warning;
use crate::ops::voxel::{self, GridOrigin, Reduce, VoxelOptions, Voxels};
use crate::render::preview;

const INDICES: &str = "indices.npz";

/// Keep one point for each occupied cell of a grid
#[derive(Args)]
#[command(after_help = "\
Cells are floor((p - origin) / S), and are written in the order of z, then y, then x.

Examples:
  pcproc voxel scan.ply --size 0.05                  # to scan.voxel.ply
  pcproc voxel scan.las --size 0.5 --reduce nearest --indices")]
pub struct Voxel {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// A cell's side
    #[arg(long, value_name = "S", value_parser = parse::positive)]
    size: f64,

    /// Where cells begin: a point, or the cloud's low corner
    #[arg(long, value_name = "X,Y,Z|min", default_value = "0,0,0", value_parser = origin, allow_hyphen_values = true)]
    origin: GridOrigin,

    /// Take the mean (and the commonest value of a category), or the row nearest the mean
    #[arg(long, default_value = "mean")]
    reduce: ReduceName,

    /// More fields to treat as categories
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    labels: Vec<String>,

    /// Also write inverse, counts and rows to <output stem>.indices.npz
    #[arg(long)]
    indices: bool,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReduceName {
    Mean,
    Nearest,
}

fn origin(text: &str) -> Result<GridOrigin, String> {
    match text {
        "min" => Ok(GridOrigin::Min),
        _ => parse::numbers(text).map(GridOrigin::At).map_err(|advice| advice + ", or min"),
    }
}

impl FileCommand for Voxel {
    type Data = Cloud;
    type Answer = (Cloud, Voxels);

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).suffix("voxel");
        let spec = spec.attaching(&self.clouds.input);
        let spec = spec.ignoring(matches!(self.reduce, ReduceName::Nearest), "--labels", "with --reduce nearest");
        Ok(spec.bytes_per_point(footprint::VOXELS, 0).beside(self.indices, INDICES).preview(&self.preview))
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::voxel(rows)
    }

    fn read(&self, task: &mut Task) -> Result<Cloud> {
        let cloud = self.clouds.input.read(task)?;
        // The voxels are counted only if there might not be room for them.
        let or_fewer =
            |_| task.require_memory(footprint::of_voxels(&cloud, footprint::count_voxels(&cloud, self.size)));
        task.require_memory(footprint::of_voxels(&cloud, cloud.len() as u64)).or_else(or_fewer)?;
        Ok(cloud)
    }

    fn cost(&self, cloud: &Cloud) -> Cost {
        estimate::voxel(cloud.len())
    }

    fn compute(&self, device: &Device, cloud: &Cloud) -> Result<Self::Answer> {
        let reduce = match self.reduce {
            ReduceName::Mean => Reduce::Mean,
            ReduceName::Nearest => Reduce::Nearest,
        };
        let options = VoxelOptions { size: self.size, origin: self.origin, reduce, labels: self.labels.clone() };
        voxel::voxelize_cloud(device, cloud, &options)
    }

    fn write(&self, task: &mut Task, cloud: Cloud, (reduced, voxels): Self::Answer) -> Result<()> {
        task.warn(non_finite_warning(voxels.rows().len(), cloud.len()));
        if matches!(self.reduce, ReduceName::Mean) && reduced.len() < voxels.rows().len() {
            task.warn(blend_warning(&cloud, &self.labels));
        }
        self.clouds.write(task, &reduced)?;
        if self.indices {
            let arrays = [("inverse", &voxels.inverse()[..]), ("counts", &voxels.counts()), ("rows", voxels.rows())];
            let fill = |zip: &mut npz::Archive| {
                arrays.iter().try_for_each(|(name, rows)| npy::write_indices(zip.array(name)?, &[rows.len()], rows))
            };
            task.write_beside(INDICES, |path| npz::write(path, fill))?;
        }
        self.preview.write(task, |request| preview::beside(request, &cloud, &reduced, "voxel"))?;
        task.set("points", cloud.len());
        task.set("voxels", reduced.len());
        task.summarize(format!("{} from {}", counted(reduced.len(), "voxel"), counted(cloud.len(), "point")));
        Ok(())
    }
}
