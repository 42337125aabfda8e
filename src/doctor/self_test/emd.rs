//! The self-test of the earth mover's distance and of the cut-off auction.

use super::synthetic;
use crate::cuda::{Clouds, Segments};
use crate::{Device, EmdOptions, Result, cpu, cuda};

/// Two leaves, and enough bidders for rounds of a whole team before those of the tail.
const POINTS: usize = 48;

pub fn emd(device: &Device) -> Result<Vec<u8>> {
    let points = synthetic::points(2 * POINTS);
    let (a, b) = points.split_at(POINTS);
    let solved = crate::emd(device, a, b, &EmdOptions { tolerance: 0.02 })?;
    let (mut partners, mut squared) = (vec![0; POINTS], vec![0.0; POINTS]);
    match device {
        Device::Cpu => cpu::cut_off_auction(&[0, POINTS], [a, b], 0.005, 6, &mut partners, &mut squared)?,
        Device::Cuda(gpu) => {
            let (segments, a, b) = (Segments::equal(1, POINTS)?, gpu.upload(a)?, gpu.upload(b)?);
            let clouds = [&Clouds::new(a.as_slice(), &segments)?, &Clouds::new(b.as_slice(), &segments)?];
            let (rows, distances) = (gpu.alloc::<i32>(POINTS)?, gpu.alloc(POINTS)?);
            cuda::cut_off_auction(gpu, clouds, 0.005, 6, rows.as_slice().into(), distances.as_slice())?;
            (partners, squared) = (rows.download()?, distances.download()?);
        }
    }
    let bounds = [solved.emd, solved.lower_bound];
    let parts: [&[u8]; 3] =
        [bytemuck::cast_slice(&bounds), bytemuck::cast_slice(&partners), bytemuck::cast_slice(&squared)];
    Ok(parts.concat())
}
