//! `float64` coordinates: the origin that they are searched around, and their distances.

use pcproc::internal::{cpu, cuda};
use pyo3::prelude::*;

use super::distances::{Pair, norm_of};
use super::features::Table;
use crate::array::Array;
use crate::errors::Result;
use crate::layout::Layout;
use crate::place::Place;

#[pyfunction]
pub fn origins(py: Python, place: Place, points: Array, mut origins: Array, layout: Layout) -> Result<()> {
    let layout = &layout;
    // It reads at most 1,024 points of each cloud.
    let numbers = 100 * origins.len;
    let on_cpu = move || Ok(cpu::double::origins(points.host()?, &layout.offsets()?, origins.host_mut()?)?);
    place.run(py, numbers, on_cpu, move |gpu| {
        Ok(cuda::double::origins(gpu, points.device()?, &layout.segments(gpu)?, origins.device()?)?)
    })
}

#[pyfunction]
pub fn recenter(
    py: Python,
    place: Place,
    points: Array,
    origins: Array,
    mut positions: Array,
    layout: Layout,
) -> Result<()> {
    let layout = &layout;
    let on_cpu =
        move || Ok(cpu::double::recenter(points.host()?, &layout.offsets()?, origins.host()?, positions.host_mut()?)?);
    place.run(py, points.len, on_cpu, move |gpu| {
        let clouds = layout.segments(gpu)?;
        Ok(cuda::double::recenter(gpu, points.device()?, &clouds, origins.device()?, positions.device()?)?)
    })
}

#[pyfunction]
pub fn double_distances(
    py: Python,
    place: Place,
    points: Array,
    queries: Array,
    indices: Array,
    mut squared: Array,
    table: Table,
) -> Result<()> {
    let on_cpu = move || {
        table.on_cpu(indices, |links| {
            Ok(cpu::double::squared_distances(links, points.host()?, queries.host()?, squared.host_mut()?)?)
        })
    };
    place.run(py, indices.len, on_cpu, move |gpu| {
        table.on_gpu(indices, |links| {
            Ok(cuda::double::squared_distances(gpu, links, points.device()?, queries.device()?, squared.device()?)?)
        })
    })
}

#[pyfunction]
pub fn double_chamfer(
    py: Python,
    place: Place,
    a: Array,
    b: Array,
    nearest_a: Array,
    nearest_b: Array,
    mut values: Array,
    layouts: [Layout; 2],
    norm: u32,
) -> Result<()> {
    let (pair, norm) = (Pair { points: [a, b], nearest: [nearest_a, nearest_b], layouts: &layouts }, norm_of(norm));
    let on_cpu = move || pair.on_cpu(|sides| Ok(cpu::double::chamfer(sides, norm, values.host_mut()?)?));
    place.run(py, a.len + b.len, on_cpu, move |gpu| {
        pair.on_gpu(gpu, |sides| Ok(cuda::double::chamfer(gpu, sides, norm, values.device()?)?))
    })
}
