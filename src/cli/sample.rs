//! `pcproc sample`.

use std::path::PathBuf;

use clap::builder::ArgPredicate::IsPresent;
use clap::{Args, ValueEnum};

use super::frame::console::{count, counted};
use super::frame::{
    CloudFiles, FileCommand, FileOptions, INDICES, Kind, Normalize, Output, Preview, Spec, Task, moved_warning, parse,
    write_indices,
};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Batch, Cloud, Positions};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::memory;
use crate::ops::sample::{self, Amount, Method, SampleOptions};
use crate::prepare::surface::Surface;
use crate::prepare::transform::Transform;
use crate::render::preview;

/// Pick evenly spread points, by exact farthest point sampling
#[derive(Args)]
#[command(after_help = "\
Rows are written in the order picked, with every attribute, so each prefix is a sample too.

Examples:
  pcproc sample scan.ply                             # 2,048 points to scan.sampled.ply
  pcproc sample scan.laz --spacing 0.05 -o thin.laz
  pcproc sample scans/ -n 16384 -o out/ --preview
  pcproc sample meshes/ --surface -n 1024 --normalize sphere -o shapes/")]
pub struct Sample {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// How many points to pick
    #[arg(short = 'n', long, value_name = "N", value_parser = parse::count, group = "amount")]
    #[arg(default_value = "2048", default_value_ifs = [("ratio", IsPresent, None), ("spacing", IsPresent, None)])]
    count: Option<usize>,

    /// Pick this share of the finite points, rounded up
    #[arg(long, value_name = "R", value_parser = parse::positive, group = "amount")]
    ratio: Option<f64>,

    /// Pick until every point is within this distance of a pick
    #[arg(long, value_name = "D", value_parser = parse::length, group = "amount")]
    spacing: Option<f32>,

    /// The first pick, from 0 [default: the first finite row]
    #[arg(long, value_name = "ROW")]
    start: Option<u32>,

    /// How to pick
    #[arg(long, default_value = "fps")]
    method: MethodName,

    /// The seed of --method random and --surface [default: 0]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,

    /// If there are fewer than N points, repeat the picks in turn up to N
    #[arg(long)]
    pad: bool,

    /// Also write the picked rows to <output stem>.indices.npy
    #[arg(long)]
    indices: bool,

    /// Pick from points drawn on a mesh's faces (OFF, OBJ, STL or PLY), with their normals
    #[arg(long, conflicts_with_all = ["ratio", "spacing", "start", "indices"])]
    surface: bool,

    #[command(flatten)]
    normalize: Normalize,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    Fps,
    Random,
}

/// How many points are drawn on a surface for each that farthest point sampling picks.
const DRAWN_PER_PICK: usize = 4;

impl Sample {
    /// The points to pick from: the input's own, or those drawn on its faces.
    fn candidates(&self, task: &mut Task) -> Result<Cloud> {
        if !self.surface {
            return self.clouds.input.read(task);
        }
        let mesh = self.clouds.input.read_mesh(task)?;
        let surface = Surface::of(&mesh)?;
        let vertices = mesh.vertices();
        let lost = vertices.len() - vertices.finite_count();
        task.warn((lost > 0).then(|| format!("{lost} of its vertices are not finite, and their faces were left out")));
        task.set("faces", mesh.faces().iter().len());
        task.set("area", surface.area());
        let drawn = surface.draw(self.drawn(), self.seed.unwrap_or(0))?;
        task.require_memory(drawn.len() as u64 * footprint::INDEXED)?;
        Ok(drawn)
    }

    fn drawn(&self) -> usize {
        let each = if matches!(self.method, MethodName::Fps) { DRAWN_PER_PICK } else { 1 };
        self.count.unwrap_or_default().saturating_mul(each)
    }

    /// Points drawn on a surface are a random sample as they stand.
    fn keeps_all(&self) -> bool {
        self.surface && matches!(self.method, MethodName::Random)
    }

