//! What the CPU paths share: neighborhoods in host memory, and the transposition that lets planes use vectors.

use std::ops::Range;

use bytemuck::Zeroable;
use fearless_simd::dispatch;
use rayon::prelude::*;

use super::Feature;
use super::shape::{Shape, require_32_bits, require_len};
use crate::cloud::{NO_ROW, total_of};
use crate::error::Result;
use crate::simd;

/// The least output that is worth a task of its own.
pub const NUMBERS_PER_TASK: usize = 1 << 14;
/// How many planes are summed side by side.
pub const LANES: usize = 8;

/// An array of row numbers, made `from` a slice of `u32`, `i32` or `i64`.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    numbers: Numbers<'a>,
    packed: bool,
}

#[derive(Clone, Copy, Debug)]
enum Numbers<'a> {
    Narrow(&'a [i32]),
    Wide(&'a [i64]),
}

impl<'a> From<&'a [i64]> for Rows<'a> {
    fn from(numbers: &'a [i64]) -> Self {
        Self { numbers: Numbers::Wide(numbers), packed: false }
    }
}

impl<'a> From<&'a [i32]> for Rows<'a> {
    fn from(numbers: &'a [i32]) -> Self {
        Self { numbers: Numbers::Narrow(numbers), packed: false }
    }
}

impl<'a> From<&'a [u32]> for Rows<'a> {
    fn from(numbers: &'a [u32]) -> Self {
        bytemuck::cast_slice::<_, i32>(numbers).into()
    }
}

impl Rows<'_> {
    /// The same array, with numbers that count from the start of the packed batch, not from that of their own cloud.
    pub fn packed(self) -> Self {
        Self { packed: true, ..self }
    }

    pub(crate) fn len(&self) -> usize {
        match self.numbers {
            Numbers::Narrow(numbers) => numbers.len(),
            Numbers::Wide(numbers) => numbers.len(),
        }
    }

    /// A slot's place among the points of the whole batch, if it lies in `cloud`.
    #[inline(always)]
    pub(crate) fn point(&self, slot: usize, cloud: &Range<usize>) -> Option<usize> {
        let stored = match self.numbers {
            Numbers::Narrow(numbers) => i64::from(numbers[slot]),
            Numbers::Wide(numbers) => numbers[slot],
        };
        let row = stored.cast_unsigned().wrapping_sub(if self.packed { cloud.start as u64 } else { 0 });
        (row < cloud.len() as u64).then(|| cloud.start + row as usize)
    }
}

/// `k` rows for each query, which name points of the same cloud of the batch. A *slot* is one place in `rows`.
#[derive(Clone, Copy, Debug)]
pub struct Neighborhoods<'a> {
    /// Where each cloud that the rows point into begins, and then the total, N.
    pub points: &'a [usize],
    /// The same for as many clouds of queries, M in all.
    pub queries: &'a [usize],
    /// The number of rows for each query: 1 for the picks of a sampler.
    pub k: usize,
    /// M × k rows. One that is -1 or outside its cloud is none.
    pub rows: Rows<'a>,
}

impl Neighborhoods<'_> {
    pub(crate) fn shape(&self) -> Result<Shape> {
        let (points, queries, clouds) = (total_of(self.points)?, total_of(self.queries)?, self.points.len() - 1);
        require_len("queries", self.queries.len(), clouds + 1)?;
        require_len("rows", self.rows.len(), queries.saturating_mul(self.k))?;
        require_32_bits("points", points.max(queries))?;
        let even = |offsets: &[usize]| offsets.windows(2).all(|span| span[1] - span[0] == offsets[1]);
        Ok(Shape { clouds, points, queries, slots: self.rows.len(), equal: even(self.points) && even(self.queries) })
    }

    pub(crate) fn points_of(&self, cloud: usize) -> Range<usize> {
        self.points[cloud]..self.points[cloud + 1]
    }

    pub(crate) fn slots_of(&self, cloud: usize) -> Range<usize> {
        self.queries[cloud] * self.k..self.queries[cloud + 1] * self.k
    }

    /// The slots of `query` that have a point in `cloud`, each with that point.
    #[inline(always)]
    pub(crate) fn found(&self, query: usize, cloud: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        let points = self.points_of(cloud);
        (query * self.k..(query + 1) * self.k).filter_map(move |slot| Some((slot, self.rows.point(slot, &points)?)))
    }

    /// Each slot of a cloud as a row within it, or [`NO_ROW`].
    pub(crate) fn rows_of(&self, cloud: usize) -> Vec<u32> {
        let points = self.points_of(cloud);
        let row = |slot| self.rows.point(slot, &points).map_or(NO_ROW, |point| (point - points.start) as u32);
        self.slots_of(cloud).into_par_iter().with_min_len(NUMBERS_PER_TASK).map(row).collect()
    }
}

/// Calls `fill(scratch, cloud, row, its share of output)` for every row of a batch, in parallel. An inlined `fill` is
/// compiled for the processor's widest vectors.
pub fn for_each_row<T: Send, Scratch: Default>(
    offsets: &[usize],
    output: &mut [T],
    fill: impl Fn(&mut Scratch, usize, usize, &mut [T]) + Sync,
) {
    let Some(width @ 1..) = output.len().checked_div(offsets[offsets.len() - 1]) else { return };
    let per_task = NUMBERS_PER_TASK.div_ceil(width);
    output.par_chunks_mut(per_task * width).enumerate().for_each(|(task, output)| {
        let mut cloud = offsets.partition_point(|&start| start <= task * per_task) - 1;
        let mut scratch = Scratch::default();
        dispatch!(simd::level(), _ => for (row, output) in (task * per_task..).zip(output.chunks_exact_mut(width)) {
            while offsets[cloud + 1] <= row {
                cloud += 1;
            }
            fill(&mut scratch, cloud, row, output);
        });
    });
}

/// Copies `range` of up to [`LANES`] planes of `size` numbers into `vectors`, with a lane for each plane.
#[inline(always)]
pub fn interleave<T: Feature>(planes: &[T], size: usize, range: Range<usize>, vectors: &mut Vec<[T::Sum; LANES]>) {
    let mut buffers: [Vec<T::Sum>; LANES] = Default::default();
    let mut starts = (0..planes.len()).step_by(size).cycle();
    let lanes = buffers.each_mut().map(|buffer| {
        let plane = &planes[starts.next().unwrap_or(0)..];
        &T::widen(&plane[range.clone()], buffer)[..range.len()]
    });
    vectors.resize(range.len(), Zeroable::zeroed());
    for (index, vector) in vectors.iter_mut().enumerate() {
        for (number, lane) in vector.iter_mut().zip(lanes) {
            *number = lane[index];
        }
    }
}

/// The reverse, into each plane from `first` on.
#[inline(always)]
pub fn deinterleave<T: Feature>(vectors: &[[T::Sum; LANES]], planes: &mut [T], size: usize, first: usize) {
    let mut buffer = [T::Sum::zeroed(); 256];
    for (first, vectors) in (first..).step_by(buffer.len()).zip(vectors.chunks(buffer.len())) {
        for (lane, plane) in (0..LANES).zip(planes.chunks_exact_mut(size)) {
            buffer.iter_mut().zip(vectors).for_each(|(sum, vector)| *sum = vector[lane]);
            T::narrow(&mut buffer[..vectors.len()], &mut plane[first..first + vectors.len()]);
        }
    }
}
