//! Exact, fast point cloud operators and 3D box filtering, with the same bytes from CUDA and from the CPU.

mod cloud;
mod error;
mod geom;
mod io;
mod memory;

pub use cloud::{Batch, Boxes, Cloud, Field, Positions, Scalar, Values};
pub use error::{Error, ErrorKind, Result};
pub use geom::{OrientedBox, Point};
pub use io::Calibration;
pub use io::{
    Columns, Decimal, Encoding, Format, Loaded, Progress, ReadOptions, WriteOptions, read_cloud, write_cloud,
};
