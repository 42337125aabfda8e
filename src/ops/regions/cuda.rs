//! The members of regions on a GPU. See `kernels/regions.cu`.

use super::{Region, validate};
use crate::error::Result;
use crate::geom::Point;
use crate::gpu::{Gpu, Grid, Module, Slice, module};

static KERNELS: Module = module!("regions");

/// The k lowest rows in each region, surface included, that are also within `radius` of its center.
///
/// - `spans`: the first row that each region looks at, and the end. What lies outside `points` is left out.
/// - `members`: k rows for each region, padded with -1. Its length gives k, which may be 0.
/// - `counts`: how many points each region holds, also beyond k.
pub fn region_members(
    gpu: &Gpu,
    points: Slice<Point>,
    regions: Slice<Region>,
    spans: Slice<[i32; 2]>,
    radius: f32,
    members: Slice<i32>,
    counts: Slice<i32>,
) -> Result<()> {
    let (k, radius_squared) =
        validate(radius, [points.len(), regions.len(), spans.len(), members.len(), counts.len()])?;
    let [point_count, count, k] = [points.len(), regions.len(), k].map(|size| size as u32);
    // SAFETY: the lengths are checked, and the kernel clips each span to the points.
    unsafe {
        gpu.launch(
            &KERNELS,
            "region_members",
            Grid::warps(regions.len(), 128),
            &[&points, &point_count, &regions, &spans, &count, &radius_squared, &k, &members, &counts],
        )
    }
}
