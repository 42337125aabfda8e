//! Random rows into a batch, as every operator on features takes them, on either device.

use bytemuck::Pod;
use pcproc::cuda::{Buffer, Segments};
use pcproc::{Gpu, cpu, cuda};

use super::random::Random;
use super::resident::offsets;

/// Rows as a search gives them, with padding that piles up on a few points, and some that name no point.
#[derive(Debug)]
pub struct Links {
    pub points: Vec<usize>,
    pub queries: Vec<usize>,
    pub k: usize,
    /// Each slot's point in the whole batch.
    pub named: Vec<Option<usize>>,
    narrow: Vec<i32>,
    /// Stands in for `narrow`.
    wide: Option<Vec<i64>>,
    packed: bool,
}

impl Links {
    /// `sizes` has each cloud's points and queries. The width and the origin of the row numbers are drawn too.
    pub fn new(sizes: &[[usize; 2]], k: usize, random: &mut Random) -> Self {
        let [points, queries] = [0, 1].map(|side| offsets(sizes.iter().map(|size| size[side])));
        let (wide, packed) = (random.below(2) == 0, random.below(2) == 0);
        let (mut named, mut numbers) = (Vec::new(), Vec::new());
        for (&[size, count], &first) in sizes.iter().zip(&points) {
            let origin = if packed { first as i64 } else { 0 };
            let outside =
                [-1, origin - 1, origin + size as i64, i32::MIN.into(), if wide { origin + (1 << 32) } else { -2 }];
            for _ in 0..count * k {
                let row = match random.below(8) {
                    _ if size == 0 => None,
                    0 => None,
                    1 | 2 => Some(size / 3),
                    3 => Some(size - 1 - random.below(size.min(5))),
                    _ => Some(random.below(size)),
                };
                named.push(row.map(|row| first + row));
                numbers.push(row.map_or_else(|| outside[random.below(outside.len())], |row| origin + row as i64));
            }
        }
        let narrow = numbers.iter().map(|&number| number as i32).collect();
        Self { points, queries, k, named, narrow, wide: wide.then_some(numbers), packed }
    }

    /// The number of points and of queries.
    pub fn totals(&self) -> [usize; 2] {
        [&self.points, &self.queries].map(|offsets| offsets[offsets.len() - 1])
    }

    /// Each slot that names a point, with its query and that point.
    pub fn found(&self) -> impl Iterator<Item = [usize; 3]> {
        self.named.iter().enumerate().filter_map(|(slot, point)| Some([slot, slot / self.k, (*point)?]))
    }

    pub fn on_host(&self) -> cpu::Neighborhoods<'_> {
        let rows: cpu::Rows = self.wide.as_deref().map_or(self.narrow[..].into(), Into::into);
        cpu::Neighborhoods {
            points: &self.points,
            queries: &self.queries,
            k: self.k,
            rows: if self.packed { rows.packed() } else { rows },
        }
    }

    pub fn on_gpu<R>(&self, gpu: &Gpu, work: impl FnOnce(&cuda::Neighborhoods) -> R) -> R {
        let [points, queries] =
            [&self.points, &self.queries].map(|offsets| Segments::from_offsets(gpu, offsets).unwrap());
        let (narrow, wide) = (upload(gpu, &self.narrow), self.wide.as_ref().map(|wide| upload(gpu, wide)));
        let rows: cuda::Rows = wide.as_ref().map_or(narrow.as_slice().into(), |wide| wide.as_slice().into());
        work(&cuda::Neighborhoods {
            points: &points,
            queries: &queries,
            k: self.k,
            rows: if self.packed { rows.packed() } else { rows },
        })
    }
}

pub fn upload<T: Pod>(gpu: &Gpu, values: &[T]) -> Buffer<T> {
    gpu.upload(values).unwrap()
}

/// An output in which what is left unwritten shows.
pub fn poisoned<T: Pod>(len: usize) -> Vec<T> {
    vec![bytemuck::pod_read_unaligned(&vec![0x77; size_of::<T>()]); len]
}

pub fn same_bits<T: Pod>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}
