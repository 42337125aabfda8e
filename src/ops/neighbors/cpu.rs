//! kNN and ball query on the CPU. Queries are taken in spatial order, a leaf of their own BVH at a time: by `packets`
//! where that is faster, and else one by one by `traversal`.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::nearby::Nearby;
use super::sets::{Buffered, Closest, Registers, ResultSet};
use super::slices::NeighborsOut;
use super::traversal::{KeyFormat, Traversal};
use super::{Neighbors, Search, packets};
use crate::cloud::NO_ROW;
use crate::geom::{Point, is_finite};
use crate::memory::zeroed;
use crate::ops::atomic_output::atomic_words;
use crate::simd;
use crate::spatial::{Bvh, Leaf, lanes};

/// The next leaf of queries expects its neighbors within this many times the last one's largest squared distance.
const MARGIN_GROWTH: f32 = 1.3;

/// An array of results up to this long stays in cache by itself.
const CACHED_ELEMENTS: usize = 1 << 20;

/// Where results go. Queries finish in spatial order, so results are scattered to atomics.
#[derive(Clone, Copy)]
struct Sink<'a> {
    /// Takes a query's row and its k keys.
    store: &'a (dyn Fn(usize, &[u64]) + Sync),
    /// The arrays that `store` writes, each with its elements per query.
    arrays: &'a [(&'a [AtomicU32], usize)],
}

impl Sink<'_> {
    /// Reads where a leaf's results will go. Those cache misses overlap, which the misses of stores do not.
    fn prefetch(&self, leaf: &Leaf) {
        for &(array, width) in self.arrays.iter().filter(|(array, _)| array.len() > CACHED_ELEMENTS) {
            let mut seen = 0;
            for &row in leaf.rows.as_flattened().iter().take_while(|&&row| row != NO_ROW) {
                let results = &array[row as usize * width..][..width];
                seen |= results[0].load(Relaxed) | results[width / 2].load(Relaxed) | results[width - 1].load(Relaxed);
            }
            std::hint::black_box(seen);
        }
    }
}

/// The neighbors among `targets` of each of `points`, which `queries` indexes.
pub fn search(targets: &Bvh, points: &[Point], queries: &Bvh, search: Search) -> Neighbors {
    let mut found = Neighbors::zeros(points.len(), search.k);
    let out = NeighborsOut::new(found.rows.as_mut_slice().into());
    let out = out.with_distances(&mut found.distances, false).with_counts(&mut found.counts);
    search_into(targets, points, queries, search, out);
    found
}

/// [`search`], into results that have room for every query.
pub fn search_into(targets: &Bvh, points: &[Point], queries: &Bvh, search: Search, out: NeighborsOut) {
    let (k, format) = (search.k, KeyFormat::of(search));
    let store = |query: usize, keys: &[u64]| {
        if keys.last().is_some_and(|&key| key < format.limit) {
            return out.store(query, k, k, keys.iter().map(|&key| format.decode(key)));
        }
        let count = keys.partition_point(|&key| key < format.limit);
        let filler = if search.pad && count > 0 { format.decode(keys[0]) } else { (NO_ROW, f32::INFINITY) };
        out.store(query, k, count, (0..k).map(|place| if place < count { format.decode(keys[place]) } else { filler }));
    };
    let arrays = [out.rows.words(k), (out.distances.unwrap_or_default(), k), (out.counts.unwrap_or_default(), 1)];
    let arrays = arrays.map(|(array, width)| (&array[..array.len().min(points.len() * width)], width));
    search_all(targets, points, queries, search, Sink { store: &store, arrays: &arrays });
}

/// Each point's squared distance to the nearest of `targets`, which is not empty; NaN for a non-finite point.
pub fn nearest_squared(targets: &Bvh, points: &[Point], queries: &Bvh) -> Vec<f32> {
    let mut squared = zeroed::<f32>(points.len());
    let nearest = atomic_words(&mut squared);
    let store =
        |query: usize, keys: &[u64]| nearest[query].store(keys.first().map_or(!0, |key| (key >> 31) as u32), Relaxed);
    search_all(targets, points, queries, Search::nearest(1), Sink { store: &store, arrays: &[] });
    squared
}

/// Gives `sink` no keys for a non-finite query.
fn search_all(targets: &Bvh, points: &[Point], queries: &Bvh, search: Search, sink: Sink) {
    let search_finite = match search.k {
        1 => search_finite::<Closest>,
        2..=4 => search_finite::<Registers<1>>,
        5..=16 => search_finite::<Registers<4>>,
        17..=32 => search_finite::<Registers<8>>,
        33..=64 => search_finite::<Registers<16>>,
        _ => search_finite::<Buffered>,
    };
    search_finite(targets, queries, search, packets::are_faster(targets, queries, search), sink);
    if queries.len < points.len() {
        (0..points.len()).filter(|&row| !is_finite(points[row])).for_each(|row| (sink.store)(row, &[]));
    }
}

fn search_finite<R: ResultSet>(targets: &Bvh, queries: &Bvh, search: Search, by_packets: bool, sink: Sink) {
    let (leaves, step) = (queries.leaves.len(), queries.leaves_per_task());
    // Leaves with the same bounds hold copies of one query, which stay in one task.
    let divides = |&leaf: &usize| leaf == 0 || queries.leaf_entry(leaf - 1).0 != queries.leaf_entry(leaf).0;
    let starts: Vec<_> = (0..leaves).step_by(step).filter(divides).chain([leaves]).collect();
    (starts.par_windows(2).with_max_len(1))
        .for_each(|task| search_leaves::<R>(targets, queries, task[0]..task[1], search, by_packets, sink));
}

