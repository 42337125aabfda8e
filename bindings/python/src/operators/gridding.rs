//! From points to the vertices of a regular grid, and back.

use pcproc::internal::{Lattice, cpu, cuda};
use pyo3::prelude::*;

use crate::array::{Array, with_type};
use crate::errors::Result;
use crate::place::Place;

#[pyfunction]
pub fn grid_corners(
    py: Python,
    place: Place,
    points: Array,
    mut indices: Array,
    mut weights: Array,
    mut shares: Array,
    low: [f64; 3],
    sides: [u32; 3],
    slots: u32,
    reach: u32,
) -> Result<()> {
    let grid = Lattice { low, sides, slots, reach };
    with_type!(points, T: f32 | f64 => {
        let on_cpu = move || {
            let (indices, weights, shares) = (indices.host_mut()?, weights.host_mut()?, shares.host_mut()?);
            Ok(cpu::grid_corners::<T>(grid, points.host()?, indices, weights, shares)?)
        };
        place.run(py, indices.len, on_cpu, move |gpu| {
            let (indices, weights, shares) = (indices.device()?, weights.device()?, shares.device()?);
            Ok(cuda::grid_corners::<T>(gpu, grid, points.device()?, indices, weights, shares)?)
        })
    })
}

#[pyfunction]
pub fn grid_corners_backward(
    py: Python,
    place: Place,
    weights: Array,
    gradient: Array,
    mut to_points: Array,
) -> Result<()> {
    with_type!(weights, T: f32 | f64 => {
        let on_cpu =
            move || Ok(cpu::grid_corners_backward::<T>(weights.host()?, gradient.host()?, to_points.host_mut()?)?);
        place.run(py, gradient.len, on_cpu, move |gpu| {
            Ok(cuda::grid_corners_backward::<T>(gpu, weights.device()?, gradient.device()?, to_points.device()?)?)
        })
    })
}

#[pyfunction]
pub fn cell_centroids(py: Python, place: Place, grid: Array, mut points: Array, side: u32) -> Result<()> {
    with_type!(grid, T: f32 | f64 => {
        let on_cpu = move || Ok(cpu::cell_centroids::<T>(side, grid.host()?, points.host_mut()?)?);
        place.run(py, grid.len, on_cpu, move |gpu| {
            Ok(cuda::cell_centroids::<T>(gpu, side, grid.device()?, points.device()?)?)
        })
    })
}

#[pyfunction]
pub fn cell_centroids_backward(
    py: Python,
    place: Place,
    grid: Array,
    points: Array,
    gradient: Array,
    mut to_grid: Array,
    side: u32,
) -> Result<()> {
    with_type!(grid, T: f32 | f64 => {
        let on_cpu = move || {
            let (grid, points, gradient) = (grid.host::<T>()?, points.host()?, gradient.host()?);
            Ok(cpu::cell_centroids_backward(side, grid, points, gradient, to_grid.host_mut()?)?)
        };
        place.run(py, grid.len, on_cpu, move |gpu| {
            let (grid, points, gradient) = (grid.device::<T>()?, points.device()?, gradient.device()?);
            Ok(cuda::cell_centroids_backward(gpu, side, grid, points, gradient, to_grid.device()?)?)
        })
    })
}
