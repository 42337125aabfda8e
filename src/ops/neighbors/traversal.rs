//! One query's search on the CPU: a depth-first branch-and-bound traversal of the BVH, as in Roussopoulos, Kelley and
//! Vincent, "Nearest Neighbor Queries" (1995).

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use fearless_simd_macros::simd;

use super::nearby::Nearby;
use super::sets::{LOW_BITS, Offer, ResultSet, key};
use super::{Order, Search};
use crate::cloud::NO_ROW;
use crate::geom::Point;
use crate::spatial::{Bvh, FAN, Leaf, Node};

/// How distances and rows become keys.
#[derive(Clone, Copy)]
pub struct KeyFormat {
    by_row: bool,
    pub radius_squared: f32,
    /// Every real neighbor's key is below this.
    pub limit: u64,
}

impl KeyFormat {
    pub fn of(search: Search) -> Self {
        let (high, low) = search.limit(LOW_BITS);
        Self { by_row: search.order == Order::Row, radius_squared: search.radius_squared(), limit: key(high, low) }
    }

    /// The two halves of 16 keys.
    #[inline(always)]
    fn encode<S: Simd>(&self, simd: S, distances: f32x16<S>, rows: &[u32; 16]) -> (u32x16<S>, u32x16<S>) {
        let rows = u32x16::load_array_ref(simd, rows);
        match self.by_row {
            true => {
                (distances.simd_lt(self.radius_squared).select(rows, u32x16::splat(simd, NO_ROW)), distances.to_bits())
            }
            false => (distances.to_bits(), rows),
        }
    }

    /// A key's row and squared distance.
    #[inline(always)]
    pub fn decode(&self, key: u64) -> (u32, f32) {
        let (high, low) = ((key >> 31) as u32, key as u32 & LOW_BITS);
        if self.by_row { (high, f32::from_bits(low)) } else { (low, f32::from_bits(high)) }
    }
}

/// Searches for one query after another, into the same result set.
pub struct Traversal<'a, R> {
    bvh: &'a Bvh,
    format: KeyFormat,
    query: Point,
    pub set: R,
}

impl<'a, R: ResultSet> Traversal<'a, R> {
    #[inline(always)]
    pub fn new(bvh: &'a Bvh, format: KeyFormat, k: usize) -> Self {
        Self { bvh, format, query: [0.0; 3], set: R::new(k) }
    }

    /// Fills the set from the `nearby` leaves or, if a neighbor may lie beyond their margin, from the root.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, query: Point, nearby: &Nearby) {
        self.query = query;
        if nearby.margin > 0.0 {
            // No result beyond the margin would count, so such points need not be kept.
            let covers_radius = nearby.margin == self.format.radius_squared && nearby.margin.is_finite();
            self.set.reset(if self.format.by_row { self.format.limit } else { key(nearby.margin.to_bits(), 0) });
            for (node, leaves) in &nearby.nodes {
                visit(simd, self, node, 0, Children::Listed(leaves));
            }
            if self.cutoff_squared() < nearby.margin || covers_radius {
                return;
            }
        }
        self.set.reset(self.format.limit);
        let level = self.bvh.root_level();
        visit(simd, self, &self.bvh.levels[level][0], level, Children::From(0));
    }

    /// The squared distance up to which a point could still change the result.
    #[inline(always)]
    pub fn cutoff_squared(&self) -> f32 {
        if self.format.by_row { self.format.radius_squared } else { self.format.decode(self.set.worst()).1 }
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, leaf: &Leaf) {
        let [first, second] = leaf.distances_squared(simd, self.query);
        let (first, second) =
            (self.format.encode(simd, first, &leaf.rows[0]), self.format.encode(simd, second, &leaf.rows[1]));
        let worst = (self.set.worst() >> 31) as u32;
        let hopeful = first.0.simd_le(worst).to_bitmask() | second.0.simd_le(worst).to_bitmask() << 16;
        if hopeful != 0 {
            self.set.offer(simd, &Offer { primaries: [first.0, second.0], secondaries: [first.1, second.1], hopeful });
        }
    }
}

/// The numbers of a node's children.
#[derive(Clone, Copy)]
enum Children<'a> {
    From(usize),
    Listed(&'a [u32; FAN]),
}

/// Visits a node's children, most promising first. A child's lowest row is part of its bound, so a million equal points
/// are pruned like any others.
#[simd]
fn visit<S: Simd, R: ResultSet>(simd: S, traversal: &mut Traversal<R>, node: &Node, level: usize, children: Children) {
    let (bounds, _) = traversal.format.encode(simd, node.lower_bounds(simd, traversal.query), &node.first_rows);
    // With its lane in the lowest bits, the least bound says where it is.
    let mut waiting = (bounds & !(FAN as u32 - 1)) | u32x16::from_fn(simd, |lane| lane as u32);
    loop {
        let least = waiting.reduce_min();
        let lane = least as usize % FAN;
        if u64::from(least - lane as u32) > traversal.set.worst() >> 31 {
            return;
        }
        waiting |= waiting.simd_eq(least).to_vector().bitcast::<u32x16<S>>();
        let secondary = if traversal.format.by_row { 0 } else { node.first_rows[lane] };
        if key(bounds.as_slice()[lane], secondary) >= traversal.set.worst() {
            continue;
        }
        let child = match children {
            Children::From(first) => first + lane,
            Children::Listed(leaves) => leaves[lane] as usize,
        };
        match level {
            0 => traversal.scan(simd, &traversal.bvh.leaves[child]),
            _ => {
                visit(simd, traversal, &traversal.bvh.levels[level - 1][child], level - 1, Children::From(child * FAN))
            }
        }
    }
}
