//! Scoring a network's results against the truth, on the host.
//!
//! Each measure turns one frame into a small summary, which the caller adds to a running total. So frames can be read
//! in parallel, and no dataset is ever in memory whole.

mod confusion;
mod curve;
mod detections;
pub mod kitti;
mod matching;

pub use confusion::{Confusion, Segmentation};
pub use curve::{Curve, RECALLS};
pub use detections::Detections;
pub use matching::{MinIou, match_boxes};

/// `None` for no values.
pub fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
