//! Farthest point sampling, kNN and ball queries.

use pcproc::cuda::{self, Clouds, FpsOptions, Search};
use pcproc::internal::cpu;
use pcproc::{Batch, NO_ROW, Order};
use pyo3::prelude::*;

use super::narrowed;
use crate::array::Array;
use crate::errors::Result;
use crate::layout::Layout;
use crate::place::Place;

/// `starts` are indices like the picks. `known_starts` are on the host, and count within their clouds.
#[pyfunction]
#[pyo3(signature = (place, points, starts, picks, layout, shares, known_starts, distinct = false))]
pub fn fps(
    py: Python,
    place: Place,
    points: Array,
    starts: Option<Array>,
    mut picks: Array,
    layout: Layout,
    shares: Layout,
    known_starts: Option<Vec<u32>>,
    distinct: bool,
) -> Result<()> {
    // Its square is 0, so sampling stops when only copies of the picks are left.
    let spacing = distinct.then_some(f32::MIN_POSITIVE);
    let (layout, shares, known_starts) = (&layout, &shares, known_starts.as_deref());
    let on_cpu = move || {
        let batch = Batch::new(points.host()?, &layout.offsets()?)?;
        let starts = starts.map(|starts| within_clouds(starts, &batch, layout.is_packed())).transpose()?;
        let picks = picks.host_rows_mut(layout.is_packed())?;
        Ok(cpu::fps(&batch, starts.as_deref().or(known_starts), spacing, &shares.offsets()?, picks)?)
    };
    place.run(py, points.len, on_cpu, move |gpu| {
        let segments = layout.segments(gpu)?;
        let known_starts = known_starts.map(|starts| gpu.enqueue_numbers(starts)).transpose()?;
        let mut options = FpsOptions::default();
        options.spacing = spacing;
        options.starts = match &starts {
            Some(starts) => Some(starts.device_rows(layout.is_packed())?),
            None => known_starts.as_ref().map(|starts| starts.as_slice().into()),
        };
        let clouds = Clouds::new(points.device()?, &segments)?;
        Ok(cuda::fps(gpu, &clouds, &options, &shares.segments(gpu)?, picks.device_rows(layout.is_packed())?)?)
    })
}

/// Starts as a GPU reads them: -1 is none, and any other outside its cloud stays outside.
fn within_clouds(starts: Array, batch: &Batch, packed: bool) -> Result<Vec<u32>> {
    let row = |(start, &first): (i64, &usize)| match start {
        -1 => NO_ROW,
        _ => i32::try_from(start.saturating_sub(if packed { first as i64 } else { 0 }))
            .ok()
            .and_then(|row| u32::try_from(row).ok())
            .unwrap_or(NO_ROW - 1),
    };
    Ok(starts.host_integers()?.into_iter().zip(batch.offsets()).map(row).collect())
}

/// Without `queries`, every point is one. An infinite `radius` is none.
#[pyfunction]
pub fn neighbors(
    py: Python,
    place: Place,
    points: Array,
    queries: Option<Array>,
    mut indices: Array,
    mut distances: Option<Array>,
    mut counts: Option<Array>,
    layouts: [Layout; 2],
    k: usize,
    radius: f64,
    by_row: bool,
    pad: bool,
    are_squared: bool,
) -> Result<()> {
    let [layout, query_layout] = &layouts;
    let mut search = Search::nearest(k);
    search.radius = (radius != f64::INFINITY || by_row).then_some(narrowed(radius));
    search.order = if by_row { Order::Row } else { Order::Nearest };
    search.pad = pad;
    let numbers = points.len + indices.len;
    let on_cpu = move || {
        let targets = Batch::new(points.host()?, &layout.offsets()?)?;
        let queries = match &queries {
            Some(queries) => Some(Batch::new(queries.host()?, &query_layout.offsets()?)?),
            None => None,
        };
        let mut out = cpu::NeighborsOut::new(indices.host_rows_mut(layout.is_packed())?);
        if let Some(distances) = &mut distances {
            out = out.with_distances(distances.host_mut()?, are_squared);
        }
        if let Some(counts) = &mut counts {
            out = out.with_counts(counts.host_mut()?);
        }
        Ok(cpu::neighbors(&targets, queries.as_ref(), &search, out)?)
    };
    place.run(py, numbers, on_cpu, move |gpu| {
        let mut out = cuda::NeighborsOut::new(indices.device_rows(layout.is_packed())?);
        let wanted = if are_squared { &mut out.squared_distances } else { &mut out.distances };
        *wanted = distances.as_ref().map(Array::device).transpose()?;
        out.counts = counts.as_ref().map(Array::device).transpose()?;
        let segments = layout.segments(gpu)?;
        let targets = Clouds::new(points.device()?, &segments)?;
        let Some(queries) = queries else { return Ok(cuda::neighbors(gpu, &targets, &targets, &search, &out)?) };
        let query_segments = query_layout.segments(gpu)?;
        Ok(cuda::neighbors(gpu, &targets, &Clouds::new(queries.device()?, &query_segments)?, &search, &out)?)
    })
}
