//! `pcproc interpolate`.

use std::path::PathBuf;

use clap::Args;

use super::frame::console::{counted, plain};
use super::frame::{CloudFiles, FileCommand, FileOptions, KeptFields, Kind, Output, Preview, Spec, Task, parse};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Cloud, Field};
use crate::device::Device;
use crate::error::Result;
use crate::ops::interpolate::{self, InterpolateOptions};
use crate::ops::mixing::blend_warning;
use crate::ops::neighbors::Search;
use crate::render::preview;

/// Carry one cloud's fields to the points of another
#[derive(Args)]
#[command(after_help = "\
Each target point takes the mean of its nearest source points, weighted by 1 / (d + 1e-8).
A category, such as a label, takes the nearest point's value.
With one name in --fields, an .npy, .txt or .label output holds that field alone.

Examples:
  pcproc interpolate labeled.ply --onto scan.ply     # to labeled.interpolated.ply
  pcproc interpolate small/ --with pred=predicted/ --onto velodyne/ --fields pred --format label")]
pub struct Interpolate {
    /// The clouds that have the fields, or folders of them
    #[arg(value_name = "SOURCE", required = true)]
    inputs: Vec<PathBuf>,

    /// The cloud that gets them, or a folder of such clouds
    #[arg(long, value_name = "TARGET")]
    onto: PathBuf,

    /// How many source points each target point draws on, up to 1,024
    #[arg(short, default_value = "3", value_parser = parse::count)]
    k: usize,

    /// More fields to treat as categories
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    labels: Vec<String>,

    #[command(flatten)]
    fields: KeptFields,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

impl FileCommand for Interpolate {
    /// The source and the target.
    type Data = (Cloud, Cloud);
    type Answer = Cloud;

    fn spec(&self) -> Result<Spec<'_>> {
        Search::nearest(self.k).validate()?;
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Merged).suffix("interpolated");
        let spec = spec.attaching(&self.clouds.input).or_one_field(&self.fields)?;
        let spec = spec.bytes_per_point(footprint::INDEXED, footprint::INTERPOLATED);
        Ok(spec.paired(Some(&self.onto), Kind::Cloud).preview(&self.preview))
    }

    fn guess(&self, sources: usize, targets: usize) -> Cost {
        estimate::interpolate(sources, targets, self.k)
    }

    fn read(&self, task: &mut Task) -> Result<Self::Data> {
        let source = self.clouds.input.read(task)?;
        let (positions, (target, _)) = self.clouds.input.read_beside(task, &source, &self.onto)?;
        task.warn(positions.warnings());
        if source.attributes().next().is_none() {
            task.warn(["has no field but x, y and z, so the target is written as it was".to_owned()]);
        }
        task.warn(blend_warning(&source, &self.labels).filter(|_| self.k > 1));
        let shared = target.shared_with(&source).into_iter();
        let replaced: Vec<_> = shared.filter(|field| self.fields.keeps(&target, field)).map(Field::name).collect();
        task.warn((!replaced.is_empty()).then(|| format!("replaces the target's own {}", replaced.join(", "))));
        Ok((source, target))
    }

    fn cost(&self, (source, target): &Self::Data) -> Cost {
        self.guess(source.len(), target.len())
    }

    fn compute(&self, device: &Device, (source, target): &Self::Data) -> Result<Cloud> {
        let options = InterpolateOptions { k: self.k, labels: self.labels.clone() };
        interpolate::interpolate_cloud(device, source, target, &options)
    }

    fn write(&self, task: &mut Task, (source, _): Self::Data, result: Cloud) -> Result<()> {
        let result = self.fields.write(task, &self.clouds, result)?;
        self.preview.write(task, |request| preview::interpolated(request, &source, &result))?;
        let fields: Vec<_> = source.attributes().map(Field::name).filter(|name| result.field(name).is_some()).collect();
        let carried =
            if (1..=6).contains(&fields.len()) { plain(&fields.join(", ")) } else { counted(fields.len(), "field") };
        task.summarize(format!(
            "{carried} from {} onto {}",
            counted(source.len(), "point"),
            counted(result.len(), "point")
        ));
        task.set("points", source.len());
        task.set("target_points", result.len());
        task.set("fields", fields);
        Ok(())
    }
}
