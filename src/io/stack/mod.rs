//! Clouds of one size as one (B, N, C) array, in NPY or NPZ, or read from HDF5.

mod archive;
mod hdf5;
mod npz;
mod read;
mod write;

pub use read::Stacked;
pub use write::Stack;

/// The array that holds the clouds, unless the caller names another.
const POINTS: &str = "points";
