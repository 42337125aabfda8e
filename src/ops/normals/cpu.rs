//! Normals on the CPU. A packet first finds how far its k-th neighbors are, and then sums the points up to there.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::plane::{Facing, Moments};
use super::{NormalsOptions, Toward};
use crate::cloud::Batch;
use crate::error::Result;
use crate::geom::{Point, is_finite};
use crate::gpu::require_len;
use crate::ops::atomic_output::atomic_words;
use crate::ops::self_search::ordered_sums;
use crate::ops::self_search::smallest::{ByDistance, NONE, Ranking, Smallest};
use crate::ops::self_search::summary::{Summary, summarize};
use crate::spatial::lanes;
use crate::spatial::packet::{Packet, squared_length};

/// As [`cuda::normals`](crate::cuda::normals).
pub fn normals(
    points: &[Point],
    offsets: &[usize],
    options: &NormalsOptions,
    vectors: &mut [Point],
    curvature: Option<&mut [f32]>,
) -> Result<()> {
    normals_around(points, offsets, None, options, vectors, curvature)
}

/// As [`cuda::normals_around`](super::cuda::normals_around).
pub fn normals_around(
    points: &[Point],
    offsets: &[usize],
    origins: Option<&[[f64; 3]]>,
    options: &NormalsOptions,
    vectors: &mut [Point],
    curvature: Option<&mut [f32]>,
) -> Result<()> {
    options.validate()?;
    let batch = Batch::new(points, offsets)?;
    require_len("origins", origins.map_or(batch.len(), <[_]>::len), batch.len())?;
    let (vectors, curvature) = (atomic_words(vectors.as_flattened_mut()).as_chunks().0, curvature.map(atomic_words));
    require_len("vectors", vectors.len(), points.len())?;
    require_len("curvature", curvature.map_or(points.len(), <[_]>::len), points.len())?;
    (0..batch.len()).into_par_iter().with_max_len(1).for_each(|cloud| {
        let (points, span) = (batch.cloud(cloud), batch.span(cloud));
        let facing = match options.toward {
            Toward::Up => None,
            Toward::Viewpoint(point) => {
                let origin = origins.map_or([0.0; 3], |origins| origins[cloud]);
                Some(Facing { point: std::array::from_fn(|axis| point[axis] - origin[axis]), sign: 1.0 })
            }
            Toward::Outward => Some(Facing { point: centroid(points), sign: -1.0 }),
        };
        let (vectors, curvature) = (&vectors[span.clone()], curvature.map(|curvature| &curvature[span]));
        summarize(points, &Fit { k: options.k, limit: options.limit(), facing, vectors, curvature });
    });
    Ok(())
}

/// As `normals_centroids`.
fn centroid(points: &[Point]) -> [f64; 3] {
    let terms =
        |point @ [x, y, z]: Point| if is_finite(point) { [x.into(), y.into(), z.into(), 1.0] } else { [0.0; 4] };
    let [x, y, z, count] = ordered_sums(points, terms);
    [x / count, y / count, z / count]
}

struct Fit<'a> {
    k: usize,
    limit: u32,
    facing: Option<Facing>,
    vectors: &'a [[AtomicU32; 3]],
    curvature: Option<&'a [AtomicU32]>,
}

impl Summary for Fit<'_> {
    #[inline(always)]
    fn summarize<S: Simd>(&self, simd: S, packet: &Packet<S>, scratch: &mut Smallest<S>) {
        // One more than k shows whether the k-th is tied with a point that must be left out.
        let squared = scratch.find(simd, packet, ByDistance, self.k + 1, self.limit);
        let (mut farthest, mut counts) = (u32x16::splat(simd, 0), u32x16::splat(simd, 0));
        for &squared in &squared[..self.k] {
            let is_real = squared.simd_lt(self.limit);
            (farthest, counts) = (is_real.select(squared, farthest), is_real.select(counts + 1, counts));
        }
        let empty = Moments::new(simd, farthest, counts);
        let moments = if (squared[self.k].simd_eq(farthest) & farthest.simd_ne(0)).any_true() {
            let ranking = ByRowAt(farthest);
            let last = scratch.find(simd, packet, ranking, self.k, NONE)[self.k - 1];
            add_members(last.min(NONE - 1), packet, scratch, ranking, &empty)
        } else {
            add_members(farthest, packet, scratch, ByDistance, &empty)
        };
        let [x, y, z, curvature] = moments.fit(simd, packet.coordinates, self.facing);
        packet.rows().for_each(|(lane, row)| self.store(row, [x[lane], y[lane], z[lane]], curvature[lane]));
    }

    fn leave_out(&self, row: usize) {
        self.store(row, [f32::NAN; 3], f32::NAN);
    }
}

impl Fit<'_> {
    #[inline(always)]
    fn store(&self, row: usize, vector: Point, curvature: f32) {
        self.vectors[row].iter().zip(vector).for_each(|(slot, value)| slot.store(value.to_bits(), Relaxed));
        if let Some(all) = self.curvature {
            all[row].store(curvature.to_bits(), Relaxed);
        }
    }
}

/// Adds the candidates of the last search whose keys are at most `last`.
#[simd]
fn add_members<S: Simd, R: Ranking<S>>(
    last: u32x16<S>,
    packet: &Packet<S>,
    search: &Smallest<S>,
    ranking: R,
    empty: &Moments<S>,
) -> Moments<S> {
    let mut moments = *empty;
    for &(leaf, candidates) in search.candidates() {
        let leaf = &packet.bvh.leaves[leaf];
        for lane in lanes(candidates).map(|lane| lane % 32) {
            let offsets = packet.offsets_to(leaf.point(lane));
            moments.add(offsets, ranking.keys(squared_length(offsets), leaf.row(lane)).simd_le(last));
        }
    }
    moments
}

/// Points nearer than these squared distances come first, and then those exactly there, by row.
#[derive(Clone, Copy)]
struct ByRowAt<S: Simd>(u32x16<S>);

impl<S: Simd> Ranking<S> for ByRowAt<S> {
    #[inline(always)]
    fn keys(self, squared: u32x16<S>, row: u32) -> u32x16<S> {
        let simd = squared.simd;
        let nearer = squared.simd_lt(self.0).select(u32x16::splat(simd, 0), u32x16::splat(simd, NONE));
        squared.simd_eq(self.0).select(u32x16::splat(simd, row + 1), nearer)
    }

    #[inline(always)]
    fn cutoff(self, _: u32x16<S>) -> u32x16<S> {
        self.0 + 1
    }
}
