//! `pcproc project`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::frame::console::{count, counted};
use super::frame::{
    BoxColumns, CloudInput, FileCommand, FileOptions, Kind, Output, Spec, Task, parse, read_boxes, read_calibration,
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

/// Make a camera's depth image of a cloud, as a 16-bit PNG or as NPY
#[derive(Args)]
#[command(group = ArgGroup::new("lens").required(true).args(["calib", "intrinsics"]), after_help = "\
Examples:
  pcproc project sweep.bin --calib calib.txt --size 1242x375 --preview
  pcproc project map.ply --intrinsics 720,720,640,192 --pose pose.txt --size 1280x384 --visibility -o depth.npy
  pcproc project velodyne/ --calib calib/ --size 1242x375 -o depth/")]
pub struct Project {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The image's width and height in pixels
    #[arg(long, value_name = "WxH", value_parser = parse::size)]
    size: [u32; 2],

    /// A KITTI calibration file
    #[arg(long, value_name = "FILE")]
    calib: Option<PathBuf>,

    /// Which of its cameras: 0 to 3
    #[arg(long, value_name = "N", default_value_t = 2, conflicts_with = "intrinsics")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=3))]
    camera: u8,

    /// The focal lengths and the principal point, in pixels
    #[arg(long, value_name = "FX,FY,CX,CY", allow_hyphen_values = true, value_parser = parse::numbers::<4>)]
    intrinsics: Option<[f64; 4]>,

    /// The 4x4 matrix from cloud to camera, which looks along +z with y down [default: the identity]
    #[arg(long, value_name = "FILE", conflicts_with = "calib")]
    pose: Option<PathBuf>,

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

    /// Also draw the depths in color, to <output stem>.preview.png
    #[arg(long)]
    preview: bool,

    /// Boxes to draw over the preview
    #[arg(long, value_name = "FILE", requires = "preview")]
    boxes: Option<PathBuf>,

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

    fn read_camera(&self, task: &mut Task) -> Result<Camera> {
        if let Some(calib) = &self.calib {
            task.note_flag("--calib", true, String::new);
            return read_calibration(task, calib)?.camera(self.camera.into(), self.size);
        }
        let camera = Camera::new(self.size, self.intrinsics.unwrap_or_default())?;
        let Some(path) = self.pose.as_ref().map(|pose| task.paired(pose)) else { return Ok(camera) };
        let pose = task.piped(&path)?.map_or_else(|| io::read_pose(&path), |bytes| io::parse_pose(bytes, &path))?;
        camera.with_pose(pose).map_err(|error| error.in_file(&path))
    }
}

impl FileCommand for Project {
    type Data = Frame;
    type Answer = Images;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options().validate()?;
        self.intrinsics.map(|intrinsics| Camera::new(self.size, intrinsics)).transpose()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::OneOf(io::depth::EXTENSIONS));
        let spec = spec.attaching(&self.clouds);
        let spec = spec.paired(self.calib.as_deref().or(self.pose.as_deref()), Kind::Camera);
        Ok(spec.paired(self.boxes.as_deref(), Kind::Boxes).suffix("depth").beside(self.preview, PREVIEW))
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::project(rows, self.size, &self.options())
    }

    fn read(&self, task: &mut Task) -> Result<Frame> {
        let camera = self.read_camera(task)?;
        let read = |boxes| read_boxes(task, Some(boxes), self.calib.as_deref(), self.clouds.decimal, &self.box_columns);
        let boxes = self.boxes.as_deref().map(read).transpose()?.map(BoxFile::into_boxes);
        Ok(Frame { camera, boxes, cloud: self.clouds.read(task)? })
    }

    fn cost(&self, frame: &Frame) -> Cost {
        self.guess(frame.cloud.len(), 0)
    }

    fn compute(&self, device: &Device, Frame { cloud, camera, .. }: &Frame) -> Result<Images> {
        let image = |options| project::project(device, cloud, camera, &options);
        let unfiltered =
            (self.preview && self.visibility).then(|| ProjectOptions { visibility: None, ..self.options() });
        Ok(Images { depths: image(self.options())?, unfiltered: unfiltered.map(image).transpose()? })
    }

    fn write(&self, task: &mut Task, Frame { cloud, camera, boxes }: Frame, images: Images) -> Result<()> {
        let Images { depths, unfiltered } = images;
        task.write(|path| depths.save(path))?;
        if self.preview {
            let picture = preview::depth(&task.name(), &camera, &depths, unfiltered.as_ref(), boxes.as_ref())?;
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
