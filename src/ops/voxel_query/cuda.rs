//! Voxel query on a GPU. See `kernels/voxel_query.cu`.

use bytemuck::{Pod, Zeroable};

use super::VoxelSearch;
use crate::error::Result;
use crate::geom::Point;
use crate::gpu::{Gpu, Grid, Module, Slice, module};

static KERNELS: Module = module!("voxel_query");

/// `VoxelSearch` in `kernels/voxel_query.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RawSearch {
    grid: [u32; 4],
    range: [u32; 3],
    points: u32,
    queries: u32,
    k: u32,
    radius_squared: f32,
}

/// Voxel R-CNN's voxel query: the first k points within a radius of each query, among the voxels of a window around it.
///
/// - `grid`: for each voxel, its row of `points`. Any other number, such as -1, marks an empty one.
/// - `cells`: each query's cloud, z, y and x in the grid. What of its window lies outside the grid is empty.
/// - `neighbors`: k rows for each query, in the grid's order, padded with the first. They are -1 if there is none.
pub fn voxel_query(
    gpu: &Gpu,
    search: &VoxelSearch,
    points: Slice<Point>,
    grid: Slice<i32>,
    queries: Slice<Point>,
    cells: Slice<[i32; 4]>,
    neighbors: Slice<i32>,
) -> Result<()> {
    search.validate([points.len(), grid.len(), queries.len(), cells.len(), neighbors.len()])?;
    let raw = RawSearch {
        grid: search.grid.map(|size| size as u32),
        range: search.range,
        points: points.len() as u32,
        queries: queries.len() as u32,
        k: search.k as u32,
        radius_squared: search.radius_squared(),
    };
    let warps = Grid::warps(queries.len(), 128);
    // SAFETY: the lengths are checked, and the kernel clips each window to the grid and checks each row.
    unsafe { gpu.launch(&KERNELS, "voxel_query", warps, &[&raw, &points, &grid, &queries, &cells, &neighbors]) }
}
