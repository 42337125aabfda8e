//! Farthest point sampling in parallel rounds on CPU threads. `docs/sampling.md` has the method and its proof.
//!
//! A branch is a node of level 1, with its 16 twigs. It elects its own winners, and later applies all winners that
//! reach it, so no two threads write to the same memory.

use std::ops::Range;
use std::sync::Mutex;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::Plan;
use super::gaps::{Bests, Candidate, Gaps, Twig};
use crate::parallel::{concat, for_each_in_place, lock};
use crate::spatial::{FAN, Index, lanes};

/// A leaf's best point is tried if its gap is at least this share of the largest. Less means fewer rounds, and more
/// searches that lose.
const CANDIDATE_SHARE: f32 = 0.55;

/// An early winner reaches most of the cloud, and its branch must not hold on to that much memory.
const KEPT_CAPACITY: usize = 512;

/// A winner, and a twig that its ball reaches.
type Hit = (u32, Candidate);

#[derive(Default)]
#[repr(align(128))]
struct Branch {
    /// The keys of all its winners so far.
    keys: Vec<u64>,
    /// This round's, in order of twig.
    hits: Vec<Hit>,
    twigs: Vec<u32>,
}

/// The branches whose winners reach one branch, each with the run of its hits that do.
#[derive(Default)]
#[repr(align(128))]
struct Inbox(Mutex<Vec<(usize, Range<usize>)>>);

pub fn pick(gaps: &mut Gaps, plan: Plan) -> Vec<u32> {
    let mut branches: Vec<_> = gaps.upper[0].iter().map(|_| Branch::default()).collect();
    let inboxes: Vec<_> = branches.iter().map(|_| Inbox::default()).collect();
    loop {
        let largest = gaps.refresh_above_branches();
        if largest.gap <= plan.floor() || is_settled(&branches, largest.key(), plan.count - 1) {
            break;
        }
        let threshold = (CANDIDATE_SHARE * largest.gap).max(plan.floor().next_up());
        for_each_in_place(branches.iter_mut().enumerate(), |(number, branch)| {
            dispatch!(Level::new(), simd => elect(simd, gaps, number, threshold, branch));
            let mut start = 0;
            for run in branch.hits.chunk_by(|a, b| a.0 as usize / FAN == b.0 as usize / FAN) {
                lock(&inboxes[run[0].0 as usize / FAN].0).push((number, start..start + run.len()));
                start += run.len();
            }
        });
        let index = gaps.index;
        let each_branch = inboxes.iter().zip(&mut gaps.upper[0]).zip(gaps.twigs.chunks_mut(FAN));
        for_each_in_place(each_branch, |((inbox, bests), twigs)| {
            dispatch!(Level::new(), simd => apply(simd, index, &branches, inbox, bests, twigs));
        });
    }
    let mut keys = concat(&branches.into_iter().map(|branch| branch.keys).collect::<Vec<_>>());
    keys.par_sort_unstable();
    std::iter::once(plan.start).chain(keys.into_iter().rev().map(|key| !(key as u32))).take(plan.count).collect()
}

/// Whether `wanted` picks come before every point that remains.
fn is_settled(branches: &[Branch], largest: u64, wanted: usize) -> bool {
    let settled = |branch: &Branch| branch.keys.iter().filter(|&&key| key > largest).count();
    branches.iter().map(|branch| branch.keys.len()).sum::<usize>() >= wanted
        && branches.par_iter().map(settled).sum::<usize>() >= wanted
}

#[simd]
fn elect<S: Simd>(simd: S, gaps: &Gaps, number: usize, threshold: f32, branch: &mut Branch) {
    branch.hits.clear();
    branch.hits.shrink_to(KEPT_CAPACITY);
    for twig in lanes(at_least(simd, &gaps.upper[0][number], threshold)).map(|lane| number * FAN + lane) {
        let bests = &gaps.twigs[twig].bests;
        for candidate in lanes(at_least(simd, bests, threshold)).map(|lane| bests.get(lane)) {
            // Most candidates lose to the best point of a leaf or twig close by.
            if bests.rivals(simd, &candidate).1 | gaps.upper[0][number].rivals(simd, &candidate).1 != 0 {
                continue;
            }
            if !gaps.find_twigs::<S, true>(simd, &candidate, &mut branch.twigs)
                || has_rival(simd, gaps, &branch.twigs, &candidate)
            {
                continue;
            }
            branch.keys.push(candidate.key());
            branch.hits.extend(branch.twigs.iter().map(|&twig| (twig, candidate)));
        }
    }
    branch.hits.sort_unstable_by_key(|hit| hit.0);
    branch.twigs.clear();
    branch.twigs.shrink_to(KEPT_CAPACITY);
}

#[inline(always)]
fn at_least<S: Simd>(simd: S, bests: &Bests, threshold: f32) -> u64 {
    f32x16::load_array_ref(simd, &bests.gaps).simd_ge(threshold).to_bitmask()
}

/// Whether a point in the candidate's ball has a larger key. Such a point's gap exceeds its distance to the candidate,
/// so it lies in one of the `twigs` where the candidate would lower a gap.
#[inline(always)]
fn has_rival<S: Simd>(simd: S, gaps: &Gaps, twigs: &[u32], candidate: &Candidate) -> bool {
    for number in twigs.iter().map(|&twig| twig as usize) {
        if gaps.upper[0][number / FAN].gaps[number % FAN] < candidate.gap {
            continue;
        }
        let twig = &gaps.twigs[number];
        let (larger, beaten_by) = twig.bests.rivals(simd, candidate);
        if beaten_by != 0 {
            return true;
        }
        let reached = gaps.index.levels[0][number].reach(simd, candidate.point).simd_lt(candidate.gap).to_bitmask();
        for lane in lanes(larger & reached) {
            if twig.has_rival(simd, lane, &gaps.index.leaves[number * FAN + lane], candidate) {
                return true;
            }
        }
    }
    false
}

#[simd]
fn apply<S: Simd>(simd: S, index: &Index, branches: &[Branch], inbox: &Inbox, bests: &mut Bests, twigs: &mut [Twig]) {
    let mut changed = 0;
    for &(twig, winner) in lock(&inbox.0).drain(..).flat_map(|(sender, run)| &branches[sender].hits[run]) {
        twigs[twig as usize % FAN].lower(simd, index, twig as usize, &winner);
        changed |= 1 << (twig as usize % FAN);
    }
    for lane in lanes(changed) {
        bests.set(lane, twigs[lane].bests.best(simd));
    }
}
