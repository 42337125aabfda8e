//! kNN and ball queries of a whole batch on the CPU, into the caller's slices.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::Search;
use super::cpu::search_into;
use crate::cloud::Batch;
use crate::error::Result;
use crate::gpu::require_len;
use crate::ops::atomic_output::{RowsOut, atomic_words};
use crate::parallel::with_spin_wait;
use crate::spatial::Bvh;

/// As [`cuda::NeighborsOut`](crate::cuda::NeighborsOut), in host memory.
#[derive(Clone, Copy, Debug)]
pub struct NeighborsOut<'a> {
    pub(super) rows: RowsOut<'a>,
    pub(super) distances: Option<&'a [AtomicU32]>,
    are_squared: bool,
    pub(super) counts: Option<&'a [AtomicU32]>,
    /// Where the searched cloud begins in its batch.
    start: usize,
}

impl<'a> NeighborsOut<'a> {
    /// The rows alone.
    pub fn new(rows: RowsOut<'a>) -> Self {
        Self { rows, distances: None, are_squared: false, counts: None, start: 0 }
    }

    /// Also each neighbor's distance, or its square.
    pub fn with_distances(self, distances: &'a mut [f32], are_squared: bool) -> Self {
        Self { distances: Some(atomic_words(distances)), are_squared, ..self }
    }

    /// Also how many of each query's neighbors are real.
    pub fn with_counts(self, counts: &'a mut [u32]) -> Self {
        Self { counts: Some(atomic_words(counts)), ..self }
    }

    /// Stores a query's `k` rows and squared distances, of which `count` are real.
    #[inline(always)]
    pub(super) fn store(&self, query: usize, k: usize, count: usize, found: impl Iterator<Item = (u32, f32)> + Clone) {
        self.rows.store(query * k, self.start, found.clone().map(|(row, _)| row));
        if let Some(distances) = self.distances {
            for (distance, (_, squared)) in distances[query * k..].iter().zip(found) {
                distance.store(if self.are_squared { squared } else { squared.sqrt() }.to_bits(), Relaxed);
            }
        }
        self.counts.inspect(|counts| counts[query].store(count as u32, Relaxed));
    }

    /// The part from `query` on, for a search of the cloud that begins at `start`.
    pub(crate) fn of_cloud(self, start: usize, query: usize, k: usize) -> Self {
        let distances = self.distances.map(|distances| &distances[query * k..]);
        let counts = self.counts.map(|counts| &counts[query..]);
        Self { rows: self.rows.skip(query * k), distances, counts, start, ..self }
    }
}

/// As [`cuda::neighbors`](crate::cuda::neighbors). Without `queries`, every target is one.
pub fn neighbors(targets: &Batch, queries: Option<&Batch>, search: &Search, out: NeighborsOut) -> Result<()> {
    search.validate()?;
    let (is_own, queries) = (queries.is_none(), queries.unwrap_or(targets));
    targets.require_pair(queries)?;
    let total = queries.points().len();
    require_len("rows", out.rows.len(), total * search.k)?;
    out.distances.map(|distances| require_len("distances", distances.len(), total * search.k)).transpose()?;
    out.counts.map(|counts| require_len("counts", counts.len(), total)).transpose()?;
    (0..targets.len()).into_par_iter().with_max_len(1).for_each(|cloud| {
        let (points, centers) = (targets.cloud(cloud), queries.cloud(cloud));
        let out = out.of_cloud(targets.span(cloud).start, queries.span(cloud).start, search.k);
        with_spin_wait(points.len().max(centers.len()), || {
            let order = || (!is_own).then(|| Bvh::of_queries(centers));
            let (bvh, order) = rayon::join(|| Bvh::build(points, centers.len()), order);
            search_into(&bvh, centers, order.as_ref().unwrap_or(&bvh), *search, out);
        });
    });
    Ok(())
}
