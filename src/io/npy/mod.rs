//! NumPy's array format.

mod cloud;
mod header;
mod read;
mod write;

pub(super) use cloud::{read_cloud, write_cloud};
pub use header::MAGIC;
pub use read::{Array, read_from};
pub use write::{write_array, write_header, write_indices, write_structured};
