//! Result sets: each keeps the k smallest keys that it is offered.
//!
//! A key is two 31-bit numbers, the one that decides first above the other: a distance's bits and a row.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, u32x16};

use crate::spatial::lanes;

pub const LOW_BITS: u32 = (1 << 31) - 1;

#[inline(always)]
pub fn key(primary: u32, secondary: u32) -> u64 {
    u64::from(primary) << 31 | u64::from(secondary & LOW_BITS)
}

/// One leaf's keys, and the lanes whose primary is no greater than that of the set's worst.
pub struct Offer<S: Simd> {
    pub primaries: [u32x16<S>; 2],
    pub secondaries: [u32x16<S>; 2],
    pub hopeful: u64,
}

impl<S: Simd> Offer<S> {
    #[inline(always)]
    fn key(&self, lane: usize) -> u64 {
        key(self.primaries[lane / 16 % 2].as_slice()[lane % 16], self.secondaries[lane / 16 % 2].as_slice()[lane % 16])
    }
}

pub trait ResultSet {
    fn new(k: usize) -> Self;
    /// Empties the set. Only keys below `limit` will count.
    fn reset(&mut self, limit: u64);
    /// The key that a candidate must be below.
    fn worst(&self) -> u64;
    fn offer<S: Simd>(&mut self, simd: S, offer: &Offer<S>);
    /// Writes the k smallest keys in order, filled up with the limit.
    fn finish(&mut self, sorted: &mut [u64]);
}

/// k = 1.
pub struct Closest(u64);

impl ResultSet for Closest {
    fn new(_: usize) -> Self {
        Self(0)
    }

    #[inline(always)]
    fn reset(&mut self, limit: u64) {
        self.0 = limit;
    }

    #[inline(always)]
    fn worst(&self) -> u64 {
        self.0
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, _: S, offer: &Offer<S>) {
        let [first, second] = offer.primaries;
        let least = first.min(second).reduce_min();
        let lane = (first.simd_eq(least).to_bitmask() | second.simd_eq(least).to_bitmask() << 16).trailing_zeros();
        self.0 = self.0.min(offer.key(lane as usize));
    }

    #[inline(always)]
    fn finish(&mut self, sorted: &mut [u64]) {
        sorted[0] = self.0;
    }
}

/// k up to 4 × `VECTORS`: a sorted list in registers, into which a key is inserted without a branch.
///
/// Keys order the same when read as `f64`, which has a vector minimum and maximum on every CPU. Element i is lane
/// `i / VECTORS` of vector `i % VECTORS`, so each element's predecessor is the vector before it. Spare elements come
/// first and are zero, so the worst key is always the last.
pub struct Registers<const VECTORS: usize> {
    list: [[f64; 4]; VECTORS],
    spare: usize,
}

impl<const VECTORS: usize> ResultSet for Registers<VECTORS> {
    fn new(k: usize) -> Self {
        Self { list: [[0.0; 4]; VECTORS], spare: 4 * VECTORS - k }
    }

    #[inline(always)]
    fn reset(&mut self, limit: u64) {
        self.list = [[f64::from_bits(limit); 4]; VECTORS];
        (0..self.spare).for_each(|index| self.list[index % VECTORS][index / VECTORS] = 0.0);
    }

    #[inline(always)]
    fn worst(&self) -> u64 {
        self.list[VECTORS - 1][3].to_bits()
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, offer: &Offer<S>) {
        let mut list = [f64x4::splat(simd, 0.0); VECTORS];
        for (vector, stored) in list.iter_mut().zip(&self.list) {
            *vector = f64x4::load_array_ref(simd, stored);
        }
        for lane in lanes(offer.hopeful) {
            let key = f64x4::splat(simd, f64::from_bits(offer.key(lane)));
            let mut before = list[VECTORS - 1].shift_elements_right::<1>(0.0);
            for vector in &mut list {
                (*vector, before) = (vector.min(before.max(key)), *vector);
            }
        }
        for (vector, stored) in list.iter().zip(&mut self.list) {
            vector.store_array(stored);
        }
    }

    #[inline(always)]
    fn finish(&mut self, sorted: &mut [u64]) {
        for (key, index) in sorted.iter_mut().zip(self.spare..) {
            *key = self.list[index % VECTORS][index / VECTORS % 4].to_bits();
        }
    }
}

/// Any k: collects keys, and cuts back to the k smallest whenever it holds half as many again.
pub struct Buffered {
    keys: Vec<u64>,
    k: usize,
    limit: u64,
    worst: u64,
}

impl ResultSet for Buffered {
    fn new(k: usize) -> Self {
        Self { keys: Vec::with_capacity(2 * k), k, limit: 0, worst: 0 }
    }

    fn reset(&mut self, limit: u64) {
        self.keys.clear();
        (self.limit, self.worst) = (limit, limit);
    }

    #[inline(always)]
    fn worst(&self) -> u64 {
        self.worst
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, _: S, offer: &Offer<S>) {
        self.keys.extend(lanes(offer.hopeful).map(|lane| offer.key(lane)).filter(|&key| key < self.worst));
        if self.keys.len() > self.k + self.k / 2 {
            self.worst = *self.keys.select_nth_unstable(self.k - 1).1;
            self.keys.truncate(self.k);
        }
    }

    fn finish(&mut self, sorted: &mut [u64]) {
        self.keys.sort_unstable();
        self.keys.resize(self.k, self.limit);
        sorted.copy_from_slice(&self.keys);
    }
}
