//! What the benchmarks and tests need beyond the public API. Nothing here is stable.

pub use crate::doctor::{Library, find_libraries};
pub use crate::gpu::{Buffer, KernelTime, Slice};
