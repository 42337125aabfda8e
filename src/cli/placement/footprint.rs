//! The host memory that work takes beside the cloud itself, in bytes for each point.
//!
//! These are the CPU's peaks of address space on four million points, less the peak of reading them. Results whose size
//! the options set, such as groups, are checked by the operators.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::cloud::Cloud;
use crate::random::scramble;

/// Positions alone, which is all that the host holds while a GPU works.
pub const POSITIONS: u64 = 12;
/// Positions and their spatial index.
pub const INDEXED: u64 = 38;
/// Positions that are only searched from, in curve order.
pub const QUERIES: u64 = 24;
/// Queries with their three nearest neighbors and the fields that they get.
pub const INTERPOLATED: u64 = 88;
/// Positions, their spatial index, and a normal and a curvature.
pub const NORMALS: u64 = 60;
/// Sorted cells.
pub const VOXELS: u64 = 30;
/// Each point's box, and the rows that are kept.
pub const CROPPED: u64 = 12;
/// The rows that a few tests of a filter leave.
pub const FILTERED: u64 = 12;
/// Those, and two copies of the positions with their spatial index.
pub const CLEANED: u64 = 72;
/// Positions and colors.
pub const PICTURE: u64 = 20;
/// Coordinates on a LAS file's grid.
pub const LAS_OUTPUT: u64 = 20;

/// The bytes of this many voxels of `cloud`.
pub fn of_voxels(cloud: &Cloud, voxels: u64) -> u64 {
    const BESIDE_ITS_ROW: u64 = 36;
    voxels * (BESIDE_ITS_ROW + cloud.row_bytes() as u64)
}

/// About how many voxels `cloud` makes, from the distinct cells among those whose hash is sampled.
pub fn count_voxels(cloud: &Cloud, size: f64) -> u64 {
    const ONE_IN: u64 = 256;
    let hash = |row| cloud.point(row).iter().fold(0, |hash, at| scramble(hash ^ (at / size).floor().to_bits()));
    let sampled: HashSet<u64> = (0..cloud.len()).into_par_iter().map(hash).filter(|hash| hash % ONE_IN == 0).collect();
    sampled.len() as u64 * ONE_IN
}
