//! A wide bounding volume hierarchy (BVH) in host memory, laid out so that one vector tests all children of a node.
//!
//! It is built bottom-up from runs of a Hilbert curve, the order of Kamel and Faloutsos, "Hilbert R-tree: An Improved
//! R-tree Using Fractals" (VLDB 1994).

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, u32x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::curve;
use crate::cloud::NO_ROW;
use crate::geom::{Bounds, Point};
use crate::simd;

/// Points in a leaf.
const LEAF: usize = 32;
/// Children of a node.
pub const FAN: usize = 16;
/// Sorting costs about as much as this many passes over all points.
const PASSES_WORTH_SORTING: usize = 12;

/// Two vectors of points. Spare lanes lie at infinity and have no row.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Leaf {
    pub coordinates: [[[f32; 16]; 3]; 2],
    pub rows: [[u32; 16]; 2],
}

/// The bounds and lowest row of each child. A spare child is infinitely far away and has no row.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Node {
    min: [[f32; FAN]; 3],
    max: [[f32; FAN]; 3],
    pub first_rows: [u32; FAN],
}

/// A cloud's finite points, in leaves under a tree.
pub struct Bvh {
    pub leaves: Vec<Leaf>,
    /// Child `lane` of `levels[level][node]` is number `node * FAN + lane` of the level below, or of the leaves.
    /// There are at least two levels, and the last is the root alone.
    pub levels: Vec<Vec<Node>>,
    /// The number of points.
    pub len: usize,
}

impl Bvh {
    /// Indexes `points` for about this many searches. For very few, points stay in row order.
    pub fn build(points: &[Point], searches: usize) -> Self {
        let mut rows = curve::finite_rows(points);
        if searches > PASSES_WORTH_SORTING && rows.len() > LEAF {
            curve::sort(points, &mut rows);
        }
        let mut leaves = crate::memory::zeroed::<Leaf>(rows.len().div_ceil(LEAF));
        let mut nodes = vec![Node::EMPTY; leaves.len().div_ceil(FAN).max(1)];
        (nodes.par_iter_mut().zip(leaves.par_chunks_mut(FAN)).zip(rows.par_chunks(FAN * LEAF)).with_min_len(8))
            .for_each(
                |((node, leaves), rows)| dispatch!(simd::level(), simd => fill(simd, node, leaves, points, rows)),
            );
        let mut levels = vec![nodes];
        while let Some(below) = levels.last().filter(|below| below.len() > 1 || levels.len() == 1) {
            levels.push(below.par_chunks(FAN).with_min_len(16).map(Node::above).collect());
        }
        Self { leaves, levels, len: rows.len() }
    }

    /// Indexes points for the sake of their order.
    pub fn of_queries(points: &[Point]) -> Self {
        Self::build(points, usize::MAX)
    }

    /// A leaf's bounds and lowest row.
    pub fn leaf_entry(&self, leaf: usize) -> (Bounds, u32) {
        self.levels[0][leaf / FAN].child(leaf % FAN)
    }

    /// Whether there is such a leaf, and all its points are equal.
    pub fn is_one_point(&self, leaf: usize) -> bool {
        let bounds = (leaf < self.leaves.len()).then(|| self.leaf_entry(leaf).0);
        bounds.is_some_and(|bounds| bounds.min == bounds.max)
    }

    /// How many leaves of queries make a task: several tasks a thread, each long enough to pay for its scratch memory.
    pub fn leaves_per_task(&self) -> usize {
        self.leaves.len().div_ceil(16 * rayon::current_num_threads()).clamp(4, 256)
    }

    pub fn root_level(&self) -> usize {
        self.levels.len() - 1
    }
}

impl Leaf {
    #[inline(always)]
    pub fn point(&self, lane: usize) -> Point {
        let [x, y, z] = &self.coordinates[lane / 16];
        [x[lane % 16], y[lane % 16], z[lane % 16]]
    }

    #[inline(always)]
    pub fn row(&self, lane: usize) -> u32 {
        self.rows[lane / 16][lane % 16]
    }

    /// The mask of the lanes that hold a point.
    #[inline(always)]
    pub fn filled_lanes(&self) -> u64 {
        (1 << self.rows.as_flattened().iter().filter(|&&row| row != NO_ROW).count()) - 1
    }

    /// The mask of the lanes that hold `point`.
    #[inline(always)]
    pub fn lanes_at<S: Simd>(&self, simd: S, point: Point) -> u64 {
        let mut mask = 0;
        for (half, [x, y, z]) in self.coordinates.iter().enumerate() {
            let same = f32x16::load_array_ref(simd, x).simd_eq(point[0])
                & f32x16::load_array_ref(simd, y).simd_eq(point[1])
                & f32x16::load_array_ref(simd, z).simd_eq(point[2]);
            mask |= same.to_bitmask() << (16 * half);
        }
        mask
    }

    #[inline(always)]
    pub fn distances_squared<S: Simd>(&self, simd: S, point: Point) -> [f32x16<S>; 2] {
        [distances_squared(simd, &self.coordinates[0], point), distances_squared(simd, &self.coordinates[1], point)]
    }
}

impl Node {
    pub const EMPTY: Self =
        Self { min: [[f32::INFINITY; FAN]; 3], max: [[f32::NEG_INFINITY; FAN]; 3], first_rows: [NO_ROW; FAN] };

