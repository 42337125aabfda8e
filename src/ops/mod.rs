//! The operators. Each folder validates in `mod.rs`, then runs `cpu.rs` or `cuda.rs`.

pub mod atomic_output;
mod chunks;
pub mod compare;
pub mod crop;
pub mod distance_gradients;
pub mod double;
pub mod edges;
pub mod emd;
pub mod features;
pub mod gather;
pub mod group;
pub mod interpolate;
pub mod iou;
pub mod mixing;
pub mod neighbors;
pub mod nms;
pub mod normals;
pub mod outliers;
pub mod project;
pub mod regions;
pub mod sample;
pub mod scatter;
mod self_search;
pub mod voxel;
pub mod voxel_query;
