//! `pcproc render`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::frame::console::counted;
use super::frame::{BoxColumns, CloudInput, FileCommand, FileOptions, Kind, Output, Spec, Task, parse, read_boxes};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Boxes, Cloud, non_finite_warning};
use crate::device::Device;
use crate::error::Result;
use crate::io::BoxFile;
use crate::render::{self, Coloring, Picture, RenderOptions, Up, View};

/// Draw a cloud, and its boxes, as a PNG picture. It needs no display
#[derive(Args)]
#[command(after_help = "\
Examples:
  pcproc render room.ply                    # to room.png
  pcproc render room.ply --color label --view top
  pcproc render sweep.bin --boxes label.txt --calib calib.txt
  pcproc render shapes/ --up y --size 400x300 -o pictures/")]
pub struct Render {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The picture's width and height in pixels
    #[arg(long, value_name = "WxH", default_value = "1280x960", value_parser = parse::size)]
    size: [u32; 2],

    /// Where the camera stands. Only iso is in perspective
    #[arg(long, default_value = "iso", conflicts_with_all = ["azimuth", "elevation"])]
    view: NamedView,

    /// The camera's direction, counterclockwise from +x [default: -60]
    #[arg(long, value_name = "DEGREES", value_parser = parse::finite)]
    azimuth: Option<f64>,

    /// The camera's height above the horizon [default: 32]
    #[arg(long, value_name = "DEGREES", value_parser = parse::finite)]
    elevation: Option<f64>,

    /// The axis that points up: x, y, z, -x, -y or -z [default: z, unless the cloud plainly has another]
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true, value_parser = up)]
    up: Option<Up>,

    /// Draw this many times larger; below 1, show more around the bulk
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    zoom: f64,

    /// What the colors show. auto is rgb if the cloud has colors, else height
    #[arg(long, value_name = "auto|rgb|height|FIELD", default_value = "auto")]
    color: String,

    /// The diameter of a point [default: from the spacing of the points]
    #[arg(long, value_name = "PIXELS")]
    point_size: Option<f32>,

    /// black, white, gray, #RRGGBB or R,G,B [default: a gray that sets off the points]
    #[arg(long, value_name = "COLOR", value_parser = color)]
    background: Option<[u8; 3]>,

    /// Remove the ceiling and the near walls. auto does so for a room
    #[arg(long, default_value = "auto")]
    cutaway: Cutaway,

    /// Leave out the caption, the scale and the legend
    #[arg(long)]
    bare: bool,

    /// Boxes to draw, with heading, label and score
    #[arg(long, value_name = "FILE")]
    boxes: Option<PathBuf>,

    /// The KITTI calibration, for boxes in a KITTI label or result file
    #[arg(long, value_name = "FILE", requires = "boxes")]
    calib: Option<PathBuf>,

    #[command(flatten)]
    box_columns: BoxColumns,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudInput,
}

#[derive(Clone, Copy, ValueEnum)]
enum NamedView {
    Iso,
    Top,
    Front,
    Side,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cutaway {
    Auto,
    On,
    Off,
}

pub struct Scene {
    cloud: Cloud,
    boxes: Option<Boxes>,
    name: String,
}

impl Render {
    fn options(&self, title: &str) -> RenderOptions {
        let [azimuth, elevation] = View::Iso.angles();
        let orbit =
            View::Orbit { azimuth: self.azimuth.unwrap_or(azimuth), elevation: self.elevation.unwrap_or(elevation) };
        RenderOptions {
            size: self.size,
            view: match self.view {
                NamedView::Iso if self.azimuth.or(self.elevation).is_some() => orbit,
                NamedView::Iso => View::Iso,
                NamedView::Top => View::Top,
                NamedView::Front => View::Front,
                NamedView::Side => View::Side,
            },
            up: self.up,
            zoom: self.zoom,
            color: match self.color.as_str() {
                "auto" => Coloring::Auto,
                "rgb" => Coloring::Rgb,
                "height" => Coloring::Height,
                field => Coloring::Field(field.into()),
            },
            point_size: self.point_size,
            background: self.background,
            cutaway: (self.cutaway != Cutaway::Auto).then_some(self.cutaway == Cutaway::On),
            title: title.into(),
            annotate: !self.bare,
        }
    }
}

impl FileCommand for Render {
    type Data = Scene;
    type Answer = Picture;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options("").validate()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::OneOf(&["png"]));
        let spec = spec.attaching(&self.clouds);
        let spec = spec.bytes_per_point(footprint::PICTURE, 0);
        Ok(spec.paired(self.boxes.as_deref(), Kind::Boxes).paired(self.calib.as_deref(), Kind::Camera))
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::render(rows, self.size)
    }

    fn read(&self, task: &mut Task) -> Result<Scene> {
        let read = |boxes| read_boxes(task, Some(boxes), self.calib.as_deref(), self.clouds.decimal, &self.box_columns);
        let boxes = self.boxes.as_deref().map(read).transpose()?.map(BoxFile::into_boxes);
        Ok(Scene { boxes, cloud: self.clouds.read(task)?, name: task.name() })
    }

    fn cost(&self, scene: &Scene) -> Cost {
        estimate::render(scene.cloud.len(), self.size)
    }

    fn compute(&self, device: &Device, scene: &Scene) -> Result<Picture> {
        render::render(device, &scene.cloud, scene.boxes.as_ref(), &self.options(&scene.name))
    }

    fn write(&self, task: &mut Task, Scene { cloud, boxes, .. }: Scene, picture: Picture) -> Result<()> {
        task.write(|path| picture.save(path))?;
        let finite = cloud.finite_count();
        task.warn(non_finite_warning(finite, cloud.len()));
        task.set("points", cloud.len());
        let mut drawn = counted(finite, "point");
        if let Some(boxes) = boxes {
            task.set("boxes", boxes.len());
            drawn += &format!(" and {}", counted(boxes.len(), "box"));
        }
        task.summarize(format!("{drawn} in {}x{} pixels", self.size[0], self.size[1]));
        Ok(())
    }
}

fn up(text: &str) -> Result<Up, &'static str> {
    let name = text.trim_start_matches('+');
    let axes = [Up::X, Up::Y, Up::Z, Up::MinusX, Up::MinusY, Up::MinusZ];
    axes.into_iter().find(|up| up.name().eq_ignore_ascii_case(name)).ok_or("give x, y, z, -x, -y or -z")
}

fn color(text: &str) -> Result<[u8; 3], &'static str> {
    let from_hex = |digits: &str| {
        let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
        (digits.len() == 6).then_some([red, green, blue])
    };
    let from_bytes =
        || text.split(',').map(|byte| byte.trim().parse::<u8>().ok()).collect::<Option<Vec<u8>>>()?.try_into().ok();
    match text.to_ascii_lowercase().as_str() {
        "black" => Some([0; 3]),
        "white" => Some([255; 3]),
        "gray" | "grey" => Some([128; 3]),
        other => from_hex(other.trim_start_matches('#')).or_else(from_bytes),
    }
    .ok_or("give black, white, gray, #RRGGBB, or R,G,B from 0 to 255")
}
