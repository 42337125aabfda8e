//! `pcproc filter`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::frame::console::{self, count, counted};
use super::frame::{
    CameraFlags, CloudFiles, FileCommand, FileOptions, INDICES, KeptFields, Kind, Output, Preview, Spec, Task, parse,
    write_indices,
};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Cloud, Positions, non_finite_warning};
use crate::device::Device;
use crate::error::Result;
use crate::geom::Point;
use crate::ops::outliers::{RadiusOptions, StatisticalOptions, radius_inliers, statistical_inliers};
use crate::prepare::filter::{self, Condition};
use crate::render::preview;

/// Keep points by range, field value or camera view, and remove outliers
#[derive(Args)]
#[command(group = ArgGroup::new("lens").args(["calib", "intrinsics"]))]
#[command(group = ArgGroup::new("extent").multiple(true).args(["size", "image"]))]
#[command(group = ArgGroup::new("sight").multiple(true).args(CAMERA_FLAGS).requires("in_camera"))]
#[command(after_help = "\
The tests apply in the order listed here, each to the finite points that the earlier ones left.

Examples:
  pcproc filter scan.ply --outliers 20,2 --preview    # to scan.filtered.ply
  pcproc filter tile.laz --where 'classification=2,6' --where 'intensity>100' -o built.laz
  pcproc filter velodyne/ --with label=labels/ --range -50,-50,-3,50,50,2 -o near/
  pcproc filter velodyne/ --in-camera --calib calib/ --size 1242x375 -o reduced/")]
pub struct Filter {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Keep the points in this box, faces included. A side may be inf or -inf
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = corners, allow_hyphen_values = true)]
    range: Option<[[f64; 3]; 2]>,

    /// Keep the points whose field compares so, by = != < <= > or >=. The first two take a list. Repeatable
    #[arg(id = "where", long, value_name = "'FIELD OP VALUE'")]
    conditions: Vec<Condition>,

    /// Keep the points that land in a camera's image
    #[arg(long, requires_all = ["lens", "extent"])]
    in_camera: bool,

    /// Keep the points with at least N others nearer than R
    #[arg(long, value_name = "R,N", value_parser = radius_options)]
    isolated: Option<RadiusOptions>,

    /// Keep the points whose mean distance to their K nearest others is at most S standard deviations above the mean
    #[arg(long, value_name = "K,S", value_parser = statistical_options)]
    outliers: Option<StatisticalOptions>,

    /// Also write the kept rows to <output stem>.indices.npy
    #[arg(long)]
    indices: bool,

    #[command(flatten)]
    fields: KeptFields,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    camera: CameraFlags,

    /// Leave out points at this depth or beyond [default: none]
    #[arg(long, value_name = "DEPTH", value_parser = parse::positive, help_heading = "Camera")]
    max_depth: Option<f64>,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

const CAMERA_FLAGS: [&str; 8] = ["size", "image", "calib", "camera", "intrinsics", "pose", "pixels", "max_depth"];

fn corners(text: &str) -> Result<[[f64; 3]; 2], &'static str> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    match numbers.as_deref() {
        Some(&[x0, y0, z0, x1, y1, z1]) if x0 <= x1 && y0 <= y1 && z0 <= z1 => Ok([[x0, y0, z0], [x1, y1, z1]]),
        _ => Err("give the lowest x, y and z, then the highest, with commas between"),
    }
}

fn radius_options(text: &str) -> Result<RadiusOptions, &'static str> {
    let options = text.split_once(',').and_then(|(radius, others)| {
        Some(RadiusOptions::new(parse::length(radius).ok()?, others.trim().parse().ok()?))
    });
    options.ok_or("give a radius above zero and a whole number, as in 0.5,4")
}

fn statistical_options(text: &str) -> Result<StatisticalOptions, &'static str> {
    let options = text
        .split_once(',')
        .and_then(|(k, ratio)| Some(StatisticalOptions::new(k.trim().parse().ok()?, parse::finite(ratio).ok()?)));
    options.ok_or("give a number of neighbors and of standard deviations, as in 20,2")
}

/// Each test's name with the rows that it left.
type Tests = Vec<(String, Vec<u32>)>;

/// A cloud after the tests that need no neighbors.
pub struct Prefiltered {
    cloud: Cloud,
    /// The first has no name, and leaves the finite rows.
    tests: Tests,
    /// Of the rows that are left, if a test searches them.
    positions: Option<Positions>,
}

fn left(tests: &Tests) -> &[u32] {
    tests.last().map_or(&[], |(_, rows)| rows)
}

impl Filter {
    fn searches(&self) -> bool {
        self.isolated.is_some() || self.outliers.is_some()
    }
}

