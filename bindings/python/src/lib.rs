//! `_pcproc.native`, the extension module beneath the Python package. It knows addresses, lengths and types, and
//! nothing of NumPy or PyTorch.
//!
//! An operator takes a `Place`, its input `Array`s, its outputs, and then its options. It releases
//! the GIL, and calls the library's CPU path or its device function.

#![allow(clippy::too_many_arguments, reason = "operators take their arguments by position, which is the fastest")]

mod array;
mod errors;
mod files;
mod layout;
mod metadata;
mod operators;
mod pictures;
mod place;
mod scratch;
mod threads;

use pyo3::prelude::*;

/// The `pcproc` command. It ends the process.
#[pyfunction]
fn main(py: Python) -> PyResult<()> {
    let arguments: Vec<std::ffi::OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    pcproc::cli::main_with(["pcproc".into()].into_iter().chain(arguments.into_iter().skip(1)))
}

#[pymodule(gil_used = true)]
mod native {
    #[pymodule_export]
    use super::{
        errors::Error,
        files::{read_boxes, read_cloud, write_cloud},
        main,
        metadata::metadata_for_other_rows,
        operators::boxes::{box_overlap, nms, points_in_boxes},
        operators::correlation::{correlation, correlation_backward},
        operators::distances::{chamfer, chamfer_backward, squared_distances_backward},
        operators::double::{double_chamfer, double_distances, origins, recenter},
        operators::edges::{edge_dots, edge_sums},
        operators::emd::{cut_off_auction, emd},
        operators::features::{
            gather, gather_backward, interpolate, inverse_distance_weights, weighted_sum, weighted_sum_backward,
        },
        operators::gridding::{cell_centroids, cell_centroids_backward, grid_corners, grid_corners_backward},
        operators::grids::{occlusion_filter, project, voxelize, z_buffer},
        operators::regions::region_members,
        operators::searches::{fps, neighbors},
        operators::surfaces::{normals, radius_inliers, statistical_inliers},
        operators::voxel_query::voxel_query,
        pictures::{Picture, render},
        place::{Gpu, GpuBuffer},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const TYPES: [&str; super::array::Type::NAMES.len()] = super::array::Type::NAMES;
}
