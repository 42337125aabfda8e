//! The z-buffer on the CPU.

use super::{EMPTY, validate};
use crate::error::Result;
use crate::ops::gather::Coordinate;

/// As [`cuda::z_buffer`](super::cuda::z_buffer).
pub fn z_buffer<T: Coordinate>(size: [u32; 2], pixels: &[[i32; 2]], depths: &[T], image: &mut [T]) -> Result<()> {
    validate(size, [pixels.len(), depths.len(), image.len()])?;
    bytemuck::cast_slice_mut(image).fill(EMPTY);
    for (pixel, &depth) in pixels.iter().zip(depths) {
        let [column, row] = pixel.map(i32::cast_unsigned);
        if column < size[0] && row < size[1] && !depth.into().is_nan() {
            let least = &mut image[(row * size[0] + column) as usize];
            // Adding 0 makes -0 positive, as a GPU must.
            *least = if *least <= depth { *least } else { depth + T::from(0.0) };
        }
    }
    Ok(())
}
