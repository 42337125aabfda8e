//! Searching a cloud for each of its own points on the CPU, a packet at a time.

use std::ops::Range;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::smallest::Smallest;
use crate::cloud::NO_ROW;
use crate::geom::{Point, is_finite};
use crate::parallel::with_spin_wait;
use crate::simd;
use crate::spatial::Bvh;
use crate::spatial::packet::{Packet, halve};

/// What an operator makes of each point's neighbors.
pub trait Summary: Sync {
    /// Searches for a packet's points, and stores their results. `scratch` is the task's own.
    fn summarize<S: Simd>(&self, simd: S, packet: &Packet<S>, scratch: &mut Smallest<S>);
    /// Stores the result of a non-finite point.
    fn leave_out(&self, row: usize);
}

/// Gives `summary` every one of `points`.
pub fn summarize(points: &[Point], summary: &impl Summary) {
    with_spin_wait(points.len(), || {
        let bvh = Bvh::of_queries(points);
        let (leaves, step) = (bvh.leaves.len(), bvh.leaves_per_task());
        (0..leaves).into_par_iter().step_by(step).with_max_len(1).for_each(|first| {
            dispatch!(simd::level(), simd => summarize_leaves(simd, &bvh, first..leaves.min(first + step), summary));
        });
        if bvh.len < points.len() {
            (0..points.len()).filter(|&row| !is_finite(points[row])).for_each(|row| summary.leave_out(row));
        }
    });
}

#[simd]
fn summarize_leaves<S: Simd, T: Summary>(simd: S, bvh: &Bvh, leaves: Range<usize>, summary: &T) {
    let mut scratch = Smallest::new(simd);
    for leaf in leaves {
        let halves = halve(simd, bvh, leaf);
        for half in (0..2).filter(|&half| halves.rows[half][0] != NO_ROW) {
            summary.summarize(simd, &Packet::of_leaf(simd, bvh, leaf, &halves, half), &mut scratch);
        }
    }
}
