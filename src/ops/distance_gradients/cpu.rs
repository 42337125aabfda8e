//! Gradients of distances on the CPU.

use std::array;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::Norm;
use crate::error::Result;
use crate::memory;
use crate::ops::gather::host::{Neighborhoods, Rows, for_each_row};
use crate::ops::gather::shape::require_len;
use crate::ops::gather::{Channels, Coordinate};
use crate::ops::scatter::cpu::gather_backward;

/// As [`cuda::squared_distances_backward`](crate::cuda::squared_distances_backward).
pub fn squared_distances_backward<T: Coordinate>(
    neighborhoods: &Neighborhoods,
    points: &[[T; 3]],
    queries: &[[T; 3]],
    gradient: &[T],
    to_points: &mut [[T; 3]],
    to_queries: &mut [[T; 3]],
) -> Result<()> {
    let (shape, k) = (neighborhoods.shape()?, neighborhoods.k);
    require_len("points", points.len(), shape.points)?;
    require_len("queries", queries.len(), shape.queries)?;
    require_len("gradient", gradient.len(), shape.slots)?;
    require_len("to_points", to_points.len(), shape.points)?;
    require_len("to_queries", to_queries.len(), shape.queries)?;
    let mut terms = memory::zeroed::<[T; 3]>(shape.slots);
    for_each_row(neighborhoods.queries, &mut terms, |(), cloud, query, terms| {
        for (slot, point) in neighborhoods.found(query, cloud) {
            let scale = T::from(2.0) * gradient[slot];
            terms[slot - query * k] = array::from_fn(|axis| scale * (points[point][axis] - queries[query][axis]));
        }
    });
    to_queries.fill(Zeroable::zeroed());
    subtract(neighborhoods, &terms, to_queries);
    gather_backward(neighborhoods, terms.as_flattened(), Channels::Last(3), to_points.as_flattened_mut())
}

/// Subtracts each query's terms from its total.
fn subtract<T: Coordinate>(neighborhoods: &Neighborhoods, terms: &[[T; 3]], totals: &mut [[T; 3]]) {
    for_each_row(neighborhoods.queries, totals.as_flattened_mut(), |(), _, query, total| {
        for term in &terms[query * neighborhoods.k..][..neighborhoods.k] {
            total.iter_mut().zip(term).for_each(|(total, &term)| *total = (*total - term).canonical());
        }
    });
}

/// One of the two batches of [`chamfer_backward`], with N points.
#[derive(Clone, Copy, Debug)]
pub struct ChamferSide<'a, T> {
    /// Where each of its clouds begins, and then N.
    pub clouds: &'a [usize],
    /// N points.
    pub points: &'a [[T; 3]],
    /// N rows: each point's nearest in the same cloud of the other batch, or none.
    pub nearest: Rows<'a>,
}

impl<'a, T> ChamferSide<'a, T> {
    /// Each side's points as queries into the other.
    pub(crate) fn links(sides: &[Self; 2]) -> [Neighborhoods<'a>; 2] {
        [0, 1].map(|own| Neighborhoods {
            points: sides[1 - own].clouds,
            queries: sides[own].clouds,
            k: 1,
            rows: sides[own].nearest,
        })
    }
}

/// As [`cuda::chamfer_backward`](crate::cuda::chamfer_backward).
pub fn chamfer_backward<T: Coordinate>(
    sides: [ChamferSide<T>; 2],
    norm: Norm,
    gradient: &[T],
    to_points: [&mut [[T; 3]]; 2],
) -> Result<()> {
    let links = ChamferSide::links(&sides);
    for own in 0..2 {
        let shape = links[own].shape()?;
        require_len("gradient", gradient.len(), shape.clouds)?;
        require_len("points", sides[own].points.len(), shape.queries)?;
        require_len("to_points", to_points[own].len(), shape.queries)?;
    }
    let terms = [0, 1].map(|own| chamfer_terms(&links[own], sides[1 - own].points, sides[own].points, norm, gradient));
    for (own, output) in to_points.into_iter().enumerate() {
        gather_backward(&links[1 - own], terms[1 - own].as_flattened(), Channels::Last(3), output.as_flattened_mut())?;
        subtract(&links[own], &terms[own], output);
    }
    Ok(())
}

fn chamfer_terms<T: Coordinate>(
    links: &Neighborhoods,
    points: &[[T; 3]],
    queries: &[[T; 3]],
    norm: Norm,
    gradient: &[T],
) -> Vec<[T; 3]> {
    let scale = |(cloud, &gradient): (usize, &T)| {
        let matches = links.slots_of(cloud).flat_map(|query| links.found(query, cloud)).count();
        gradient / T::from_count(matches) * T::from(if norm == Norm::L2 { 2.0 } else { 0.5 })
    };
    let scales: Vec<_> = gradient.par_iter().enumerate().map(scale).collect();
    let mut terms = memory::zeroed::<[T; 3]>(queries.len());
    for_each_row(links.queries, &mut terms, |(), cloud, query, term| {
        let Some((_, point)) = links.found(query, cloud).next() else { return };
        let offset = array::from_fn(|axis| points[point][axis] - queries[query][axis]);
        let length = if norm == Norm::L2 { T::from(1.0) } else { T::length(offset) };
        if length != T::zeroed() {
            term[0] = offset.map(|offset| offset / length * scales[cloud]);
        }
    });
    terms
}
