//! The targets of an auction on the CPU, their prices, and the search for a bidder's best two.
//!
//! A target's *value* to a bidder is its cost plus its price, and lower is better.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, u32x16, u64x8};

use super::rules::Rules;
use crate::cloud::NO_ROW;
use crate::geom::Point;
use crate::spatial::{Bvh, FAN, distances_squared, lanes};

/// A target's row above its slot in the BVH, so that targets compare as their rows do.
#[derive(Clone, Copy, Default)]
pub struct Target(u32);

impl Target {
    pub fn row(self) -> usize {
        (self.0 >> 16) as usize
    }

    pub fn slot(self) -> usize {
        (self.0 & 0xffff) as usize
    }
}

/// What a bidder remembers of its last scan: the best target in each lane of the leaves.
#[derive(Clone)]
pub struct Candidates {
    targets: [u32; 32],
    costs: [f32; 32],
    /// No other target has a lower value. Prices only rise, so that stays true.
    bound: f64,
}

impl Candidates {
    pub const NONE: Self = Self { targets: [0; 32], costs: [f32::INFINITY; 32], bound: 0.0 };

    /// For a phase with less jitter, in which the costs are upper bounds that only limit the next scan.
    pub fn outdate(&mut self) {
        self.bound = 0.0;
    }
}

/// For each of eight lanes, its best target and a value that none of its others is below.
#[derive(Clone, Copy)]
struct Choices<S: Simd> {
    values: f64x8<S>,
    bounds: f64x8<S>,
    costs: f64x8<S>,
    targets: u64x8<S>,
}

impl<S: Simd> Choices<S> {
    #[inline(always)]
    fn include(&mut self, targets: u64x8<S>, costs: f64x8<S>, prices: &[f64]) {
        let values = costs + f64x8::from_slice(costs.simd, prices);
        let better = values.simd_lt(self.values) | (values.simd_eq(self.values) & targets.simd_lt(self.targets));
        self.bounds = self.bounds.min(values.max(self.values));
        self.values = self.values.min(values);
        self.costs = better.select(costs, self.costs);
        self.targets = better.select(targets, self.targets);
    }
}

pub struct Market {
    bvh: Bvh,
    /// By slot. A spare slot's is infinite.
    prices: Vec<f64>,
    /// Each leaf's least price.
    floors: Vec<f64>,
}

impl Market {
    /// The finite ones of `targets`. Call [`Market::reset`] first.
    pub fn new(targets: &[Point]) -> Self {
        let bvh = Bvh::build(targets, usize::MAX);
        Self { prices: vec![0.0; 32 * bvh.leaves.len()], floors: vec![0.0; FAN * bvh.levels[0].len()], bvh }
    }

    pub fn slots(&self) -> usize {
        self.prices.len()
    }

    /// Sets prices to zero.
    pub fn reset(&mut self) {
        let rows = self.bvh.leaves.iter().flat_map(|leaf| leaf.rows.as_flattened());
        for (price, &row) in self.prices.iter_mut().zip(rows) {
            *price = if row == NO_ROW { f64::INFINITY } else { 0.0 };
        }
        self.floors.fill(0.0);
    }

    pub fn price(&self, target: Target) -> f64 {
        self.prices[target.slot()]
    }

    #[inline(always)]
    pub fn raise<S: Simd>(&mut self, simd: S, target: Target, raise: f64) {
        let leaf = target.slot() / 32;
        self.prices[target.slot()] += raise;
        self.floors[leaf] = least(vectors(simd, &self.prices[32 * leaf..][..32]));
    }

    /// A bidder's best target and what it adds to that price. Scans only if its `candidates` cannot decide that.
    #[inline(always)]
    pub fn bid<S: Simd>(
        &self,
        simd: S,
        (bidder, point): (u32, Point),
        candidates: &mut Candidates,
        rules: &Rules,
    ) -> (Target, f64) {
        let value = |lane: usize| f64::from(candidates.costs[lane]) + self.price(Target(candidates.targets[lane]));
        let mut values = vectors(simd, &array::from_fn::<_, 32, _>(value));
        let mut best_two = two_least(values);
        if best_two.1 >= candidates.bound {
            // Eight of the old candidates do not exceed this, and so neither does the second best target.
            let choices = self.scan(simd, (bidder, point), rules.jitter, lane_minimum(values).reduce_max());
            for lane in 0..32 {
                candidates.targets[lane] = choices[lane / 8].targets[lane % 8] as u32;
                candidates.costs[lane] = choices[lane / 8].costs[lane % 8] as f32;
            }
            candidates.bound = least(choices.map(|choices| choices.bounds));
            values = choices.map(|choices| choices.values);
            best_two = two_least(values);
        }
        let (best, second) = best_two;
        let mut leaders = 0;
        for (quarter, values) in values.iter().enumerate() {
            leaders |= values.simd_eq(best).to_bitmask() << (8 * quarter);
        }
        let target = lanes(leaders).map(|lane| candidates.targets[lane]).fold(u32::MAX, u32::min);
        (Target(target), (second.min(candidates.bound) - best).min(rules.most_margin) + rules.epsilon)
    }

