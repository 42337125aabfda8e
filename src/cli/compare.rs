//! `pcproc compare`.

use std::path::PathBuf;

use clap::Args;

use super::frame::console::{self, counted};
use super::frame::{CloudFiles, FileCommand, FileOptions, Kind, Output, Preview, Spec, Task, Unnamed, parse};
use super::placement::{Cost, estimate, footprint};
use crate::cloud::{Batch, Cloud, Field, Positions};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::ops::compare::{self, CompareOptions, Comparison};
use crate::ops::emd::{self, EmdOptions};
use crate::render::preview;

const DISTANCE: &str = "distance";

/// Measure a cloud against the truth: Chamfer and Hausdorff distances, and the F-score
#[derive(Args)]
#[command(after_help = "\
With -o, the prediction is also written with each point's distance to the truth.

Examples:
  pcproc compare predicted.ply truth.ply
  pcproc compare predicted.ply truth.ply --emd
  pcproc compare predicted.ply truth.ply -o error.ply --preview
  pcproc compare predicted/ truth/                   # then: pcproc report predicted.compare")]
pub struct Compare {
    /// Cloud files, or folders of them
    #[arg(value_name = "PREDICTION", required = true)]
    inputs: Vec<PathBuf>,

    /// A cloud, or a folder of them
    truth: PathBuf,

    /// For precision and recall: a point is matched if the other cloud is closer than this
    #[arg(long, value_name = "D", default_value = "0.01", value_parser = parse::positive)]
    threshold: f64,

    /// Also give the earth mover's distance, to 0.1%; the clouds need equal counts, of at most 65,536 points
    #[arg(long)]
    emd: bool,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

pub struct Pair {
    cloud: Cloud,
    prediction: Positions,
    truth: Positions,
}

impl Compare {
    /// Each pair's metrics, with its earth mover's distance if that was asked for.
    fn measure(&self, device: &Device, predictions: &Batch, truths: &Batch) -> Result<Vec<(Comparison, Option<f64>)>> {
        let options = CompareOptions { threshold: self.threshold };
        let comparisons = compare::compare_batch(device, predictions, truths, &options)?;
        let matchings = self.emd.then(|| emd::emd_batch(device, predictions, truths, &EmdOptions::default()));
        let mut distances = matchings.transpose()?.into_iter().flatten().map(|matching| matching.emd);
        Ok(comparisons.into_iter().map(|comparison| (comparison, distances.next())).collect())
    }
}

impl FileCommand for Compare {
    type Data = Pair;
    type Answer = (Comparison, Option<f64>);

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).suffix("compare");
        let spec = spec.attaching(&self.clouds.input);
        let spec = spec.unnamed(Unnamed::Measures).averaged().adding(Field::new(DISTANCE, Vec::<f32>::new()));
        let spec = spec.bytes_per_point(footprint::INDEXED, footprint::INDEXED);
        Ok(spec.against(&self.truth, Kind::Cloud).preview(&self.preview))
    }

    fn guess(&self, prediction: usize, truth: usize) -> Cost {
        estimate::compare(prediction, truth) + if self.emd { estimate::emd(prediction) } else { Cost::default() }
    }

    fn read(&self, task: &mut Task) -> Result<Pair> {
        let cloud = self.clouds.input.read(task)?;
        let (prediction, (_, truth)) = self.clouds.input.read_beside(task, &cloud, &self.truth)?;
        task.warn(prediction.warnings());
        if truth.finite_count() == 0 {
            let error = Error::input("the truth has no finite point", "compare clouds that have some");
            return Err(error.in_file(&task.paired(&self.truth, Kind::Cloud)));
        }
        if self.emd {
            emd::require_matchable(prediction.points(), truth.points())?;
        }
        Ok(Pair { cloud, prediction, truth })
    }

    fn cost(&self, pair: &Pair) -> Cost {
        self.guess(pair.prediction.finite_count(), pair.truth.finite_count())
    }

    fn compute(&self, device: &Device, pair: &Pair) -> Result<Self::Answer> {
        let (prediction, truth) = (Batch::single(pair.prediction.points())?, Batch::single(pair.truth.points())?);
        Ok(self.measure(device, &prediction, &truth)?.remove(0))
    }

    fn compute_micro_batch(&self, device: &Device, pairs: &[&Pair]) -> Result<Vec<Self::Answer>> {
        let (predictions, truths): (Vec<_>, Vec<_>) =
            pairs.iter().map(|pair| (pair.prediction.points(), pair.truth.points())).unzip();
        self.measure(device, &Batch::pack(&predictions)?, &Batch::pack(&truths)?)
    }

    fn write(
        &self,
        task: &mut Task,
        Pair { mut cloud, prediction, truth }: Pair,
        (result, emd): Self::Answer,
    ) -> Result<()> {
        if task.output().is_some() {
            let has_own = cloud.fields().iter().any(|field| field.name() == DISTANCE);
            task.warn(has_own.then(|| format!("its own field {DISTANCE:?} is replaced")));
            cloud.set_field(Field::new(DISTANCE, result.distances.clone()))?;
        }
        self.clouds.write(task, &cloud)?;
        self.preview
            .write(task, |request| preview::distances(request, [&prediction, &truth], &result, self.threshold))?;
        let metrics = [
            ("chamfer_l1", result.chamfer_l1),
            ("chamfer_l2", result.chamfer_l2),
            ("hausdorff", result.hausdorff),
            ("precision", result.precision),
            ("recall", result.recall),
            ("fscore", result.fscore),
        ];
        let metrics = Vec::from_iter(metrics.into_iter().chain(emd.map(|emd| ("emd", emd))));
        metrics.iter().for_each(|&(key, value)| task.set(key, value));
        let table = console::table(metrics.into_iter().map(|(key, value)| (key, console::number(value))));
        let (ours, theirs) = (counted(cloud.len(), "point"), console::count(truth.points().len()));
        task.summarize(format!("{ours} against {theirs}, matched within {}{table}", self.threshold));
        Ok(())
    }
}
