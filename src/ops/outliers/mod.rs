//! The statistical and the radius outlier filters, as PCL defines them.

pub mod cpu;
pub mod cuda;

use super::chunks;
use super::neighbors::Search;
use crate::cloud::Batch;
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result, require_positive};
use crate::geom::Point;
use crate::gpu::{Gpu, Slice};
use crate::memory::zeroed;
use crate::spatial::cuda::Clouds;

/// The options of [`statistical_inliers`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StatisticalOptions {
    /// How many of the nearest other points to measure, from 1 to 1,024.
    pub k: usize,
    /// By how many standard deviations a point's mean distance may exceed the cloud's.
    pub std_ratio: f64,
}

impl StatisticalOptions {
    /// PCL's `setMeanK` and `setStddevMulThresh`.
    pub fn new(k: usize, std_ratio: f64) -> Self {
        Self { k, std_ratio }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if !self.std_ratio.is_finite() {
            let cause = format!("the number of standard deviations is {}", self.std_ratio);
            return Err(Error::usage(cause, "give a finite number, such as 2"));
        }
        Search::nearest(self.k).validate()
    }
}

/// The options of [`radius_inliers`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RadiusOptions {
    /// Only points closer than this count.
    pub radius: f32,
    /// How many other points must be that close.
    pub min_neighbors: usize,
}

impl RadiusOptions {
    /// PCL's `setRadiusSearch` and `setMinNeighborsInRadius`.
    pub fn new(radius: f32, min_neighbors: usize) -> Self {
        Self { radius, min_neighbors }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        require_positive("radius", self.radius.into())
    }

    /// How many points a search of a cloud of at most `size` must find. It finds the point itself, unless the radius's
    /// square rounds to zero.
    fn needed(&self, size: usize) -> u32 {
        if self.min_neighbors == 0 { 0 } else { self.min_neighbors.min(size) as u32 + 1 }
    }
}

/// The rows, ascending, that the statistical outlier filter keeps.
///
/// It measures each point's mean distance to its `k` nearest others, or to all if there are fewer. A point stays if that
/// is at most the mean of those means plus `std_ratio` sample standard deviations. Non-finite points are left out, and so
/// is one with no finite mean: the only point of a cloud, or one whose squared distances overflow.
///
/// ```
/// use pcproc::{Device, StatisticalOptions};
///
/// let points = [0.0, 1.0, 50.0, 2.0, 3.0].map(|x| [x, 0.0, 0.0]);
/// assert_eq!(pcproc::statistical_inliers(&Device::Cpu, &points, &StatisticalOptions::new(2, 1.0))?, [0, 1, 3, 4]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn statistical_inliers(device: &Device, points: &[Point], options: &StatisticalOptions) -> Result<Vec<u32>> {
    Ok(statistical_inliers_batch(device, &Batch::single(points)?, options)?.remove(0))
}

/// [`statistical_inliers`] for each cloud, by its own statistics.
pub fn statistical_inliers_batch(
    device: &Device,
    batch: &Batch,
    options: &StatisticalOptions,
) -> Result<Vec<Vec<u32>>> {
    options.validate()?;
    kept_rows(device, batch, options, cpu::statistical_inliers, cuda::statistical_inliers)
}

/// The rows, ascending, that the radius outlier filter keeps: finite points with enough others closer than the radius.
///
/// ```
/// use pcproc::{Device, RadiusOptions};
///
/// let points = [0.0, 1.0, 50.0, 2.0, 3.0].map(|x| [x, 0.0, 0.0]);
/// assert_eq!(pcproc::radius_inliers(&Device::Cpu, &points, &RadiusOptions::new(1.5, 2))?, [1, 3]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn radius_inliers(device: &Device, points: &[Point], options: &RadiusOptions) -> Result<Vec<u32>> {
    Ok(radius_inliers_batch(device, &Batch::single(points)?, options)?.remove(0))
}

/// [`radius_inliers`] for each cloud.
pub fn radius_inliers_batch(device: &Device, batch: &Batch, options: &RadiusOptions) -> Result<Vec<Vec<u32>>> {
    options.validate()?;
    kept_rows(device, batch, options, cpu::radius_inliers, cuda::radius_inliers)
}

fn kept_rows<Options>(
    device: &Device,
    batch: &Batch,
    options: &Options,
    on_host: impl Fn(&[Point], &[usize], &Options, &mut [u8]) -> Result<()>,
    on_device: impl Fn(&Gpu, &Clouds, &Options, Slice<u8>) -> Result<()>,
) -> Result<Vec<Vec<u32>>> {
    let rows = |keep: &[u8], offsets: &[usize]| {
        let kept = |keep: &[u8]| (0..).zip(keep).filter(|&(_, &keep)| keep != 0).map(|(row, _)| row).collect();
        offsets.windows(2).map(|span| kept(&keep[span[0]..span[1]])).collect()
    };
    match device {
        Device::Cpu => {
            let mut keep = zeroed(batch.points().len());
            on_host(batch.points(), batch.offsets(), options, &mut keep)?;
            Ok(rows(&keep, batch.offsets()))
        }
        Device::Cuda(gpu) => on_gpu(gpu, || {
            chunks::by_clouds(gpu, batch, size_of::<f32>() + size_of::<u8>(), |clouds, range| {
                let keep = gpu.alloc(clouds.points().len())?;
                on_device(gpu, clouds, options, keep.as_slice())?;
                Ok(rows(&keep.download()?, &batch.offsets_within(range)))
            })
        }),
    }
}
