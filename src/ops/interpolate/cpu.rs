//! Interpolation on the CPU.

use rayon::prelude::*;

use super::Weights;
use crate::geom::Point;
use crate::memory;
use crate::ops::features::Features;
use crate::ops::neighbors::{self, Neighbors, Search};
use crate::spatial::Index;

/// The features of each point of `target`, from its nearest of `source`.
pub fn interpolate(source: &[Point], features: Features, target: &[Point], search: Search) -> Vec<f32> {
    let neighbors =
        neighbors::cpu::search(&Index::build(source, target.len()), target, &Index::of_queries(target), search);
    blend(neighbors, search.k, features)
}

/// The weighted features of each target's `k` neighbors.
pub fn blend(neighbors: Neighbors, k: usize, features: Features) -> Vec<f32> {
    let targets = neighbors.counts.len();
    let (weights, channels) = (Weights { neighbors, k }, features.channels);
    let mut blended = memory::zeroed::<f32>(targets * channels);
    let scratch = || vec![0.0; channels];
    blended.par_chunks_mut(channels.max(1)).enumerate().with_min_len(64).for_each_init(
        scratch,
        |sums, (row, blended)| {
            let mut total = 0.0;
            sums.fill(0.0);
            for (source, weight) in weights.of(row) {
                let numbers = features.of_points(source as usize..source as usize + 1).numbers;
                sums.iter_mut().zip(numbers).for_each(|(sum, &number)| *sum += weight * f64::from(number));
                total += weight;
            }
            for (value, mean) in blended.iter_mut().zip(sums.iter().map(|sum| (sum / total) as f32)) {
                // Devices disagree on the bits of a NaN that they compute.
                *value = if mean.is_nan() { f32::NAN } else { mean };
            }
        },
    );
    blended
}
