//! What the benchmarks and tests need beyond the public API. Nothing here is stable.

pub use crate::cloud::{Faces, Mesh};
pub use crate::doctor::{Capability, Checkup, Fit, GpuCheckup, Host, Library, find_libraries, hosts};
pub use crate::gpu::KernelTime;
pub use crate::io::{
    LabelOptions, Labels, Stacked, parse_pose, read_boxes_from, read_cloud_from, read_labels_from, read_mesh_from,
};
pub use crate::prepare::surface::Surface;
pub use crate::render::{preview, render_resident};
pub use crate::simd::{choose_level as choose_simd_level, level as simd_level};
