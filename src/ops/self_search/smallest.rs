//! The smallest keys of each lane of a packet. Keys arrive eight at a time and are merged in by sorting networks (Batcher,
//! "Sorting Networks and Their Applications", 1968), so all lanes work at once and none branches.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use fearless_simd_macros::simd;

use crate::spatial::lanes;
use crate::spatial::packet::{Collector, Packet};

/// Above every key.
pub const NONE: u32 = u32::MAX;
const BLOCK: usize = 8;

/// How points become keys. A key must not fall as the distance or the row rises.
pub trait Ranking<S: Simd>: Copy {
    fn keys(self, squared: u32x16<S>, row: u32) -> u32x16<S>;
    /// The squared distances from which on no key is below `worst`.
    fn cutoff(self, worst: u32x16<S>) -> u32x16<S>;
}

/// The key is the squared distance.
#[derive(Clone, Copy)]
pub struct ByDistance;

impl<S: Simd> Ranking<S> for ByDistance {
    #[inline(always)]
    fn keys(self, squared: u32x16<S>, _: u32) -> u32x16<S> {
        squared
    }

    #[inline(always)]
    fn cutoff(self, worst: u32x16<S>) -> u32x16<S> {
        worst
    }
}

/// The result of a search, and its memory, which the next one reuses.
pub struct Smallest<S: Simd> {
    blocks: Vec<[u32x16<S>; BLOCK]>,
    /// Less than a block between leaves.
    waiting: [u32x16<S>; BLOCK + 32],
    /// Leaves by number, with the lanes whose keys were ever among the smallest.
    taken: Vec<(usize, u64)>,
}

impl<S: Simd> Smallest<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { blocks: Vec::new(), waiting: [u32x16::splat(simd, NONE); _], taken: Vec::new() }
    }

    /// Each lane's `k` smallest keys below `limit`, in order, filled up with `limit`.
    #[simd]
    pub fn find(
        &mut self,
        simd: S,
        packet: &Packet<S>,
        ranking: impl Ranking<S>,
        k: usize,
        limit: u32,
    ) -> &[u32x16<S>] {
        let worst = u32x16::splat(simd, limit);
        self.blocks.resize_with(k.div_ceil(BLOCK), || [worst; BLOCK]);
        self.blocks.as_flattened_mut().fill(worst);
        self.taken.clear();
        let cutoff = ranking.cutoff(worst).reduce_max();
        let mut search = Selection { smallest: self, ranking, k, worst, cutoff, waiting: 0 };
        packet.search(simd, &mut search);
        let waiting = search.waiting;
        if waiting > 0 {
            self.waiting[waiting..waiting + BLOCK].fill(u32x16::splat(simd, NONE));
            merge(simd, &mut self.blocks, &self.waiting);
        }
        &self.blocks.as_flattened()[..k]
    }

    /// Leaves by number, with lanes that include every point whose key the last search returned.
    #[inline(always)]
    pub fn candidates(&self) -> &[(usize, u64)] {
        &self.taken
    }
}

/// Merges a block of keys in any order into sorted `blocks`.
#[simd]
fn merge<S: Simd>(_: S, blocks: &mut [[u32x16<S>; BLOCK]], arriving: &[u32x16<S>]) {
    let mut keys = [arriving[0]; 2 * BLOCK];
    keys[BLOCK..].copy_from_slice(&arriving[..BLOCK]);
    sort_upper_half(&mut keys);
    let Some((last, others)) = blocks.split_last_mut() else { return };
    // In a long list, most of the first blocks hold nothing but smaller keys.
    let mut settled = 0;
    while others.len() > settled + 4 && others[settled][BLOCK - 1].simd_le(keys[BLOCK]).all_true() {
        settled += 1;
    }
    for block in &mut others[settled..] {
        merge_into(block, &mut keys);
    }
    // On its own, so that the keys that drop out are not computed.
    merge_into(last, &mut keys);
}

struct Selection<'a, S: Simd, R> {
    smallest: &'a mut Smallest<S>,
    ranking: R,
    k: usize,
    /// What a key must be below. It lags behind the keys that are waiting.
    worst: u32x16<S>,
    cutoff: u32,
    waiting: usize,
}

impl<S: Simd, R: Ranking<S>> Collector<S> for Selection<'_, S, R> {
    #[inline(always)]
    fn cutoff(&self) -> u32 {
        self.cutoff
    }

    #[inline(always)]
    fn needs(&self, squared: u32x16<S>, row: u32) -> bool {
        self.ranking.keys(squared, row).simd_lt(self.worst).any_true()
    }

    #[inline(always)]
    fn offer(&mut self, packet: &Packet<S>, number: usize, offered: u64) {
        let (leaf, smallest) = (&packet.bvh.leaves[number], &mut *self.smallest);
        let (mut waiting, mut taken) = (self.waiting, 0);
        for lane in lanes(offered).map(|lane| lane % 32) {
            let keys = self.ranking.keys(packet.squared_distances_to(leaf.point(lane)), leaf.row(lane));
            let is_taken = keys.simd_lt(self.worst).any_true();
            smallest.waiting[waiting] = keys;
            waiting += usize::from(is_taken);
            taken |= u64::from(is_taken) << lane;
        }
        smallest.taken.push((number, taken));
        if waiting >= BLOCK {
            while waiting >= BLOCK {
                waiting -= BLOCK;
                merge(self.worst.simd, &mut smallest.blocks, &smallest.waiting[waiting..]);
            }
            self.worst = smallest.blocks.as_flattened()[self.k - 1];
            self.cutoff = self.ranking.cutoff(self.worst).reduce_max();
        }
        self.waiting = waiting;
    }
}

/// Puts each pair of `keys` in order.
macro_rules! network {
    ($keys:ident: $($low:literal $high:literal),+) => {
        $(($keys[$low], $keys[$high]) = ($keys[$low].min($keys[$high]), $keys[$low].max($keys[$high]));)+
    };
}

#[inline(always)]
fn sort_upper_half<S: Simd>(keys: &mut [u32x16<S>; 2 * BLOCK]) {
    network!(keys: 8 10, 9 11, 12 14, 13 15, 8 12, 9 13, 10 14, 11 15, 8 9, 10 11, 12 13, 14 15);
    network!(keys: 10 12, 11 13, 9 12, 11 14, 9 10, 11 12, 13 14);
}

/// Of `block` and the upper half of `keys`, both in order, `block` gets the smaller half and `keys` keeps the larger.
#[inline(always)]
fn merge_into<S: Simd>(block: &mut [u32x16<S>; BLOCK], keys: &mut [u32x16<S>; 2 * BLOCK]) {
    keys[..BLOCK].copy_from_slice(block);
    network!(keys: 0 8, 1 9, 2 10, 3 11, 4 12, 5 13, 6 14, 7 15, 4 8, 5 9, 6 10, 7 11);
    network!(keys: 2 4, 3 5, 6 8, 7 9, 10 12, 11 13, 1 2, 3 4, 5 6, 7 8, 9 10, 11 12, 13 14);
    block.copy_from_slice(&keys[..BLOCK]);
}
