//! `pcproc project`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use image::RgbImage;

use super::frame::console::{count, counted};
use super::frame::{
    BoxColumns, CameraFlags, CloudInput, FileCommand, FileOptions, Kind, Output, Preview, Spec, Task, read_boxes,
};
use super::placement::{Cost, estimate};
use crate::cloud::{Boxes, Cloud, non_finite_warning};
use crate::device::Device;
use crate::error::Result;
use crate::geom::Camera;
use crate::io::{self, BoxFile};
use crate::ops::project::{self, DepthImage, ProjectOptions, Visibility};
use crate::render::preview;

const PREVIEW: &str = "preview.png";
/// Stands in for the size of a photo that is not read yet.
const USUAL_PHOTO: [u32; 2] = [1600, 900];

/// Make a camera's depth image of a cloud, as a 16-bit PNG or as NPY
#[derive(Args)]
#[command(group = ArgGroup::new("lens").required(true).args(["calib", "intrinsics"]))]
#[command(group = ArgGroup::new("extent").required(true).multiple(true).args(["size", "image"]))]
#[command(mut_arg("preview", |flag| flag.help("Also draw the depths in color, over any --image, to <output stem>.preview.png")))]
#[command(mut_args(|flag| {
    let is_idle = ["view", "azimuth", "elevation", "up"].contains(&flag.get_id().as_str());
    flag.hide(is_idle)
}))]
#[command(after_help = "\
Examples:
  pcproc project sweep.bin --calib calib.txt --size 1242x375 --preview
  pcproc project sweep.bin --calib calib.txt --image photo.png --boxes label.txt --preview
  pcproc project map.ply --intrinsics 720,720,640,192 --pose pose.txt --size 1280x384 --visibility -o depth.npy
  pcproc project velodyne/ --calib calib/ --size 1242x375 -o depth/")]
pub struct Project {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Leave out points at this depth or beyond
    #[arg(long, value_name = "DEPTH", default_value_t = ProjectOptions::default().max_depth)]
    max_depth: f64,

    /// Remove points that show through gaps in nearer surfaces, by CMRNet's test
    #[arg(long)]
    visibility: bool,

    /// How far that test looks
    #[arg(long, value_name = "PIXELS", default_value_t = Visibility::default().radius, requires = "visibility")]
    occlusion_radius: u32,

    /// From -4 to 4; a lower one removes more
    #[arg(long, value_name = "SUM", default_value_t = Visibility::default().threshold, requires = "visibility")]
    occlusion_threshold: f32,

    #[command(flatten)]
    preview: Preview,

    /// Boxes to draw over the preview
    #[arg(long, value_name = "FILE", requires = "preview")]
    boxes: Option<PathBuf>,

    #[command(flatten)]
    camera: CameraFlags,

    #[command(flatten)]
    box_columns: BoxColumns,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudInput,
}

pub struct Frame {
    cloud: Cloud,
    camera: Camera,
    photo: Option<RgbImage>,
    boxes: Option<Boxes>,
}

pub struct Images {
    depths: DepthImage,
    /// For a preview that shows what the filter removed.
    unfiltered: Option<DepthImage>,
}

impl Project {
    fn options(&self) -> ProjectOptions {
        let visibility = Visibility { radius: self.occlusion_radius, threshold: self.occlusion_threshold };
        ProjectOptions { max_depth: self.max_depth, visibility: self.visibility.then_some(visibility) }
    }
}

impl FileCommand for Project {
    type Data = Frame;
    type Answer = Images;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options().validate()?;
        self.camera.validate()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::OneOf(io::depth::EXTENSIONS));
        let spec = spec.attaching(&self.clouds).camera(&self.camera).paired(self.boxes.as_deref(), Kind::Boxes);
        let spec = spec.fixed_view("on a picture through the camera").viewed(&self.preview);
        let spec = spec.ignoring(self.boxes.is_none(), "--box-columns", "without boxes");
        Ok(spec.suffix("depth").beside(self.preview.wanted, PREVIEW))
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::project(rows, self.camera.size.unwrap_or(USUAL_PHOTO), &self.options())
    }

    fn read(&self, task: &mut Task) -> Result<Frame> {
        let (camera, photo) = self.camera.read(task)?;
        let photo = photo.filter(|_| self.preview.wanted).map(|photo| photo.decode()).transpose()?;
        let calib = self.camera.calib.as_deref();
        let read = |boxes| read_boxes(task, Some(boxes), calib, self.clouds.decimal, &self.box_columns);
        let boxes = self.boxes.as_deref().map(read).transpose()?.map(BoxFile::into_boxes);
        Ok(Frame { camera, photo, boxes, cloud: self.clouds.read(task)? })
    }

    fn cost(&self, frame: &Frame) -> Cost {
        estimate::project(frame.cloud.len(), frame.camera.size(), &self.options())
    }

    fn compute(&self, device: &Device, Frame { cloud, camera, .. }: &Frame) -> Result<Images> {
        let image = |options| project::project(device, cloud, camera, &options);
        let unfiltered =
            (self.preview.wanted && self.visibility).then(|| ProjectOptions { visibility: None, ..self.options() });
        Ok(Images { depths: image(self.options())?, unfiltered: unfiltered.map(image).transpose()? })
    }

    fn write(&self, task: &mut Task, Frame { cloud, camera, photo, boxes }: Frame, images: Images) -> Result<()> {
        let Images { depths, unfiltered } = images;
        task.write(|path| depths.save(path))?;
        if self.preview.wanted {
            let request = self.preview.view.request(&task.name());
            let picture =
                preview::depth(&request, &camera, &depths, unfiltered.as_ref(), boxes.as_ref(), photo.as_ref())?;
            task.write_beside(PREVIEW, |path| picture.save(path))?;
        }
        let filled = depths.filled();
        task.warn(non_finite_warning(cloud.finite_count(), cloud.len()));
        task.warn((filled == 0).then(|| {
            let limits = if self.visibility { "--max-depth and --occlusion-threshold" } else { "--max-depth" };
            format!("the camera sees no point; it looks along +z with y down, so check its pose, then {limits}")
        }));
        task.set("points", cloud.len());
        task.set("filled_pixels", filled);
        task.summarize(format!("{} of {} filled", count(filled), counted(depths.depths().len(), "pixel")));
        Ok(())
    }
}
