//! `pcproc render`.

use std::path::{Path, PathBuf};

use clap::builder::ArgPredicate;
use clap::{ArgGroup, Args, ValueEnum};

use super::folders::{Dataset, Recipe};
use super::frame::console::counted;
use super::frame::{
    self, BoxColumns, BoxNames, CloudInput, Exit, FileCommand, FileOptions, Globals, Kind, Output, Spec, Task,
    ViewFlags, box_names, parse, read_boxes,
};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Boxes, ClassNames, Cloud, non_finite_warning};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::evaluate::MinIou;
use crate::io::{self, BoxFile};
use crate::ops::iou::foreign_labels_warning;
use crate::render::{self, Background, Coloring, Picture, RenderOptions, parse_background, parse_coloring};

const MAX_PANELS: usize = 24;
const BOXES: &str = "Boxes";

/// Draw a cloud, and its boxes, as a PNG picture. It needs no display
#[derive(Args)]
#[command(group = ArgGroup::new("any_boxes").multiple(true).args(["boxes", "truth"]))]
#[command(mut_arg("view", |flag| flag.default_value("iso")))]
#[command(after_help = "\
Examples:
  pcproc render room.ply                    # to room.png
  pcproc render room.ply --color label --view top
  pcproc render sweep.bin --boxes label.txt --calib calib.txt
  pcproc render sweep.bin --boxes found.csv --truth truth.csv --min-score 0.3 --view top
  pcproc render partial.npy predicted.npy truth.npy --panels --color '#4477aa' -o figure.png
  pcproc render shapes/ --up y --size 400x300 -o pictures/")]
pub struct Render {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Draw the inputs side by side, with one camera and one color scale. Several folders are paired by name
    #[arg(long)]
    panels: bool,

    /// The picture's width and height in pixels. With --panels the default is 720x640 for each
    #[arg(long, value_name = "WxH", default_value = "1280x960", value_parser = parse::size)]
    #[arg(default_value_if("panels", ArgPredicate::Equals("true".into()), None))]
    size: Option<[u32; 2]>,

    /// Draw this many times larger; below 1, show more around the bulk
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    zoom: f64,

    /// The place to put in the middle of the picture
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse::numbers::<3>)]
    center: Option<[f64; 3]>,

    /// What the colors show, or one color. auto is rgb if the cloud has colors, else height
    #[arg(long, value_name = "auto|rgb|height|FIELD|#RRGGBB", default_value = "auto", value_parser = parse_coloring)]
    color: Coloring,

    /// Names for the legend: one on each line for the values from 0, or lines such as "40 road"
    #[arg(long, value_name = "FILE")]
    class_names: Option<PathBuf>,

    /// The diameter of a point [default: from the spacing of the points]
    #[arg(long, value_name = "PIXELS")]
    point_size: Option<f32>,

    /// black, white, gray, transparent, #RRGGBB or R,G,B [default: a gray that sets off the points]
    #[arg(long, value_name = "COLOR", value_parser = parse_background)]
    background: Option<Background>,

    /// Remove the ceiling and the near walls. auto does so for a room
    #[arg(long, default_value = "auto")]
    cutaway: Cutaway,

    /// Leave out the caption, the scale and the legend
    #[arg(long)]
    bare: bool,

    #[command(flatten)]
    view: ViewFlags,

    /// Boxes to draw, with heading, label and score
    #[arg(long, value_name = "FILE", help_heading = BOXES)]
    boxes: Option<PathBuf>,

    /// True boxes, drawn dashed. Beside --boxes, colors tell correct, false and missed ones apart
    #[arg(long, value_name = "FILE", help_heading = BOXES)]
    truth: Option<PathBuf>,

    /// The columns of the truth, if they are others, such as x,y,z,dx,dy,dz,heading,label
    #[arg(long, value_name = "NAMES", value_parser = box_names, requires = "truth", help_heading = BOXES)]
    truth_columns: Option<BoxNames>,

    /// The IoU that a match needs: one number, or such as Car=0.7,Pedestrian=0.5
    #[arg(long, value_name = "T", default_value = "0.5", requires_all = ["boxes", "truth"], help_heading = BOXES)]
    iou: MinIou,

    /// Match by footprints (the bird's-eye view), not volumes
    #[arg(long, requires_all = ["boxes", "truth"], help_heading = BOXES)]
    bev: bool,

    /// Leave out boxes with a lower score
    #[arg(long, value_name = "S", value_parser = parse::finite, requires = "boxes", help_heading = BOXES)]
    min_score: Option<f64>,

    /// Leave out the tags with each box's label and score
    #[arg(long, help_heading = BOXES)]
    no_tags: bool,

    /// The KITTI calibration, for boxes in a KITTI label or result file
    #[arg(long, value_name = "FILE", requires = "any_boxes", help_heading = BOXES)]
    calib: Option<PathBuf>,

    #[command(flatten)]
    box_columns: BoxColumns,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudInput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cutaway {
    Auto,
    On,
    Off,
}