    /// The least distance plus price from `point`, which is at most `limit`.
    #[inline(always)]
    pub fn least_value<S: Simd>(&self, simd: S, point: Point, limit: f64) -> f64 {
        least(self.scan(simd, (0, point), 0.0, limit).map(|choices| choices.values))
    }

    /// Finds each lane's best target. Skips leaves whose values are all above a lane's bound, which starts at `limit`.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, (bidder, point): (u32, Point), jitter: f32, mut limit: f64) -> [Choices<S>; 4] {
        let (none, bounds) = (f64x8::splat(simd, f64::INFINITY), f64x8::splat(simd, limit));
        let mut choices = [Choices { values: none, bounds, costs: none, targets: u64x8::splat(simd, 0) }; 4];
        let stride = u32x16::splat(simd, hash(bidder));
        let lane_numbers = u32x16::from_slice(simd, &array::from_fn::<_, 16, _>(|lane| lane as u32));
        for (index, (node, floors)) in self.bvh.levels[0].iter().zip(self.floors.chunks_exact(FAN)).enumerate() {
            let (low, high) = node.lower_bounds(simd, point).sqrt().widen();
            let near = (low + f64x8::from_slice(simd, &floors[..8])).simd_le(limit).to_bitmask()
                | (high + f64x8::from_slice(simd, &floors[8..])).simd_le(limit).to_bitmask() << 8;
            if near == 0 {
                continue;
            }
            for lane in lanes(near) {
                let Some(leaf) = self.bvh.leaves.get(FAN * index + lane) else { break };
                for half in 0..2 {
                    let first = 32 * (FAN * index + lane) + 16 * half;
                    let (rows, prices) = (u32x16::load_array_ref(simd, &leaf.rows[half]), &self.prices[first..][..16]);
                    let hashes: f32x16<S> = ((stride * (rows + 1)) >> 8).to_float();
                    let distances = distances_squared(simd, &leaf.coordinates[half], point).sqrt();
                    let costs = (distances + hashes * jitter).widen();
                    let targets = ((rows << 16) | (lane_numbers + first as u32)).widen();
                    choices[2 * half].include(targets.0, costs.0, &prices[..8]);
                    choices[2 * half + 1].include(targets.1, costs.1, &prices[8..]);
                }
            }
            limit = least([choices[0].bounds, choices[1].bounds, choices[2].bounds, choices[3].bounds]);
        }
        choices
    }
}

/// An odd number that looks random, whose multiples give a bidder's jitter.
#[inline(always)]
fn hash(bidder: u32) -> u32 {
    let mixed = (bidder + 1).wrapping_mul(0x9e37_79b1);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b);
    (mixed ^ (mixed >> 13)) | 1
}

#[inline(always)]
fn vectors<S: Simd>(simd: S, values: &[f64]) -> [f64x8<S>; 4] {
    [
        f64x8::from_slice(simd, &values[..8]),
        f64x8::from_slice(simd, &values[8..16]),
        f64x8::from_slice(simd, &values[16..24]),
        f64x8::from_slice(simd, &values[24..]),
    ]
}

#[inline(always)]
fn lane_minimum<S: Simd>([a, b, c, d]: [f64x8<S>; 4]) -> f64x8<S> {
    a.min(b).min(c.min(d))
}

#[inline(always)]
fn least<S: Simd>(values: [f64x8<S>; 4]) -> f64 {
    lane_minimum(values).reduce_min()
}

/// The least of 32 values, and the least of the other 31.
#[inline(always)]
fn two_least<S: Simd>([a, b, c, d]: [f64x8<S>; 4]) -> (f64, f64) {
    let firsts = lane_minimum([a, b, c, d]);
    let seconds = a.min(b).max(c.min(d)).min(a.max(b).min(c.max(d)));
    let best = firsts.reduce_min();
    let leads = firsts.simd_eq(best);
    (best, if leads.to_bitmask().count_ones() > 1 { best } else { leads.select(seconds, firsts).reduce_min() })
}
