//! The cost volume of FlowNet (Dosovitskiy et al., 2015): two feature maps' mean product under each of many shifts.

pub mod cpu;
pub mod cuda;

use bytemuck::{Pod, Zeroable};

use crate::error::{Error, Result};
use crate::gpu::require_len;
use crate::ops::gather::shape::require_32_bits;

/// The shape of an image's feature map, and the shifts. `Maps` in `kernels/correlation.cu`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Maps {
    /// The slowest axis of a map.
    pub channels: u32,
    /// Rows of pixels.
    pub height: u32,
    /// Columns of pixels.
    pub width: u32,
    /// The number of shifts to each side of none, along each axis.
    pub radius: u32,
    /// The pixels from one shift to the next.
    pub step: u32,
}

impl Maps {
    fn pixels(&self) -> usize {
        (self.height as usize).saturating_mul(self.width as usize)
    }

    /// The number of shifts along one axis.
    fn side(&self) -> usize {
        2 * self.radius as usize + 1
    }

    /// Checks the lengths of batches of maps and of their volume, and counts the images.
    fn validate(&self, maps: &[usize], volume: usize) -> Result<usize> {
        let size = self.pixels().saturating_mul(self.channels as usize);
        let Some(images) = maps[0].checked_div(size) else {
            return Err(Error::usage("the maps have no channels or no pixels", "give at least one of each"));
        };
        maps.iter().try_for_each(|&len| require_len("a map", len, images * size))?;
        require_32_bits("features", maps[0])?;
        require_32_bits("pixels of shift", (self.radius as usize).saturating_mul(self.step as usize))?;
        let costs = self.side().saturating_pow(2).saturating_mul(images * self.pixels());
        require_32_bits("costs", costs)?;
        require_len("the volume", volume, costs)?;
        Ok(images)
    }
}
