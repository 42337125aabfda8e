//! The device API: operators on data that stays on the GPU.
//!
//! **A function here takes slices, fills every element of the caller's slices, and only enqueues.** It never waits,
//! copies to or from the host, or starts a thread. Its work goes to the [`Gpu`](crate::Gpu)'s stream and its scratch
//! memory comes from that GPU's [`Allocator`]; a caller can lend both, and can then capture the call in a CUDA graph.
//!
//! - A batch is packed: its clouds lie end to end, and [`Segments`] says where each begins.
//! - Shapes and options are checked, and the data is not. A non-finite point takes part in nothing, an invalid box
//!   overlaps nothing, and a row outside its cloud is none: the result there is -1 or zero.
//! - Every slice must lie on the GPU that it is used with. An output must not overlap an input or another output.
//! - Results are those of the functions at the crate's root, bit for bit, which call these.
//!
//! ```no_run
#![doc = include_str!("../examples/device.rs")]
//! ```

pub use crate::gpu::{Allocator, Buffer, Rows, Segments, Slice};
pub use crate::ops::compare::Metrics;
pub use crate::ops::compare::cuda::{Nearest, chamfer};
pub use crate::ops::crop::cuda::points_in_boxes;
pub use crate::ops::distance_gradients::Norm;
pub use crate::ops::distance_gradients::cuda::{ChamferSide, chamfer_backward, squared_distances_backward};
pub use crate::ops::edges::Heads;
pub use crate::ops::edges::cuda::{edge_dots, edge_sums};
pub use crate::ops::emd::EmdBounds;
pub use crate::ops::emd::cuda::{cut_off_auction, emd};
pub use crate::ops::gather::cuda::{
    Neighborhoods, gather, gather_groups, interpolate, inverse_distance_weights, weighted_sum,
};
pub use crate::ops::gather::{Channels, Coordinate, Feature};
pub use crate::ops::iou::cuda::{iou_aligned, iou_best, iou_matrix, overlap_aligned, overlap_matrix};
pub use crate::ops::neighbors::Search;
pub use crate::ops::neighbors::cuda::{NeighborsOut, neighbors};
pub use crate::ops::nms::cuda::{Scores, nms};
pub use crate::ops::normals::cuda::normals;
pub use crate::ops::outliers::cuda::{radius_inliers, statistical_inliers};
pub use crate::ops::project::cuda::{occlusion_filter, project};
pub use crate::ops::regions::Region;
pub use crate::ops::regions::cuda::region_members;
pub use crate::ops::sample::cuda::{FpsOptions, fps};
pub use crate::ops::scatter::cuda::{gather_backward, weighted_sum_backward};
pub use crate::ops::voxel::cuda::{VoxelCount, VoxelGrid, VoxelsOut, count_voxels, voxelize};
pub use crate::ops::voxel_query::VoxelSearch;
pub use crate::ops::voxel_query::cuda::voxel_query;
pub use crate::spatial::boxes::slice::{BoxSlice, Labels};
pub use crate::spatial::coordinates::Coordinates;
pub use crate::spatial::cuda::Clouds;
