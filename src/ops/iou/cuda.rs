//! IoU on a GPU. See `kernels/iou.cu`. No list here is empty.

use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Module, module};
use crate::spatial::boxes::cuda::{DeviceTree, ListView};

static KERNELS: Module = module!("iou");

const THREADS: u32 = 256;

/// The IoU of every pair, row after row.
pub fn matrix(gpu: &Gpu, a: ListView, b: ListView) -> Result<Buffer<f32>> {
    let matrix = gpu.alloc(a.count() * b.count())?;
    // A small matrix gets low tiles, so that it still spreads over the whole GPU.
    let tiles_across = b.count().div_ceil(32);
    let tile_rows = (a.count() * tiles_across / (gpu.limits().multiprocessors as usize * 8)).clamp(1, 32);
    let grid = Grid::warps(a.count().div_ceil(tile_rows) * tiles_across, THREADS);
    // SAFETY: the matrix has a cell for each pair.
    unsafe { gpu.launch(&KERNELS, "iou_matrix", grid, &[&a.raw, &b.raw, &(tile_rows as u32), &matrix])? };
    Ok(matrix)
}

/// The IoU of each row of `a` with the same row of `b`.
pub fn aligned(gpu: &Gpu, a: ListView, b: ListView) -> Result<Buffer<f32>> {
    assert_eq!(a.count(), b.count());
    let overlaps = gpu.alloc(a.count())?;
    // SAFETY: both lists and the result have the same length.
    unsafe { gpu.launch(&KERNELS, "iou_aligned", Grid::covering(a.count(), THREADS), &[&a.raw, &b.raw, &overlaps])? };
    Ok(overlaps)
}

/// For each row of `a`, the key of its best match.
pub fn best(gpu: &Gpu, a: ListView, b: ListView) -> Result<Buffer<u64>> {
    let (tree, keys) = (DeviceTree::build(gpu, b, None)?, gpu.alloc(a.count())?);
    // SAFETY: there is a key for each row of `a`.
    unsafe { gpu.launch(&KERNELS, "iou_best", Grid::warps(a.count(), THREADS), &[&a.raw, &tree.raw(), &keys])? };
    Ok(keys)
}
