//! The cost volume on a GPU. See `kernels/correlation.cu`.

use super::Maps;
use crate::error::Result;
use crate::gpu::{Gpu, Grid, Module, Slice, module};
use crate::ops::gather::Coordinate;

static KERNELS: Module = module!("correlation");

const THREADS: u32 = 128;
/// The sums that a thread keeps.
const RUN: usize = 9;

/// For each image, shift and pixel, the mean over the channels of `first` there times `second` at the shifted pixel.
/// The vertical shift is the slower, and one that leaves the map gives 0.
pub fn correlation<T: Coordinate>(
    gpu: &Gpu,
    maps: Maps,
    first: Slice<T>,
    second: Slice<T>,
    volume: Slice<T>,
) -> Result<()> {
    let images = maps.validate(&[first.len(), second.len()], volume.len())?;
    let threads = images * maps.pixels() * maps.side() * maps.side().div_ceil(RUN);
    let (grid, threads) = (Grid::covering(threads, THREADS), threads as u32);
    // SAFETY: the lengths are checked, and the kernel checks each shift.
    unsafe { gpu.launch(&KERNELS, "correlation", grid, &[&maps, &T::TYPE, &first, &second, &volume, &threads]) }
}

/// The backward pass of [`correlation`], whose volume has this `gradient`.
pub fn correlation_backward<T: Coordinate>(
    gpu: &Gpu,
    maps: Maps,
    first: Slice<T>,
    second: Slice<T>,
    gradient: Slice<T>,
    to_first: Slice<T>,
    to_second: Slice<T>,
) -> Result<()> {
    let images = maps.validate(&[first.len(), second.len(), to_first.len(), to_second.len()], gradient.len())?;
    let threads = images * maps.pixels() * (maps.channels as usize).div_ceil(RUN);
    // SAFETY: the lengths are checked, and the kernel checks each shift.
    unsafe {
        gpu.launch(
            &KERNELS,
            "correlation_backward",
            Grid::covering(threads, THREADS).rows(2),
            &[&maps, &T::TYPE, &first, &second, &gradient, &to_first, &to_second, &(threads as u32)],
        )
    }
}
