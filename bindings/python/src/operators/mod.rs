//! The operators. `pcproc/_operators/` has a function for each, which allocates its outputs.
//!
//! An [`Array`](crate::array::Array) is `Copy`, and only one of a call's two closures runs, so each `move`s its own.

pub mod boxes;
pub mod correlation;
pub mod distances;
pub mod double;
pub mod edges;
pub mod emd;
pub mod features;
pub mod gridding;
pub mod grids;
pub mod regions;
pub mod searches;
pub mod surfaces;
pub mod voxel_query;

/// A radius as the searches take it: finite, however large it was.
fn narrowed(radius: f64) -> f32 {
    radius.min(f32::MAX.into()) as f32
}
