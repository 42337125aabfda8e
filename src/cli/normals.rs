//! `pcproc normals`.

use std::path::PathBuf;

use clap::Args;

use super::frame::console::counted;
use super::frame::{CloudFiles, FileCommand, FileOptions, KeptFields, Kind, Output, Preview, Spec, Task, parse};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Batch, Cloud, Field, Positions, Summary};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::geom::{Point, is_finite};
use crate::io::Format;
use crate::ops::normals::{self, NormalsOptions, Toward};
use crate::render::preview;

const NAMES: [&str; 3] = ["nx", "ny", "nz"];
const CURVATURE: &str = "curvature";
/// A scan is not centered this far from its scanner, even in millimeters. Map coordinates are.
const FAR_FROM_ZERO: f64 = 1e5;

/// Estimate each point's surface normal and curvature
#[derive(Args)]
#[command(after_help = "\
Adds nx, ny and nz, the least principal axis of each point's neighbors, and curvature, the least
eigenvalue over the sum of all three. Fewer than three neighbors, or all in one place, give NaN.

Examples:
  pcproc normals scan.ply --preview                  # to scan.normals.ply, facing the scanner
  pcproc normals tile.laz --toward up --radius 2
  pcproc normals shapes/ -k 16 --toward outward -o out/")]
pub struct Normals {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// How many of the nearest points to fit, the point itself included: 3 to 1,024
    #[arg(short, default_value = "30")]
    k: usize,

    /// Fit only points closer than this
    #[arg(long, value_name = "R", value_parser = parse::length)]
    radius: Option<f32>,

    /// What normals face: a point, +z, or away from the centroid [default: the file's viewpoint, else 0,0,0]
    #[arg(long, value_name = "X,Y,Z|up|outward", value_parser = toward, allow_hyphen_values = true)]
    toward: Option<Toward>,

    #[command(flatten)]
    fields: KeptFields,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

fn toward(text: &str) -> Result<Toward, String> {
    match text {
        "up" => Ok(Toward::Up),
        "outward" => Ok(Toward::Outward),
        _ => parse::numbers(text).map(Toward::Viewpoint).map_err(|advice| advice + ", or up, or outward"),
    }
}

impl Normals {
    /// With the viewpoint around the same origin as the positions.
    fn options(&self, (cloud, positions): &(Cloud, Positions)) -> NormalsOptions {
        let own = cloud.metadata.viewpoint.map_or([0.0; 3], |[x, y, z, ..]| [x, y, z]);
        let mut toward = self.toward.unwrap_or(Toward::Viewpoint(own));
        if let Toward::Viewpoint(viewpoint) = &mut toward {
            viewpoint.iter_mut().zip(positions.origin()).for_each(|(coordinate, origin)| *coordinate -= origin);
        }
        NormalsOptions { k: self.k, radius: self.radius, toward }
    }

    fn warn_of_missing(&self, missing: usize, finite: usize) -> Option<String> {
        let hint = if self.radius.is_some() { "; a larger --radius or -k may help" } else { "" };
        (missing > 0).then(|| {
            format!("{missing} of {finite} points have fewer than 3 neighbors, or all in one place, and get NaN{hint}")
        })
    }
}

impl FileCommand for Normals {
    type Data = (Cloud, Positions);
    type Answer = normals::Normals;

