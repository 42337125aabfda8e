//! NumPy's array format.

mod cloud;
mod header;
mod read;
mod words;
mod write;

pub(super) use cloud::{read_cloud, write_cloud};
pub use header::MAGIC;
pub(super) use header::{Header, header_bytes};
pub use read::{Array, read_from};
pub(super) use read::{could_be_transposed, read_table};
pub(super) use words::{read_words, write_words};
pub use write::{write_array, write_header, write_indices, write_structured};
