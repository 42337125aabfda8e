//! The Chamfer distance, and the gradients of distances.

use pcproc::cuda::{Clouds, Nearest, Norm, Segments};
use pcproc::{Batch, CompareOptions, cpu, cuda};
use pyo3::prelude::*;

use super::features::Table;
use crate::array::{Array, Element, with_type};
use crate::errors::Result;
use crate::layout::Layout;
use crate::place::Place;

/// Two batches, with each point's nearest in the other.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub points: [Array; 2],
    pub nearest: [Array; 2],
    pub layouts: &'a [Layout; 2],
}

impl Pair<'_> {
    pub fn on_cpu<T: Element>(self, work: impl FnOnce([cpu::ChamferSide<T>; 2]) -> Result<()>) -> Result<()> {
        let offsets = [self.layouts[0].offsets()?, self.layouts[1].offsets()?];
        let side = |own: usize| -> Result<_> {
            let nearest = self.nearest[own].host_rows(self.layouts[own].is_packed())?;
            Ok(cpu::ChamferSide { clouds: &offsets[own], points: self.points[own].host()?, nearest })
        };
        work([side(0)?, side(1)?])
    }

    pub fn on_gpu<T: Element>(
        self,
        gpu: &pcproc::Gpu,
        work: impl FnOnce([cuda::ChamferSide<T>; 2]) -> Result<()>,
    ) -> Result<()> {
        let segments: [Segments; 2] = [self.layouts[0].segments(gpu)?, self.layouts[1].segments(gpu)?];
        let side = |own: usize| -> Result<_> {
            let nearest = self.nearest[own].device_rows(self.layouts[own].is_packed())?;
            Ok(cuda::ChamferSide { clouds: &segments[own], points: self.points[own].device()?, nearest })
        };
        work([side(0)?, side(1)?])
    }
}

pub fn norm_of(norm: u32) -> Norm {
    if norm == 1 { Norm::L1 } else { Norm::L2 }
}

/// `metrics` has the six of the library for each pair. Squared distances that are not wanted go to scratch memory.
#[pyfunction]
pub fn chamfer(
    py: Python,
    place: Place,
    a: Array,
    b: Array,
    mut nearest_a: Array,
    mut nearest_b: Array,
    mut squared_a: Option<Array>,
    mut squared_b: Option<Array>,
    mut metrics: Array,
    layouts: [Layout; 2],
) -> Result<()> {
    let (layouts, packed, threshold) = (&layouts, layouts[0].is_packed(), CompareOptions::default().threshold);
    let spare = [(squared_a, nearest_a), (squared_b, nearest_b)].map(|(own, rows)| own.map_or(rows.len, |_| 0));
    let on_cpu = move || {
        let sides = [&Batch::new(a.host()?, &layouts[0].offsets()?)?, &Batch::new(b.host()?, &layouts[1].offsets()?)?];
        let rows = [nearest_a.host_rows_mut(packed)?, nearest_b.host_rows_mut(packed)?];
        let [mut spare_a, mut spare_b] = spare.map(|len| vec![0.0; len]);
        let squared = [
            squared_a.as_mut().map_or(Ok(&mut spare_a[..]), Array::host_mut)?,
            squared_b.as_mut().map_or(Ok(&mut spare_b[..]), Array::host_mut)?,
        ];
        Ok(pcproc::internal::cpu::chamfer(sides, threshold, rows, squared, metrics.host_mut()?)?)
    };
    place.run(py, a.len + b.len, on_cpu, move |gpu| {
        let segments = [layouts[0].segments(gpu)?, layouts[1].segments(gpu)?];
        let (a, b) = (Clouds::new(a.device()?, &segments[0])?, Clouds::new(b.device()?, &segments[1])?);
        let (spare_a, spare_b) = (gpu.alloc(spare[0])?, gpu.alloc(spare[1])?);
        let nearest = [
            Nearest {
                rows: nearest_a.device_rows(packed)?,
                squared_distances: squared_a.as_ref().map_or(Ok(spare_a.as_slice()), Array::device)?,
            },
            Nearest {
                rows: nearest_b.device_rows(packed)?,
                squared_distances: squared_b.as_ref().map_or(Ok(spare_b.as_slice()), Array::device)?,
            },
        ];
        Ok(cuda::chamfer(gpu, &a, &b, threshold, nearest, metrics.device()?)?)
    })
}

#[pyfunction]
pub fn chamfer_backward(
    py: Python,
    place: Place,
    a: Array,
    b: Array,
    nearest_a: Array,
    nearest_b: Array,
    gradient: Array,
    mut to_a: Array,
    mut to_b: Array,
    layouts: [Layout; 2],
    norm: u32,
) -> Result<()> {
    let (pair, norm) = (Pair { points: [a, b], nearest: [nearest_a, nearest_b], layouts: &layouts }, norm_of(norm));
    with_type!(a, T: f32 | f64 => place.run(
        py,
        a.len + b.len,
        move || pair.on_cpu::<T>(|sides| {
            Ok(cpu::chamfer_backward(sides, norm, gradient.host()?, [to_a.host_mut()?, to_b.host_mut()?])?)
        }),
        move |gpu| pair.on_gpu::<T>(gpu, |sides| {
            Ok(cuda::chamfer_backward(gpu, sides, norm, gradient.device()?, [to_a.device()?, to_b.device()?])?)
        }),
    ))
}

#[pyfunction]
pub fn squared_distances_backward(
    py: Python,
    place: Place,
    points: Array,
    queries: Array,
    indices: Array,
    gradient: Array,
    mut to_points: Array,
    mut to_queries: Array,
    table: Table,
) -> Result<()> {
    with_type!(points, T: f32 | f64 => place.run(
        py,
        points.len + indices.len,
        move || table.on_cpu(indices, |links| {
            let (points, queries, gradient) = (points.host()?, queries.host()?, gradient.host()?);
            let (to_points, to_queries) = (to_points.host_mut()?, to_queries.host_mut()?);
            Ok(cpu::squared_distances_backward::<T>(links, points, queries, gradient, to_points, to_queries)?)
        }),
        move |gpu| table.on_gpu(indices, |links| {
            let (points, queries, gradient) = (points.device()?, queries.device()?, gradient.device()?);
            let (to_points, to_queries) = (to_points.device()?, to_queries.device()?);
            Ok(cuda::squared_distances_backward::<T>(gpu, links, points, queries, gradient, to_points, to_queries)?)
        }),
    ))
}
