//! The flags that describe a camera, and reading its files on a task's behalf.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::boxes::read_calibration;
use super::parse;
use super::spec::Spec;
use super::task::Task;
use crate::cli::folders::Kind;
use crate::error::{Error, Result};
use crate::geom::Camera;
use crate::io::{self, Photo};

const HEADING: &str = "Camera";

/// A command that needs a camera requires one of `calib` and `intrinsics`, and one or both of `size` and `image`.
#[derive(Args)]
pub struct CameraFlags {
    /// The image's width and height in pixels
    #[arg(long, value_name = "WxH", value_parser = parse::size, help_heading = HEADING)]
    pub size: Option<[u32; 2]>,

    /// The camera's photo (PNG or JPEG), or a folder of them, which gives the size
    #[arg(long, value_name = "PHOTO", help_heading = HEADING)]
    image: Option<PathBuf>,

    /// A KITTI calibration file
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub calib: Option<PathBuf>,

    /// Which of its cameras: 0 to 3
    #[arg(long, value_name = "N", default_value_t = 2, conflicts_with = "intrinsics", help_heading = HEADING)]
    #[arg(value_parser = clap::value_parser!(u8).range(..=3))]
    camera: u8,

    /// The focal lengths and the principal point, in pixels
    #[arg(long, value_name = "FX,FY,CX,CY", allow_hyphen_values = true, value_parser = parse::numbers::<4>)]
    #[arg(help_heading = HEADING)]
    intrinsics: Option<[f64; 4]>,

    /// The 4x4 matrix from cloud to camera, which looks along +z with y down [default: the identity]
    #[arg(long, value_name = "FILE", conflicts_with = "calib", help_heading = HEADING)]
    pose: Option<PathBuf>,

    /// Which pixel a point lands on: floor as in CMRNet, or round, which puts the centers of pixels at whole numbers
    /// as calibrations do [default: floor, or round with --image]
    #[arg(long, value_name = "floor|round", hide_possible_values = true, help_heading = HEADING)]
    pixels: Option<Pixels>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Pixels {
    Floor,
    Round,
}

impl<'a> Spec<'a> {
    /// The command reads the files of this camera.
    pub fn camera(self, flags: &'a CameraFlags) -> Self {
        let spec = self.paired(flags.calib.as_deref().or(flags.pose.as_deref()), Kind::Camera);
        spec.paired(flags.image.as_deref(), Kind::Photo)
    }
}

impl CameraFlags {
    /// Refuses what is wrong whatever the files hold.
    pub fn validate(&self) -> Result<()> {
        self.intrinsics.map_or(Ok(()), |intrinsics| Camera::new([1, 1], intrinsics).map(drop))
    }

    /// The task's camera, and its photo if there is one.
    pub fn read(&self, task: &mut Task) -> Result<(Camera, Option<Photo>)> {
        let photo = self.read_photo(task)?;
        let size = photo.as_ref().map(|photo| photo.size).or(self.size);
        let size = size.ok_or_else(|| Error::usage("the camera has no size", "give --size or --image"))?;
        let camera = self.read_camera(task, size)?;
        let rounds = self.pixels.map_or(photo.is_some(), |pixels| pixels == Pixels::Round);
        Ok((if rounds { camera.rounding() } else { camera }, photo))
    }

    fn read_photo(&self, task: &Task) -> Result<Option<Photo>> {
        let Some(path) = self.image.as_ref().map(|image| task.paired(image, Kind::Photo)) else { return Ok(None) };
        let photo =
            task.piped(&path)?.map_or_else(|| Photo::read(&path), |bytes| Photo::parse(bytes.to_vec(), &path))?;
        if let Some([width, height]) = self.size.filter(|&size| size != photo.size) {
            let cause = format!("has {}x{} pixels, not {width}x{height}", photo.size[0], photo.size[1]);
            return Err(Error::input(cause, "leave out --size, which the photo gives").in_file(&path));
        }
        Ok(Some(photo))
    }

    fn read_camera(&self, task: &mut Task, size: [u32; 2]) -> Result<Camera> {
        if let Some(calib) = &self.calib {
            task.note_flag("--calib", true, String::new);
            return read_calibration(task, calib)?.camera(self.camera.into(), size);
        }
        let camera = Camera::new(size, self.intrinsics.unwrap_or_default())?;
        let Some(path) = self.pose.as_ref().map(|pose| task.paired(pose, Kind::Camera)) else { return Ok(camera) };
        let pose = task.piped(&path)?.map_or_else(|| io::read_pose(&path), |bytes| io::parse_pose(bytes, &path))?;
        camera.with_pose(pose).map_err(|error| error.in_file(&path))
    }
}
