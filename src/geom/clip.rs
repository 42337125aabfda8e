//! The intersection over union (IoU) of two boxes, by Green's theorem over edges clipped as in Liang-Barsky.
//!
//! In the frame of one box, that box is the rectangle `|x| <= length, |y| <= width`. The area that it shares with the
//! other is the integral of y, clamped to the rectangle, along the other's four edges, each clipped to the rectangle's
//! range of x. That is a continuous function of the inputs. Unlike in Sutherland-Hodgman polygon clipping, which the
//! tests use as their reference, no vertex is ever classed as inside or outside. So coincident edges need no margin, and
//! there is no branch to keep vectors or warps from running in step.
//!
//! `kernels/boxes.cuh` repeats [`iou`] operation for operation.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Solid;

/// Stands in for a slope of zero, so that its reciprocal is huge but finite.
const FLATTEST: f64 = 1e-200;

const LANES: usize = 8;

/// Shared volume over joint volume: within [0, 1], exactly 0 for boxes that are apart, and the same either way round.
#[inline(always)]
pub fn iou(a: &Solid, b: &Solid) -> f32 {
    overlap(a, b, true)
}

/// The [`iou`] or, without `over_union`, just the volume that both hold.
#[inline(always)]
pub fn overlap(a: &Solid, b: &Solid, over_union: bool) -> f32 {
    let a_first = goes_first(a, b);
    let (frame, other) = (select(a_first, a, b), select(a_first, b, a));
    let (own, others) = (frame.half[2], other.half[2]);
    let height = min((own + others) - (frame.center[2] - other.center[2]).abs(), min(own, others) * 2.0);
    let area = shared_footprint(&frame, &other);
    let shared = area * height;
    let ratio = if over_union { shared / ((frame.volume() + other.volume()) - shared) } else { shared };
    if (area > 0.0) & (shared > 0.0) { ratio as f32 } else { 0.0 }
}

/// Calls `found` with each of `indices` and the [`iou`] of `one` with that one of `others`, several at a time.
#[inline]
pub fn for_each_iou(one: &Solid, others: &[Solid], indices: &[u32], mut found: impl FnMut(u32, f32)) {
    for indices in indices.chunks(LANES) {
        let overlaps = iou_lanes(one, others, indices);
        indices.iter().zip(overlaps).for_each(|(&index, overlap)| found(index, overlap));
    }
}

fn iou_lanes(one: &Solid, others: &[Solid], indices: &[u32]) -> [f32; LANES] {
    #[simd]
    fn vectorized<S: Simd>(_: S, one: &Solid, others: &[Solid], indices: &[u32]) -> [f32; LANES] {
        let mut columns = [[0.0; LANES]; 8];
        for lane in 0..LANES {
            let numbers: &[f64; 8] = bytemuck::cast_ref(&others[indices[lane.min(indices.len() - 1)] as usize]);
            columns.iter_mut().zip(numbers).for_each(|(column, &number)| column[lane] = number);
        }
        let [x, y, z, length, width, height, sin, cos] = &columns;
        let mut overlaps = [0.0; LANES];
        for (lane, overlap) in overlaps.iter_mut().enumerate() {
            let (center, half) = ([x[lane], y[lane], z[lane]], [length[lane], width[lane], height[lane]]);
            *overlap = iou(one, &Solid { center, half, sin: sin[lane], cos: cos[lane] });
        }
        overlaps
    }
    dispatch!(crate::simd::level(), simd => vectorized(simd, one, others, indices))
}

/// The smaller footprint gives the frame, which keeps a small overlap precise. The other keys only settle ties.
#[inline(always)]
fn goes_first(a: &Solid, b: &Solid) -> bool {
    let before = |a: f64, b: f64, on_a_tie: bool| (a < b) | ((a == b) & on_a_tie);
    let by_shape = before(a.half[0], b.half[0], before(a.sin, b.sin, a.cos <= b.cos));
    let by_place = before(a.center[0], b.center[0], before(a.center[1], b.center[1], by_shape));
    before(a.footprint(), b.footprint(), by_place)
}

#[inline(always)]
fn select(first: bool, a: &Solid, b: &Solid) -> Solid {
    let pick = |a: f64, b: f64| if first { a } else { b };
    let pick_three = |a: [f64; 3], b: [f64; 3]| [pick(a[0], b[0]), pick(a[1], b[1]), pick(a[2], b[2])];
    let (center, half) = (pick_three(a.center, b.center), pick_three(a.half, b.half));
    Solid { center, half, sin: pick(a.sin, b.sin), cos: pick(a.cos, b.cos) }
}

#[inline(always)]
fn shared_footprint(frame: &Solid, other: &Solid) -> f64 {
    let (x, y) = frame.local(other.center[0], other.center[1]);
    let (sin, cos) = (other.sin * frame.cos - other.cos * frame.sin, other.cos * frame.cos + other.sin * frame.sin);
    // Both rectangles are symmetric, so a mirror image brings the heading into the first quadrant.
    let y = if (sin < 0.0) != (cos < 0.0) { -y } else { y };
    let (sin, cos) = (sin.abs(), cos.abs());

    let ([length, width, _], [along, across, _]) = (frame.half, other.half);
    let (extent_x, extent_y) = (along * cos + across * sin, along * sin + across * cos);
    let apart = (x.abs() >= length + extent_x)
        | (y.abs() >= width + extent_y)
        | ((x * cos + y * sin).abs() >= along + (length * cos + width * sin))
        | ((y * cos - x * sin).abs() >= across + (length * sin + width * cos));

    // From the leftmost corner, one edge rises to the top and one falls to the bottom. Falling edges are mirrored.
    let (left_x, left_y) = (x - extent_x, y + (across * cos - along * sin));
    let skew = along * cos - across * sin;
    let (per_sin, per_cos) = (1.0 / max(sin, FLATTEST), 1.0 / max(cos, FLATTEST));
    let rising = Edge { step: [cos, sin], per_step: [per_cos, per_sin], length: along * 2.0 };
    let falling = Edge { step: [sin, cos], per_step: [per_sin, per_cos], length: across * 2.0 };
    let area = (rising.area_under(left_x, left_y, frame) - rising.area_under(x - skew, y - extent_y, frame))
        + (falling.area_under(left_x, -left_y, frame) - falling.area_under(x + skew, -(y + extent_y), frame));
    if apart { 0.0 } else { min(area, frame.footprint()) }
}

/// A segment that runs up and to the right.
struct Edge {
    /// Its unit direction.
    step: [f64; 2],
    /// The reciprocals of `step`.
    per_step: [f64; 2],
    length: f64,
}

impl Edge {
    /// The integral of clamped y over the frame's range of x, for the edge that starts at (`x`, `y`).
    #[inline(always)]
    fn area_under(&self, x: f64, y: f64, frame: &Solid) -> f64 {
        let [length, width, _] = frame.half;
        // Distances along the edge: it is below the rectangle from `first` to `enter`, above it from `leave` to `last`.
        let first = clamp((-length - x) * self.per_step[0], 0.0, self.length);
        let last = clamp((length - x) * self.per_step[0], 0.0, self.length);
        let enter = clamp((-width - y) * self.per_step[1], first, last);
        let leave = clamp((width - y) * self.per_step[1], first, last);
        let middle = y + self.step[1] * ((enter + leave) * 0.5);
        self.step[0] * ((leave - enter) * middle + ((last - leave) - (enter - first)) * width)
    }
}

// Unlike the standard ones, these make no promise about NaN, and so are one instruction each.
#[inline(always)]
fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn clamp(value: f64, low: f64, high: f64) -> f64 {
    min(max(value, low), high)
}
