//! Clouds in device memory, and their indexes. See `kernels/index.cu`.

use std::cell::OnceCell;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::geom::Point;
use crate::gpu::{Buffer, Gpu, Grid, Module, Slice, module};

static KERNELS: Module = module!("index");

const MAX_LEVELS: usize = 6;
const CODE_BITS: u32 = 31;
/// `CROWDED` in the kernels.
const CROWDED: usize = 256;
/// Each refinement shrinks a cell a thousandfold, so this spans all distances that `f32` can square.
const MAX_REFINEMENTS: usize = 13;

/// A batch on the device. Each cloud's index is built when first needed, and then shared.
pub struct Clouds<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) points: Slice<'a, Point>,
    offsets: Vec<usize>,
    indexes: Vec<OnceCell<Index>>,
}

impl<'a> Clouds<'a> {
    /// Packed points, with the offsets of a [`Batch`](crate::Batch).
    pub fn new(gpu: &'a Gpu, points: Slice<'a, Point>, offsets: &[usize]) -> Self {
        Self { gpu, points, offsets: offsets.to_vec(), indexes: offsets[1..].iter().map(|_| OnceCell::new()).collect() }
    }

    /// A batch of one.
    pub fn single(gpu: &'a Gpu, points: Slice<'a, Point>) -> Self {
        Self::new(gpu, points, &[0, points.len()])
    }

    /// The number of clouds.
    pub fn count(&self) -> usize {
        self.indexes.len()
    }

    pub(crate) fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    pub(crate) fn span(&self, cloud: usize) -> Range<usize> {
        self.offsets[cloud]..self.offsets[cloud + 1]
    }

    pub(crate) fn cloud(&self, cloud: usize) -> Slice<'a, Point> {
        self.points.slice(self.span(cloud))
    }

    pub(crate) fn is_indexed(&self, cloud: usize) -> bool {
        self.indexes[cloud].get().is_some()
    }

    /// The index of a cloud that is not empty.
    pub fn index(&self, cloud: usize) -> Result<&Index> {
        match self.indexes[cloud].get() {
            Some(index) => Ok(index),
            None => Index::build(self.gpu, self.cloud(cloud)).map(|index| self.indexes[cloud].get_or_init(|| index)),
        }
    }
}

/// `Tree` in `kernels/index.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tree {
    slots: u64,
    low: u64,
    high: u64,
    pub levels: u32,
    /// Where each level begins; the entry after the last level is the total.
    pub starts: [u32; MAX_LEVELS + 1],
    pub counts: [u32; MAX_LEVELS],
}

pub struct Index {
    pub tree: Tree,
    /// Every row in curve order, non-finite ones last.
    pub order: Buffer<u32>,
    _slots: Buffer<[f32; 4]>,
    _boxes: Buffer<[f32; 4]>,
}

impl Index {
    fn build(gpu: &Gpu, points: Slice<Point>) -> Result<Self> {
        let (len, n) = (points.len(), points.len() as u32);
        let index = Self::allocate(gpu, len)?;
        let (mut keys, mut rows) = (gpu.alloc::<u64>(len)?, gpu.alloc::<u32>(len)?);
        let each_point = Grid::covering(len, 256);
        for refinement in 0..=MAX_REFINEMENTS {
            // Six words of bounds for the cloud or for each crowded cell, then the flag that some cell is crowded.
            let cells = if refinement == 0 { 1 } else { len.div_ceil(CROWDED) };
            let state = gpu.zeros::<u32>(6 * cells + 1)?;
            let crowded = state.slice(6 * cells..6 * cells + 1);
            // SAFETY: keys and rows have an element per point, and the tree's arrays are sized by its counts.
            unsafe {
                if refinement == 0 {
                    let grid = Grid::covering(len, 1024).at_most(gpu.limits().multiprocessors as usize);
                    gpu.launch(&KERNELS, "index_cloud_bounds", grid, &[&points, &n, &state])?;
                    gpu.launch(&KERNELS, "index_cloud_codes", each_point, &[&points, &n, &state, &keys, &rows])?;
                    (keys, rows) = gpu.sort_pairs(keys, rows, CODE_BITS)?;
                } else {
                    let finer = gpu.alloc::<u64>(len)?;
                    gpu.launch(&KERNELS, "index_cell_bounds", each_point, &[&points, &n, &keys, &rows, &state])?;
                    gpu.launch(&KERNELS, "index_cell_codes", each_point, &[&points, &n, &keys, &rows, &state, &finer])?;
                    (keys, rows) = gpu.sort_pairs(finer, rows, CODE_BITS + n.ilog2() + 1)?;
                }
                let grid = Grid::covering(len, 1024);
                gpu.launch(&KERNELS, "index_leaves", grid, &[&points, &n, &keys, &rows, &index.tree, &crowded])?;
                gpu.launch(
                    &KERNELS,
                    "index_upper_levels",
                    Grid::new(usize::from(index.tree.levels > 2), 1024),
                    &[&index.tree],
                )?;
            }
            if state.get(6 * cells)? == 0 {
                break;
            }
        }
        Ok(Self { order: rows, ..index })
    }

    fn allocate(gpu: &Gpu, points: usize) -> Result<Self> {
        let (mut tree, mut count) = (Tree::zeroed(), points);
        while count > 32 || tree.levels < 2 {
            let level = tree.levels as usize;
            count = count.div_ceil(32);
            tree.counts[level] = count as u32;
            tree.starts[level + 1] = tree.starts[level] + count as u32;
            tree.levels += 1;
        }
        let total = tree.starts[tree.levels as usize] as usize;
        let (slots, boxes) = (gpu.alloc(points.next_multiple_of(32))?, gpu.alloc(2 * total)?);
        (tree.slots, tree.low, tree.high) = (slots.address(), boxes.address(), boxes.slice(total..2 * total).address());
        Ok(Self { tree, order: gpu.alloc(0)?, _slots: slots, _boxes: boxes })
    }
}
