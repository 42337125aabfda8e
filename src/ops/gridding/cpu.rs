//! Gridding on the CPU.

use std::array;

use rayon::prelude::*;

use super::{Lattice, validate_backward, validate_cubes};
use crate::error::Result;
use crate::ops::gather::Coordinate;

/// A cell whose corners weigh less than this has no point.
const LEAST_WEIGHT: f64 = 1e-6;

/// As [`cuda::grid_corners`](super::cuda::grid_corners).
pub fn grid_corners<T: Coordinate>(
    grid: Lattice,
    points: &[[T; 3]],
    indices: &mut [i32],
    weights: &mut [[T; 3]],
    shares: &mut [T],
) -> Result<()> {
    grid.validate([points.len(), indices.len(), weights.len(), shares.len()])?;
    let (corners, reach, slots) = (grid.corners(), grid.reach as usize, grid.slots as usize);
    (indices, weights, shares).into_par_iter().enumerate().for_each(|(place, (index, weights, share))| {
        let (point, corner) = (points[place / corners], place % corners);
        let (mut number, mut product) = (Some(0), T::from(1.0));
        for (axis, step) in unravel(corner, 2 * reach).into_iter().enumerate() {
            let vertex = point[axis].floor() + (T::from_count(step + 1) - T::from_count(reach));
            let weight = T::from(1.0) - (point[axis] - vertex).abs();
            let (step, side) = (vertex.into() - grid.low[axis], grid.sides[axis]);
            let inside = (0.0..side.into()).contains(&step);
            number = number.filter(|_| inside).map(|number| number * side as usize + step as usize);
            (weights[axis], product) = (weight.canonical(), product * weight);
        }
        *index = number.map_or(-1, |number| (number * slots + corner % slots) as i32);
        *share = product.canonical();
    });
    Ok(())
}

/// As [`cuda::grid_corners_backward`](super::cuda::grid_corners_backward).
pub fn grid_corners_backward<T: Coordinate>(
    weights: &[[T; 3]],
    gradient: &[T],
    to_points: &mut [[T; 3]],
) -> Result<()> {
    validate_backward([weights.len(), gradient.len(), to_points.len()])?;
    (to_points, weights.par_chunks(8), gradient.par_chunks(8)).into_par_iter().for_each(|(sums, weights, gradient)| {
        // A share is a product of three weights, each of which rises or falls by 1 along its own axis.
        *sums = array::from_fn(|axis| {
            let add = |sum: T, corner: usize| {
                let term = gradient[corner] * (weights[corner][(axis + 1) % 3] * weights[corner][(axis + 2) % 3]);
                if unravel(corner, 2)[axis] == 1 { sum + term } else { sum - term }
            };
            (0..8).fold(T::from(0.0), add).canonical()
        });
    });
    Ok(())
}

/// As [`cuda::cell_centroids`](super::cuda::cell_centroids).
pub fn cell_centroids<T: Coordinate>(side: u32, grid: &[T], points: &mut [[T; 3]]) -> Result<()> {
    validate_cubes(side, &[grid.len(), points.len()])?;
    let side = side as usize;
    points.par_iter_mut().enumerate().for_each(|(place, point)| {
        let vertex = unravel(place, side);
        let cell = if vertex.contains(&0) { None } else { Cell::below(place, grid, side) };
        *point = cell.map_or([T::from(0.0); 3], |Cell { total, low }| {
            array::from_fn(|axis| (position::<T>(vertex[axis], side) - low[axis] / total).canonical())
        });
    });
    Ok(())
}

/// As [`cuda::cell_centroids_backward`](super::cuda::cell_centroids_backward).
pub fn cell_centroids_backward<T: Coordinate>(
    side: u32,
    grid: &[T],
    points: &[[T; 3]],
    gradient: &[[T; 3]],
    to_grid: &mut [T],
) -> Result<()> {
    validate_cubes(side, &[grid.len(), points.len(), gradient.len(), to_grid.len()])?;
    let side = side as usize;
    to_grid.par_iter_mut().enumerate().for_each(|(place, to_vertex)| {
        let vertex = unravel(place, side);
        let sent = (0..8).filter_map(|corner| {
            let steps = unravel(corner, 2);
            let exists = (0..3).all(|axis| (1..side).contains(&(vertex[axis] + steps[axis])));
            let place = exists.then(|| place + ravel(steps, side))?;
            let total = Cell::below(place, grid, side)?.total;
            let term = |axis: usize| gradient[place][axis] * (position::<T>(vertex[axis], side) - points[place][axis]);
            Some((0..3).map(term).fold(T::from(0.0), T::add) / total)
        });
        *to_vertex = sent.fold(T::from(0.0), T::add).canonical();
    });
    Ok(())
}

/// The weight of a cell's corners: of all, and of those on its low side along each axis.
struct Cell<T> {
    total: T,
    low: [T; 3],
}

impl<T: Coordinate> Cell<T> {
    /// The cell whose highest corner is at `place`, unless it is empty.
    fn below(place: usize, grid: &[T], side: usize) -> Option<Self> {
        let (mut total, mut low) = (T::from(0.0), [T::from(0.0); 3]);
        for corner in 0..8 {
            let back = unravel(7 - corner, 2);
            let weight = grid[place - ravel(back, side)];
            total += weight;
            (0..3).filter(|&axis| back[axis] == 1).for_each(|axis| low[axis] += weight);
        }
        if total.into() < LEAST_WEIGHT { None } else { Some(Self { total, low }) }
    }
}

fn position<T: Coordinate>(step: usize, side: usize) -> T {
    T::from_count(step) - T::from_count(side / 2)
}

/// The coordinates of a place within its own cube, where cubes lie end to end.
fn unravel(place: usize, side: usize) -> [usize; 3] {
    [place / side / side % side, place / side % side, place % side]
}

fn ravel([x, y, z]: [usize; 3], side: usize) -> usize {
    (x * side + y) * side + z
}
