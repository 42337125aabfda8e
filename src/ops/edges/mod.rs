//! Sparse attention's two products over the edges of a graph. Each is also the other's backward pass.

pub mod cpu;
pub mod cuda;

use crate::error::{Error, Result};
use crate::gpu::require_len;
use crate::ops::gather::shape::require_32_bits;

/// The shape of a row of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heads {
    /// The number of heads, at least 1.
    pub count: usize,
    /// The channels of each, at least 1.
    pub channels: usize,
}

impl Heads {
    fn width(&self) -> usize {
        self.count.saturating_mul(self.channels)
    }

    /// The number of rows in an array of features.
    fn rows(&self, name: &'static str, len: usize) -> Result<usize> {
        let Some(rows) = len.checked_div(self.width()) else {
            return Err(Error::usage("the features have no heads or no channels", "give at least one of each"));
        };
        require_32_bits("channels", self.width())?;
        require_32_bits("rows of features", rows)?;
        require_len(name, len, rows * self.width())?;
        Ok(rows)
    }

    /// Checks the lengths of `edge_dots`' arrays, in the order of its signature, and counts the rows of `a` and `b`.
    fn validate_dots(&self, [a, a_rows, b, b_rows, dots]: [usize; 5]) -> Result<[usize; 2]> {
        let counts = [self.rows("a", a)?, self.rows("b", b)?];
        require_len("b_rows", b_rows, a_rows)?;
        require_len("dots", dots, a_rows.saturating_mul(self.count))?;
        require_32_bits("edges times heads", dots)?;
        Ok(counts)
    }

    /// The same for `edge_sums`, and counts the rows of `values`.
    fn validate_sums(&self, [values, rows, weights, offsets, sums]: [usize; 5]) -> Result<usize> {
        require_len("offsets", offsets, self.rows("sums", sums)? + 1)?;
        require_len("weights", weights, rows.saturating_mul(self.count))?;
        require_32_bits("edges", rows)?;
        require_32_bits("sums", sums)?;
        self.rows("values", values)
    }
}
