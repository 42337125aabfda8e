//! Gather and interpolation, and their backward passes.

use half::{bf16, f16};
use pcproc::cuda::{Channels, Segments};
use pcproc::{cpu, cuda};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::array::{Array, with_type};
use crate::errors::Result;
use crate::layout::Layout;
use crate::place::Place;

/// The shape of a table of indices: `k` for each of the `queries` of each of the `clouds`, which have `points` each.
#[derive(Clone, Copy, FromPyObject)]
pub struct Table(usize, usize, usize, usize);

impl Table {
    /// Calls `work` with `indices` as neighborhoods. One outside its cloud is an `IndexError`.
    pub fn on_cpu(self, indices: Array, work: impl FnOnce(&cpu::Neighborhoods) -> Result<()>) -> Result<()> {
        let Self(clouds, points, queries, k) = self;
        with_type!(indices, T: i32 | i64 => require_within(indices.host::<T>()?, points))?;
        let [points, queries] = [points, queries].map(|size| Layout::Equal(clouds, size).offsets());
        work(&cpu::Neighborhoods { points: &points?, queries: &queries?, k, rows: indices.host_rows(false)? })
    }

    pub fn on_gpu(self, indices: Array, work: impl FnOnce(&cuda::Neighborhoods) -> Result<()>) -> Result<()> {
        let Self(clouds, points, queries, k) = self;
        let (points, queries) = (&Segments::equal(clouds, points)?, &Segments::equal(clouds, queries)?);
        work(&cuda::Neighborhoods { points, queries, k, rows: indices.device_rows(false)? })
    }
}

fn require_within<T: Copy + Into<i64> + Sync>(indices: &[T], points: usize) -> Result<()> {
    let is_outside = |&index: &T| index.into().wrapping_add(1).cast_unsigned() > points as u64;
    // Without an early exit, the scan of a chunk is vectorized.
    let has_one = |chunk: &&[T]| chunk.iter().fold(false, |found, index| found | is_outside(index));
    match indices.par_chunks(1 << 16).find_first(has_one).and_then(|chunk| chunk.iter().copied().find(is_outside)) {
        Some(index) => {
            let message = format!("indices holds {}, and a cloud has {points} points; -1 is none", index.into());
            Err(PyIndexError::new_err(message).into())
        }
        None => Ok(()),
    }
}

/// Python's `(channels, whether they come first)`.
fn channels_of((count, first): (usize, bool)) -> Channels {
    if first { Channels::First(count) } else { Channels::Last(count) }
}

/// Defines a function that maps one array of features to another through indices and, if named, `$weights`.
macro_rules! feature_map {
    ($name:ident($($weights:ident)?), $view:expr) => {
        #[pyfunction]
        pub fn $name(
            py: Python,
            place: Place,
            input: Array,
            indices: Array,
            $($weights: Array,)?
            output: Array,
            table: Table,
            channels: (usize, bool),
        ) -> Result<()> {
            let ([input, mut output], channels) = ([input, output].map($view), channels_of(channels));
            let numbers = input.len + output.len;
            with_type!(input, T: f32 | f64 | f16 | bf16 => place.run(
                py,
                numbers,
                move || table.on_cpu(indices, |links| {
                    Ok(cpu::$name::<T>(links, $($weights.host()?,)? input.host()?, channels, output.host_mut()?)?)
                }),
                move |gpu| table.on_gpu(indices, |links| {
                    Ok(cuda::$name::<T>(gpu, links, $($weights.device()?,)? input.device()?, channels, output.device()?)?)
                }),
            ))
        }
    };
}

feature_map!(gather(), Array::as_floats);
feature_map!(gather_backward(), std::convert::identity);
feature_map!(weighted_sum(weights), std::convert::identity);
feature_map!(weighted_sum_backward(weights), std::convert::identity);

#[pyfunction]
pub fn interpolate(
    py: Python,
    place: Place,
    features: Array,
    indices: Array,
    distances: Array,
    mut means: Array,
    table: Table,
    channels: usize,
) -> Result<()> {
    let on_cpu = move || {
        table.on_cpu(indices, |links| {
            Ok(cpu::interpolate(links, distances.host()?, features.host()?, channels, means.host_mut()?)?)
        })
    };
    place.run(py, means.len, on_cpu, move |gpu| {
        table.on_gpu(indices, |links| {
            Ok(cuda::interpolate(gpu, links, distances.device()?, features.device()?, channels, means.device()?)?)
        })
    })
}

#[pyfunction]
pub fn inverse_distance_weights(
    py: Python,
    place: Place,
    indices: Array,
    distances: Array,
    mut weights: Array,
    table: Table,
) -> Result<()> {
    let on_cpu = move || {
        table.on_cpu(indices, |links| Ok(cpu::inverse_distance_weights(links, distances.host()?, weights.host_mut()?)?))
    };
    place.run(py, indices.len, on_cpu, move |gpu| {
        table.on_gpu(indices, |links| {
            Ok(cuda::inverse_distance_weights(gpu, links, distances.device()?, weights.device()?)?)
        })
    })
}
