//! Voxel-grid downsampling and depth images.

use pcproc::cuda::{self, VoxelsOut};
use pcproc::internal::{self, cpu};
use pcproc::{Camera, Cloud, Device, GridOrigin, NO_ROW, ProjectOptions, Visibility, VoxelOptions};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::array::{Array, with_type};
use crate::errors::{Result, invalid};
use crate::layout::Layout;
use crate::place::Place;

/// Waits, and returns the offsets of each cloud's voxels. `centroids` and `counts` have room for a voxel for each
/// point. Without an `origin`, each cloud's low corner is its own.
#[pyfunction]
pub fn voxelize(
    py: Python,
    place: Place,
    points: Array,
    mut centroids: Array,
    mut inverse: Array,
    mut counts: Array,
    layout: Layout,
    size: f64,
    origin: Option<[f64; 3]>,
) -> Result<Vec<usize>> {
    if [centroids.len, 3 * inverse.len, 3 * counts.len] != [points.len; 3] {
        return Err(invalid("the results need room for a voxel for each point"));
    }
    let mut options = VoxelOptions::new(size);
    options.origin = origin.map_or(GridOrigin::Min, GridOrigin::At);
    let (layout, options) = (&layout, &options);
    let on_cpu = move || {
        with_type!(points, T: f32 | f64 => {
            let (points, clouds) = (points.host::<[T; 3]>()?, layout.offsets()?);
            if clouds[layout.count()] != points.len() {
                return Err(invalid("the offsets do not cover the points"));
            }
            let each = clouds.par_windows(2).map(|span| cpu::voxelize_rows(&points[span[0]..span[1]], options));
            let mut offsets = vec![0];
            for (result, &start) in each.collect::<Vec<_>>().into_iter().zip(&clouds) {
                let ((means, voxels), first) = (result?, offsets[offsets.len() - 1]);
                centroids.host_mut()?[first..][..means.len()].copy_from_slice(&means);
                counts.host_mut()?[first..][..means.len()].copy_from_slice(&voxels.counts());
                let base = if layout.is_packed() { first as i64 } else { 0 };
                for (index, voxel) in inverse.host_mut::<i64>()?[start..].iter_mut().zip(voxels.inverse()) {
                    *index = if voxel == NO_ROW { -1 } else { base + i64::from(voxel) };
                }
                offsets.push(first + means.len());
            }
            Ok(offsets)
        })
    };
    place.run(py, points.len, on_cpu, move |gpu| {
        let clouds = layout.segments(gpu)?;
        let grid = cuda::count_voxels(gpu, points.coordinates()?, &clouds, options)?.read()?;
        let used = 0..grid.voxels().total();
        let out = VoxelsOut {
            points: Some(with_type!(centroids, T: f32 | f64 => {
                Ok(centroids.device::<[T; 3]>()?.slice(used.clone()).into())
            })?),
            counts: Some(counts.device()?.slice(used)),
            inverse: Some(inverse.device_rows(layout.is_packed())?),
            ..VoxelsOut::default()
        };
        cuda::voxelize(gpu, &grid, &out)?;
        Ok([0].into_iter().chain(grid.voxels().spans().map(|span| span.end)).collect())
    })
}

/// `size` is the width and the height, and `pose` the 16 numbers of a matrix, row after row.
#[pyfunction]
pub fn project(
    py: Python,
    place: Place,
    points: Array,
    mut depths: Array,
    size: [u32; 2],
    intrinsics: [f64; 4],
    pose: [f64; 16],
    max_depth: f64,
    visibility: bool,
) -> Result<()> {
    let camera = &Camera::new(size, intrinsics)?.with_pose(bytemuck::cast(pose))?;
    if depths.len != size[0] as usize * size[1] as usize {
        return Err(invalid("the image is not of the camera's size"));
    }
    let mut options = ProjectOptions::default();
    (options.max_depth, options.visibility) = (max_depth, visibility.then(Visibility::default));
    let options = &options;
    let on_cpu = move || {
        let cloud = with_type!(points, T: f32 | f64 => Ok(Cloud::from_rows(points.host::<[T; 3]>()?)?))?;
        depths.host_mut()?.copy_from_slice(pcproc::project(&Device::Cpu, &cloud, camera, options)?.depths());
        Ok(())
    };
    place.run(py, points.len + depths.len, on_cpu, move |gpu| {
        Ok(cuda::project(gpu, points.coordinates()?, camera, options, depths.device()?)?)
    })
}

/// `size` is the width and the height of `depths`.
#[pyfunction]
pub fn occlusion_filter(
    py: Python,
    place: Place,
    depths: Array,
    intrinsics: Array,
    mut filtered: Array,
    size: [u32; 2],
    radius: u32,
    threshold: f32,
) -> Result<()> {
    let mut visibility = Visibility::default();
    (visibility.radius, visibility.threshold) = (radius, threshold);
    let on_cpu = move || {
        let intrinsics = intrinsics.host()?.try_into().map_err(|_| invalid("intrinsics must be four numbers"))?;
        Ok(pcproc::cpu::occlusion_filter(depths.host()?, size, intrinsics, visibility, filtered.host_mut()?)?)
    };
    place.run(py, depths.len, on_cpu, move |gpu| {
        Ok(cuda::occlusion_filter(gpu, depths.device()?, size, intrinsics.device()?, visibility, filtered.device()?)?)
    })
}

/// `size` is the width and the height of `image`.
#[pyfunction]
pub fn z_buffer(
    py: Python,
    place: Place,
    pixels: Array,
    depths: Array,
    mut image: Array,
    size: [u32; 2],
) -> Result<()> {
    with_type!(depths, T: f32 | f64 => {
        let on_cpu = move || Ok(cpu::z_buffer::<T>(size, pixels.host()?, depths.host()?, image.host_mut()?)?);
        place.run(py, 0, on_cpu, move |gpu| {
            Ok(internal::cuda::z_buffer::<T>(gpu, size, pixels.device()?, depths.device()?, image.device()?)?)
        })
    })
}
