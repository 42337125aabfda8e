//! The sizes of a call, and the checks that both devices make of them.

use crate::cloud::MAX_ROWS;
use crate::error::{Error, Result};
pub(crate) use crate::gpu::require_len;
use crate::ops::features::MAX_CHANNELS;

/// How many features each point has, and how they lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// (B, N, C), or packed (N, C): a point's features are adjacent.
    Last(usize),
    /// (B, C, N): a cloud has a *plane* of N numbers for each channel. Clouds must be of one size.
    First(usize),
}

impl Channels {
    pub(crate) fn count(self) -> usize {
        let (Self::Last(count) | Self::First(count)) = self;
        count
    }
}

/// The totals of a batch of neighborhoods.
#[derive(Clone, Copy)]
pub struct Shape {
    pub clouds: usize,
    pub points: usize,
    pub queries: usize,
    pub slots: usize,
    /// Whether all clouds of points have one size, and so have all clouds of queries.
    pub equal: bool,
}

impl Shape {
    /// Refuses an array, called `name` in the caller's signature, unless it has these channels of `rows` rows.
    pub fn require(&self, name: &str, len: usize, rows: usize, channels: Channels) -> Result<()> {
        // A group has three coordinates beside its features.
        if channels.count() > MAX_CHANNELS + 3 {
            let cause = format!("there are {} channels", channels.count());
            return Err(Error::too_large(cause, format!("give at most {MAX_CHANNELS}")));
        }
        if let Channels::First(_) = channels {
            if !self.equal {
                return Err(Error::usage("the clouds differ in size", "put the channels last"));
            }
            require_32_bits("rows", self.slots)?;
        }
        require_len(name, len, rows.saturating_mul(channels.count()))
    }

    /// Each cloud's share of `total`, in a batch of equal clouds.
    pub fn each(&self, total: usize) -> usize {
        total / self.clouds.max(1)
    }
}

/// Keeps row and slot numbers within 32 bits.
pub fn require_32_bits(what: &str, count: usize) -> Result<()> {
    if count <= MAX_ROWS {
        return Ok(());
    }
    Err(Error::too_large(format!("the batch has {count} {what}"), format!("split it into parts of at most {MAX_ROWS}")))
}
