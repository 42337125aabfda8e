//! Voxel query on the CPU.

use std::array;

use rayon::prelude::*;

use super::VoxelSearch;
use crate::error::Result;
use crate::geom::{Point, distance_squared};

/// As [`cuda::voxel_query`](crate::cuda::voxel_query).
pub fn voxel_query(
    search: &VoxelSearch,
    points: &[Point],
    grid: &[i32],
    queries: &[Point],
    cells: &[[i32; 4]],
    neighbors: &mut [i32],
) -> Result<()> {
    search.validate([points.len(), grid.len(), queries.len(), cells.len(), neighbors.len()])?;
    if grid.is_empty() || neighbors.is_empty() {
        neighbors.fill(-1);
        return Ok(());
    }
    let radius_squared = search.radius_squared();
    (neighbors.par_chunks_mut(search.k), queries, cells).into_par_iter().for_each(|(members, &query, &cell)| {
        let is_near = |point: &Point| distance_squared(*point, query) <= radius_squared;
        let inside = window(search, grid, cell).filter(|&row| points.get(row as usize).is_some_and(is_near));
        let count = members.iter_mut().zip(inside).map(|(member, row)| *member = row).count();
        let first = if count > 0 { members[0] } else { -1 };
        members[count..].fill(first);
    });
    Ok(())
}

/// What the grid holds around `cell`, with z changing slowest.
fn window(search: &VoxelSearch, grid: &[i32], cell: [i32; 4]) -> impl Iterator<Item = i32> {
    let [clouds, zs, ys, xs] = array::from_fn(|axis| {
        let range = if axis == 0 { 0 } else { i64::from(search.range[axis - 1]) };
        let clamped = |step: i64| (i64::from(cell[axis]) + step).clamp(0, search.grid[axis] as i64) as usize;
        clamped(-range)..clamped(range + 1)
    });
    let [_, depth, height, width] = search.grid;
    let planes = clouds.flat_map(move |cloud| zs.clone().map(move |z| cloud * depth + z));
    let lines = planes.flat_map(move |plane| ys.clone().map(move |y| plane * height + y));
    lines.flat_map(move |line| &grid[line * width..][xs.clone()]).copied()
}
