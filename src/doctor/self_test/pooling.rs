//! The self-tests of what RoI pooling and sparse attention run on, which takes slices and not a `Device`.

use super::synthetic;
use crate::cuda::Heads;
use crate::{Device, Result, cpu, cuda};

pub fn regions(device: &Device) -> Result<Vec<u8>> {
    let points = synthetic::points(300);
    let regions: Vec<_> = points[..9].iter().map(|&[x, y, z]| [x, y, z, 0.5, 0.3, 0.4, 0.6, 0.8]).collect();
    let (spans, mut members, mut counts) = ([[3, 290]; 9], vec![0; 9 * 20], vec![0; 9]);
    match device {
        Device::Cpu => cpu::region_members(&points, &regions, &spans, 0.6, &mut members, &mut counts)?,
        Device::Cuda(gpu) => {
            let (points, regions, spans) = (gpu.upload(&points)?, gpu.upload(&regions)?, gpu.upload(&spans)?);
            let (lists, sizes) = (gpu.alloc(members.len())?, gpu.alloc(counts.len())?);
            let (points, regions, spans) = (points.as_slice(), regions.as_slice(), spans.as_slice());
            cuda::region_members(gpu, points, regions, spans, 0.6, lists.as_slice(), sizes.as_slice())?;
            (members, counts) = (lists.download()?, sizes.download()?);
        }
    }
    Ok(bytemuck::cast_slice(&[members, counts].concat()).to_vec())
}

pub fn edges(device: &Device) -> Result<Vec<u8>> {
    let (heads, features) = (Heads { count: 2, channels: 6 }, synthetic::points(20).concat());
    let (from, to, offsets) = ([0, 1, 1, 4, 2, 3], [3, 3, 0, 2, -1, 4], [0, 4, 4, 6]);
    let (mut dots, mut sums) = (vec![0.0; 12], vec![0.0; 36]);
    match device {
        Device::Cpu => {
            cpu::edge_dots(heads, &features, &from, &features, &to, &mut dots)?;
            cpu::edge_sums(heads, &features, &to, &dots, &offsets, &mut sums)?;
        }
        Device::Cuda(gpu) => {
            let (features, from, to) = (gpu.upload(&features)?, gpu.upload(&from)?, gpu.upload(&to)?);
            let (offsets, weights, output) = (gpu.upload(&offsets)?, gpu.alloc(dots.len())?, gpu.alloc(sums.len())?);
            let (features, to) = (features.as_slice(), to.as_slice());
            cuda::edge_dots(gpu, heads, features, from.as_slice(), features, to, weights.as_slice())?;
            cuda::edge_sums(gpu, heads, features, to, weights.as_slice(), offsets.as_slice(), output.as_slice())?;
            (dots, sums) = (weights.download()?, output.download()?);
        }
    }
    Ok(bytemuck::cast_slice(&[dots, sums].concat()).to_vec())
}
