//! The extent and center of a cloud.

use rayon::prelude::*;

use super::{Cloud, Field, Number, with_values};

/// Fixed, so that sums do not depend on the number of threads.
const ROWS_PER_TASK: usize = 1 << 14;

/// Statistics of the finite points, from the coordinates as they were stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// How many points are finite: at least one.
    pub finite: usize,
    pub min: [f64; 3],
    pub max: [f64; 3],
    pub mean: [f64; 3],
}

impl Cloud {
    /// How many points are finite as stored. Quick when all of them are.
    pub(crate) fn finite_count(&self) -> usize {
        let is_finite = |field: &&Field| {
            with_values!(&field.values, numbers => {
                numbers.par_chunks(ROWS_PER_TASK).all(|part| part.iter().fold(true, |all, n| all & n.to_f64().is_finite()))
            })
        };
        if self.coordinates().iter().all(is_finite) {
            self.len()
        } else {
            Summary::of(self).map_or(0, |all| all.finite)
        }
    }
}

impl Summary {
    /// The summary of `cloud`, or `None` if no point is finite.
    pub fn of(cloud: &Cloud) -> Option<Self> {
        let of_task = |first: usize| {
            let points = (first..cloud.len().min(first + ROWS_PER_TASK)).map(|row| cloud.point(row));
            let finite = points.filter(|point| point.iter().all(|coordinate| coordinate.is_finite()));
            finite.map(|point| Self { finite: 1, min: point, max: point, mean: point }).reduce(Self::with_sum)
        };
        let parts: Vec<_> = (0..cloud.len()).into_par_iter().step_by(ROWS_PER_TASK).map(of_task).collect();
        let total = parts.into_iter().flatten().reduce(Self::with_sum)?;
        Some(Self { mean: total.mean.map(|sum| sum / total.finite as f64), ..total })
    }

    /// Merges two summaries whose `mean` is still a sum.
    fn with_sum(self, other: Self) -> Self {
        Self {
            finite: self.finite + other.finite,
            min: std::array::from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: std::array::from_fn(|axis| self.max[axis].max(other.max[axis])),
            mean: std::array::from_fn(|axis| self.mean[axis] + other.mean[axis]),
        }
    }
}
