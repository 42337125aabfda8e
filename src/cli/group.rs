//! `pcproc group`.

use std::io;
use std::path::PathBuf;

use clap::builder::ArgPredicate::IsPresent;
use clap::{Args, ValueEnum};

use super::frame::console::{count, counted};
use super::frame::{CloudInput, FileCommand, FileOptions, Kind, Output, Preview, Spec, Task, parse};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Batch, Cloud, Positions};
use crate::device::Device;
use crate::error::Result;
use crate::io::{npy, npz};
use crate::ops::features;
use crate::ops::group::{self, Centers, GroupOptions, Groups};
use crate::ops::neighbors::Order;
use crate::render::preview;

/// Find the nearest points to each center: k nearest neighbors, or a ball query
#[derive(Args)]
#[command(after_help = "\
Writes the arrays centers, center_rows, neighbors, distances and counts.

Examples:
  pcproc group scan.ply -n 512 -k 32                 # to scan.groups.npz
  pcproc group scan.ply -k 32 --radius 0.2 --order row --pad first --gather    # as in PointNet++
  pcproc group scan.ply -k 16 --all")]
pub struct Group {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The size of a group, up to 1,024
    #[arg(short, value_parser = parse::count)]
    k: usize,

    /// Centers: a farthest point sample of this size
    #[arg(short = 'n', long, value_name = "N", value_parser = parse::count, group = "where")]
    #[arg(default_value = "512", default_value_ifs = [("centers", IsPresent, None), ("all", "true".into(), None)])]
    count: Option<usize>,

    /// Centers: the points of another cloud, or of a folder's
    #[arg(long, value_name = "FILE", group = "where")]
    centers: Option<PathBuf>,

    /// Centers: every finite point
    #[arg(long, group = "where")]
    all: bool,

    /// Take only points closer than this
    #[arg(long, value_name = "R", value_parser = parse::length)]
    radius: Option<f32>,

    /// Within the radius, take the K nearest or the K lowest rows
    #[arg(long, default_value = "nearest")]
    order: OrderName,

    /// Fill a short group with -1, or with its first member
    #[arg(long, default_value = "none")]
    pad: Pad,

    /// Add the array grouped: each neighbor's offset from its center, then its other fields
    #[arg(long)]
    gather: bool,

    /// The fields to gather [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "gather")]
    fields: Vec<String>,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudInput,
}

#[derive(Clone, Copy, ValueEnum)]
enum OrderName {
    Nearest,
    Row,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Pad {
    None,
    First,
}

pub struct Scene {
    cloud: Cloud,
    positions: Positions,
    /// The cloud of `--centers`.
    given: Option<(Cloud, Positions)>,
    /// Empty without `--gather`.
    features: Vec<f32>,
}

impl Scene {
    fn channels(&self) -> usize {
        self.features.len().checked_div(self.cloud.len()).unwrap_or(0)
    }

    /// The centers as their file has them, and not as they were rounded for the search.
    fn centers(&self, groups: &Groups) -> Vec<[f64; 3]> {
        match &self.given {
            Some((given, _)) => (0..given.len()).map(|row| given.point(row)).collect(),
            None => groups.center_rows.iter().map(|&row| self.cloud.point(row as usize)).collect(),
        }
    }

    fn has_f32_centers(&self) -> bool {
        let cloud = self.given.as_ref().map_or(&self.cloud, |(given, _)| given);
        cloud.coordinates().iter().all(|field| field.values().scalar().fits_f32())
    }
}

impl Group {
    fn options<'a>(&self, features: &'a [f32]) -> GroupOptions<'a> {
        let order = match self.order {
            OrderName::Nearest => Order::Nearest,
            OrderName::Row => Order::Row,
        };
        let (pad, gather) = (self.pad == Pad::First, self.gather.then_some(features));
        GroupOptions { k: self.k, radius: self.radius, order, pad, gather }
    }

    fn centers<T>(&self, given: Option<T>) -> Centers<T> {
        given.map(Centers::Given).or(self.count.map(Centers::Sampled)).unwrap_or(Centers::All)
    }

    fn save(&self, zip: &mut npz::Archive, scene: &Scene, groups: &Groups) -> io::Result<()> {
        let (centers, m, k) = (scene.centers(groups).into_flattened(), groups.counts.len(), self.k);
        if scene.has_f32_centers() {
            npy::write_array(zip.array("centers")?, &[m, 3], &Vec::from_iter(centers.iter().map(|&x| x as f32)))?
        } else {
            npy::write_array(zip.array("centers")?, &[m, 3], &centers)?
        }
        npy::write_indices(zip.array("center_rows")?, &[m], &groups.center_rows)?;
        npy::write_indices(zip.array("neighbors")?, &[m, k], &groups.neighbors)?;
        npy::write_array(zip.array("distances")?, &[m, k], &groups.distances)?;
        npy::write_indices(zip.array("counts")?, &[m], &groups.counts)?;
        if self.gather {
            npy::write_array(zip.array("grouped")?, &[m, k, 3 + scene.channels()], &groups.grouped)?;
        }
        Ok(())
    }

    fn shortages(&self, finite: usize) -> impl Iterator<Item = String> {
        let wanted = [(self.count, "centers"), (self.radius.is_none().then_some(self.k), "neighbors")];
        wanted.into_iter().filter_map(move |(wanted, noun)| {
            let wanted = count(wanted.filter(|&wanted| wanted > finite)?);
            Some(format!("has {}, fewer than the {wanted} {noun} asked for", counted(finite, "finite point")))
        })
    }
}

