//! Normals on the GPU. See `kernels/normals.cu`.

use bytemuck::{Pod, Zeroable};

use super::{NormalsOptions, Toward};
use crate::error::Result;
use crate::geom::Point;
use crate::gpu::{Gpu, Module, Slice, module};
use crate::ops::self_search::{cloud_grid, packet_grid, warp_grid};
use crate::spatial::cuda::Clouds;

static KERNELS: Module = module!("normals");

/// `Normals` in `kernels/normals.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RawNormals {
    limit: u64,
    k: u32,
    toward: u32,
    viewpoint: [f64; 3],
    origins: u64,
    centroids: u64,
    vectors: u64,
    curvature: u64,
}

/// Fills `vectors`, and `curvature` if given, with each point's [`Normals`](crate::Normals).
pub fn normals(
    gpu: &Gpu,
    clouds: &Clouds,
    options: &NormalsOptions,
    vectors: Slice<Point>,
    curvature: Option<Slice<f32>>,
) -> Result<()> {
    normals_around(gpu, clouds, None, options, vectors, curvature)
}

/// [`normals`] of clouds whose coordinates count from `origins`, one for each, while the viewpoint's count from zero.
pub fn normals_around(
    gpu: &Gpu,
    clouds: &Clouds,
    origins: Option<Slice<[f64; 3]>>,
    options: &NormalsOptions,
    vectors: Slice<Point>,
    curvature: Option<Slice<f32>>,
) -> Result<()> {
    options.validate()?;
    origins.map(|origins| origins.require_len("origins", clouds.segments().count())).transpose()?;
    vectors.require_len("vectors", clouds.points().len())?;
    curvature.map(|curvature| curvature.require_len("curvature", vectors.len())).transpose()?;
    if vectors.is_empty() {
        return Ok(());
    }
    let (kernel, grid) = match options.k {
        ..=12 => ("normals_12", packet_grid(clouds)),
        13..=20 => ("normals_20", packet_grid(clouds)),
        21..=32 => ("normals_32", packet_grid(clouds)),
        k => ("normals_any", warp_grid(clouds, k)),
    };
    let (toward, viewpoint, centroids) = match options.toward {
        Toward::Up => (0, [0.0; 3], 0),
        Toward::Viewpoint(viewpoint) => (1, viewpoint, 0),
        Toward::Outward => (2, [0.0; 3], clouds.segments().count()),
    };
    gpu.bound(|_| {
        let (raw, centroids) = (clouds.raw_with_bvh(gpu)?, gpu.alloc::<[f64; 3]>(centroids)?);
        let normals = RawNormals {
            limit: u64::from(options.limit()) << 32,
            k: options.k as u32,
            toward,
            viewpoint,
            origins: origins.map_or(0, |origins| origins.address()),
            centroids: centroids.as_slice().address(),
            vectors: vectors.address(),
            curvature: curvature.map_or(0, |curvature| curvature.address()),
        };
        // SAFETY: the slices' lengths are checked, and the grids are those that the kernels' comments ask for.
        unsafe {
            if !centroids.is_empty() {
                gpu.launch(&KERNELS, "normals_centroids", cloud_grid(clouds), &[&raw, &centroids])?;
            }
            gpu.launch(&KERNELS, kernel, grid, &[&raw, &normals])
        }
    })
}
