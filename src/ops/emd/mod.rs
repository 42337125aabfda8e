//! The earth mover's distance (EMD) between clouds of equal size, by Bertsekas's auction with ε-scaling.
//!
//! `docs/emd.md` has the method. Both devices make the same bids in the same rounds, whatever their BVHs are.

mod auction;
pub mod cpu;
pub mod cuda;
mod market;
mod rules;

use bytemuck::{Pod, Zeroable};

use crate::cloud::Batch;
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result, require_positive};
use crate::geom::{Bounds, Point, count_finite, distance_squared, is_finite};
use crate::gpu::Gpu;
use crate::ops::chunks::{self, BYTES_PER_POINT, Resident};

/// The most points in a cloud of [`emd`], whose time grows almost as the square of their number.
pub const MAX_EMD_POINTS: usize = 1 << 16;
/// A smaller gap would be lost in the rounding of distances.
const LEAST_TOLERANCE: f64 = 1e-6;

/// The options of [`emd`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EmdOptions {
    /// The share by which the result may exceed the optimum, from 1e-6 to 1. 0.001 by default.
    pub tolerance: f64,
}

impl Default for EmdOptions {
    fn default() -> Self {
        Self { tolerance: 1e-3 }
    }
}

/// A one-to-one matching of two clouds, within the tolerance of the best.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Emd {
    /// The mean distance between partners.
    pub emd: f64,
    /// No matching has a lower mean.
    pub lower_bound: f64,
    /// For each point of the first cloud, its row in the second; [`NO_ROW`](crate::NO_ROW) for a non-finite point.
    pub partners: Vec<u32>,
}

/// One pair's distance, as [`Emd`] defines it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct EmdBounds {
    /// The mean distance between partners.
    pub emd: f64,
    /// No matching has a lower mean.
    pub lower_bound: f64,
}

/// The mean distance under the best one-to-one matching: never below the optimum, and at most the tolerance above it.
///
/// Non-finite points are left out, and the clouds must have equally many others.
///
/// ```
/// use pcproc::{Device, EmdOptions};
///
/// let (a, b) = ([[0.0, 0.0, 0.0], [2.0, 0.0, 0.0]], [[5.0, 0.0, 0.0], [1.0, 0.0, 0.0]]);
/// let result = pcproc::emd(&Device::Cpu, &a, &b, &EmdOptions::default())?;
/// assert_eq!((result.emd, result.partners), (2.0, vec![1, 0]));
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn emd(device: &Device, a: &[Point], b: &[Point], options: &EmdOptions) -> Result<Emd> {
    Ok(emd_batch(device, &Batch::single(a)?, &Batch::single(b)?, options)?.remove(0))
}

/// [`emd`] for each pair of clouds.
pub fn emd_batch(device: &Device, a: &Batch, b: &Batch, options: &EmdOptions) -> Result<Vec<Emd>> {
    require_tolerance(options.tolerance)?;
    a.require_pair(b)?;
    a.clouds().zip(b.clouds()).try_for_each(|(a, b)| require_matchable(a, b))?;
    let clouds = [padded(a, b)?, padded(b, a)?];
    let solved = match device {
        Device::Cpu => {
            let (offsets, points) = (clouds[0].offsets(), clouds.each_ref().map(Batch::points));
            let [mut there, mut back] = points.map(|points| vec![0; points.len()]);
            let mut results = vec![EmdBounds::default(); a.len()];
            cpu::emd(offsets, points, options.tolerance, [&mut there, &mut back], &mut results)?;
            results.into_iter().zip(chunks::split(bytemuck::cast_vec(there), offsets, 1)).collect()
        }
        Device::Cuda(gpu) => on_gpu(gpu, || solve_in_chunks(gpu, &clouds, options.tolerance))?,
    };
    let unpad = |((EmdBounds { emd, lower_bound }, mut partners), cloud): ((_, Vec<u32>), &[Point])| {
        partners.truncate(cloud.len());
        Emd { emd, lower_bound, partners }
    };
    Ok(solved.into_iter().zip(a.clouds()).map(unpad).collect())
}

