//! Whole datasets: finding and pairing files, sharing them out, working through them, and keeping the record.

mod dataset;
mod history;
pub mod journal;
mod kind;
mod manifest;
mod names;
mod pairing;
pub mod pipeline;
mod record;
pub mod report;
mod shard;
pub mod stale;
pub mod stamp;
mod walk;

pub use dataset::{BYTES_PER_ROW, Dataset, Input};
pub use history::History;
pub use kind::Kind;
pub use manifest::{Manifest, Recipe};
pub use names::{decode as path_of_name, folder_name, hash, without_extension};
pub use pairing::PairedInputs;
pub use record::{Means, Record, Status, milliseconds};
pub use shard::Shard;
