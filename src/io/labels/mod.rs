//! Files that hold one field of a cloud, such as its labels or a model's predictions, with a row for each point.

mod read;
mod write;

pub use read::{LabelOptions, Labels, read_labels, read_labels_from};
pub use write::write_labels;

/// SemanticKITTI's format: a `u32` for each point, with the class in the low half and the instance in the high one.
pub const PACKED_LABELS: &str = "label";
/// The formats that hold a field without its coordinates.
pub const LABEL_EXTENSIONS: [&str; 3] = ["npy", "txt", PACKED_LABELS];
