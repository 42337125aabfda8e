//! Farthest point sampling on the CPU: pick after pick with pruning, or in parallel rounds when there are many.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::gaps::Gaps;
use super::{Plan, rounds};
use crate::geom::{Point, is_finite};
use crate::spatial::{FAN, Index};

/// Rounds do more work, and win once points times threads reach this. Small clouds have work for only a few threads.
const WORTH_ROUNDS: usize = 200_000;
const THREADS_FOR_SMALL_CLOUDS: usize = 5;

/// Samples the points that `index` holds. It is one of `clouds` that share the threads.
pub fn farthest(points: &[Point], index: &Index, plan: Plan, clouds: usize) -> Vec<u32> {
    if plan.count == 0 {
        return Vec::new();
    }
    let mut gaps = Gaps::around(index, points[plan.start as usize]);
    let threads = rayon::current_num_threads().div_ceil(clouds).min(THREADS_FOR_SMALL_CLOUDS);
    let mut picks = match threads > 1 && index.len * threads >= WORTH_ROUNDS {
        true => rounds::pick(&mut gaps, plan),
        false => dispatch!(Level::new(), simd => pick_in_turn(simd, &mut gaps, plan)),
    };
    if picks.len() < plan.count && plan.spacing_squared.is_none() {
        append_remaining(points, &mut picks, plan.count);
    }
    picks
}

#[simd]
fn pick_in_turn<S: Simd>(simd: S, gaps: &mut Gaps, plan: Plan) -> Vec<u32> {
    let (mut picks, mut nodes) = (vec![plan.start], Vec::new());
    while picks.len() < plan.count {
        let pick = gaps.best(simd);
        if pick.gap <= plan.floor() {
            break;
        }
        picks.push(pick.row);
        gaps.find_twigs::<S, false>(simd, &pick, &mut nodes);
        for &twig in &nodes {
            gaps.twigs[twig as usize].lower(simd, gaps.index, twig as usize, &pick);
        }
        for level in 0..gaps.upper.len() {
            for node in &mut nodes {
                gaps.refresh_parent(simd, level, *node as usize);
                *node /= FAN as u32;
            }
            nodes.dedup();
        }
    }
    picks
}

/// Once every gap is zero, the finite rows not yet picked follow in row order.
fn append_remaining(points: &[Point], picks: &mut Vec<u32>, count: usize) {
    let mut picked = vec![false; points.len()];
    picks.iter().for_each(|&row| picked[row as usize] = true);
    let remaining = (0..points.len()).filter(|&row| !picked[row] && is_finite(points[row]));
    picks.extend(remaining.map(|row| row as u32).take(count - picks.len()));
}
