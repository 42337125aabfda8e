//! `pcproc crop`.

use std::path::PathBuf;

use clap::Args;

use super::frame::console::{count, counted};
use super::frame::{
    BoxColumns, CloudFiles, FileCommand, FileOptions, INDICES, Kind, Output, Preview, Spec, Task, moved_warning,
    read_boxes, write_indices,
};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Boxes, Cloud, Field, non_finite_warning};
use crate::device::Device;
use crate::error::Result;
use crate::io::{self, OBJECT_TABLE};
use crate::ops::crop::{self, CropOptions, Cropped};
use crate::prepare::transform::Transform;
use crate::render::preview;

const OWNER: &str = "box";

/// Keep the points inside boxes, and give each the row of its box
#[derive(Args)]
#[command(after_help = "\
A box is x,y,z,dx,dy,dz,heading. Points on a face are inside. The new field `box` is the first box to hold one.

Examples:
  pcproc crop scan.ply --boxes boxes.csv    # to scan.cropped.ply
  pcproc crop sweep.bin --boxes label.txt --calib calib.txt --split
  pcproc crop velodyne/ --boxes labels/ --calib calib/ --split --local -o objects/
  pcproc crop velodyne/ --boxes labels/ --calib calib/ --outside --margin 0.2 -o static/")]
pub struct Crop {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The boxes (CSV or other text, NPY, KITTI labels), or a folder with a file for each input
    #[arg(long, value_name = "FILE")]
    boxes: PathBuf,

    /// The KITTI calibration, or a folder of them, for boxes in KITTI label or result files
    #[arg(long, value_name = "FILE")]
    calib: Option<PathBuf>,

    /// Keep the points that lie in no box instead, and add no field
    #[arg(long)]
    outside: bool,

    /// Also write all the points of each box to <output stem>.<box row>.<ext>
    #[arg(long)]
    split: bool,

    /// Move each of those objects into its box's frame, and list them in <output stem>.boxes.csv
    #[arg(long, requires = "split")]
    local: bool,

    /// Move each face of each box outward by this much
    #[arg(long, value_name = "M", default_value_t = 0.0)]
    margin: f64,

    /// Also write the kept rows to <output stem>.indices.npy
    #[arg(long)]
    indices: bool,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    box_columns: BoxColumns,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

impl Crop {
    fn options(&self) -> CropOptions {
        CropOptions { margin: self.margin }
    }

    /// The points at `rows`, with their boxes unless those outside are wanted.
    fn part(&self, cloud: &Cloud, cropped: &Cropped, rows: &[u32]) -> Result<Cloud> {
        let mut part = cloud.select(rows)?;
        if !self.outside {
            part.set_field(Field::new(
                OWNER,
                Vec::from_iter(rows.iter().map(|&row| cropped.owners[row as usize] as i32)),
            ))?;
        }
        Ok(part)
    }

    /// Writes the points of each box to a file of its own.
    fn write_objects(
        &self,
        task: &mut Task,
        (cloud, boxes): (&Cloud, &Boxes),
        cropped: &Cropped,
        members: &[Vec<u32>],
    ) -> Result<()> {
        let mut files = Vec::new();
        for (row, (members, shape)) in members.iter().zip(boxes.shapes()).enumerate() {
            let (tail, mut object) = (format!("{row}.{}", task.extension()), self.part(cloud, cropped, members)?);
            if self.local {
                Transform::into_box(shape).apply(&mut object)?;
            }
            self.clouds.write_beside(task, &tail, &object)?;
            files.push(task.beside(&tail).file_name().unwrap_or_default().to_string_lossy().into_owned());
        }
        if self.local {
            task.write_beside(OBJECT_TABLE, |path| io::write_object_table(path, &files, boxes, &cropped.counts))?;
            task.warn(moved_warning(cloud));
        }
        task.remove_numbered_from(boxes.len())
    }
}

impl FileCommand for Crop {
    type Data = (Cloud, Boxes);
    type Answer = Cropped;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options().validate()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).suffix("cropped");
        let spec = spec.attaching(&self.clouds.input);
        let spec = if self.outside { spec } else { spec.adding(Field::new(OWNER, Vec::<i32>::new())) };
        let spec = spec.beside(self.indices, INDICES).preview_without_color_bar(&self.preview);
        let spec = spec.numbered(self.split).beside(self.local, OBJECT_TABLE).bytes_per_point(footprint::CROPPED, 0);
        Ok(spec.paired(Some(&self.boxes), Kind::Boxes).paired(self.calib.as_deref(), Kind::Camera))
    }

    fn guess(&self, rows: usize, boxes: usize) -> Cost {
        estimate::crop(rows, boxes)
    }

    fn read(&self, task: &mut Task) -> Result<(Cloud, Boxes)> {
        let boxes =
            read_boxes(task, Some(&self.boxes), self.calib.as_deref(), self.clouds.input.decimal, &self.box_columns)?
                .into_boxes();
        Ok((self.clouds.input.read(task)?, boxes))
    }

    fn cost(&self, (cloud, boxes): &(Cloud, Boxes)) -> Cost {
        estimate::crop(cloud.len(), boxes.len())
    }

    fn compute(&self, device: &Device, (cloud, boxes): &(Cloud, Boxes)) -> Result<Cropped> {
        crop::crop(device, cloud, boxes, &self.options())
    }

    fn write(&self, task: &mut Task, (cloud, boxes): (Cloud, Boxes), cropped: Cropped) -> Result<()> {
        task.warn(non_finite_warning(cloud.finite_count(), cloud.len()));
        if !self.outside && cloud.fields().iter().any(|field| field.name() == OWNER) {
            task.warn([format!("its field {OWNER:?} was replaced")]);
        }
        if !boxes.is_empty() && cropped.counts.iter().all(|&count| count == 0) {
            task.warn(["no point lies in any box; check that the boxes are in the cloud's frame and units".into()]);
        }

        let rows = if self.outside { cropped.outside(&cloud) } else { cropped.inside() };
        let members = self.split.then(|| crop::members(&cloud, &boxes, &self.options(), &cropped)).transpose()?;
        self.clouds.write(task, &self.part(&cloud, &cropped, &rows)?)?;
        if let Some(members) = members {
            self.write_objects(task, (&cloud, &boxes), &cropped, &members)?;
        }
        if self.indices {
            write_indices(task, &rows)?;
        }
        let draw = |request: &_| preview::crop(request, &cloud, &boxes, &cropped.owners, self.outside);
        self.preview.write(task, draw)?;

        task.set("points", cloud.len());
        task.set("kept", rows.len());
        task.set("counts", cropped.counts);
        let (side, points) = (if self.outside { "outside" } else { "inside" }, counted(cloud.len(), "point"));
        task.summarize(format!("{} of {points} {side} {}", count(rows.len()), counted(boxes.len(), "box")));
        Ok(())
    }
}
