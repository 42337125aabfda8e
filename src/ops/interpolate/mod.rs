//! Carrying features from one cloud to another by inverse distance: PointNet++'s feature propagation.

mod cpu;
mod cuda;

use rayon::prelude::*;

use super::features::Features;
use super::gather::cpu::inverse_distance_mean;
use super::group::{Centers, GroupOptions, group};
use super::mixing::{self, Channel, Mixer, Roles};
use super::neighbors::{Neighbors, Search};
use crate::cloud::{Batch, Cloud, Field, Positions};
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result};
use crate::geom::{Point, count_finite};
use crate::memory;

/// The options of [`interpolate`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InterpolateOptions {
    /// How many source points each target draws on: 3 by default, and at most 1,024.
    pub k: usize,
    /// For [`interpolate_cloud`], more fields to treat as categories.
    pub labels: Vec<String>,
}

impl Default for InterpolateOptions {
    fn default() -> Self {
        Self { k: 3, labels: Vec::new() }
    }
}

/// Gives each target point the mean of its nearest source points' features, weighted by `1 / (d + 1e-8)`.
/// `features` has the same number for each source point, row after row. A non-finite target gets NaN.
///
/// ```
/// use pcproc::{Device, InterpolateOptions};
///
/// let (source, features) = ([[0.0, 0.0, 0.0], [4.0, 0.0, 0.0]], [10.0, 30.0]);
/// let blended = pcproc::interpolate(&Device::Cpu, &source, &features, &[[2.0, 0.0, 0.0]], &InterpolateOptions::default())?;
/// assert_eq!(blended, [20.0]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn interpolate(
    device: &Device,
    source: &[Point],
    features: &[f32],
    target: &[Point],
    options: &InterpolateOptions,
) -> Result<Vec<f32>> {
    Ok(interpolate_batch(device, &Batch::single(source)?, features, &Batch::single(target)?, options)?.remove(0))
}

/// [`interpolate`] for each pair of clouds. Features are packed as the source points are.
pub fn interpolate_batch(
    device: &Device,
    sources: &Batch,
    features: &[f32],
    targets: &Batch,
    options: &InterpolateOptions,
) -> Result<Vec<Vec<f32>>> {
    let search = Search::nearest(options.k);
    search.validate()?;
    sources.require_pair(targets)?;
    sources.clouds().try_for_each(require_source)?;
    let features = Features::new(features, sources.points().len())?;
    let bytes_each = Neighbors::bytes_per_query(search.k) + 4 * features.channels;
    memory::require(targets.points().len() as u128 * bytes_each as u128, "the result", "use fewer points or features")?;
    match device {
        Device::Cpu => {
            let one = |cloud| {
                cpu::interpolate(
                    sources.cloud(cloud),
                    features.of_points(sources.span(cloud)),
                    targets.cloud(cloud),
                    search,
                )
            };
            Ok((0..sources.len()).into_par_iter().with_max_len(1).map(one).collect())
        }
        Device::Cuda(gpu) => on_gpu(gpu, || cuda::interpolate(gpu, sources, features, targets, search, bytes_each)),
    }
}

/// The target with every field of the source but x, y and z, each in its own type. Measurements and colors are
/// interpolated; a category takes the nearest point's value. They replace the target's own of the same meaning.
pub fn interpolate_cloud(
    device: &Device,
    source: &Cloud,
    target: &Cloud,
    options: &InterpolateOptions,
) -> Result<Cloud> {
    let roles = Roles::of(source, &options.labels)?;
    let (from, onto) = Positions::of_pair(source, target);
    require_source(from.points())?;
    let row_bytes: usize = source.attributes().map(Field::row_bytes).sum();
    memory::require(target.len() as u128 * row_bytes as u128, "the result", "use fewer points or fields")?;
    let groups = group(device, from.points(), Centers::Given(onto.points()), &GroupOptions::new(options.k))?;
    let neighbors = Neighbors { rows: groups.neighbors, distances: groups.distances, counts: groups.counts };
    let (weights, mut result) = (Weights { neighbors, k: options.k }, without_renamed(target, source)?);
    source.attributes().try_for_each(|field| result.set_field(mixing::mix(field, &roles, &weights)))?;
    Ok(result)
}

/// The target without the fields that the source has under another name. Viewers would show those, not the new ones.
fn without_renamed(target: &Cloud, source: &Cloud) -> Result<Cloud> {
    let mut renamed = target.shared_with(source);
    renamed.retain(|own| source.attributes().all(|carried| carried.name != own.name));
    let kept = target.fields().iter().filter(|field| renamed.iter().all(|old| old.name != field.name));
    let mut cloud = Cloud::new(kept.cloned().collect())?;
    cloud.metadata = target.metadata.clone();
    cloud.metadata.source.take_if(|_| !renamed.is_empty());
    Ok(cloud)
}

fn require_source(points: &[Point]) -> Result<()> {
    match count_finite(points) {
        0 => Err(Error::input("the source has no finite point", "interpolate from a cloud that has some")),
        _ => Ok(()),
    }
}

struct Weights {
    neighbors: Neighbors,
    k: usize,
}

impl Weights {
    /// A target's source rows, nearest first, and their distances.
    fn of(&self, row: usize) -> impl Iterator<Item = (u32, f32)> {
        let Neighbors { rows, distances, counts } = &self.neighbors;
        (row * self.k..).take(counts[row] as usize).map(|index| (rows[index], distances[index]))
    }
}

impl Mixer for Weights {
    fn rows(&self) -> usize {
        self.neighbors.counts.len()
    }

    fn average(&self, row: usize, channel: Channel) -> f64 {
        // Weighting and dividing would change the last digit of an `f64` that is only carried over.
        let mut values = self.of(row).map(|(source, _)| channel.at(source));
        if let Some(only) = values.next().filter(|&first| values.all(|value| value == first)) {
            return only;
        }
        inverse_distance_mean(self.of(row).map(|(source, distance)| (distance, [channel.at(source)])))[0]
    }

    fn representative(&self, row: usize, _: Channel) -> Option<u32> {
        self.of(row).next().map(|(source, _)| source)
    }
}
