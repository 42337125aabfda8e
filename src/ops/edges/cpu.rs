//! Products over edges on the CPU.

use rayon::prelude::*;

use super::Heads;
use crate::error::Result;
use crate::ops::gather::number::Real;

/// As [`cuda::edge_dots`](crate::cuda::edge_dots).
pub fn edge_dots(heads: Heads, a: &[f32], a_rows: &[i32], b: &[f32], b_rows: &[i32], dots: &mut [f32]) -> Result<()> {
    heads.validate_dots([a.len(), a_rows.len(), b.len(), b_rows.len(), dots.len()])?;
    (dots.par_chunks_mut(heads.count), a_rows, b_rows).into_par_iter().for_each(|(dots, &a_row, &b_row)| {
        dots.fill(0.0);
        for (dot, (a, b)) in dots.iter_mut().zip(heads_of(heads, a, a_row).zip(heads_of(heads, b, b_row))) {
            *dot = a.iter().zip(b).fold(0.0f32, |sum, (a, b)| sum + a * b).canonical();
        }
    });
    Ok(())
}

/// As [`cuda::edge_sums`](crate::cuda::edge_sums).
pub fn edge_sums(
    heads: Heads,
    values: &[f32],
    rows: &[i32],
    weights: &[f32],
    offsets: &[i32],
    sums: &mut [f32],
) -> Result<()> {
    heads.validate_sums([values.len(), rows.len(), weights.len(), offsets.len(), sums.len()])?;
    sums.par_chunks_mut(heads.width()).zip(offsets.par_windows(2)).for_each(|(sums, span)| {
        sums.fill(0.0);
        let [start, end] = [span[0], span[1]].map(|edge| (edge as u32 as usize).min(rows.len()));
        for edge in start..end {
            let terms = heads_of(heads, values, rows[edge]).zip(&weights[edge * heads.count..]);
            for (sums, (values, weight)) in sums.chunks_exact_mut(heads.channels).zip(terms) {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
            }
        }
        sums.iter_mut().for_each(|sum| *sum = sum.canonical());
    });
    Ok(())
}

/// The channels of each head of a row, or nothing if there is no such row.
fn heads_of(heads: Heads, features: &[f32], row: i32) -> impl Iterator<Item = &[f32]> {
    let row = features.chunks_exact(heads.width()).nth(row as u32 as usize);
    row.unwrap_or_default().chunks_exact(heads.channels)
}
