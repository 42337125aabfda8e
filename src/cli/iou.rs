//! `pcproc iou`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::frame::console::{self, count, counted};
use super::frame::{BoxInput, FileCommand, FileOptions, Kind, Output, POINTS_PER_BOX, Preview, Spec, Task, Unnamed};
use super::placement::{Cost, estimate};
use crate::cloud::{Boxes, Field, Scalar};
use crate::device::Device;
use crate::error::Result;
use crate::io::{atomic, npy, text};
use crate::ops::iou::{self, IouOptions};
use crate::render::preview;

/// Measure how much boxes overlap (intersection over union)
#[derive(Args)]
#[command(after_help = "\
A box is x,y,z,dx,dy,dz,heading[,score[,label]]. Without -o, the result is printed as CSV with no header.

Examples:
  pcproc iou a.csv b.csv                    # a line for each box of a, a column for each of b
  pcproc iou proposals.npy truth.npy --best --per-label -o matches.npy
  pcproc iou results/ labels/ --calib calib/ --best --bev -o matches/")]
pub struct Iou {
    /// Box files (CSV or other text, NPY, KITTI labels), or folders of them
    #[arg(value_name = "A", required = true)]
    inputs: Vec<PathBuf>,

    /// The boxes to compare with, or a folder with a file for each input
    #[arg(value_name = "B")]
    second: PathBuf,

    /// Compare footprints (the bird's-eye view), not volumes
    #[arg(long)]
    bev: bool,

    /// One value for each row: row i of A with row i of B
    #[arg(long, conflicts_with = "best")]
    aligned: bool,

    /// Two columns: each A row's best row in B (-1 if nothing overlaps), and that IoU. Needs no matrix
    #[arg(long)]
    best: bool,

    /// Count only boxes of the same label
    #[arg(long)]
    per_label: bool,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    boxes: BoxInput,
}

/// The same number of IoUs for each box of A, and with `--best` the rows of B that they belong to.
pub struct Overlaps {
    values: Vec<f32>,
    rows: Option<Vec<i64>>,
}

impl Iou {
    fn cost_of(&self, a: usize, b: usize) -> Cost {
        match (self.aligned, self.best) {
            (true, _) => estimate::iou_aligned(a),
            (_, true) => estimate::iou_best(a, b),
            _ => estimate::iou_matrix(a, b),
        }
    }
}

impl FileCommand for Iou {
    type Data = [Boxes; 2];
    type Answer = Overlaps;

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.inputs, &self.files, Kind::Boxes, Output::OneOf(&["csv", "npy"]));
        let spec = spec.suffix("iou").unnamed(Unnamed::Prints).preview(&self.preview);
        Ok(spec.against(&self.second, Kind::Boxes).paired(self.boxes.calib.as_deref(), Kind::Camera))
    }

    fn guess(&self, rows: usize, second_rows: usize) -> Cost {
        self.cost_of(rows / POINTS_PER_BOX, second_rows / POINTS_PER_BOX)
    }

    fn read(&self, task: &mut Task) -> Result<[Boxes; 2]> {
        let a = self.boxes.read(task, None)?.into_boxes();
        let b = self.boxes.read(task, Some(&self.second))?.into_boxes();
        if !self.aligned && !self.best {
            iou::require_matrix_fits(a.len(), b.len())?;
        }
        if self.per_label {
            task.warn(iou::foreign_labels_warning(&a, &b));
        }
        Ok([a, b])
    }

    fn cost(&self, [a, b]: &[Boxes; 2]) -> Cost {
        self.cost_of(a.len(), b.len())
    }

    fn compute(&self, device: &Device, [a, b]: &[Boxes; 2]) -> Result<Overlaps> {
        let options = IouOptions { bev: self.bev, per_label: self.per_label };
        if self.best {
            let matches = iou::iou_best(device, a, b, &options)?;
            let (rows, values) = matches.iter().map(|found| (found.row.map_or(-1, i64::from), found.iou)).unzip();
            return Ok(Overlaps { values, rows: Some(rows) });
        }
        let measure = if self.aligned { iou::iou_aligned } else { iou::iou_matrix };
        Ok(Overlaps { values: measure(device, a, b, &options)?, rows: None })
    }

    fn write(&self, task: &mut Task, [a, b]: [Boxes; 2], Overlaps { values, rows }: Overlaps) -> Result<()> {
        let is_matrix = !self.aligned && !self.best;
        let (shape, width) = if is_matrix { (vec![a.len(), b.len()], b.len()) } else { (vec![a.len()], 1) };
        let largest = |row: usize| values[row * width..][..width].iter().copied().fold(0.0, f32::max);
        let drawn: Vec<f32> = if self.preview.wanted { (0..a.len()).map(largest).collect() } else { Vec::new() };
        let overlapping = values.iter().filter(|&&iou| iou > 0.0).count();

        let rows = rows.map(|rows| Field::new("row", rows));
        let fields = Vec::from_iter(rows.into_iter().chain([Field::with_count("iou", width.max(1), values)]));
        let as_array = task.extension().eq_ignore_ascii_case("npy");
        let write = |out: &mut dyn Write| {
            if as_array { write_array(out, &shape, &fields) } else { text::write_csv(out, &fields) }
        };
        match task.output() {
            Some(_) => task.write(|path| atomic::write(path, |out| write(out)))?,
            None => console::stream(write)?,
        }
        self.preview.write(task, |request| preview::iou(request, &a, &b, &drawn))?;

        task.set("boxes", a.len());
        task.set("other_boxes", b.len());
        task.set("overlapping", overlapping);
        let (total, noun) = if self.best { (a.len(), "box") } else { (a.len() * width, "pair") };
        task.summarize(format!("overlap in {} of {}", count(overlapping), counted(total, noun)));
        Ok(())
    }
}

fn write_array(out: &mut dyn Write, shape: &[usize], fields: &[Field]) -> io::Result<()> {
    let [only] = fields else { return npy::write_structured(out, fields) };
    npy::write_header(out, Scalar::F32, shape)?;
    out.write_all(only.values.as_bytes())
}
