//! Voxels of host points on a GPU: the device functions, with copies around them.

use super::cuda::{self, VoxelsOut};
use super::{Reduce, Reduced, VoxelOptions, Voxels};
use crate::error::Result;
use crate::gpu::{Gpu, Segments, Slice};
use crate::ops::chunks::offsets_of;
use crate::spatial::coordinates::Real;

/// The results of each of the clouds that `cloud_offsets` divides `points` into.
pub(super) fn reduce<T: Real>(
    gpu: &Gpu,
    points: Slice<[T; 3]>,
    cloud_offsets: &[usize],
    options: &VoxelOptions,
) -> Result<Vec<Reduced<T>>> {
    let clouds = Segments::from_offsets(gpu, cloud_offsets)?;
    let grid = cuda::count_voxels(gpu, points.into(), &clouds, options)?.read()?;
    let (voxels, is_mean) = (grid.voxels().total(), options.reduce == Reduce::Mean);
    let centroids = gpu.alloc::<[T; 3]>(if is_mean { voxels } else { 0 })?;
    let nearest = gpu.alloc::<u32>(if is_mean { 0 } else { voxels })?;
    let (counts, members) = (gpu.alloc(voxels)?, gpu.alloc::<u32>(points.len())?);
    let out = VoxelsOut {
        points: is_mean.then(|| centroids.as_slice().into()),
        counts: Some(counts.as_slice()),
        nearest: (!is_mean).then(|| nearest.as_slice().into()),
        inverse: None,
        members: Some(members.as_slice().into()),
    };
    cuda::voxelize(gpu, &grid, &out)?;

    let (mut centroids, mut nearest) = (centroids.download()?.into_iter(), nearest.download()?.into_iter());
    let (counts, mut members) = (counts.download()?, members.download()?.into_iter());
    let unpack = clouds.spans().zip(grid.voxels().spans()).map(|(points, voxels)| {
        let starts = offsets_of(counts[voxels.clone()].iter().copied());
        let rows = members.by_ref().take(starts[voxels.len()] as usize).collect();
        Reduced {
            centroids: centroids.by_ref().take(voxels.len()).collect(),
            nearest: nearest.by_ref().take(voxels.len()).collect(),
            voxels: Voxels { rows, starts, input_rows: points.len() },
        }
    });
    Ok(unpack.collect())
}
