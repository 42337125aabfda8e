//! NumPy's array format.

mod header;
mod read;
mod write;

pub use header::MAGIC;
pub use read::{Array, read, read_from};
pub use write::{write_array, write_header, write_indices, write_structured};