impl Render {
    pub fn run(&self, globals: &Globals, recipe: Recipe) -> Result<Exit> {
        let inputs = match &self.inputs[..] {
            [folder] if self.panels && folder.is_dir() => {
                let dataset = Dataset::find(&self.inputs, Kind::Cloud, &[])?;
                dataset.inputs.iter().map(|input| dataset.path(input)).collect()
            }
            inputs => inputs.to_vec(),
        };
        if self.panels && inputs.len() > MAX_PANELS {
            let cause = format!("{} are above the limit of {MAX_PANELS}", counted(inputs.len(), "panel"));
            return Err(Error::usage(cause, "name fewer files, or leave out --panels for a picture of each"));
        }
        let size = self.size.unwrap_or_else(|| render::panels_size(inputs.len()));
        let (inputs, others) = inputs.split_at(if self.panels { 1 } else { inputs.len() });
        frame::run(&Drawing { flags: self, inputs, others, size }, globals, recipe)
    }

    fn read_boxes(&self, task: &mut Task, argument: Option<&Path>, columns: &BoxColumns) -> Result<Option<Boxes>> {
        let read = |path| read_boxes(task, Some(path), self.calib.as_deref(), self.clouds.decimal, columns);
        Ok(argument.map(read).transpose()?.map(BoxFile::into_boxes))
    }

    fn read_class_names(&self, task: &Task) -> Result<ClassNames> {
        let Some(path) = self.class_names.as_ref().map(|names| task.paired(names, Kind::ClassNames)) else {
            return Ok(ClassNames::default());
        };
        task.piped(&path)?.map_or_else(|| io::read_class_names(&path), |bytes| io::parse_class_names(bytes, &path))
    }
}

struct Drawing<'a> {
    flags: &'a Render,
    inputs: &'a [PathBuf],
    /// The panels after the first, which are second files to the frame.
    others: &'a [PathBuf],
    size: [u32; 2],
}

struct Scene {
    /// Each with its caption.
    clouds: Vec<(String, Cloud)>,
    boxes: Option<Boxes>,
    options: RenderOptions,
}

impl Drawing<'_> {
    /// What the flags say without any file.
    fn options(&self, title: &str) -> RenderOptions {
        let flags = self.flags;
        RenderOptions {
            size: self.size,
            zoom: flags.zoom,
            center: flags.center,
            color: flags.color.clone(),
            point_size: flags.point_size,
            background: if let Some(Background::Color(color)) = flags.background { Some(color) } else { None },
            transparent: flags.background == Some(Background::Transparent),
            cutaway: (flags.cutaway != Cutaway::Auto).then_some(flags.cutaway == Cutaway::On),
            annotate: !flags.bare,
            min_iou: flags.iou.clone(),
            bev: flags.bev,
            min_score: flags.min_score,
            tags: !flags.no_tags,
            ..flags.view.request(title).options()
        }
    }

    fn read_clouds(&self, task: &mut Task) -> Result<Vec<(String, Cloud)>> {
        let mut paths = vec![task.input().to_owned()];
        paths.extend(self.others.iter().map(|other| task.paired(other, Kind::Cloud)));
        let mut clouds = Vec::new();
        for (path, caption) in paths.iter().zip(captions(&paths)) {
            let reader = &self.flags.clouds;
            let cloud = if clouds.is_empty() { reader.read(task)? } else { reader.load(task, path)?.cloud };
            task.warn_about(path, non_finite_warning(cloud.finite_count(), cloud.len()));
            clouds.push((caption, cloud));
        }
        Ok(clouds)
    }
}

