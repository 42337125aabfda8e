//! The few nearest neighbors of dense queries, by packet traversal: 16 queries walk the BVH as one, and each lane keeps
//! its sorted list in registers.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};
use fearless_simd_macros::simd;

use super::sets::{LOW_BITS, key};
use super::{Order, Search};
use crate::spatial::packet::{Collector, Packet, halve};
use crate::spatial::{Bvh, lanes};

/// With longer lists, inserting in every lane costs what sharing the walk saves.
const MOST_NEIGHBORS: usize = 3;
/// Sparser queries share too few leaves.
const MOST_TARGETS_PER_QUERY: usize = 2;
/// A packet that needs more leaves than this is spread out, and its queries are quicker one by one.
const MOST_LEAVES: usize = 32;

pub fn are_faster(targets: &Bvh, queries: &Bvh, search: Search) -> bool {
    search.order == Order::Nearest && search.k <= MOST_NEIGHBORS && targets.len / MOST_TARGETS_PER_QUERY <= queries.len
}

/// Gives `store` the row of each query of a leaf and its `k` smallest keys below `limit`; or gives up, storing nothing.
#[inline(always)]
pub fn answer<S: Simd>(
    simd: S,
    targets: &Bvh,
    queries: &Bvh,
    leaf: usize,
    k: usize,
    limit: u64,
    store: &dyn Fn(usize, &[u64]),
) -> bool {
    match k {
        1 => answer_with::<S, 1>(simd, targets, queries, leaf, k, limit, store),
        _ => answer_with::<S, MOST_NEIGHBORS>(simd, targets, queries, leaf, k, limit, store),
    }
}

#[simd]
fn answer_with<S: Simd, const K: usize>(
    simd: S,
    targets: &Bvh,
    queries: &Bvh,
    leaf: usize,
    k: usize,
    limit: u64,
    store: &dyn Fn(usize, &[u64]),
) -> bool {
    let halves = halve(simd, queries, leaf);
    let packets = [Packet::new(simd, targets, &halves, 0), Packet::new(simd, targets, &halves, 1)];
    let mut lists = [Nearest::<S, K>::new(simd, limit); 2];
    for (packet, list) in packets.iter().zip(&mut lists).filter(|(packet, _)| packet.rows().next().is_some()) {
        packet.search_from_root(simd, list);
    }
    if lists.iter().any(|list| list.leaves > MOST_LEAVES) {
        return false;
    }
    for (packet, list) in packets.iter().zip(&lists) {
        for (lane, row) in packet.rows() {
            let key_at = |place: usize| key(list.squared[place].as_slice()[lane], list.rows[place].as_slice()[lane]);
            store(row, &std::array::from_fn::<_, K, _>(key_at)[..k]);
        }
    }
    true
}

/// Each lane's `K` nearest points so far, in order.
#[derive(Clone, Copy)]
struct Nearest<S: Simd, const K: usize> {
    squared: [u32x16<S>; K],
    rows: [u32x16<S>; K],
    cutoff: u32,
    /// How many were offered.
    leaves: usize,
}

impl<S: Simd, const K: usize> Nearest<S, K> {
    #[inline(always)]
    fn new(simd: S, limit: u64) -> Self {
        let (squared, row) = ((limit >> 31) as u32, limit as u32 & LOW_BITS);
        let (cutoff, squared, rows) = (squared + 1, [u32x16::splat(simd, squared); K], [u32x16::splat(simd, row); K]);
        Self { squared, rows, cutoff, leaves: 0 }
    }

    #[inline(always)]
    fn insert(&mut self, squared: u32x16<S>, row: u32) {
        let rows = u32x16::splat(squared.simd, row);
        // From the end, so that each place still sees the old entry before it.
        for place in (0..K).rev() {
            let (mut arriving, mut arriving_rows) = (squared, rows);
            if let Some(before) = place.checked_sub(1) {
                arriving = squared.max(self.squared[before]);
                arriving_rows = self.precedes(squared, row, before).select(self.rows[before], rows);
            }
            self.rows[place] = self.precedes(squared, row, place).select(arriving_rows, self.rows[place]);
            self.squared[place] = arriving.min(self.squared[place]);
        }
    }

    /// The lanes in which a point comes before the entry at `place`.
    #[inline(always)]
    fn precedes(&self, squared: u32x16<S>, row: u32, place: usize) -> mask32x16<S> {
        squared.simd_lt(self.squared[place]) | (squared.simd_eq(self.squared[place]) & self.rows[place].simd_gt(row))
    }
}

impl<S: Simd, const K: usize> Collector<S> for Nearest<S, K> {
    #[inline(always)]
    fn cutoff(&self) -> u32 {
        self.cutoff
    }

    #[inline(always)]
    fn needs(&self, squared: u32x16<S>, row: u32) -> bool {
        self.precedes(squared, row, K - 1).any_true()
    }

    #[inline(always)]
    fn offer(&mut self, packet: &Packet<S>, number: usize, offered: u64) {
        let (leaf, mut list) = (&packet.bvh.leaves[number], *self);
        for lane in lanes(offered).map(|lane| lane % 32) {
            list.insert(packet.squared_distances_to(leaf.point(lane)), leaf.row(lane));
        }
        list.leaves += 1;
        list.cutoff = if list.leaves > MOST_LEAVES { 0 } else { list.squared[K - 1].reduce_max() + 1 };
        *self = list;
    }
}
