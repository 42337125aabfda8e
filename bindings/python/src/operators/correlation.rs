//! The cost volume of two feature maps. `maps` is the channels, height, width, radius and step.

use pcproc::internal::{cpu, cuda};
use pyo3::prelude::*;

use crate::array::{Array, with_type};
use crate::errors::Result;
use crate::place::Place;

#[pyfunction]
pub fn correlation(
    py: Python,
    place: Place,
    first: Array,
    second: Array,
    mut volume: Array,
    maps: [u32; 5],
) -> Result<()> {
    let maps = bytemuck::cast(maps);
    with_type!(first, T: f32 | f64 => {
        let on_cpu = move || Ok(cpu::correlation::<T>(maps, first.host()?, second.host()?, volume.host_mut()?)?);
        place.run(py, first.len + volume.len, on_cpu, move |gpu| {
            Ok(cuda::correlation::<T>(gpu, maps, first.device()?, second.device()?, volume.device()?)?)
        })
    })
}

#[pyfunction]
pub fn correlation_backward(
    py: Python,
    place: Place,
    first: Array,
    second: Array,
    gradient: Array,
    mut to_first: Array,
    mut to_second: Array,
    maps: [u32; 5],
) -> Result<()> {
    let maps = bytemuck::cast(maps);
    with_type!(first, T: f32 | f64 => {
        let on_cpu = move || {
            let (first, second, gradient) = (first.host::<T>()?, second.host()?, gradient.host()?);
            Ok(cpu::correlation_backward(maps, first, second, gradient, to_first.host_mut()?, to_second.host_mut()?)?)
        };
        place.run(py, first.len + gradient.len, on_cpu, move |gpu| {
            let (first, second, gradient) = (first.device::<T>()?, second.device()?, gradient.device()?);
            Ok(cuda::correlation_backward(gpu, maps, first, second, gradient, to_first.device()?, to_second.device()?)?)
        })
    })
}