    fn options(&self) -> SampleOptions {
        let amount = self.ratio.map(Amount::Ratio).or(self.spacing.map(Amount::Spacing));
        let amount = amount.unwrap_or(Amount::Count(self.count.unwrap_or_default()));
        let method = match self.method {
            MethodName::Fps => Method::Farthest,
            MethodName::Random => Method::Random(self.seed.unwrap_or(0)),
        };
        SampleOptions { amount, method, start: self.start, pad: self.pad }
    }
}

impl FileCommand for Sample {
    type Data = (Cloud, Positions);
    type Answer = Vec<u32>;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options().validate()?;
        let kind = if self.surface { Kind::Mesh } else { Kind::Cloud };
        let spec = Spec::new(&self.inputs, &self.files, kind, Output::Cloud).suffix("sampled");
        let spec = spec.attaching(&self.clouds.input);
        let is_fps = matches!(self.method, MethodName::Fps);
        let spec = spec.ignoring(is_fps && !self.surface, "--seed", "without --method random");
        let spec = spec.ignoring(
            self.count.is_none() || self.surface,
            "--pad",
            if self.surface { "with --surface" } else { "with --ratio or --spacing" },
        );
        let spec = spec.bytes_per_point(if is_fps { footprint::INDEXED } else { footprint::QUERIES }, 0);
        Ok(spec.beside(self.indices, INDICES).preview(&self.preview))
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::sample(if self.surface { self.drawn() } else { rows }, &self.options())
    }

    fn read(&self, task: &mut Task) -> Result<Self::Data> {
        let cloud = self.candidates(task)?;
        let positions = Positions::of(&cloud);
        task.warn(positions.warnings());
        if let Some(wanted) = self.count.filter(|&wanted| wanted > positions.finite_count()) {
            let outcome = match (self.pad, positions.finite_count()) {
                (true, 0) => {
                    return Err(Error::input("has no finite point to repeat", "check the file, or leave out --pad"));
                }
                (true, _) => {
                    let bytes = wanted as u128 * (cloud.row_bytes() + size_of::<u32>()) as u128;
                    memory::require(bytes, "the padded sample", "ask for fewer samples")?;
                    "the picks are repeated"
                }
                (false, 0) => "the sample is empty",
                (false, _) => "all are kept, and --pad would repeat them",
            };
            let held = counted(positions.finite_count(), "finite point");
            task.warn([format!("has {held}, fewer than the {} asked for; {outcome}", count(wanted))]);
        }
        Ok((cloud, positions))
    }

    fn cost(&self, (cloud, _): &Self::Data) -> Cost {
        self.guess(cloud.len(), 0)
    }

    fn compute(&self, device: &Device, (_, positions): &Self::Data) -> Result<Vec<u32>> {
        if self.keeps_all() {
            return Ok((0..self.drawn() as u32).collect());
        }
        sample::sample(device, positions.points(), &self.options())
    }

    fn compute_micro_batch(&self, device: &Device, data: &[&Self::Data]) -> Result<Vec<Vec<u32>>> {
        if self.keeps_all() {
            return data.iter().map(|data| self.compute(device, data)).collect();
        }
        let clouds: Vec<_> = data.iter().map(|(_, positions)| positions.points()).collect();
        sample::sample_batch(device, &Batch::pack(&clouds)?, &self.options())
    }

    fn write(&self, task: &mut Task, (cloud, _): Self::Data, rows: Vec<u32>) -> Result<()> {
        let picked = cloud.select(&rows)?;
        let normalized = self.normalize.shape.map(|shape| {
            let (transform, mut moved) = (Transform::identity().then_normalize(&picked, shape)?, picked.clone());
            task.set("matrix", serde_json::json!(transform.matrix()));
            task.warn(moved_warning(&moved));
            transform.apply(&mut moved).map(|()| moved)
        });
        self.clouds.write(task, normalized.transpose()?.as_ref().unwrap_or(&picked))?;
        if self.indices {
            write_indices(task, &rows)?;
        }
        self.preview.write(task, |request| preview::beside(request, &cloud, &picked, "sample"))?;
        task.set("points", cloud.len());
        task.set("samples", rows.len());
        let source = if self.surface { "its surface".into() } else { counted(cloud.len(), "point") };
        task.summarize(format!("{} from {source}", counted(rows.len(), "sample")));
        Ok(())
    }
}
