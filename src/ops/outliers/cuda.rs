//! The outlier filters on the GPU. See `kernels/outliers.cu`.

use super::{RadiusOptions, StatisticalOptions};
use crate::error::Result;
use crate::gpu::{Gpu, Module, Slice, module};
use crate::ops::self_search::{cloud_grid, packet_grid, warp_grid};
use crate::spatial::cuda::Clouds;

static KERNELS: Module = module!("outliers");

/// Sets `keep` to 1 for each point that [`statistical_inliers`](crate::statistical_inliers) keeps, and to 0 for the others.
pub fn statistical_inliers(gpu: &Gpu, clouds: &Clouds, options: &StatisticalOptions, keep: Slice<u8>) -> Result<()> {
    options.validate()?;
    if keep.require_len("keep", clouds.points().len())?.is_empty() {
        return Ok(());
    }
    // The search finds the point itself too.
    let k = options.k + 1;
    let (kernel, grid) = match k {
        ..=12 => ("outliers_means_12", packet_grid(clouds)),
        13..=24 => ("outliers_means_24", packet_grid(clouds)),
        25..=36 => ("outliers_means_36", packet_grid(clouds)),
        37..=64 => ("outliers_means_64", packet_grid(clouds)),
        _ => ("outliers_means_any", warp_grid(clouds, k)),
    };
    gpu.bound(|_| {
        let (raw, means) = (clouds.raw_with_bvh(gpu)?, gpu.alloc::<f32>(keep.len())?);
        let segments = clouds.segments().raw();
        // SAFETY: there is a mean and a flag for each point, and the grids are those that the kernels' comments ask for.
        unsafe {
            gpu.launch(&KERNELS, kernel, grid, &[&raw, &(k as u32), &means])?;
            gpu.launch(
                &KERNELS,
                "outliers_threshold",
                cloud_grid(clouds),
                &[&segments, &means, &options.std_ratio, &keep],
            )
        }
    })
}

/// Sets `keep` to 1 for each point that [`radius_inliers`](crate::radius_inliers) keeps, and to 0 for the others.
pub fn radius_inliers(gpu: &Gpu, clouds: &Clouds, options: &RadiusOptions, keep: Slice<u8>) -> Result<()> {
    options.validate()?;
    if keep.require_len("keep", clouds.points().len())?.is_empty() {
        return Ok(());
    }
    let (squared, needed) = (options.radius * options.radius, options.needed(keep.len()));
    gpu.bound(|_| {
        let raw = clouds.raw_with_bvh(gpu)?;
        // SAFETY: there is a flag for each point, and a warp for each leaf.
        unsafe { gpu.launch(&KERNELS, "outliers_radius", packet_grid(clouds), &[&raw, &squared, &needed, &keep]) }
    })
}
