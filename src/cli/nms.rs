//! `pcproc nms`.

use std::path::PathBuf;

use clap::Args;

use super::frame::console::{count, counted};
use super::frame::{
    BoxInput, FileCommand, FileOptions, INDICES, Kind, Output, POINTS_PER_BOX, Preview, Spec, Task, parse,
    write_indices,
};
use super::placement::{Cost, estimate};
use crate::device::Device;
use crate::error::Result;
use crate::io::{BOX_EXTENSIONS, BoxFile};
use crate::ops::nms::{self, NmsOptions};
use crate::render::preview;

/// Keep the best of each group of overlapping boxes (non-maximum suppression)
#[derive(Args)]
#[command(after_help = "\
A box is x,y,z,dx,dy,dz,heading,score[,label]. Kept rows are written by falling score, with all their columns.

Examples:
  pcproc nms proposals.csv                  # to proposals.kept.csv
  pcproc nms proposals.npy --threshold 0.7 --bev --pre-max 9000 --max 512
  pcproc nms results/ --calib calib/ --per-label -o kept/")]
pub struct Nms {
    /// Box files (CSV or other text, NPY, KITTI results), or folders of them
    #[arg(value_name = "BOXES", required = true)]
    inputs: Vec<PathBuf>,

    /// Drop a box whose IoU with a kept one is above this
    #[arg(long, value_name = "IOU", default_value_t = 0.5)]
    threshold: f64,

    /// Compare footprints (the bird's-eye view), not volumes
    #[arg(long)]
    bev: bool,

    /// First leave out boxes that score below S
    #[arg(long, value_name = "S", value_parser = parse::finite)]
    min_score: Option<f64>,

    /// Then consider only the N best
    #[arg(long, value_name = "N", value_parser = parse::count)]
    pre_max: Option<usize>,

    /// Let a box drop only boxes of its own label
    #[arg(long)]
    per_label: bool,

    /// Keep at most N boxes
    #[arg(long, value_name = "N", value_parser = parse::count)]
    max: Option<usize>,

    /// Also write the kept rows to <output stem>.indices.npy
    #[arg(long)]
    indices: bool,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    boxes: BoxInput,
}

impl Nms {
    fn options(&self) -> NmsOptions {
        let Self { min_score, pre_max, threshold, bev, per_label, max, .. } = *self;
        NmsOptions { min_score, pre_max, threshold, bev, per_label, max }
    }
}

impl FileCommand for Nms {
    type Data = BoxFile;
    type Answer = Vec<u32>;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options().validate()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Boxes, Output::LikeInput(BOX_EXTENSIONS)).suffix("kept");
        Ok(spec
            .beside(self.indices, INDICES)
            .preview_without_color_bar(&self.preview)
            .paired(self.boxes.calib.as_deref(), Kind::Camera))
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::nms(rows / POINTS_PER_BOX)
    }

    fn read(&self, task: &mut Task) -> Result<BoxFile> {
        let file = self.boxes.read(task, None)?;
        file.require_scores()?;
        Ok(file)
    }

    fn cost(&self, file: &BoxFile) -> Cost {
        estimate::nms(file.boxes().len())
    }

    fn compute(&self, device: &Device, file: &BoxFile) -> Result<Vec<u32>> {
        nms::nms(device, file.boxes(), &self.options())
    }

    fn write(&self, task: &mut Task, file: BoxFile, kept: Vec<u32>) -> Result<()> {
        let warnings = task.write(|path| file.write_rows(path, &kept))?;
        task.warn(warnings);
        if self.indices {
            write_indices(task, &kept)?;
        }
        self.preview.write(task, |request| preview::nms(request, file.boxes(), &kept))?;
        task.set("boxes", file.boxes().len());
        task.set("kept", kept.len());
        task.summarize(format!("kept {} of {}", count(kept.len()), counted(file.boxes().len(), "box")));
        Ok(())
    }
}
