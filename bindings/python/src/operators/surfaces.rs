//! Normals and the outlier filters.

use pcproc::cuda::{self, Clouds, Slice};
use pcproc::{Gpu, NormalsOptions, Point, RadiusOptions, StatisticalOptions, Toward, cpu, internal};
use pyo3::prelude::*;

use super::narrowed;
use crate::array::Array;
use crate::errors::Result;
use crate::layout::Layout;
use crate::place::Place;

/// Each cloud's `origins` are taken from the `viewpoint`. With none, normals face up or else `outward`. An infinite
/// `radius` is none.
#[pyfunction]
pub fn normals(
    py: Python,
    place: Place,
    points: Array,
    origins: Option<Array>,
    mut vectors: Array,
    mut curvature: Array,
    layout: Layout,
    k: usize,
    radius: f64,
    viewpoint: Option<[f64; 3]>,
    outward: bool,
) -> Result<()> {
    let mut options = NormalsOptions::default();
    options.k = k;
    options.radius = (radius != f64::INFINITY).then_some(narrowed(radius));
    options.toward = viewpoint.map_or(if outward { Toward::Outward } else { Toward::Up }, Toward::Viewpoint);
    let (layout, options) = (&layout, &options);
    let on_cpu = move || {
        let (points, origins) = (points.host()?, origins.as_ref().map(Array::host).transpose()?);
        let (vectors, curvature) = (vectors.host_mut()?, Some(curvature.host_mut()?));
        Ok(internal::cpu::normals_around(points, &layout.offsets()?, origins, options, vectors, curvature)?)
    };
    place.run(py, points.len, on_cpu, move |gpu| {
        let (segments, origins) = (layout.segments(gpu)?, origins.as_ref().map(Array::device).transpose()?);
        let clouds = Clouds::new(points.device()?, &segments)?;
        let (vectors, curvature) = (vectors.device()?, Some(curvature.device()?));
        Ok(internal::cuda::normals_around(gpu, &clouds, origins, options, vectors, curvature)?)
    })
}

#[pyfunction]
pub fn statistical_inliers(
    py: Python,
    place: Place,
    points: Array,
    keep: Array,
    layout: Layout,
    k: usize,
    std_ratio: f64,
) -> Result<()> {
    let options = StatisticalOptions::new(k, std_ratio);
    filter(py, place, points, keep, &layout, &options, cpu::statistical_inliers, cuda::statistical_inliers)
}

#[pyfunction]
pub fn radius_inliers(
    py: Python,
    place: Place,
    points: Array,
    keep: Array,
    layout: Layout,
    radius: f64,
    min_neighbors: usize,
) -> Result<()> {
    let options = RadiusOptions::new(narrowed(radius), min_neighbors);
    filter(py, place, points, keep, &layout, &options, cpu::radius_inliers, cuda::radius_inliers)
}

fn filter<Options: Sync>(
    py: Python,
    place: Place,
    points: Array,
    mut keep: Array,
    layout: &Layout,
    options: &Options,
    on_host: impl Send + FnOnce(&[Point], &[usize], &Options, &mut [u8]) -> pcproc::Result<()>,
    on_device: impl Send + FnOnce(&Gpu, &Clouds, &Options, Slice<u8>) -> pcproc::Result<()>,
) -> Result<()> {
    let on_cpu = move || Ok(on_host(points.host()?, &layout.offsets()?, options, keep.host_mut()?)?);
    place.run(py, points.len, on_cpu, move |gpu| {
        let segments = layout.segments(gpu)?;
        Ok(on_device(gpu, &Clouds::new(points.device()?, &segments)?, options, keep.device()?)?)
    })
}
