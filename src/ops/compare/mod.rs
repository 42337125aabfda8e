//! How far a predicted cloud is from the truth: Chamfer and Hausdorff distances, and the F-score.

pub mod cpu;
pub mod cuda;
mod resident;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::cloud::Batch;
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result, require_positive};
use crate::geom::{Point, count_finite, is_finite};
use crate::parallel::with_spin_wait;

/// Distances are summed in chunks of this many, the same way on each device, and the chunks then in order.
const CHUNK: usize = 1024;

/// The options of [`compare`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CompareOptions {
    /// A point counts as matched if the other cloud is closer than this. 0.01 by default.
    pub threshold: f64,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self { threshold: 0.01 }
    }
}

/// The metrics, where a are the distances from each predicted point to the truth, and b those back.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// (mean a + mean b) / 2.
    pub chamfer_l1: f64,
    /// mean a² + mean b².
    pub chamfer_l2: f64,
    /// The largest of a and b.
    pub hausdorff: f64,
    /// The share of a below the threshold.
    pub precision: f64,
    /// The share of b below the threshold.
    pub recall: f64,
    /// The harmonic mean of precision and recall.
    pub fscore: f64,
    /// a, row by row; NaN for a non-finite point.
    pub distances: Vec<f32>,
}

/// Compares two clouds, leaving out non-finite points.
///
/// ```
/// use pcproc::{CompareOptions, Device};
///
/// let (prediction, truth) = ([[0.0, 0.0, 0.0], [0.0, 3.0, 0.0]], [[0.0, 0.0, 0.0]]);
/// let result = pcproc::compare(&Device::Cpu, &prediction, &truth, &CompareOptions::default())?;
/// assert_eq!((result.chamfer_l1, result.hausdorff, result.precision), (0.75, 3.0, 0.5));
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn compare(device: &Device, prediction: &[Point], truth: &[Point], options: &CompareOptions) -> Result<Comparison> {
    Ok(compare_batch(device, &Batch::single(prediction)?, &Batch::single(truth)?, options)?.remove(0))
}

/// [`compare`] for each pair of clouds.
pub fn compare_batch(
    device: &Device,
    predictions: &Batch,
    truths: &Batch,
    options: &CompareOptions,
) -> Result<Vec<Comparison>> {
    let threshold = options.threshold;
    require_positive("threshold", threshold)?;
    predictions.require_pair(truths)?;
    for (name, batch) in [("prediction", predictions), ("truth", truths)] {
        if batch.clouds().any(|points| count_finite(points) == 0) {
            return Err(Error::input(format!("the {name} has no finite point"), "compare clouds that have some"));
        }
    }
    let measured = match device {
        Device::Cpu => {
            let one = |cloud| {
                let measure = || cpu::measure(predictions.cloud(cloud), truths.cloud(cloud), threshold);
                let (sums, squared) = with_spin_wait(truths.span(cloud).len(), measure);
                (Metrics::from_sums(sums), squared)
            };
            (0..truths.len()).into_par_iter().with_max_len(1).map(one).collect()
        }
        Device::Cuda(gpu) => on_gpu(gpu, || resident::measure(gpu, predictions, truths, threshold))?,
    };
    let pairs = measured.into_iter().zip(predictions.clouds());
    Ok(pairs.map(|((metrics, squared), prediction)| Comparison::new(metrics, squared, prediction)).collect())
}

/// One pair's metrics, as [`Comparison`] defines them. All are NaN if either cloud has no finite point.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Metrics {
    /// The mean of the two mean distances.
    pub chamfer_l1: f64,
    /// The sum of the two mean squared distances.
    pub chamfer_l2: f64,
    /// The largest distance either way.
    pub hausdorff: f64,
    /// The share of predicted points that are matched.
    pub precision: f64,
    /// The share of true points that are matched.
    pub recall: f64,
    /// The harmonic mean of precision and recall.
    pub fscore: f64,
}

/// `Sums` in `kernels/compare.cu`: what the metrics need of the distances one way.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sums {
    distance: f64,
    squared: f64,
    largest_squared: f32,
    close: u32,
    count: u32,
    unused: u32,
}

impl Sums {
    fn plus(self, other: &Self) -> Self {
        Self {
            distance: self.distance + other.distance,
            squared: self.squared + other.squared,
            largest_squared: self.largest_squared.max(other.largest_squared),
            close: self.close + other.close,
            count: self.count + other.count,
            unused: 0,
        }
    }

    fn total(chunks: &[Self]) -> Self {
        chunks.iter().fold(Self::default(), Self::plus)
    }
}

impl Metrics {
    /// As `compare_metrics` in `kernels/compare.cu`.
    fn from_sums(sums: [Sums; 2]) -> Self {
        let means = |part: fn(&Sums) -> f64| sums.map(|sums| part(&sums) / f64::from(sums.count));
        let [precision, recall] = means(|sums| sums.close.into());
        Self {
            chamfer_l1: means(|sums| sums.distance).iter().sum::<f64>() / 2.0,
            chamfer_l2: means(|sums| sums.squared).iter().sum(),
            hausdorff: f64::from(sums[0].largest_squared.max(sums[1].largest_squared)).sqrt(),
            precision,
            recall,
            fscore: if precision + recall > 0.0 { 2.0 * precision * recall / (precision + recall) } else { 0.0 },
        }
    }
}

impl Comparison {
    fn new(metrics: Metrics, squared: Vec<f32>, prediction: &[Point]) -> Self {
        let Metrics { chamfer_l1, chamfer_l2, hausdorff, precision, recall, fscore } = metrics;
        let root = |(squared, &point): (f32, _)| if is_finite(point) { squared.sqrt() } else { f32::NAN };
        let distances = squared.into_iter().zip(prediction).map(root).collect();
        Self { chamfer_l1, chamfer_l2, hausdorff, precision, recall, fscore, distances }
    }
}
