//! The gridding of GRNet (Xie et al., 2020): from points to the vertices of a regular grid, and back.
//!
//! Vertices, and the corners around a point, are numbered with x slowest.

pub mod cpu;
pub mod cuda;

use crate::error::{Error, Result};
use crate::gpu::require_len;
use crate::ops::gather::shape::require_32_bits;

/// A grid whose vertices are one unit apart, and how points meet it.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    /// The first vertex.
    pub low: [f64; 3],
    /// The number of vertices along each axis.
    pub sides: [u32; 3],
    /// The places that a vertex has, among which corners take turns: 1, or one for each corner.
    pub slots: u32,
    /// A point's corners are this many vertices to either side of it, along each axis.
    pub reach: u32,
}

impl Lattice {
    fn corners(&self) -> usize {
        (2 * self.reach as usize).saturating_pow(3)
    }

    /// Checks the lengths of `grid_corners`' arrays, in the order of its signature.
    fn validate(&self, [points, indices, weights, shares]: [usize; 4]) -> Result<()> {
        if self.slots == 0 || self.reach == 0 {
            return Err(Error::usage("the grid has no slots or no reach", "give at least 1 for each"));
        }
        let places = self.sides.iter().fold(self.slots as usize, |size, &side| size.saturating_mul(side as usize));
        require_32_bits("vertices", places)?;
        let corners = points.saturating_mul(self.corners());
        require_32_bits("corners", corners)?;
        require_len("indices", indices, corners)?;
        require_len("weights", weights, corners)?;
        require_len("shares", shares, corners)
    }
}

/// Checks the lengths of `grid_corners_backward`'s arrays, in the order of its signature.
fn validate_backward([weights, gradient, to_points]: [usize; 3]) -> Result<()> {
    require_len("weights", weights, 8 * to_points)?;
    require_len("gradient", gradient, weights)?;
    require_32_bits("corners", weights)
}

/// Checks that arrays have one element for each vertex of the same number of cubic grids.
fn validate_cubes(side: u32, lens: &[usize]) -> Result<()> {
    let vertices = (side as usize).saturating_pow(3);
    let total = lens[0].checked_div(vertices).unwrap_or(0) * vertices;
    lens.iter().try_for_each(|&len| require_len("a grid", len, total))?;
    require_32_bits("vertices", total)
}
