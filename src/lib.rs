//! Exact, fast point cloud operators and 3D box filtering, with the same bytes from CUDA and from the CPU.
//!
//! Every operator takes a [`Device`] first. Read a [`Cloud`] with [`read_cloud`], give its [`Positions`] to an operator,
//! and pass the rows that come back to [`Cloud::select`]. A [`Batch`] lets clouds of different sizes share one call.
//!
//! # A PointNet++ set abstraction and feature propagation
//!
//! ```
#![doc = include_str!("../examples/batch.rs")]
//! ```

#![cfg_attr(
    not(feature = "cli"),
    allow(
        dead_code,
        unused_imports,
        reason = "some helpers serve only commands; the default build finds what is dead"
    )
)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod cloud;
pub mod cpu;
pub mod cuda;
#[cfg(feature = "cli")]
mod demo;
mod device;
mod doctor;
mod error;
mod evaluate;
mod geom;
mod gpu;
#[doc(hidden)]
pub mod internal;
mod io;
mod memory;
mod ops;
mod parallel;
mod prepare;
mod random;
mod render;
mod simd;
mod spatial;
mod words;

pub use cloud::{Batch, Boxes, ClassNames, Cloud, Field, NO_ROW, Positions, Scalar, Values};
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use evaluate::MinIou;
pub use geom::{Camera, OrientedBox, Point};
pub use gpu::Gpu;
pub use io::{
    BoxFile, BoxReadOptions, Calibration, Columns, Decimal, Encoding, Format, Loaded, Progress, ReadOptions,
    WriteOptions, read_boxes, read_cloud, read_pose, write_cloud,
};
pub use ops::compare::{CompareOptions, Comparison, compare, compare_batch};
pub use ops::crop::{CropOptions, Cropped, crop};
pub use ops::emd::{Emd, EmdOptions, MAX_EMD_POINTS, emd, emd_batch};
pub use ops::group::{Centers, GroupOptions, Groups, group, group_batch};
pub use ops::interpolate::{InterpolateOptions, interpolate, interpolate_batch, interpolate_cloud};
pub use ops::iou::{IouOptions, Match, iou_aligned, iou_best, iou_matrix};
pub use ops::neighbors::Order;
pub use ops::nms::{NmsOptions, nms};
pub use ops::normals::{Normals, NormalsOptions, Toward, normals, normals_batch};
pub use ops::outliers::{
    RadiusOptions, StatisticalOptions, radius_inliers, radius_inliers_batch, statistical_inliers,
    statistical_inliers_batch,
};
pub use ops::project::{DepthImage, ProjectOptions, Visibility, project};
pub use ops::sample::{Amount, Method, SampleOptions, sample, sample_batch};
pub use ops::voxel::{GridOrigin, Reduce, VoxelOptions, Voxels, voxelize, voxelize_batch, voxelize_cloud};
pub use render::{Coloring, Picture, RenderOptions, Up, View, render};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
