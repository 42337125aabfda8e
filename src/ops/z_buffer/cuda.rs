//! The z-buffer on a GPU. See `kernels/z_buffer.cu`.

use super::{EMPTY, validate};
use crate::error::Result;
use crate::gpu::{Gpu, Grid, Module, Slice, module};
use crate::ops::gather::Coordinate;

static KERNELS: Module = module!("z_buffer");

/// Fills an `image` of this width and height with the least of the `depths` that land on each pixel, or else NaN.
/// `pixels` has each point's column and row. Points outside the image, and depths that are NaN, are left out.
pub fn z_buffer<T: Coordinate>(
    gpu: &Gpu,
    size: [u32; 2],
    pixels: Slice<[i32; 2]>,
    depths: Slice<T>,
    image: Slice<T>,
) -> Result<()> {
    validate(size, [pixels.len(), depths.len(), image.len()])?;
    gpu.fill_bytes(image, EMPTY)?;
    let (grid, count, [width, height]) = (Grid::covering(pixels.len(), 256), pixels.len() as u32, size);
    // SAFETY: the lengths are checked, and the kernel checks each pixel.
    unsafe { gpu.launch(&KERNELS, "z_buffer", grid, &[&T::TYPE, &pixels, &depths, &count, &width, &height, &image]) }
}
