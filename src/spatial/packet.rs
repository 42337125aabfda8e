//! Packet traversal on the CPU: 16 points that lie together walk a BVH as one, each in a lane of a vector.
//!
//! Squared distances are handled as their bits, which order the same.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use fearless_simd_macros::simd;

use super::bvh::{Bvh, FAN, Leaf, ranks};
use crate::cloud::NO_ROW;
use crate::geom::{Bounds, Point};

/// What a traversal offers the cloud's points to.
pub trait Collector<S: Simd> {
    /// No lane needs a point at this squared distance or more.
    fn cutoff(&self) -> u32;
    /// Whether some lane may need a point at these squared distances or more, in this row or a later one.
    fn needs(&self, squared: u32x16<S>, row: u32) -> bool;
    /// Offers these `lanes` of the leaf of this number.
    fn offer(&mut self, packet: &Packet<S>, leaf: usize, lanes: u64);
}

/// Up to 16 points of one leaf. Spare lanes repeat the first point, and have no row.
pub struct Packet<'a, S: Simd> {
    pub bvh: &'a Bvh,
    pub coordinates: [f32x16<S>; 3],
    rows: [u32; 16],
    /// The leaf of `bvh` that holds the points, if they are its own.
    leaf: usize,
    bounds: Bounds,
}

/// A leaf's points in order along its longest side, so that each half is compact and needs few other leaves.
#[simd]
pub fn halve<S: Simd>(simd: S, bvh: &Bvh, number: usize) -> Leaf {
    let (leaf, bounds) = (&bvh.leaves[number], bvh.leaf_entry(number).0);
    let side = |axis: usize| bounds.max[axis] - bounds.min[axis];
    let longest = (1..3).fold(0, |longest, axis| if side(axis) > side(longest) { axis } else { longest });
    let keys: [u64; 32] = std::array::from_fn(|lane| {
        let along = (leaf.coordinates[lane / 16][longest][lane % 16] - bounds.min[longest]).abs();
        u64::from(along.to_bits() & !31) | lane as u64
    });
    let mut halves = *leaf;
    for (lane, rank) in ranks(simd, &keys).into_iter().enumerate() {
        let (half, place) = (rank as usize / 16 % 2, rank as usize % 16);
        halves.rows[half][place] = leaf.row(lane);
        (0..3).for_each(|axis| halves.coordinates[half][axis][place] = leaf.coordinates[lane / 16][axis][lane % 16]);
    }
    halves
}

impl<'a, S: Simd> Packet<'a, S> {
    /// One of the `halves` of a leaf, to search `bvh`.
    #[inline(always)]
    pub fn new(simd: S, bvh: &'a Bvh, halves: &Leaf, half: usize) -> Self {
        let rows = halves.rows[half];
        let is_spare = u32x16::load_array(simd, rows).simd_eq(NO_ROW);
        let (mut coordinates, mut bounds) = ([f32x16::splat(simd, 0.0); 3], Bounds::EMPTY);
        for (axis, values) in halves.coordinates[half].iter().enumerate() {
            let values = is_spare.select(f32x16::splat(simd, values[0]), f32x16::load_array_ref(simd, values));
            (coordinates[axis], bounds.min[axis], bounds.max[axis]) =
                (values, values.reduce_min(), values.reduce_max());
        }
        Self { bvh, coordinates, rows, leaf: 0, bounds }
    }

    /// Like [`Packet::new`], for the `halves` of `bvh`'s own `leaf`.
    #[inline(always)]
    pub fn of_leaf(simd: S, bvh: &'a Bvh, leaf: usize, halves: &Leaf, half: usize) -> Self {
        Self { leaf, ..Self::new(simd, bvh, halves, half) }
    }

