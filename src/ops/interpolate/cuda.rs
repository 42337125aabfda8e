//! Interpolation on the GPU.

use crate::error::Result;
use crate::gpu::{Buffer, Grid};
use crate::ops::neighbors::Search;
use crate::ops::neighbors::cuda::{KERNELS, Pair, launch_for_pairs, search};
use crate::spatial::cuda::Clouds;

/// The features of each of `targets`, from its `k` nearest `sources`.
pub fn interpolate(sources: &Clouds, features: &Buffer<f32>, targets: &Clouds, k: usize) -> Result<Buffer<f32>> {
    let channels = features.len().checked_div(sources.points.len()).unwrap_or(0);
    let found = search(sources, targets, Search::nearest(k))?;
    let blended = sources.gpu.alloc(targets.points.len() * channels)?;
    let (kernel, pairs) = ((&KERNELS, "neighbors_interpolate"), Pair::all(sources, targets));
    let shape = |pair: &Pair| Grid::covering(pair.queries as usize * channels, 256).resident_on(sources.gpu);
    // SAFETY: the neighbors' rows lie within their own clouds, and `blended` has room for each target.
    unsafe {
        launch_for_pairs(
            sources,
            kernel,
            &pairs,
            shape,
            &[features, &(channels as u32), &found.addresses(), &(k as u32), &blended],
        )?;
    }
    Ok(blended)
}
