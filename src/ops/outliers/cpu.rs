//! The outlier filters on the CPU, by packet traversal.

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, u32x16};
use rayon::prelude::*;

use super::{RadiusOptions, StatisticalOptions};
use crate::cloud::Batch;
use crate::error::Result;
use crate::geom::Point;
use crate::gpu::require_len;
use crate::memory::zeroed;
use crate::ops::self_search::ordered_sums;
use crate::ops::self_search::smallest::{ByDistance, NONE, Smallest};
use crate::ops::self_search::summary::{Summary, summarize};
use crate::spatial::lanes;
use crate::spatial::packet::{Collector, Packet};

/// As [`cuda::statistical_inliers`](crate::cuda::statistical_inliers).
pub fn statistical_inliers(
    points: &[Point],
    offsets: &[usize],
    options: &StatisticalOptions,
    keep: &mut [u8],
) -> Result<()> {
    options.validate()?;
    for_each_cloud(points, offsets, keep, |points, keep| {
        let summary = MeanDistances { k: options.k + 1, means: zeroed(points.len()) };
        summarize(points, &summary);
        let means: Vec<_> = summary.means.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect();
        let threshold = threshold(&means, options.std_ratio);
        for (keep, mean) in keep.iter_mut().zip(means) {
            *keep = (mean.is_finite() & (f64::from(mean) <= threshold)).into();
        }
    })
}

/// As [`cuda::radius_inliers`](crate::cuda::radius_inliers).
pub fn radius_inliers(points: &[Point], offsets: &[usize], options: &RadiusOptions, keep: &mut [u8]) -> Result<()> {
    options.validate()?;
    let limit = (options.radius * options.radius).to_bits();
    for_each_cloud(points, offsets, keep, |points, keep| {
        let summary = Crowding { limit, needed: options.needed(points.len()), keep: zeroed(points.len()) };
        summarize(points, &summary);
        keep.iter_mut().zip(summary.keep).for_each(|(keep, flag)| *keep = flag.into_inner());
    })
}

fn for_each_cloud(
    points: &[Point],
    offsets: &[usize],
    mut keep: &mut [u8],
    filter: impl Fn(&[Point], &mut [u8]) + Sync,
) -> Result<()> {
    let batch = Batch::new(points, offsets)?;
    require_len("keep", keep.len(), points.len())?;
    let clouds: Vec<_> = batch.clouds().filter_map(|cloud| Some((cloud, keep.split_off_mut(..cloud.len())?))).collect();
    clouds.into_par_iter().with_max_len(1).for_each(|(cloud, keep)| filter(cloud, keep));
    Ok(())
}

/// As in `outliers_threshold`.
fn threshold(means: &[f32], std_ratio: f64) -> f64 {
    let terms = |mean: f64| if mean.is_finite() { [1.0, mean, mean * mean] } else { [0.0; 3] };
    let [count, sum, squares] = ordered_sums(means, |mean| terms(mean.into()));
    let mean = sum / count;
    let variance = if count > 1.0 { (squares - sum * mean) / (count - 1.0) } else { 0.0 };
    mean + std_ratio * variance.max(0.0).sqrt()
}

/// The bits of each point's mean distance to the others among its `k` nearest; infinite for none.
struct MeanDistances {
    k: usize,
    means: Vec<AtomicU32>,
}

impl Summary for MeanDistances {
    #[inline(always)]
    fn summarize<S: Simd>(&self, simd: S, packet: &Packet<S>, scratch: &mut Smallest<S>) {
        // Without a radius, every point finds as many.
        let found = self.k.min(packet.bvh.len);
        let mut sums = [f64x8::splat(simd, 0.0); 2];
        for &squared in &scratch.find(simd, packet, ByDistance, found, NONE)[1..] {
            let (low, high) = f32x16::from_bits(squared).sqrt().widen();
            sums = [sums[0] + low, sums[1] + high];
        }
        let others = (found - 1) as f64;
        let means = if found > 1 { (sums[0] / others).narrow(sums[1] / others) } else { f32::INFINITY.simd_into(simd) };
        packet.rows().for_each(|(lane, row)| self.means[row].store(means[lane].to_bits(), Relaxed));
    }

    fn leave_out(&self, row: usize) {
        self.means[row].store(f32::INFINITY.to_bits(), Relaxed);
    }
}

/// Whether each point has `needed` points at a squared distance whose bits are below `limit`.
struct Crowding {
    limit: u32,
    needed: u32,
    keep: Vec<AtomicU8>,
}

impl Summary for Crowding {
    #[inline(always)]
    fn summarize<S: Simd>(&self, simd: S, packet: &Packet<S>, _: &mut Smallest<S>) {
        let mut quota = Quota { limit: self.limit, needed: self.needed, found: u32x16::splat(simd, 0) };
        packet.search(simd, &mut quota);
        packet.rows().for_each(|(lane, row)| self.keep[row].store((quota.found[lane] >= self.needed).into(), Relaxed));
    }

    fn leave_out(&self, row: usize) {
        self.keep[row].store(0, Relaxed);
    }
}

/// Counts each lane's points within the limit, until it has enough.
struct Quota<S: Simd> {
    limit: u32,
    needed: u32,
    found: u32x16<S>,
}

impl<S: Simd> Collector<S> for Quota<S> {
    #[inline(always)]
    fn cutoff(&self) -> u32 {
        if self.found.simd_lt(self.needed).any_true() { self.limit } else { 0 }
    }

    #[inline(always)]
    fn needs(&self, squared: u32x16<S>, _: u32) -> bool {
        (squared.simd_lt(self.limit) & self.found.simd_lt(self.needed)).any_true()
    }

    #[inline(always)]
    fn offer(&mut self, packet: &Packet<S>, leaf: usize, offered: u64) {
        let leaf = &packet.bvh.leaves[leaf];
        for lane in lanes(offered) {
            let is_near = packet.squared_distances_to(leaf.point(lane)).simd_lt(self.limit);
            self.found = is_near.select(self.found + 1, self.found);
        }
    }
}