fn search_leaves<R: ResultSet>(
    targets: &Bvh,
    queries: &Bvh,
    numbers: Range<usize>,
    search: Search,
    by_packets: bool,
    sink: Sink,
) {
    let format = KeyFormat::of(search);
    let mut traversal = Traversal::<R>::new(targets, format, search.k);
    let (mut keys, mut nearby) = (vec![0; search.k], Nearby::default());
    let mut margin = search.radius.map_or(0.0, |_| format.radius_squared);
    let leaves = &queries.leaves[numbers.clone()];
    dispatch!(simd::level(), simd => {
        let mut unanswered: Vec<_> = leaves.iter().map(Leaf::filled_lanes).collect();
        for ((place, leaf), number) in leaves.iter().enumerate().zip(numbers) {
            if unanswered[place] == 0 {
                continue;
            }
            sink.prefetch(leaf);
            // Copies of a query are adjacent on the curve, so many of them fill a leaf. A scan's missing returns are
            // such copies, and from the middle of a sphere each would visit every leaf.
            let has_copies = queries.is_one_point(number) || queries.is_one_point(number + 1);
            let is_packet = by_packets && !has_copies && unanswered[place] == leaf.filled_lanes();
            if is_packet && packets::answer(simd, targets, queries, number, search.k, format.limit, sink.store) {
                continue;
            }
            nearby.find(simd, targets, &queries.leaf_entry(number).0, margin);
            let mut farthest = 0f32;
            while let Some(lane) = lanes(unanswered[place]).next() {
                traversal.run(simd, leaf.point(lane), &nearby);
                farthest = farthest.max(traversal.cutoff_squared());
                traversal.set.finish(&mut keys);
                if has_copies {
                    answer_copies(simd, &leaves[place..], &mut unanswered[place..], leaf.point(lane), &keys, sink);
                } else {
                    unanswered[place] &= !(1 << lane);
                    (sink.store)(leaf.row(lane) as usize, &keys);
                }
            }
            margin = (MARGIN_GROWTH * farthest).min(format.radius_squared);
        }
    });
}

/// Gives `keys` to the unanswered lanes that hold `query`, up to the first leaf that has none.
#[simd]
fn answer_copies<S: Simd>(simd: S, leaves: &[Leaf], unanswered: &mut [u64], query: Point, keys: &[u64], sink: Sink) {
    for (leaf, unanswered) in leaves.iter().zip(unanswered) {
        let copies = leaf.lanes_at(simd, query) & *unanswered;
        if copies == 0 {
            return;
        }
        *unanswered &= !copies;
        lanes(copies).for_each(|lane| (sink.store)(leaf.row(lane) as usize, keys));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;
    use crate::ops::neighbors::sets::{Offer, key};

    static SEARCHES: AtomicUsize = AtomicUsize::new(0);

    /// Counts the queries that are searched to the end.
    struct Counting(Closest);

    impl ResultSet for Counting {
        fn new(k: usize) -> Self {
            Self(Closest::new(k))
        }

        fn reset(&mut self, limit: u64) {
            self.0.reset(limit);
        }

        fn worst(&self) -> u64 {
            self.0.worst()
        }

        fn offer<S: Simd>(&mut self, simd: S, offer: &Offer<S>) {
            self.0.offer(simd, offer);
        }

        fn finish(&mut self, sorted: &mut [u64]) {
            SEARCHES.fetch_add(1, Relaxed);
            self.0.finish(sorted);
        }
    }

    #[test]
    fn copies_of_a_query_are_searched_once() {
        let on_circle = |row: usize, radius: f32| [radius * (row as f32).cos(), radius * (row as f32).sin(), 0.0];
        let targets: Vec<_> = (0..200).map(|row| on_circle(row, 1.0)).collect();
        let distinct = 500;
        let query = |row: usize| match row % 100 {
            0 => on_circle(row, row as f32 / 1e4 + 0.1),
            1..50 => [0.0; 3],
            _ => [-0.0, 0.0, 0.0],
        };
        let queries: Vec<_> = (0..100 * distinct).map(query).collect();
        let answers = AtomicUsize::new(0);
        let store = |row: usize, keys: &[u64]| {
            let each = targets.iter().zip(0..);
            let plain =
                each.map(|(&target, at)| key(crate::geom::distance_squared(target, queries[row]).to_bits(), at));
            assert_eq!(keys, [plain.min().unwrap()], "row {row}");
            answers.fetch_add(1, Relaxed);
        };
        let (bvh, sink) = (Bvh::build(&targets, queries.len()), Sink { store: &store, arrays: &[] });
        search_finite::<Counting>(&bvh, &Bvh::of_queries(&queries), Search::nearest(1), false, sink);
        assert_eq!(answers.into_inner(), queries.len());
        // A leaf at either end of the copies may fall to another task.
        let searches = SEARCHES.load(Relaxed);
        assert!((distinct + 1..=distinct + 3).contains(&searches), "{searches} searches");
    }
}
