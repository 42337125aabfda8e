//! The lowest rows in each of many boxes, which may overlap: what RoI pooling and VectorPool begin with.

pub mod cpu;
pub mod cuda;

use crate::error::{Error, Result};
use crate::gpu::require_len;
use crate::ops::gather::shape::require_32_bits;

/// An upright box: its center, half of its length, width and height, and the cosine and sine of its heading.
pub type Region = [f32; 8];

/// Checks the lengths of a call's arrays, in the order of its signature. Gives k, and the squared radius, which is
/// finite so that no infinite point is within it.
fn validate(radius: f32, [points, regions, spans, members, counts]: [usize; 5]) -> Result<(usize, f32)> {
    if radius.is_nan() || radius < 0.0 {
        return Err(Error::usage(format!("the radius is {radius}"), "give a number from zero up"));
    }
    let k = members.checked_div(regions).unwrap_or(0);
    require_32_bits("points", points)?;
    require_32_bits("regions", regions)?;
    require_32_bits("members of a region", k)?;
    require_len("spans", spans, regions)?;
    require_len("members", members, regions * k)?;
    require_len("counts", counts, regions)?;
    Ok((k, (radius * radius).min(f32::MAX)))
}