impl FileCommand for Filter {
    type Data = Prefiltered;
    type Answer = Tests;

    fn spec(&self) -> Result<Spec<'_>> {
        self.camera.validate()?;
        self.outliers.as_ref().map_or(Ok(()), StatisticalOptions::validate)?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).suffix("filtered");
        let spec = spec.attaching(&self.clouds.input).camera(&self.camera).beside(self.indices, INDICES);
        let spec = spec.preview_without_color_bar(&self.preview).bytes_per_point(footprint::FILTERED, 0);
        Ok(if self.searches() { spec.bytes_per_point(footprint::CLEANED, 0) } else { spec.without_gpu() })
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        let isolated = self.isolated.as_ref().map(|_| estimate::radius_outliers(rows));
        isolated
            .into_iter()
            .chain(self.outliers.as_ref().map(|test| estimate::statistical_outliers(rows, test.k)))
            .sum()
    }

    fn read(&self, task: &mut Task) -> Result<Prefiltered> {
        let camera = self.in_camera.then(|| self.camera.read(task)).transpose()?;
        let cloud = self.clouds.input.read(task)?;
        let mut tests = vec![(String::new(), filter::finite(&cloud))];
        task.warn(non_finite_warning(left(&tests).len(), cloud.len()));
        if let Some(corners) = self.range {
            tests.push(("--range".into(), filter::in_range(&cloud, left(&tests), corners)));
        }
        for condition in &self.conditions {
            let name = format!("--where {}", console::plain(condition.field()));
            tests.push((name, condition.rows(&cloud, left(&tests))?));
        }
        if let Some((camera, _)) = camera {
            let rows = filter::in_camera(&cloud, left(&tests), &camera, self.max_depth.unwrap_or(f64::INFINITY));
            tests.push(("--in-camera".into(), rows));
        }
        let coordinates = || Cloud::new(cloud.coordinates().map(|axis| axis.select(left(&tests))).into());
        let positions = self.searches().then(coordinates).transpose()?.as_ref().map(Positions::of);
        task.warn(positions.iter().flat_map(Positions::warnings));
        Ok(Prefiltered { cloud, tests, positions })
    }

    fn cost(&self, data: &Prefiltered) -> Cost {
        self.guess(left(&data.tests).len(), 0)
    }

    fn compute(&self, device: &Device, Prefiltered { tests: earlier, positions, .. }: &Prefiltered) -> Result<Tests> {
        let (mut points, mut rows) = (positions.as_ref().map_or(&[][..], Positions::points), left(earlier));
        let mut tests = Tests::new();
        let fewer: Vec<Point>;
        if let Some(options) = &self.isolated {
            let places = radius_inliers(device, points, options)?;
            fewer = pick(points, if self.outliers.is_some() { &places } else { &[] });
            tests.push(("--isolated".into(), pick(rows, &places)));
            (points, rows) = (&fewer, left(&tests));
        }
        if let Some(options) = &self.outliers {
            let kept = pick(rows, &statistical_inliers(device, points, options)?);
            tests.push(("--outliers".into(), kept));
        }
        Ok(tests)
    }

    fn write(&self, task: &mut Task, Prefiltered { cloud, mut tests, .. }: Prefiltered, later: Tests) -> Result<()> {
        tests.extend(later);
        let (cloud, rows) = (self.fields.select(cloud)?, left(&tests));
        // An organized cloud stays so while it has every row.
        let fewer = (rows.len() < cloud.len()).then(|| cloud.select(rows)).transpose()?;
        self.clouds.write(task, fewer.as_ref().unwrap_or(&cloud))?;
        if self.indices {
            write_indices(task, rows)?;
        }
        self.preview.write(task, |request| preview::filtered(request, &cloud, &tests))?;

        let dropped = tests.windows(2).map(|pair| (&pair[1].0, pair[0].1.len() - pair[1].1.len()));
        let last = dropped.clone().rfind(|&(_, dropped)| dropped > 0).filter(|_| rows.is_empty());
        task.warn(last.map(|(test, _)| format!("no point is left after {test}, so the output is empty")));
        task.set("points", cloud.len());
        task.set("kept", rows.len());
        let table = console::table(dropped.map(|(test, dropped)| (test, format!("dropped {}", count(dropped)))));
        task.summarize(format!("{} of {} kept{table}", count(rows.len()), counted(cloud.len(), "point")));
        Ok(())
    }
}

fn pick<T: Copy>(items: &[T], places: &[u32]) -> Vec<T> {
    places.iter().map(|&place| items[place as usize]).collect()
}
