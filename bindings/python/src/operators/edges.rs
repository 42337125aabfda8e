//! Products over the edges of a graph.

use pcproc::cuda::Heads;
use pcproc::{cpu, cuda};
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::Result;
use crate::place::Place;

#[pyfunction]
pub fn edge_dots(
    py: Python,
    place: Place,
    a: Array,
    a_rows: Array,
    b: Array,
    b_rows: Array,
    mut dots: Array,
    count: usize,
    channels: usize,
) -> Result<()> {
    let heads = Heads { count, channels };
    let on_cpu =
        move || Ok(cpu::edge_dots(heads, a.host()?, a_rows.host()?, b.host()?, b_rows.host()?, dots.host_mut()?)?);
    place.run(py, dots.len.saturating_mul(channels), on_cpu, move |gpu| {
        Ok(cuda::edge_dots(gpu, heads, a.device()?, a_rows.device()?, b.device()?, b_rows.device()?, dots.device()?)?)
    })
}

#[pyfunction]
pub fn edge_sums(
    py: Python,
    place: Place,
    values: Array,
    rows: Array,
    weights: Array,
    offsets: Array,
    mut sums: Array,
    count: usize,
    channels: usize,
) -> Result<()> {
    let heads = Heads { count, channels };
    let on_cpu = move || {
        Ok(cpu::edge_sums(heads, values.host()?, rows.host()?, weights.host()?, offsets.host()?, sums.host_mut()?)?)
    };
    place.run(py, weights.len.saturating_mul(channels), on_cpu, move |gpu| {
        let (values, rows, weights) = (values.device()?, rows.device()?, weights.device()?);
        Ok(cuda::edge_sums(gpu, heads, values, rows, weights, offsets.device()?, sums.device()?)?)
    })
}
