//! What the Python package, the benchmarks and the tests need beyond the public API. Nothing here is stable.

pub use crate::cloud::{Faces, LasMetadata, LasRecord, Mesh, Metadata};
pub use crate::doctor::{Capability, Checkup, Fit, GpuCheckup, Host, Library, find_libraries, hosts};
pub use crate::gpu::KernelTime;
#[cfg(feature = "cli")]
pub use crate::io::Stacked;
pub use crate::io::{
    LabelOptions, Labels, parse_pose, read_boxes_from, read_cloud_from, read_labels_from, read_mesh_from,
};
pub use crate::ops::correlation::Maps;
pub use crate::ops::gridding::Lattice;
pub use crate::prepare::surface::Surface;
pub use crate::render::{
    Background, panels_size, parse_background, parse_coloring, preview, render_panels, render_resident,
};
pub use crate::simd::{choose_level as choose_simd_level, level as simd_level};

/// The CPU's counterparts of more device functions, which fill slices as those in [`crate::cpu`] do.
pub mod cpu {
    pub use crate::ops::atomic_output::RowsOut;
    pub use crate::ops::compare::cpu::chamfer;
    pub use crate::ops::correlation::cpu::{correlation, correlation_backward};
    pub use crate::ops::crop::cpu::points_in_boxes;
    pub use crate::ops::double::cpu as double;
    pub use crate::ops::gridding::cpu::{cell_centroids, cell_centroids_backward, grid_corners, grid_corners_backward};
    pub use crate::ops::iou::cpu::{overlap_aligned, overlap_matrix};
    pub use crate::ops::neighbors::slices::{NeighborsOut, neighbors};
    pub use crate::ops::nms::cpu::nms;
    pub use crate::ops::normals::cpu::normals_around;
    pub use crate::ops::sample::cpu::fps;
    pub use crate::ops::voxel::voxelize_rows;
    pub use crate::ops::z_buffer::cpu::z_buffer;
}

/// More device functions.
pub mod cuda {
    pub use crate::ops::correlation::cuda::{correlation, correlation_backward};
    pub use crate::ops::double::cuda as double;
    pub use crate::ops::gridding::cuda::{
        cell_centroids, cell_centroids_backward, grid_corners, grid_corners_backward,
    };
    pub use crate::ops::normals::cuda::normals_around;
    pub use crate::ops::z_buffer::cuda::z_buffer;
}

/// What a file said about `cloud` besides its rows.
pub fn metadata(cloud: &mut crate::Cloud) -> &mut Metadata {
    &mut cloud.metadata
}
