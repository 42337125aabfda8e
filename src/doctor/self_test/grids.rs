//! The self-tests of the operators on images and on regular grids, which take slices and not a `Device`.

use super::synthetic;
use crate::ops::correlation::Maps;
use crate::ops::gridding::Lattice;
use crate::{Device, Result};

pub fn correlation(device: &Device) -> Result<Vec<u8>> {
    use crate::ops::correlation::{cpu, cuda};

    let (maps, features) =
        (Maps { channels: 3, height: 4, width: 5, radius: 1, step: 2 }, synthetic::points(40).concat());
    let ((first, second), mut volume, mut to_maps) = (features.split_at(60), vec![0.0; 180], vec![0.0; 120]);
    match device {
        Device::Cpu => {
            let (to_first, to_second) = to_maps.split_at_mut(60);
            cpu::correlation(maps, first, second, &mut volume)?;
            cpu::correlation_backward(maps, first, second, &volume, to_first, to_second)?;
        }
        Device::Cuda(gpu) => {
            let (features, costs, sums) = (gpu.upload(&features)?, gpu.alloc(180)?, gpu.alloc(120)?);
            let [first, second, to_first, to_second] =
                [features.slice(0..60), features.slice(60..120), sums.slice(0..60), sums.slice(60..120)];
            cuda::correlation(gpu, maps, first, second, costs.as_slice())?;
            cuda::correlation_backward(gpu, maps, first, second, costs.as_slice(), to_first, to_second)?;
            (volume, to_maps) = (costs.download()?, sums.download()?);
        }
    }
    Ok(bytemuck::cast_slice(&[volume, to_maps].concat()).to_vec())
}

pub fn z_buffer(device: &Device) -> Result<Vec<u8>> {
    use crate::ops::z_buffer::{cpu, cuda};

    let (pixels, depths) = (Vec::from_iter((0..60).map(|row| [row % 5 - 1, row % 4])), synthetic::points(20).concat());
    let mut image = vec![0.0; 15];
    match device {
        Device::Cpu => cpu::z_buffer([5, 3], &pixels, &depths, &mut image)?,
        Device::Cuda(gpu) => {
            let (pixels, depths, output) = (gpu.upload(&pixels)?, gpu.upload(&depths)?, gpu.alloc(15)?);
            cuda::z_buffer(gpu, [5, 3], pixels.as_slice(), depths.as_slice(), output.as_slice())?;
            image = output.download()?;
        }
    }
    Ok(bytemuck::cast_slice(&image).to_vec())
}

/// The shares of 8 points' corners also serve as a grid of 4³ weights, and each result as its own gradient.
pub fn gridding(device: &Device) -> Result<Vec<u8>> {
    use crate::ops::gridding::{cpu, cuda};

    let (points, grid) = (synthetic::points(8), Lattice { low: [-1.0, 0.0, 1.0], sides: [3; 3], slots: 8, reach: 1 });
    let (mut indices, mut to_points) = (vec![0; 64], vec![[0.0; 3]; 8]);
    let (mut centroids, mut to_grid) = (vec![[0.0; 3]; 64], vec![0.0; 64]);
    match device {
        Device::Cpu => {
            let (mut weights, mut shares) = ([[0.0; 3]; 64], [0.0; 64]);
            cpu::grid_corners(grid, &points, &mut indices, &mut weights, &mut shares)?;
            cpu::grid_corners_backward(&weights, &shares, &mut to_points)?;
            cpu::cell_centroids(4, &shares, &mut centroids)?;
            cpu::cell_centroids_backward(4, &shares, &centroids, &weights, &mut to_grid)?;
        }
        Device::Cuda(gpu) => {
            let (points, rows, weights, shares) =
                (gpu.upload(&points)?, gpu.alloc(64)?, gpu.alloc(64)?, gpu.alloc(64)?);
            let (slopes, means, sums) = (gpu.alloc(8)?, gpu.alloc(64)?, gpu.alloc(64)?);
            let (weights, shares) = (weights.as_slice(), shares.as_slice());
            cuda::grid_corners(gpu, grid, points.as_slice(), rows.as_slice(), weights, shares)?;
            cuda::grid_corners_backward(gpu, weights, shares, slopes.as_slice())?;
            cuda::cell_centroids(gpu, 4, shares, means.as_slice())?;
            cuda::cell_centroids_backward(gpu, 4, shares, means.as_slice(), weights, sums.as_slice())?;
            (indices, to_points) = (rows.download()?, slopes.download()?);
            (centroids, to_grid) = (means.download()?, sums.download()?);
        }
    }
    let numbers = [to_points.as_flattened(), centroids.as_flattened(), &to_grid].concat();
    Ok([bytemuck::cast_slice(&indices), bytemuck::cast_slice::<_, u8>(&numbers)].concat())
}
