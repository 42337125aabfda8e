//! kNN and ball query on the CPU: a depth-first branch-and-bound traversal of the BVH, as in Roussopoulos, Kelley and
//! Vincent, "Nearest Neighbor Queries" (1995). Queries are taken in spatial order.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, u32x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::nearby::Nearby;
use super::sets::{Closest, Collector, LOW_BITS, Offer, Registers, ResultSet, key};
use super::slices::NeighborsOut;
use super::{Neighbors, Order, Search, packets};
use crate::cloud::NO_ROW;
use crate::geom::{Point, is_finite};
use crate::memory::zeroed;
use crate::ops::scattered::atomic_words;
use crate::simd;
use crate::spatial::{Bvh, FAN, Leaf, Node, lanes};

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
        _ => search_finite::<Collector>,
    };
    search_finite(targets, queries, search, packets::are_faster(targets, queries, search), sink);
    if queries.len < points.len() {
        (0..points.len()).filter(|&row| !is_finite(points[row])).for_each(|row| (sink.store)(row, &[]));
    }
}

fn search_finite<R: ResultSet>(targets: &Bvh, queries: &Bvh, search: Search, by_packets: bool, sink: Sink) {
    let leaves = queries.leaves.len();
    let step = leaves.div_ceil(16 * rayon::current_num_threads()).clamp(4, 256);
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
    let mut traversal = Traversal { bvh: targets, format, query: [0.0; 3], set: R::new(search.k) };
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

/// How distances and rows become keys.
#[derive(Clone, Copy)]
struct KeyFormat {
    by_row: bool,
    radius_squared: f32,
    /// Every real neighbor's key is below this.
    limit: u64,
}

impl KeyFormat {
    fn of(search: Search) -> Self {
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
    fn decode(&self, key: u64) -> (u32, f32) {
        let (high, low) = ((key >> 31) as u32, key as u32 & LOW_BITS);
        if self.by_row { (high, f32::from_bits(low)) } else { (low, f32::from_bits(high)) }
    }
}

struct Traversal<'a, R> {
    bvh: &'a Bvh,
    format: KeyFormat,
    query: Point,
    set: R,
}

impl<R: ResultSet> Traversal<'_, R> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, query: Point, nearby: &Nearby) {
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
    fn cutoff_squared(&self) -> f32 {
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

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