    /// For each child, the squared distance from `point` to its AABB: a lower bound for any point in it.
    #[inline(always)]
    pub fn lower_bounds<S: Simd>(&self, simd: S, point: Point) -> f32x16<S> {
        let (x, y, z) = (self.offsets(simd, point, 0), self.offsets(simd, point, 1), self.offsets(simd, point, 2));
        (x * x + y * y) + z * z
    }

    #[inline(always)]
    fn offsets<S: Simd>(&self, simd: S, point: Point, axis: usize) -> f32x16<S> {
        let at = f32x16::splat(simd, point[axis]);
        at.max(self.min[axis]).min(self.max[axis]) - at
    }

    /// Like [`Node::lower_bounds`], from any point within `bounds`.
    #[inline(always)]
    pub fn lower_bounds_from_box<S: Simd>(&self, simd: S, bounds: &Bounds) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for axis in 0..3 {
            let above = f32x16::load_array_ref(simd, &self.min[axis]) - bounds.max[axis];
            let apart = above.max(bounds.min[axis] - f32x16::load_array_ref(simd, &self.max[axis])).max(0.0);
            sum += apart * apart;
        }
        sum
    }

    /// A child's bounds and lowest row.
    pub fn child(&self, lane: usize) -> (Bounds, u32) {
        let corner = |lanes: &[[f32; FAN]; 3]| [lanes[0][lane], lanes[1][lane], lanes[2][lane]];
        (Bounds { min: corner(&self.min), max: corner(&self.max) }, self.first_rows[lane])
    }

    pub fn set_child(&mut self, lane: usize, (bounds, first_row): (Bounds, u32)) {
        (0..3).for_each(|axis| (self.min[axis][lane], self.max[axis][lane]) = (bounds.min[axis], bounds.max[axis]));
        self.first_rows[lane] = first_row;
    }

    fn above(children: &[Self]) -> Self {
        let mut node = Self::EMPTY;
        for (lane, child) in children.iter().enumerate() {
            for axis in 0..3 {
                node.min[axis][lane] = child.min[axis].into_iter().fold(f32::INFINITY, f32::min);
                node.max[axis][lane] = child.max[axis].into_iter().fold(f32::NEG_INFINITY, f32::max);
            }
            node.first_rows[lane] = child.first_rows.into_iter().fold(NO_ROW, u32::min);
        }
        node
    }
}

/// [`crate::geom::distance_squared`] for 16 points at once.
#[inline(always)]
pub fn distances_squared<S: Simd>(simd: S, [x, y, z]: &[[f32; 16]; 3], point: Point) -> f32x16<S> {
    let x = f32x16::load_array_ref(simd, x) - point[0];
    let y = f32x16::load_array_ref(simd, y) - point[1];
    let z = f32x16::load_array_ref(simd, z) - point[2];
    (x * x + y * y) + z * z
}

/// Fills a lowest node and its leaves with the points of `rows`.
#[simd]
fn fill<S: Simd>(simd: S, node: &mut Node, leaves: &mut [Leaf], points: &[Point], rows: &[u64]) {
    // A loop of nothing but loads keeps the most cache misses in flight.
    let mut fetched = [[0.0; 3]; FAN * LEAF];
    fetched.iter_mut().zip(rows).for_each(|(point, &row)| *point = points[row as u32 as usize]);
    for (child, ((leaf, rows), points)) in
        leaves.iter_mut().zip(rows.chunks(LEAF)).zip(fetched.chunks(LEAF)).enumerate()
    {
        *leaf = Leaf { coordinates: [[[f32::INFINITY; 16]; 3]; 2], rows: [[NO_ROW; 16]; 2] };
        for ((&row, point), lane) in rows.iter().zip(points).zip(ranks(simd, rows)) {
            let (half, lane) = (lane as usize / 16 % 2, lane as usize % 16);
            leaf.rows[half][lane] = row as u32;
            (0..3).for_each(|axis| leaf.coordinates[half][axis][lane] = point[axis]);
        }
        let none = f32x16::splat(simd, f32::NEG_INFINITY);
        for axis in 0..3 {
            let first = f32x16::load_array_ref(simd, &leaf.coordinates[0][axis]);
            let second = f32x16::load_array_ref(simd, &leaf.coordinates[1][axis]);
            node.min[axis][child] = first.min(second).reduce_min();
            let first = first.simd_eq(f32::INFINITY).select(none, first);
            node.max[axis][child] = first.max(second.simd_eq(f32::INFINITY).select(none, second)).reduce_max();
        }
        node.first_rows[child] = leaf.row(0);
    }
}

/// Each row's place among a leaf's rows.
#[inline(always)]
pub fn ranks<S: Simd>(simd: S, rows: &[u64]) -> [u32; LEAF] {
    let mut padded = [NO_ROW; LEAF];
    padded.iter_mut().zip(rows).for_each(|(slot, &row)| *slot = row as u32);
    let mut ranks = [0; LEAF];
    for (own, ranks) in padded.chunks(16).zip(ranks.chunks_mut(16)) {
        let (own, mut rank) = (u32x16::from_slice(simd, own), u32x16::splat(simd, 0));
        for other in padded {
            rank -= own.simd_gt(other).to_vector().bitcast::<u32x16<S>>();
        }
        rank.store_slice(ranks);
    }
    ranks
}
