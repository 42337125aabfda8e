//! Voxel query (Deng et al., "Voxel R-CNN", 2021): a ball query among the voxels of a window around each query.

pub mod cpu;
pub mod cuda;

use crate::error::{Error, Result};
use crate::gpu::require_len;
use crate::ops::gather::shape::require_32_bits;

/// What a voxel query looks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VoxelSearch {
    /// The shape of the grid: the number of clouds, and then each one's voxels along z, y and x.
    pub grid: [usize; 4],
    /// How many voxels the window reaches to either side of a query's, along z, y and x.
    pub range: [u32; 3],
    /// The greatest distance from a query to a neighbor, which is included.
    pub radius: f32,
    /// The most neighbors of a query.
    pub k: usize,
}

impl VoxelSearch {
    /// Checks the search against the lengths of a call's arrays, in the order of its signature.
    fn validate(&self, [points, grid, queries, cells, neighbors]: [usize; 5]) -> Result<()> {
        if self.radius.is_nan() || self.radius < 0.0 {
            return Err(Error::usage(format!("the radius is {}", self.radius), "give a number from zero up"));
        }
        let voxels = self.grid[1..].iter().fold(1, |product: usize, &size| product.saturating_mul(size));
        require_32_bits("voxels in a cloud", voxels)?;
        require_32_bits("clouds", self.grid[0])?;
        require_32_bits("points", points)?;
        require_32_bits("queries", queries)?;
        require_32_bits("neighbors of a query", self.k)?;
        require_len("grid", grid, voxels.saturating_mul(self.grid[0]))?;
        require_len("cells", cells, queries)?;
        require_len("neighbors", neighbors, queries.saturating_mul(self.k))
    }

    /// Finite, so that no infinite point is within it.
    fn radius_squared(&self) -> f32 {
        (self.radius * self.radius).min(f32::MAX)
    }
}
