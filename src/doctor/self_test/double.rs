//! The self-test of the functions on double-precision coordinates.

use super::synthetic;
use crate::cuda::{Norm, Segments};
use crate::ops::double;
use crate::{Device, Result, cpu, cuda};

const POINTS: usize = 300;

pub fn double(device: &Device) -> Result<Vec<u8>> {
    let on_a_map = |point: [f32; 3]| point.map(|coordinate| 5e6 + f64::from(coordinate));
    let points: Vec<_> = synthetic::points(POINTS).into_iter().map(on_a_map).collect();
    let rows: Vec<u32> = (0..POINTS as u32).map(|slot| slot * 7 % 310).collect();
    let (positions, numbers) = match device {
        Device::Cpu => on_cpu(&points, &rows)?,
        Device::Cuda(gpu) => on_gpu(gpu, &points, &rows)?,
    };
    Ok([bytemuck::cast_slice(&positions), bytemuck::cast_slice::<_, u8>(&numbers)].concat())
}

/// The positions; then the Chamfer distance, followed by the squared distances.
type Results = (Vec<[f32; 3]>, Vec<f64>);

fn on_cpu(points: &[[f64; 3]], rows: &[u32]) -> Result<Results> {
    let (clouds, rows) = (&[0, POINTS][..], rows.into());
    let (mut origins, mut positions, mut numbers) = ([[0.0; 3]], vec![[0.0; 3]; POINTS], vec![0.0; 1 + POINTS]);
    double::cpu::origins(points, clouds, &mut origins)?;
    double::cpu::recenter(points, clouds, &origins, &mut positions)?;
    double::cpu::chamfer([cpu::ChamferSide { clouds, points, nearest: rows }; 2], Norm::L1, &mut numbers[..1])?;
    let links = cpu::Neighborhoods { points: clouds, queries: clouds, k: 1, rows };
    double::cpu::squared_distances(&links, points, points, &mut numbers[1..])?;
    Ok((positions, numbers))
}

fn on_gpu(gpu: &crate::Gpu, points: &[[f64; 3]], rows: &[u32]) -> Result<Results> {
    let (points, rows, clouds) = (gpu.upload(points)?, gpu.upload(rows)?, &Segments::equal(1, POINTS)?);
    let (points, rows) = (points.as_slice(), rows.as_slice().into());
    let (origins, positions, numbers) = (gpu.alloc(1)?, gpu.alloc(POINTS)?, gpu.alloc(1 + POINTS)?);
    double::cuda::origins(gpu, points, clouds, origins.as_slice())?;
    double::cuda::recenter(gpu, points, clouds, origins.as_slice(), positions.as_slice())?;
    let side = cuda::ChamferSide { clouds, points, nearest: rows };
    double::cuda::chamfer(gpu, [side; 2], Norm::L1, numbers.slice(0..1))?;
    let links = cuda::Neighborhoods { points: clouds, queries: clouds, k: 1, rows };
    double::cuda::squared_distances(gpu, &links, points, points, numbers.slice(1..1 + POINTS))?;
    Ok((positions.download()?, numbers.download()?))
}
