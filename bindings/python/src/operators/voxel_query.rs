//! The voxel query.

use pcproc::cuda::VoxelSearch;
use pcproc::{cpu, cuda};
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::Result;
use crate::place::Place;

#[pyfunction]
pub fn voxel_query(
    py: Python,
    place: Place,
    points: Array,
    grid: Array,
    queries: Array,
    cells: Array,
    mut indices: Array,
    shape: [usize; 4],
    range: [u32; 3],
    radius: f32,
    k: usize,
) -> Result<()> {
    let search = &VoxelSearch { grid: shape, range, radius, k };
    let numbers = range.iter().fold(queries.len, |numbers, &range| numbers.saturating_mul(1 + range as usize));
    let on_cpu = move || {
        let (points, queries) = (points.host()?, queries.host()?);
        Ok(cpu::voxel_query(search, points, grid.host()?, queries, cells.host()?, indices.host_mut()?)?)
    };
    place.run(py, numbers, on_cpu, move |gpu| {
        let (points, queries) = (points.device()?, queries.device()?);
        Ok(cuda::voxel_query(gpu, search, points, grid.device()?, queries, cells.device()?, indices.device()?)?)
    })
}
