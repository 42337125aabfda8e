//! The members of regions.

use pcproc::{cpu, cuda};
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::Result;
use crate::place::Place;

#[pyfunction]
pub fn region_members(
    py: Python,
    place: Place,
    points: Array,
    regions: Array,
    spans: Array,
    mut members: Array,
    mut counts: Array,
    radius: f32,
) -> Result<()> {
    let on_cpu = move || {
        let (members, counts) = (members.host_mut()?, counts.host_mut()?);
        Ok(cpu::region_members(points.host()?, regions.host()?, spans.host()?, radius, members, counts)?)
    };
    place.run(py, points.len.saturating_mul(counts.len), on_cpu, move |gpu| {
        let (members, counts) = (members.device()?, counts.device()?);
        Ok(cuda::region_members(gpu, points.device()?, regions.device()?, spans.device()?, radius, members, counts)?)
    })
}
