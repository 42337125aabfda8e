//! Points in boxes on the CPU, a tile of consecutive points at a time.

use std::sync::atomic::{AtomicU32, Ordering};

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::CropOptions;
use crate::cloud::{Boxes, Cloud, NO_ROW, Number, total_of, with_values};
use crate::device::Device;
use crate::error::Result;
use crate::geom::{Bounds, Solid};
use crate::gpu::require_len;
use crate::ops::atomic_output::RowsOut;
use crate::simd;
use crate::spatial::boxes::cpu::{BoxTree, Region};
use crate::spatial::boxes::{BoxList, valid_shape};
use crate::spatial::lanes;

/// Points per tile: one bit each in a `u64`.
const TILE: usize = 64;
const TILES_PER_TASK: usize = 32;

/// Above this many boxes near a tile, one search per point is quicker than testing them all.
const MOST_BOXES_PER_TILE: usize = 256;

/// As [`cuda::points_in_boxes`](crate::cuda::points_in_boxes). `clouds` and `lists` are offsets.
pub fn points_in_boxes<P: Copy + Sync, B: Copy + Into<f64> + Sync>(
    points: &[[P; 3]],
    boxes: &[[B; 7]],
    [clouds, lists]: [&[usize]; 2],
    options: &CropOptions,
    owners: RowsOut,
) -> Result<()>
where
    Vec<P>: Into<crate::cloud::Values>,
{
    options.validate()?;
    require_len("lists", lists.len(), clouds.len())?;
    require_len("points", points.len(), total_of(clouds)?)?;
    require_len("boxes", boxes.len(), total_of(lists)?)?;
    require_len("owners", owners.len(), points.len())?;
    clouds.par_windows(2).zip(lists.par_windows(2)).try_for_each(|(cloud, list)| {
        let numbered = (0u32..).zip(&boxes[list[0]..list[1]]);
        let (rows, shapes): (Vec<_>, Vec<_>) =
            numbered.filter_map(|(row, shape)| Some((row, valid_shape(shape)?))).unzip();
        let points = Cloud::from_rows(&points[cloud[0]..cloud[1]])?;
        let places = super::crop(&Device::Cpu, &points, &Boxes::new(shapes)?, options)?.owners;
        let row = |&place: &u32| rows.get(place as usize).copied().unwrap_or(NO_ROW);
        owners.store(cloud[0], list[0], places.iter().map(row));
        Ok(())
    })
}

/// For each point its lowest box, and for each box its count of points.
pub(super) fn assign(cloud: &Cloud, boxes: &BoxList) -> (Vec<u32>, Vec<u32>) {
    let tree = BoxTree::new(boxes);
    let mut owners = vec![NO_ROW; cloud.len()];
    let counts: Vec<AtomicU32> = (0..boxes.len()).map(|_| AtomicU32::new(0)).collect();
    let tiles = owners.par_chunks_mut(TILE).enumerate().with_min_len(TILES_PER_TASK);
    tiles.for_each_init(Default::default, |(slots, held), (tile, owners)| {
        PointTile::load(cloud, tile).find_holders(&tree, slots, held);
        held.sort_unstable();
        let mut unowned = u64::MAX;
        for (row, points) in held.drain(..) {
            counts[row as usize].fetch_add(points.count_ones(), Ordering::Relaxed);
            lanes(points & unowned).for_each(|point| owners[point] = row);
            unowned &= !points;
        }
    });
    (owners, counts.into_iter().map(AtomicU32::into_inner).collect())
}

/// For each box, the rows of all the points that it holds, ascending.
pub(super) fn members(cloud: &Cloud, boxes: &BoxList, counts: &[u32]) -> Vec<Vec<u32>> {
    let tree = BoxTree::new(boxes);
    let mut members: Vec<Vec<u32>> = counts.iter().map(|&count| Vec::with_capacity(count as usize)).collect();
    let (mut slots, mut held) = (Vec::new(), Vec::new());
    for tile in 0..cloud.len().div_ceil(TILE) {
        PointTile::load(cloud, tile).find_holders(&tree, &mut slots, &mut held);
        for (row, points) in held.drain(..) {
            members[row as usize].extend(lanes(points).map(|point| (tile * TILE + point) as u32));
        }
    }
    members
}

/// The x, y and z of consecutive points, with NaN past the cloud's end.
struct PointTile([[f64; TILE]; 3]);

impl PointTile {
    fn load(cloud: &Cloud, tile: usize) -> Self {
        let mut axes = [[f64::NAN; TILE]; 3];
        for (axis, field) in axes.iter_mut().zip(cloud.coordinates()) {
            with_values!(field.values(), numbers => {
                axis.iter_mut().zip(&numbers[tile * TILE..]).for_each(|(value, number)| *value = number.to_f64());
            });
        }
        Self(axes)
    }

    #[inline(always)]
    fn point(&self, index: usize) -> [f64; 3] {
        [self.0[0][index], self.0[1][index], self.0[2][index]]
    }

    /// Adds to `held` each box's row with a bit for each point that it holds. A row may come again, with later points.
    fn find_holders(&self, tree: &BoxTree, slots: &mut Vec<u32>, held: &mut Vec<(u32, u64)>) {
        let level = simd::level();
        let bounds = dispatch!(level, simd => bounds(simd, self));
        if tree.find_at_most(MOST_BOXES_PER_TILE, &Region::new(bounds, 0), slots) {
            for &slot in slots.iter() {
                let points = dispatch!(level, simd => inside(simd, self, &tree.solids[slot as usize]));
                held.extend((points != 0).then(|| (tree.rows[slot as usize], points)));
            }
            return;
        }
        for index in 0..TILE {
            let point = self.point(index);
            let rounded = point.map(|value| value as f32);
            tree.find(&Region::new(Bounds { min: rounded, max: rounded }, 0), slots);
            let holders = slots.iter().filter(|&&slot| tree.solids[slot as usize].contains(point));
            held.extend(holders.map(|&slot| (tree.rows[slot as usize], 1 << index)));
        }
    }
}

/// Ignores NaN. Rounding keeps order, so a point inside a box rounds to within that box's bounds.
#[simd]
fn bounds<S: Simd>(_: S, tile: &PointTile) -> Bounds {
    let mut bounds = Bounds::EMPTY;
    for (axis, values) in tile.0.iter().enumerate() {
        let (mut min, mut max) = ([f64::INFINITY; 4], [f64::NEG_INFINITY; 4]);
        for values in values.as_chunks::<4>().0 {
            for lane in 0..4 {
                min[lane] = if values[lane] < min[lane] { values[lane] } else { min[lane] };
                max[lane] = if values[lane] > max[lane] { values[lane] } else { max[lane] };
            }
        }
        bounds.min[axis] = min.into_iter().fold(f64::INFINITY, f64::min) as f32;
        bounds.max[axis] = max.into_iter().fold(f64::NEG_INFINITY, f64::max) as f32;
    }
    bounds
}

#[simd]
fn inside<S: Simd>(_: S, tile: &PointTile, solid: &Solid) -> u64 {
    let mut points = 0;
    for index in 0..TILE {
        points |= u64::from(solid.contains(tile.point(index))) << index;
    }
    points
}
