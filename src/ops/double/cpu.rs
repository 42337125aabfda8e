//! Double-precision coordinates on the CPU.

use std::array;

use rayon::prelude::*;

use super::INTERLEAVED_SUMS;
use crate::cloud::{median_of, total_of};
use crate::error::Result;
use crate::geom::Point;
use crate::gpu::require_len;
use crate::ops::distance_gradients::Norm;
use crate::ops::distance_gradients::cpu::ChamferSide;
use crate::ops::gather::host::{Neighborhoods, for_each_row};
use crate::ops::gather::number::Real;

/// As [`cuda::origins`](super::cuda::origins).
pub fn origins(points: &[[f64; 3]], clouds: &[usize], origins: &mut [[f64; 3]]) -> Result<()> {
    require_len("points", points.len(), total_of(clouds)?)?;
    require_len("origins", origins.len(), clouds.len() - 1)?;
    origins.par_iter_mut().zip(clouds.par_windows(2)).for_each(|(origin, span)| {
        *origin = median_of(span[1] - span[0], |row| points[span[0] + row]);
    });
    Ok(())
}

/// As [`cuda::recenter`](super::cuda::recenter).
pub fn recenter(points: &[[f64; 3]], clouds: &[usize], origins: &[[f64; 3]], positions: &mut [Point]) -> Result<()> {
    require_len("points", points.len(), total_of(clouds)?)?;
    require_len("origins", origins.len(), clouds.len() - 1)?;
    require_len("positions", positions.len(), points.len())?;
    for_each_row(clouds, positions, |(), cloud, row, position| {
        position[0] = array::from_fn(|axis| ((points[row][axis] - origins[cloud][axis]) as f32).canonical());
    });
    Ok(())
}

/// As [`cuda::squared_distances`](super::cuda::squared_distances).
pub fn squared_distances(
    neighborhoods: &Neighborhoods,
    points: &[[f64; 3]],
    queries: &[[f64; 3]],
    squared: &mut [f64],
) -> Result<()> {
    let shape = neighborhoods.shape()?;
    require_len("points", points.len(), shape.points)?;
    require_len("queries", queries.len(), shape.queries)?;
    require_len("squared", squared.len(), shape.slots)?;
    for_each_row(neighborhoods.queries, squared, |(), cloud, query, squared| {
        squared.fill(f64::INFINITY);
        for (slot, point) in neighborhoods.found(query, cloud) {
            squared[slot - query * neighborhoods.k] = distance_squared(points[point], queries[query]).canonical();
        }
    });
    Ok(())
}

/// As [`cuda::chamfer`](super::cuda::chamfer).
pub fn chamfer(sides: [ChamferSide<f64>; 2], norm: Norm, values: &mut [f64]) -> Result<()> {
    let links = ChamferSide::links(&sides);
    for (links, side) in links.iter().zip(&sides) {
        let shape = links.shape()?;
        require_len("values", values.len(), shape.clouds)?;
        require_len("points", side.points.len(), shape.queries)?;
    }
    values.par_iter_mut().enumerate().for_each(|(cloud, value)| {
        let [there, back] = [0, 1].map(|own| mean(&links[own], cloud, sides[1 - own].points, sides[own].points, norm));
        *value = if norm == Norm::L2 { there + back } else { (there + back) / 2.0 }.canonical();
    });
    Ok(())
}

fn mean(links: &Neighborhoods, cloud: usize, points: &[[f64; 3]], queries: &[[f64; 3]], norm: Norm) -> f64 {
    let (mut sums, mut count) = ([0.0; INTERLEAVED_SUMS], 0u32);
    for (place, query) in links.slots_of(cloud).enumerate() {
        let Some((_, point)) = links.found(query, cloud).next() else { continue };
        let squared = distance_squared(points[point], queries[query]);
        sums[place % INTERLEAVED_SUMS] += if norm == Norm::L2 { squared } else { squared.sqrt() };
        count += 1;
    }
    for step in (0..INTERLEAVED_SUMS.ilog2()).rev().map(|bits| 1 << bits) {
        (0..step).for_each(|place| sums[place] += sums[place + step]);
    }
    sums[0] / f64::from(count)
}

#[inline(always)]
fn distance_squared(a: [f64; 3], b: [f64; 3]) -> f64 {
    let [x, y, z] = array::from_fn(|axis| a[axis] - b[axis]);
    (x * x + y * y) + z * z
}
