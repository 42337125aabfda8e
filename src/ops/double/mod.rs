//! Double-precision coordinates, for callers that hold them as rows.
//!
//! Searches run in `f32` around an `f64` origin, as [`Positions`](crate::Positions) has it. The distances to the rows
//! that they find are then measured again in `f64`, so that values and gradients agree to that precision.

pub mod cpu;
pub mod cuda;

/// A mean is this many interleaved sums, which then pair up half as far apart each time.
const INTERLEAVED_SUMS: usize = 256;
