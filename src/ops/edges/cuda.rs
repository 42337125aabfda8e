//! Products over edges on a GPU. See `kernels/edges.cu`.

use super::Heads;
use crate::error::Result;
use crate::gpu::{Gpu, Grid, Module, Slice, module};

static KERNELS: Module = module!("edges");

/// For each edge and head, the dot product of the edge's rows of `a` and `b`. A row out of range gives 0.
pub fn edge_dots(
    gpu: &Gpu,
    heads: Heads,
    a: Slice<f32>,
    a_rows: Slice<i32>,
    b: Slice<f32>,
    b_rows: Slice<i32>,
    dots: Slice<f32>,
) -> Result<()> {
    let [a_count, b_count] = heads.validate_dots([a.len(), a_rows.len(), b.len(), b_rows.len(), dots.len()])?;
    let [count, channels, a_count, b_count, total] =
        [heads.count, heads.channels, a_count, b_count, dots.len()].map(|size| size as u32);
    // SAFETY: the lengths are checked, and the kernel checks each row.
    unsafe {
        gpu.launch(
            &KERNELS,
            "edge_dots",
            Grid::covering(dots.len(), 256),
            &[&count, &channels, &a, &a_count, &a_rows, &b, &b_count, &b_rows, &dots, &total],
        )
    }
}

/// For each row of `sums`, the sum over its edges of their rows of `values`, times the edge's weight for each head.
///
/// Row i has the edges from `offsets[i]` to `offsets[i + 1]`, which are added in order. Edges and rows that are out of
/// range add nothing.
pub fn edge_sums(
    gpu: &Gpu,
    heads: Heads,
    values: Slice<f32>,
    rows: Slice<i32>,
    weights: Slice<f32>,
    offsets: Slice<i32>,
    sums: Slice<f32>,
) -> Result<()> {
    let value_count = heads.validate_sums([values.len(), rows.len(), weights.len(), offsets.len(), sums.len()])?;
    let [count, channels, value_count, edges, total] =
        [heads.count, heads.channels, value_count, rows.len(), sums.len()].map(|size| size as u32);
    // SAFETY: the lengths are checked, and the kernel checks each edge and row.
    unsafe {
        gpu.launch(
            &KERNELS,
            "edge_sums",
            Grid::covering(sums.len(), 256),
            &[&count, &channels, &values, &value_count, &rows, &weights, &edges, &offsets, &sums, &total],
        )
    }
}
