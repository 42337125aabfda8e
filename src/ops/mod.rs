//! The operators. Each folder validates in `mod.rs`, then runs `cpu.rs` or `cuda.rs`.

pub mod compare;
pub mod crop;
pub mod features;
pub mod group;
pub mod interpolate;
pub mod iou;
mod mixing;
pub mod neighbors;
pub mod nms;
mod pieces;
pub mod project;
pub mod sample;
mod synthetic;
pub mod voxel;

use crate::device::Device;
use crate::error::Result;

/// Runs an operator on small fixed inputs that reach each of its kernels, and returns the results' bytes.
pub type SelfTest = fn(&Device) -> Result<Vec<u8>>;

/// What `doctor` runs on each GPU and compares with the CPU.
pub const SELF_TESTS: &[(&str, SelfTest)] = &[
    ("sample", sample::self_test),
    ("group", group::self_test),
    ("interpolate", interpolate::self_test),
    ("compare", compare::self_test),
    ("voxel", voxel::self_test),
    ("iou", iou::self_test),
    ("nms", nms::self_test),
    ("crop", crop::self_test),
    ("project", project::self_test),
];