/// Each cloud of `batch`, with non-finite rows added until it is as long as that of `other`.
fn padded(batch: &Batch, other: &Batch) -> Result<Batch<'static>> {
    let pad = |(own, other): (&[Point], &[Point])| {
        [own, &vec![[f32::NAN; 3]; other.len().saturating_sub(own.len())]].concat()
    };
    Batch::pack(&Vec::from_iter(batch.clouds().zip(other.clouds()).map(pad)))
}

fn solve_in_chunks(gpu: &Gpu, [a, b]: &[Batch; 2], tolerance: f64) -> Result<Vec<(EmdBounds, Vec<u32>)>> {
    chunks::by_clouds(gpu, a, BYTES_PER_POINT + cuda::SCRATCH_BYTES_PER_POINT, |first, range| {
        let second = Resident::upload(gpu, b, range.clone())?;
        let (there, back) = (gpu.alloc::<u32>(first.points().len())?, gpu.alloc::<u32>(first.points().len())?);
        let (partners, results) = ([&there, &back].map(|rows| rows.as_slice().into()), gpu.alloc(range.len())?);
        cuda::emd(gpu, [first, &second.clouds()?], tolerance, partners, results.as_slice())?;
        Ok(results.download()?.into_iter().zip(chunks::split(there.download()?, &a.offsets_within(range), 1)).collect())
    })
}

/// Refuses a pair that has no earth mover's distance, or whose distance is out of reach.
pub fn require_matchable(a: &[Point], b: &[Point]) -> Result<()> {
    let counts = [a, b].map(count_finite);
    if counts != [a.len(), b.len()] && counts[0] != counts[1] {
        let cause = format!(
            "the earth mover's distance needs equal counts, but {} and {} points are finite",
            counts[0], counts[1]
        );
        return Err(Error::input(cause, sampling_hint(counts[0].min(counts[1]))));
    }
    require_equal_counts(counts[0], counts[1])?;
    require_within_limit(a.len().max(b.len()))?;
    if counts[0] == 0 {
        return Err(Error::input("the clouds have no finite point", "compare clouds that have some"));
    }
    if !diagonal(&[a, b]).is_finite() {
        let cause = "some points are so far apart that their squared distance overflows";
        return Err(Error::input(cause, "if they mark missing returns, make them NaN"));
    }
    Ok(())
}

fn require_equal_counts(a: usize, b: usize) -> Result<()> {
    if a == b {
        return Ok(());
    }
    let cause = format!("the earth mover's distance needs equal counts, but the clouds have {a} and {b} points");
    Err(Error::input(cause, sampling_hint(a.min(b))))
}

fn require_within_limit(points: usize) -> Result<()> {
    if points <= MAX_EMD_POINTS {
        return Ok(());
    }
    let cause = format!("the earth mover's distance takes at most {MAX_EMD_POINTS} points, but a cloud has {points}");
    Err(Error::too_large(cause, sampling_hint(points)))
}

fn sampling_hint(points: usize) -> String {
    format!("sample both to one size, as `pcproc sample -n {}` does", points.clamp(1, MAX_EMD_POINTS))
}

fn require_tolerance(tolerance: f64) -> Result<()> {
    if (LEAST_TOLERANCE..=1.0).contains(&tolerance) {
        return Ok(());
    }
    Err(Error::usage(format!("the tolerance is {tolerance}"), format!("give one from {LEAST_TOLERANCE:e} to 1")))
}

fn require_cut_off(epsilon: f64, rounds: u32) -> Result<()> {
    if !(0.0..=f64::from(f32::MAX)).contains(&epsilon) {
        return Err(Error::usage(format!("epsilon is {epsilon}"), "give a small positive number, such as 0.005"));
    }
    require_positive("rounds", rounds.into())
}

/// The diagonal of the box around the finite points of `clouds`: no distance between them is longer.
fn diagonal(clouds: &[&[Point]]) -> f32 {
    let finite = clouds.iter().copied().flatten().copied().filter(|&point| is_finite(point));
    let bounds = finite.fold(Bounds::EMPTY, Bounds::including);
    distance_squared(bounds.max, bounds.min).sqrt()
}
