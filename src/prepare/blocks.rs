//! Cutting a scene into square columns that may overlap, as segmentation networks are trained on.

use std::collections::BTreeMap;

use crate::cloud::{Cloud, Summary};
use crate::error::{Error, Result};
use crate::memory;
use crate::words::count;

/// More than this is likelier a size in the wrong unit than a wish for so many files.
pub const MAX_BLOCKS: usize = 100_000;
const LARGER: &str = "choose a larger block or stride, in the cloud's units";

/// Column (i, j) covers `[i stride, i stride + side) × [j stride, j stride + side)` from the lowest x and y.
pub struct Blocks {
    /// The lowest x and y of the finite points.
    pub origin: [f64; 2],
    /// The rows, ascending, of each column that has any.
    pub members: BTreeMap<[u32; 2], Vec<u32>>,
}

impl Blocks {
    /// `side` and `stride` are above zero.
    pub fn of(cloud: &Cloud, side: f64, stride: f64) -> Result<Self> {
        let mut members = BTreeMap::<_, Vec<u32>>::new();
        let Some(Summary { min: [x, y, _], max, finite, .. }) = Summary::of(cloud) else {
            return Ok(Self { origin: [0.0; 2], members });
        };
        let too_many = || Error::input(format_args!("would make more than {} blocks", count(MAX_BLOCKS)), LARGER);
        let (origin, width) = ([x, y], side / stride);
        let place = |point: [f64; 3], axis: usize| (point[axis] - origin[axis]) / stride;
        if place(max, 0).max(place(max, 1)) >= f64::from(u32::MAX) {
            return Err(Error::input(
                "spans more than four billion strides",
                format!("remove any far stray, or {LARGER}"),
            ));
        }
        let copies = [0, 1].map(|axis| width.ceil().min(place(max, axis).floor() + 1.0) as u128);
        memory::require(finite as u128 * copies[0] * copies[1] * 6, "the rows of every block", LARGER)?;
        for row in (0..cloud.len()).filter(|&row| cloud.is_finite(row)) {
            let point = cloud.point(row);
            let [across, along] = [0, 1].map(|axis| {
                let last = place(point, axis) as u32;
                let first = (((point[axis] - origin[axis] - side) / stride).floor() + 1.0) as u32;
                // Rounding must not put a point in both of two blocks that touch, or in neither.
                if side == stride { last..=last } else { first..=last }
            });
            for key in across.flat_map(|i| along.clone().map(move |j| [i, j])) {
                members.entry(key).or_default().push(row as u32);
                if members.len() > MAX_BLOCKS {
                    return Err(too_many());
                }
            }
        }
        Ok(Self { origin, members })
    }
}
