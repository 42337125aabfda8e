//! Gridding on a GPU. See `kernels/gridding.cu`.

use bytemuck::{Pod, Zeroable};

use super::{Lattice, validate_backward, validate_cubes};
use crate::error::Result;
use crate::gpu::{Gpu, Grid, Module, Slice, module};
use crate::ops::gather::Coordinate;

static KERNELS: Module = module!("gridding");

const THREADS: u32 = 256;

/// `Lattice` in the kernels, with no padding.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RawLattice([f64; 3], [u32; 3], [u32; 3]);

/// The vertices around each point. Each result has an element for every corner of every point.
///
/// - `indices`: the vertex's number times the slots, plus the corner's slot; or -1 outside the grid.
/// - `weights`: along each axis, 1 less the distance to the vertex.
/// - `shares`: the product of the three.
pub fn grid_corners<T: Coordinate>(
    gpu: &Gpu,
    grid: Lattice,
    points: Slice<[T; 3]>,
    indices: Slice<i32>,
    weights: Slice<[T; 3]>,
    shares: Slice<T>,
) -> Result<()> {
    grid.validate([points.len(), indices.len(), weights.len(), shares.len()])?;
    let lattice = RawLattice(grid.low, grid.sides, [grid.slots, grid.reach, 0]);
    let (grid, threads) = (Grid::covering(indices.len(), THREADS), indices.len() as u32);
    // SAFETY: the lengths are checked.
    unsafe {
        gpu.launch(
            &KERNELS,
            "grid_corners",
            grid,
            &[&lattice, &T::TYPE, &points, &indices, &weights, &shares, &threads],
        )
    }
}

/// The backward pass of [`grid_corners`] with a reach of 1, whose shares have this `gradient`.
pub fn grid_corners_backward<T: Coordinate>(
    gpu: &Gpu,
    weights: Slice<[T; 3]>,
    gradient: Slice<T>,
    to_points: Slice<[T; 3]>,
) -> Result<()> {
    validate_backward([weights.len(), gradient.len(), to_points.len()])?;
    let (grid, threads) = (Grid::covering(3 * to_points.len(), THREADS), 3 * to_points.len() as u32);
    // SAFETY: the lengths are checked.
    unsafe {
        gpu.launch(&KERNELS, "grid_corners_backward", grid, &[&T::TYPE, &weights, &gradient, &to_points, &threads])
    }
}

/// For each vertex of cubic grids of weights, the weighted mean of the corners of the cell below it, around the grid's
/// middle. It is zero where there is no such cell, or where its corners weigh less than 1e-6.
pub fn cell_centroids<T: Coordinate>(gpu: &Gpu, side: u32, grid: Slice<T>, points: Slice<[T; 3]>) -> Result<()> {
    validate_cubes(side, &[grid.len(), points.len()])?;
    let (blocks, threads) = (Grid::covering(grid.len(), THREADS), grid.len() as u32);
    // SAFETY: the lengths are checked.
    unsafe { gpu.launch(&KERNELS, "cell_centroids", blocks, &[&side, &T::TYPE, &grid, &points, &threads]) }
}

/// The backward pass of [`cell_centroids`], whose `points` have this `gradient`.
pub fn cell_centroids_backward<T: Coordinate>(
    gpu: &Gpu,
    side: u32,
    grid: Slice<T>,
    points: Slice<[T; 3]>,
    gradient: Slice<[T; 3]>,
    to_grid: Slice<T>,
) -> Result<()> {
    validate_cubes(side, &[grid.len(), points.len(), gradient.len(), to_grid.len()])?;
    // SAFETY: the lengths are checked.
    unsafe {
        gpu.launch(
            &KERNELS,
            "cell_centroids_backward",
            Grid::covering(grid.len(), THREADS),
            &[&side, &T::TYPE, &grid, &points, &gradient, &to_grid, &(grid.len() as u32)],
        )
    }
}