    /// Each lane that holds a point, with its row.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (usize, usize)> {
        self.rows.iter().take_while(|&&row| row != NO_ROW).map(|&row| row as usize).enumerate()
    }

    /// From each lane's point to `point`.
    #[inline(always)]
    pub fn offsets_to(&self, point: Point) -> [f32x16<S>; 3] {
        let [x, y, z] = self.coordinates;
        [point[0] - x, point[1] - y, point[2] - z]
    }

    #[inline(always)]
    pub fn squared_distances_to(&self, point: Point) -> u32x16<S> {
        squared_length(self.offsets_to(point))
    }

    /// Offers `collector` every point that it needs: the packet's own leaf first, and then ever larger subtrees around it.
    #[inline(always)]
    pub fn search(&self, simd: S, collector: &mut impl Collector<S>) {
        self.scan(simd, self.leaf, collector);
        let mut child = self.leaf;
        for level in 0..self.bvh.levels.len() {
            visit(simd, self, collector, level, child / FAN, child % FAN);
            child /= FAN;
        }
    }

    /// Like [`Packet::search`], in a BVH of other points.
    #[inline(always)]
    pub fn search_from_root(&self, simd: S, collector: &mut impl Collector<S>) {
        visit(simd, self, collector, self.bvh.root_level(), 0, FAN);
    }

    /// Offers the points of a leaf that are nearer to the packet's box than the cutoff.
    #[inline(always)]
    fn scan(&self, simd: S, number: usize, collector: &mut impl Collector<S>) {
        let (leaf, mut lanes) = (&self.bvh.leaves[number], 0);
        for (half, [x, y, z]) in leaf.coordinates.iter().enumerate() {
            let points = [(*x).simd_into(simd), (*y).simd_into(simd), (*z).simd_into(simd)];
            let is_filled = u32x16::load_array_ref(simd, &leaf.rows[half]).simd_ne(NO_ROW);
            lanes |= (lower_bounds(points, &self.bounds).simd_lt(collector.cutoff()) & is_filled).to_bitmask()
                << (16 * half);
        }
        collector.offer(self, number, lanes);
    }
}

#[inline(always)]
pub fn squared_length<S: Simd>([x, y, z]: [f32x16<S>; 3]) -> u32x16<S> {
    ((x * x + y * y) + z * z).to_bits()
}

/// The squared distances from 16 points to a box.
#[inline(always)]
fn lower_bounds<S: Simd>([x, y, z]: [f32x16<S>; 3], Bounds { min, max }: &Bounds) -> u32x16<S> {
    squared_length([x.max(min[0]).min(max[0]) - x, y.max(min[1]).min(max[1]) - y, z.max(min[2]).min(max[2]) - z])
}

/// Visits a node's children but for the one in lane `done`, nearest to the packet's middle first. The packet's box rules
/// out most at once, and one is entered only if some lane needs it.
#[simd]
fn visit<S: Simd, C: Collector<S>>(
    simd: S,
    packet: &Packet<S>,
    collector: &mut C,
    level: usize,
    number: usize,
    done: usize,
) {
    let node = &packet.bvh.levels[level][number];
    let (numbers, never) = (u32x16::from_fn(simd, |lane| lane as u32), u32x16::splat(simd, u32::MAX));
    let bounds = node.lower_bounds_from_box(simd, &packet.bounds).to_bits();
    let exists = u32x16::load_array_ref(simd, &node.first_rows).simd_ne(NO_ROW);
    let is_open = exists & numbers.simd_ne(done as u32) & bounds.simd_lt(collector.cutoff());
    if is_open.all_false() {
        return;
    }
    let middle = std::array::from_fn(|axis| 0.5 * packet.bounds.min[axis] + 0.5 * packet.bounds.max[axis]);
    // With its lane in the lowest bits, the least priority says where it is.
    let mut waiting = is_open.select((node.lower_bounds(simd, middle).to_bits() & !(FAN as u32 - 1)) | numbers, never);
    loop {
        let least = waiting.reduce_min();
        if least == u32::MAX {
            return;
        }
        waiting = waiting.simd_eq(least).select(never, waiting);
        let lane = least as usize % FAN;
        let (child, first_row) = node.child(lane);
        if !collector.needs(lower_bounds(packet.coordinates, &child), first_row) {
            continue;
        }
        match level {
            0 => packet.scan(simd, number * FAN + lane, collector),
            _ => visit(simd, packet, collector, level - 1, number * FAN + lane, FAN),
        }
        waiting = bounds.simd_lt(collector.cutoff()).select(waiting, never);
    }
}
