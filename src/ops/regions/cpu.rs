//! The members of regions on the CPU.

use rayon::prelude::*;

use super::{Region, validate};
use crate::error::Result;
use crate::geom::{Point, distance_squared};

/// As [`cuda::region_members`](crate::cuda::region_members).
pub fn region_members(
    points: &[Point],
    regions: &[Region],
    spans: &[[i32; 2]],
    radius: f32,
    members: &mut [i32],
    counts: &mut [i32],
) -> Result<()> {
    let (k, radius_squared) =
        validate(radius, [points.len(), regions.len(), spans.len(), members.len(), counts.len()])?;
    let mut lists: Vec<_> = members.chunks_mut(k.max(1)).collect();
    lists.resize_with(regions.len(), Default::default);
    (regions, spans, lists, counts).into_par_iter().for_each(|(region, span, list, count)| {
        let [start, end] = span.map(|row| (row.max(0) as usize).min(points.len()));
        list.fill(-1);
        *count = 0;
        for row in (start..end).filter(|&row| holds(region, radius_squared, points[row])) {
            if let Some(member) = list.get_mut(*count as usize) {
                *member = row as i32;
            }
            *count += 1;
        }
    });
    Ok(())
}

fn holds(&[cx, cy, cz, length, width, height, cos, sin]: &Region, radius_squared: f32, point: Point) -> bool {
    let (x, y) = (point[0] - cx, point[1] - cy);
    (x * cos + y * sin).abs() <= length
        && (y * cos - x * sin).abs() <= width
        && (point[2] - cz).abs() <= height
        && distance_squared(point, [cx, cy, cz]) <= radius_squared
}
