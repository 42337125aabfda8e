//! What the benchmarks and tests need beyond the public API. Nothing here is stable.

pub use crate::doctor::{Library, find_libraries};
pub use crate::gpu::{Buffer, KernelTime, Slice};
pub use crate::io::parse_pose;
pub use crate::ops::project::cuda::{Columns as ResidentColumns, project as project_cuda};
pub use crate::render::{preview, render_resident};
pub use crate::io::read_cloud_from;
