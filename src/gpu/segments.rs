//! How a packed array divides into clouds. See `kernels/segments.cuh`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Buffer, Gpu, Grid, Module, module};
use crate::cloud::{MAX_ROWS, total_of};
use crate::error::{Error, Result};

pub static KERNELS: Module = module!("segments");

/// `Offsets` in `kernels/segments.cu` has this many, which fill most of a launch's 4 KB of parameters.
const OFFSETS_PER_LAUNCH: usize = 1000;

/// The sizes of the clouds in a packed array. A batch has fewer than 2³¹ elements, and fewer than 2³¹ clouds.
#[derive(Debug)]
pub struct Segments(Sizes);

#[derive(Debug)]
enum Sizes {
    Equal { count: usize, size: usize },
    Ragged { offsets: Vec<u32>, on_device: Buffer<u32>, largest: usize },
}

/// `Segments` in `kernels/segments.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawSegments {
    offsets: u64,
    count: u32,
    size: u32,
}

impl Segments {
    /// `count` clouds of `size` elements each. It takes no device memory.
    pub fn equal(count: usize, size: usize) -> Result<Self> {
        require_within_limits(count, count.saturating_mul(size))?;
        Ok(Self(Sizes::Equal { count, size }))
    }

    /// Cloud `i` is `offsets[i]..offsets[i + 1]`. Unequal sizes are enqueued on `gpu`'s stream as the parameters of a
    /// kernel, which unlike a copy can be captured in a CUDA graph.
    pub fn from_offsets(gpu: &Gpu, offsets: &[usize]) -> Result<Self> {
        let total = total_of(offsets)?;
        let count = offsets.len() - 1;
        let largest = offsets.windows(2).map(|span| span[1] - span[0]).max().unwrap_or(0);
        require_within_limits(count, total)?;
        if count * largest == total {
            return Self::equal(count, largest);
        }
        let offsets: Vec<_> = offsets.iter().map(|&offset| offset as u32).collect();
        let on_device = gpu.enqueue_numbers(&offsets)?;
        Ok(Self(Sizes::Ragged { offsets, on_device, largest }))
    }

    /// The number of clouds.
    pub fn count(&self) -> usize {
        match &self.0 {
            Sizes::Equal { count, .. } => *count,
            Sizes::Ragged { offsets, .. } => offsets.len() - 1,
        }
    }

    /// The number of elements in all clouds.
    pub fn total(&self) -> usize {
        self.start(self.count())
    }

    /// Each cloud's range of the packed array.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        (0..self.count()).map(|cloud| self.span(cloud))
    }

    pub(crate) fn span(&self, cloud: usize) -> Range<usize> {
        self.start(cloud)..self.start(cloud + 1)
    }

    /// The size of the largest cloud.
    pub(crate) fn largest(&self) -> usize {
        match &self.0 {
            Sizes::Equal { count, size } => size * count.min(&1),
            Sizes::Ragged { largest, .. } => *largest,
        }
    }

    /// How many tiles of `2^shift` elements a kernel must cover, spare ones included.
    pub(crate) fn tiles(&self, shift: u32) -> usize {
        match &self.0 {
            Sizes::Equal { count, size } => count * size.div_ceil(1 << shift),
            Sizes::Ragged { .. } => (self.total() >> shift) + self.count(),
        }
    }

    /// Refuses `other`, called `name` in the caller's signature, unless it has a cloud for each of these.
    pub(crate) fn require_pair(&self, name: &str, other: &Self) -> Result<()> {
        if self.count() == other.count() {
            return Ok(());
        }
        Err(Error::usage(format!("`{name}` has {} clouds", other.count()), format!("give {}", self.count())))
    }

    /// For a kernel's parameters. `self` must outlive the call to `launch`.
    pub(crate) fn raw(&self) -> RawSegments {
        let offsets = match &self.0 {
            Sizes::Equal { .. } => 0,
            Sizes::Ragged { on_device, .. } => on_device.address(),
        };
        RawSegments { offsets, count: self.count() as u32, size: self.largest() as u32 }
    }

    fn start(&self, cloud: usize) -> usize {
        match &self.0 {
            Sizes::Equal { size, .. } => cloud * size,
            Sizes::Ragged { offsets, .. } => offsets[cloud] as usize,
        }
    }
}

impl Gpu {
    /// A short table as a new array. It travels in kernels' parameters, which unlike a copy can be captured.
    #[doc(hidden)]
    pub fn enqueue_numbers(&self, numbers: &[u32]) -> Result<Buffer<u32>> {
        let on_device = self.alloc(numbers.len())?;
        for (first, chunk) in (0..).step_by(OFFSETS_PER_LAUNCH).zip(numbers.chunks(OFFSETS_PER_LAUNCH)) {
            let mut padded = [0; OFFSETS_PER_LAUNCH];
            padded[..chunk.len()].copy_from_slice(chunk);
            let (target, grid) = (on_device.slice(first..first + chunk.len()), Grid::covering(chunk.len(), 32));
            // SAFETY: the target is as long as the chunk.
            unsafe { self.launch(&KERNELS, "segments_store", grid, &[&padded, &(chunk.len() as u32), &target])? };
        }
        Ok(on_device)
    }
}

/// Positions and tile numbers are 32 bits wide in kernels.
fn require_within_limits(count: usize, total: usize) -> Result<()> {
    if count.max(total) <= MAX_ROWS {
        return Ok(());
    }
    let cause = format!("the batch has {count} clouds with {total} elements in all");
    Err(Error::too_large(cause, format!("split it, so that neither exceeds {MAX_ROWS}")))
}