    fn spec(&self) -> Result<Spec<'_>> {
        NormalsOptions { k: self.k, radius: self.radius, ..NormalsOptions::default() }.validate()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).suffix("normals");
        let add = |spec, name| Spec::adding(spec, Field::new(name, Vec::<f32>::new()));
        let spec = NAMES.into_iter().chain([CURVATURE]).fold(spec, add);
        let spec = spec.attaching(&self.clouds.input).or_one_field(&self.fields)?;
        Ok(spec.bytes_per_point(footprint::NORMALS, 0).preview(&self.preview))
    }

    fn guess(&self, rows: usize, _: usize) -> Cost {
        estimate::normals(rows, self.k)
    }

    fn read(&self, task: &mut Task) -> Result<Self::Data> {
        let cloud = self.clouds.input.read(task)?;
        let positions = Positions::of(&cloud);
        task.warn(positions.warnings());
        if self.toward.is_none() {
            task.warn(check_viewpoint(&cloud)?);
        }
        Ok((cloud, positions))
    }

    fn cost(&self, (cloud, _): &Self::Data) -> Cost {
        self.guess(cloud.len(), 0)
    }

    fn compute(&self, device: &Device, data: &Self::Data) -> Result<Self::Answer> {
        normals::normals(device, data.1.points(), &self.options(data))
    }

    fn compute_micro_batch(&self, device: &Device, data: &[&Self::Data]) -> Result<Vec<Self::Answer>> {
        let mut answers = Vec::new();
        for alike in data.chunk_by(|a, b| self.options(a) == self.options(b)) {
            let clouds: Vec<_> = alike.iter().map(|(_, positions)| positions.points()).collect();
            answers.extend(normals::normals_batch(device, &Batch::pack(&clouds)?, &self.options(alike[0]))?);
        }
        Ok(answers)
    }

    fn write(&self, task: &mut Task, (mut cloud, positions): Self::Data, normals: Self::Answer) -> Result<()> {
        let (points, finite) = (cloud.len(), positions.finite_count());
        let found = normals.curvature.iter().filter(|curvature| !curvature.is_nan()).count();
        task.warn(self.warn_of_missing(finite - found, finite));
        task.warn(add_fields(&mut cloud, &normals)?);
        self.fields.write(task, &self.clouds, cloud)?;
        self.preview.write(task, |request| preview::normals(request, &positions, &normals))?;
        task.set("points", points);
        task.set("normals", found);
        task.summarize(format!("{} for {}", counted(found, "normal"), counted(points, "point")));
        Ok(())
    }
}

/// Refuses a file's viewpoint that is nowhere, and warns if zero stands in for one and cannot be the scanner's place.
fn check_viewpoint(cloud: &Cloud) -> Result<Option<String>> {
    const HINT: &str = "give --toward up, --toward outward or the scanner's X,Y,Z";
    if let Some([x, y, z, ..]) = cloud.metadata.viewpoint {
        return if is_finite([x, y, z]) { Ok(None) } else { Err(Error::input("its viewpoint is not finite", HINT)) };
    }
    let is_map = Summary::of(cloud).is_some_and(|summary| summary.mean.iter().any(|mean| mean.abs() > FAR_FROM_ZERO));
    Ok(is_map.then(|| format!("normals face 0,0,0, which is far from this cloud; {HINT}")))
}

/// Fields that say the same keep their names and places, and get the new values. Returns the warning about those.
fn add_fields(cloud: &mut Cloud, normals: &normals::Normals) -> Result<Option<String>> {
    let own = cloud.normals().map(|fields| fields.map(|field| field.name.clone()));
    if own.is_none() && cloud.metadata.source == Some(Format::Pcd.extension()) {
        // The new fields need PCD's spelling.
        cloud.metadata.source = None;
    }
    let component =
        |(axis, name)| Field::new(name, Vec::from_iter(normals.vectors.iter().map(|vector: &Point| vector[axis])));
    let mut fields: Vec<_> = (0usize..).zip(own.unwrap_or(NAMES.map(String::from))).map(component).collect();
    let whole = cloud.attributes().filter(|field| field.count == 3 && field.is_normal());
    fields.extend(whole.map(|field| Field::with_count(&field.name, 3, normals.vectors.as_flattened().to_vec())));
    let curvature = cloud.named(&[CURVATURE]).map_or(CURVATURE, Field::name);
    fields.push(Field::new(curvature, normals.curvature.clone()));

    let is_replaced = |name: &&str| cloud.attributes().any(|old| old.name == *name);
    let replaced: Vec<_> = fields.iter().map(Field::name).filter(is_replaced).collect();
    let warning = (!replaced.is_empty()).then(|| format!("replaces its own {}", replaced.join(", ")));
    fields.into_iter().try_for_each(|field| cloud.set_field(field))?;
    Ok(warning)
}