impl FileCommand for Group {
    type Data = Scene;
    type Answer = Groups;

    fn spec(&self) -> Result<Spec<'_>> {
        self.options(&[]).search().validate()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::OneOf(&["npz"])).suffix("groups");
        let spec = spec.attaching(&self.clouds);
        let spec = spec.bytes_per_point(footprint::INDEXED, footprint::QUERIES);
        Ok(spec.paired(self.centers.as_deref(), Kind::Cloud).preview_without_color_bar(&self.preview))
    }

    fn guess(&self, rows: usize, centers: usize) -> Cost {
        estimate::group(rows, self.centers(self.centers.as_ref().map(|_| centers)), self.k, self.gather.then_some(0))
    }

    fn read(&self, task: &mut Task) -> Result<Scene> {
        let cloud = self.clouds.read(task)?;
        let (positions, given) = match &self.centers {
            Some(argument) => {
                let (positions, given) = self.clouds.read_beside(task, &cloud, argument)?;
                (positions, Some(given))
            }
            None => (Positions::of(&cloud), None),
        };
        task.warn(positions.warnings().into_iter().chain(self.shortages(positions.finite_count())));
        let features = if self.gather { features::matrix(&cloud, &self.fields)? } else { Vec::new() };
        Ok(Scene { cloud, positions, given, features })
    }

    fn cost(&self, scene: &Scene) -> Cost {
        let centers = self.centers(scene.given.as_ref().map(|(given, _)| given.len()));
        estimate::group(scene.cloud.len(), centers, self.k, self.gather.then(|| scene.channels()))
    }

    fn compute(&self, device: &Device, scene: &Scene) -> Result<Groups> {
        let centers = self.centers(scene.given.as_ref().map(|(_, given)| given.points()));
        group::group(device, scene.positions.points(), centers, &self.options(&scene.features))
    }

    fn compute_micro_batch(&self, device: &Device, scenes: &[&Scene]) -> Result<Vec<Groups>> {
        if scenes.iter().any(|scene| scene.channels() != scenes[0].channels()) {
            return scenes.iter().map(|scene| self.compute(device, scene)).collect();
        }
        let points: Vec<_> = scenes.iter().map(|scene| scene.positions.points()).collect();
        let given: Option<Vec<_>> = scenes.iter().map(|scene| Some(scene.given.as_ref()?.1.points())).collect();
        let given = given.map(|given| Batch::pack(&given)).transpose()?;
        let features = scenes.iter().map(|scene| &scene.features[..]).collect::<Vec<_>>().concat();
        group::group_batch(device, &Batch::pack(&points)?, self.centers(given.as_ref()), &self.options(&features))
    }

    fn write(&self, task: &mut Task, scene: Scene, groups: Groups) -> Result<()> {
        task.write(|path| npz::write(path, |zip| self.save(zip, &scene, &groups)))?;
        self.preview.write(task, |request| {
            preview::groups(request, &scene.cloud, &scene.centers(&groups), &groups.neighbors)
        })?;
        let short = groups.counts.iter().filter(|&&found| (found as usize) < self.k).count();
        task.set("points", scene.cloud.len());
        task.set("groups", groups.counts.len());
        task.set("short_groups", short);
        let shortfall = if short > 0 { format!("; {} with fewer", count(short)) } else { String::new() };
        let (made, from) = (counted(groups.counts.len(), "group"), counted(scene.cloud.len(), "point"));
        task.summarize(format!("{made} of {} from {from}{shortfall}", self.k));
        Ok(())
    }
}
