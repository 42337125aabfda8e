//! The least depth at each pixel, for points that the caller has projected.

pub mod cpu;
pub mod cuda;

use crate::error::Result;
use crate::gpu::require_len;
use crate::ops::gather::shape::require_32_bits;

/// The byte that fills an empty pixel, and makes it a NaN of either precision.
const EMPTY: u8 = 0xff;

/// Checks the lengths of `z_buffer`'s arrays, in the order of its signature.
fn validate([width, height]: [u32; 2], [pixels, depths, image]: [usize; 3]) -> Result<()> {
    require_len("depths", depths, pixels)?;
    require_len("image", image, (width as usize).saturating_mul(height as usize))?;
    require_32_bits("points", pixels)?;
    require_32_bits("pixels", image)
}
