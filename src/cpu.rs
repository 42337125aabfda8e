//! Counterparts of functions of the [device API](crate::cuda), for slices in host memory.
//!
//! Each function has the shapes and the results of its namesake there, bit for bit, fills every element of its outputs,
//! and runs on the current rayon pool. A batch divides by offsets: each cloud's start, and then the total.
//!
//! ```
//! use pcproc::cpu::{self, Channels, Neighborhoods};
//!
//! // One cloud of three points with one channel, and two queries with two neighbors each.
//! let rows: &[i64] = &[2, 0, 2, -1];
//! let neighborhoods = Neighborhoods { points: &[0, 3], queries: &[0, 2], k: 2, rows: rows.into() };
//! let (mut gathered, mut to_features) = ([0f32; 4], [0f32; 3]);
//! cpu::gather(&neighborhoods, &[10.0, 20.0, 30.0], Channels::Last(1), &mut gathered)?;
//! assert_eq!(gathered, [30.0, 10.0, 30.0, 0.0]);
//! cpu::gather_backward(&neighborhoods, &[1.0; 4], Channels::Last(1), &mut to_features)?;
//! assert_eq!(to_features, [1.0, 0.0, 2.0]);
//! # Ok::<(), pcproc::Error>(())
//! ```

pub use crate::ops::distance_gradients::Norm;
pub use crate::ops::distance_gradients::cpu::{ChamferSide, chamfer_backward, squared_distances_backward};
pub use crate::ops::edges::Heads;
pub use crate::ops::edges::cpu::{edge_dots, edge_sums};
pub use crate::ops::emd::EmdBounds;
pub use crate::ops::emd::cpu::{cut_off_auction, emd};
pub use crate::ops::gather::cpu::{gather, gather_groups, interpolate, inverse_distance_weights, weighted_sum};
pub use crate::ops::gather::host::{Neighborhoods, Rows};
pub use crate::ops::gather::{Channels, Coordinate, Feature};
pub use crate::ops::normals::cpu::normals;
pub use crate::ops::outliers::cpu::{radius_inliers, statistical_inliers};
pub use crate::ops::project::occlusion::occlusion_filter;
pub use crate::ops::regions::Region;
pub use crate::ops::regions::cpu::region_members;
pub use crate::ops::scatter::cpu::{gather_backward, weighted_sum_backward};
pub use crate::ops::voxel_query::VoxelSearch;
pub use crate::ops::voxel_query::cpu::voxel_query;