impl FileCommand for Drawing<'_> {
    type Data = Scene;
    type Answer = Picture;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options("").validate()?;
        let Render { files, clouds, boxes, truth, calib, class_names, color, panels, .. } = self.flags;
        let spec = Spec::new(self.inputs, files, Kind::Cloud, Output::OneOf(&["png"])).attaching(clouds);
        let spec = self.others.iter().fold(spec, |spec, other| spec.paired(Some(other), Kind::Cloud));
        let spec = spec.paired(boxes.as_deref(), Kind::Boxes).paired(truth.as_deref(), Kind::Boxes);
        let spec = spec.paired(calib.as_deref(), Kind::Camera).paired(class_names.as_deref(), Kind::ClassNames);
        let has_boxes = boxes.is_some() || truth.is_some();
        let spec = spec
            .ignoring(
                matches!(color, Coloring::Rgb | Coloring::Uniform(_)),
                ViewFlags::COLOR_RANGE,
                "without a color bar",
            )
            .ignoring(
                !has_boxes && !matches!(color, Coloring::Field(_)),
                "--class-names",
                "without --color FIELD or boxes",
            )
            .ignoring(!has_boxes, "--no-tags", "without boxes")
            .ignoring(!has_boxes, "--box-columns", "without boxes")
            .bytes_per_point(footprint::PICTURE, footprint::PICTURE);
        Ok(if *panels { spec.suffix("panels") } else { spec })
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::render(rows * (1 + self.others.len()), self.size)
    }

    fn read(&self, task: &mut Task) -> Result<Scene> {
        let flags = self.flags;
        let boxes = flags.read_boxes(task, flags.boxes.as_deref(), &flags.box_columns)?;
        let truth_columns = flags.box_columns.unless(flags.truth_columns.as_ref());
        let truth = flags.read_boxes(task, flags.truth.as_deref(), &truth_columns)?;
        let has_scores = boxes.as_ref().is_some_and(|boxes| boxes.is_empty() || boxes.scores().is_some());
        task.note_flag("--min-score", has_scores, || "on boxes without scores".into());
        if flags.class_names.is_none() {
            task.warn(
                boxes.as_ref().zip(truth.as_ref()).and_then(|(boxes, truth)| foreign_labels_warning(boxes, truth)),
            );
        }
        let options = RenderOptions { truth, class_names: flags.read_class_names(task)?, ..self.options(&task.name()) };
        Ok(Scene { boxes, options, clouds: self.read_clouds(task)? })
    }

    fn cost(&self, scene: &Scene) -> Cost {
        estimate::render(scene.clouds.iter().map(|(_, cloud)| cloud.len()).sum(), self.size)
    }

    fn compute(&self, device: &Device, Scene { clouds, boxes, options }: &Scene) -> Result<Picture> {
        match &clouds[..] {
            [(_, cloud)] => render::render(device, cloud, boxes.as_ref(), options),
            panels => render::render_panels(device, panels, boxes.as_ref(), options),
        }
    }

    fn write(&self, task: &mut Task, Scene { clouds, boxes, options }: Scene, picture: Picture) -> Result<()> {
        task.write(|path| picture.save(path))?;
        task.set("points", clouds.iter().map(|(_, cloud)| cloud.len()).sum::<usize>());
        let mut drawn = counted(clouds.iter().map(|(_, cloud)| cloud.finite_count()).sum(), "point");
        if self.flags.panels {
            task.set("panels", clouds.len());
            drawn = format!("{} with {drawn}", counted(clouds.len(), "panel"));
        }
        if let Some(boxes) = boxes {
            let shown = render::shown_rows(&boxes, options.min_score).len();
            task.set("boxes", shown);
            drawn += &format!(" and {}", counted(shown, "box"));
        }
        if let Some(truth) = options.truth {
            task.set("truths", truth.len());
            drawn += &format!(", with {},", counted(truth.len(), "true box"));
        }
        task.summarize(format!("{drawn} in {}x{} pixels", self.size[0], self.size[1]));
        Ok(())
    }
}

/// The names of the files, with as many of their folders as tell them apart.
fn captions(paths: &[PathBuf]) -> Vec<String> {
    let tail =
        |path: &PathBuf, parts: usize| PathBuf::from_iter(path.iter().skip(path.iter().count().saturating_sub(parts)));
    let distinguishes =
        |&parts: &usize| paths.iter().all(|a| paths.iter().all(|b| a == b || tail(a, parts) != tail(b, parts)));
    let parts = (1..).find(distinguishes).unwrap_or(1);
    paths.iter().map(|path| tail(path, parts).to_string_lossy().into_owned()).collect()
}
