//! Farthest point sampling (FPS) on the CPU: pick after pick, or in parallel rounds when there are many.
//!
//! FPS is the farthest-first traversal (<https://en.wikipedia.org/wiki/Farthest-first_traversal>).
//! Pick after pick, the BVH prunes the boxes in which a pick can lower no minimum distance.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::min_distances::MinDistances;
use super::{Amount, Plan, SampleOptions, rounds};
use crate::cloud::{Batch, NO_ROW, total_of};
use crate::error::{Result, require_positive};
use crate::geom::{Point, is_finite};
use crate::gpu::require_len;
use crate::ops::atomic_output::RowsOut;
use crate::parallel::with_spin_wait;
use crate::simd;
use crate::spatial::{Bvh, FAN};

/// Rounds do more work, and win once points times threads reach this. Small clouds have work for only a few threads.
const WORTH_ROUNDS: usize = 200_000;
const THREADS_FOR_SMALL_CLOUDS: usize = 5;

/// As [`cuda::fps`](crate::cuda::fps). `starts` count within their clouds.
pub fn fps(
    batch: &Batch,
    starts: Option<&[u32]>,
    spacing: Option<f32>,
    shares: &[usize],
    picks: RowsOut,
) -> Result<()> {
    spacing.map(|spacing| require_positive("spacing", spacing.into())).transpose()?;
    require_len("shares", shares.len(), batch.len() + 1)?;
    require_len("picks", picks.len(), total_of(shares)?)?;
    starts.map(|starts| require_len("starts", starts.len(), batch.len())).transpose()?;
    shares.par_windows(2).enumerate().with_max_len(1).for_each(|(cloud, share)| {
        let start = starts.map(|starts| starts[cloud]).filter(|&row| row != NO_ROW);
        let options = SampleOptions { start, ..SampleOptions::new(Amount::Count(share[1] - share[0])) };
        let rows =
            Plan::new(batch.cloud(cloud), &options).map(|plan| sample_cloud(batch, cloud, Plan { spacing, ..plan }));
        picks.store_padded(share[0]..share[1], batch.span(cloud).start, &rows.unwrap_or_default());
    });
    Ok(())
}

/// Samples one cloud of a batch, whose others are sampled at the same time.
pub fn sample_cloud(batch: &Batch, cloud: usize, plan: Plan) -> Vec<u32> {
    let points = batch.cloud(cloud);
    with_spin_wait(points.len(), || farthest(points, &Bvh::build(points, plan.count), plan, batch.len()))
}

/// Samples the points that `bvh` holds. It is one of `clouds` that share the threads.
pub fn farthest(points: &[Point], bvh: &Bvh, plan: Plan, clouds: usize) -> Vec<u32> {
    if plan.count == 0 {
        return Vec::new();
    }
    let mut distances = MinDistances::around(bvh, points[plan.start as usize]);
    let threads = rayon::current_num_threads().div_ceil(clouds).min(THREADS_FOR_SMALL_CLOUDS);
    let mut picks = match threads > 1 && bvh.len * threads >= WORTH_ROUNDS {
        true => rounds::pick(&mut distances, plan),
        false => dispatch!(simd::level(), simd => pick_in_turn(simd, &mut distances, plan)),
    };
    if picks.len() < plan.count && plan.spacing.is_none() {
        append_remaining(points, &mut picks, plan.count);
    }
    picks
}

#[simd]
fn pick_in_turn<S: Simd>(simd: S, distances: &mut MinDistances, plan: Plan) -> Vec<u32> {
    let (mut picks, mut nodes) = (vec![plan.start], Vec::new());
    let stop_radius_squared = plan.stop_radius_squared();
    while picks.len() < plan.count {
        let pick = distances.best(simd);
        if pick.min_squared <= stop_radius_squared {
            break;
        }
        picks.push(pick.row);
        distances.find_leaf_parents::<S, false>(simd, &pick, &mut nodes);
        for &parent in &nodes {
            distances.leaf_parents[parent as usize].lower(simd, distances.bvh, parent as usize, &pick);
        }
        for level in 0..distances.upper.len() {
            for node in &mut nodes {
                distances.refresh_parent(simd, level, *node as usize);
                *node /= FAN as u32;
            }
            nodes.dedup();
        }
    }
    picks
}

/// Once every minimum distance is zero, the finite rows not yet picked follow in row order.
fn append_remaining(points: &[Point], picks: &mut Vec<u32>, count: usize) {
    let mut picked = vec![false; points.len()];
    picks.iter().for_each(|&row| picked[row as usize] = true);
    let remaining = (0..points.len()).filter(|&row| !picked[row] && is_finite(points[row]));
    picks.extend(remaining.map(|row| row as u32).take(count - picks.len()));
}
