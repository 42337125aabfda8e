//! The self-test of the voxel query, which takes slices and not a `Device`.

use super::synthetic;
use crate::cuda::VoxelSearch;
use crate::{Device, Result, cpu, cuda};

pub fn voxel_query(device: &Device) -> Result<Vec<u8>> {
    let search = VoxelSearch { grid: [2, 4, 5, 6], range: [1, 2, 3], radius: 0.5, k: 8 };
    let points = synthetic::points(40);
    let grid: Vec<i32> = (0..240).map(|voxel| voxel * 7 % 100 - 50).collect();
    let cells: Vec<_> = (0..40).map(|query| [query % 2, query % 7 - 2, query % 5, query % 6]).collect();
    let mut neighbors = vec![0; points.len() * search.k];
    match device {
        Device::Cpu => cpu::voxel_query(&search, &points, &grid, &points, &cells, &mut neighbors)?,
        Device::Cuda(gpu) => {
            let (points, grid, cells) = (gpu.upload(&points)?, gpu.upload(&grid)?, gpu.upload(&cells)?);
            let (points, output) = (points.as_slice(), gpu.alloc(neighbors.len())?);
            cuda::voxel_query(gpu, &search, points, grid.as_slice(), points, cells.as_slice(), output.as_slice())?;
            neighbors = output.download()?;
        }
    }
    Ok(bytemuck::cast_slice(&neighbors).to_vec())
}
