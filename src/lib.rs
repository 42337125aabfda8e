//! Exact, fast point cloud operators and 3D box filtering, with the same bytes from CUDA and from the CPU.

mod batch;
#[doc(hidden)]
pub mod cli;
mod cloud;
mod device;
mod doctor;
mod error;
mod geom;
mod gpu;
#[doc(hidden)]
pub mod internal;
mod io;
mod memory;
mod ops;

pub use cloud::{Batch, Boxes, Cloud, Field, Positions, Scalar, Values};
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use geom::{OrientedBox, Point};
pub use gpu::Gpu;
pub use io::Calibration;
pub use io::{
    Columns, Decimal, Encoding, Format, Loaded, Progress, ReadOptions, WriteOptions, read_cloud, write_cloud,
};
