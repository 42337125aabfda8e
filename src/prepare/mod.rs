//! Preparing data on the host: work that is bound by memory, and would gain nothing from a GPU.

pub mod blocks;
pub mod filter;
pub mod merge;
pub mod surface;
pub mod transform;

use crate::cloud::{Field, Scalar, Values};
use crate::io::numeric::{NOTICEABLE, convert};

/// Computed coordinates under the names and in the types of `old`, or all in `f64` if those would move a point.
fn coordinate_fields(old: [&Field; 3], columns: [Vec<f64>; 3]) -> [Field; 3] {
    let exact = columns.map(Values::F64);
    let narrow = |axis: usize| {
        let (scalar, exact) = (old[axis].values.scalar(), &exact[axis]);
        let tolerance = if scalar.is_float() { NOTICEABLE } else { 0.0 };
        let stored = (scalar != Scalar::F64).then(|| convert(exact, 0..exact.len(), scalar))?;
        let moves = |row| (stored.f64_at(row) - exact.f64_at(row)).abs() > tolerance;
        (!(0..exact.len()).any(moves)).then_some(stored)
    };
    let narrowed = (|| Some([narrow(0)?, narrow(1)?, narrow(2)?]))();
    let [x, y, z] = narrowed.unwrap_or(exact);
    [(0, x), (1, y), (2, z)].map(|(axis, values)| Field::new(&old[axis].name, values))
}
