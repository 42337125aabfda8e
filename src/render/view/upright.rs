//! Guessing the up axis. The thresholds are heuristics.

use std::ops::Range;

use super::statistics::{SceneStats, Vector, extremes, percentiles_of, share};
use crate::render::options::Up;

/// Fewer points than this are no evidence.
const ENOUGH: usize = 300;

/// What a depth camera measures, in meters.
const SENSOR_RANGE: Range<f64> = 0.2..12.0;
/// The share of the points that must lie in that range and within 45 degrees of the axis.
const MIN_SHARE_IN_VIEW: f64 = 0.99;
/// The percentiles that stand for the nearest and the farthest depth.
const DEPTH_PERCENTILES: [f64; 2] = [0.01, 0.99];
/// With less between those, the points are a plane, which says nothing.
const MIN_FAR_TO_NEAR: f64 = 1.05;
/// How far behind the nearest point in its direction a visible point may lie, as a share of the scene's depth.
const LAYER_THICKNESS: f64 = 0.25;
const MIN_SHARE_VISIBLE: f64 = 0.8;

/// A model is centered on an axis if this share of its size lies on either side of zero.
const MIN_OVERHANG: f64 = 0.1;
/// ShapeNet, PCN and their kin are centered and have a diagonal of 1, which gives them such a radius.
const NORMALIZED_RADIUS: Range<f64> = 0.3..0.505;
/// The radius of a small model that rests on the plane y = 0.
const MAX_RESTING_RADIUS: f64 = 0.5;
/// The slice at each end of an axis, as a share of the model's size.
const END_SLICE: f64 = 0.04;
/// A base holds this share of the points, and this many times as many as any other end.
const MIN_BASE_SHARE: f64 = 0.07;
const MIN_BASE_TO_OTHER_ENDS: f64 = 2.5;
/// A tile of terrain may also be densest at one edge, but it is flatter than this, or farther from zero.
const MIN_DEPTH_TO_HEIGHT: f64 = 0.6;
const MAX_RADIUS_TO_HEIGHT: f64 = 3.0;
/// A model can stand on an end whose points span this share of both its other sizes, around its centroid.
const MIN_SUPPORT_SPAN: f64 = 0.42;
/// Two ends are alike, as a sofa's arms are, unless one holds this many times the points of the other.
const MAX_END_RATIO: f64 = 1.5;
/// Feet leave this share of the span between them free, in both directions.
const MIN_FOOT_GAP: f64 = 0.4;
/// A model lies flat, as an airplane does, if its height is below this share of both its other sizes.
const MAX_FLAT_HEIGHT: f64 = 0.5;

impl Up {
    /// Z, unless the points plainly come from a depth camera or are a model with y up.
    pub(in crate::render) fn guess(SceneStats { points, origin, .. }: &SceneStats) -> Self {
        let points: Vec<Vector> = points.iter().map(|point| point + origin).collect();
        if points.len() < ENOUGH {
            Self::Z
        } else if faces_camera(&points) {
            Self::MinusY
        } else if is_model_on_y(&points) {
            Self::Y
        } else {
            Self::Z
        }
    }

    /// 0, 1 or 2 for x, y or z.
    pub(in crate::render) fn axis(self) -> usize {
        self.frame()[2].iamax()
    }

    pub(crate) fn name(self) -> &'static str {
        let names = if self.frame()[2].sum() > 0.0 { ["x", "y", "z"] } else { ["-x", "-y", "-z"] };
        names[self.axis()]
    }

    /// The directions that play the parts of x, y and z.
    pub(super) fn frame(self) -> [Vector; 3] {
        let [x, y, z] = [Vector::x(), Vector::y(), Vector::z()];
        match self {
            Self::X => [y, z, x],
            Self::Y => [x, -z, y],
            Self::Z => [x, y, z],
            Self::MinusX => [y, -z, -x],
            Self::MinusY => [x, z, -y],
            Self::MinusZ => [x, -y, -z],
        }
    }
}

/// Whether the points are one layer, a few meters deep, in the view of a camera at zero that looks along +z.
fn faces_camera(points: &[Vector]) -> bool {
    const CELLS: usize = 20;
    let in_view = |point: &Vector| SENSOR_RANGE.contains(&point.z) && point.x.abs().max(point.y.abs()) < point.z;
    if share(points, in_view) < MIN_SHARE_IN_VIEW {
        return false;
    }
    let points: Vec<Vector> = points.iter().copied().filter(in_view).collect();
    let ray = |point: &Vector, axis: usize| point[axis] / point.z;
    let spans = [0, 1].map(|axis| extremes(points.iter().map(|point| ray(point, axis))));
    let cell = |point: &Vector| {
        let step = |axis: usize| (ray(point, axis) - spans[axis][0]) / (spans[axis][1] - spans[axis][0]);
        let [column, row] = [0, 1].map(|axis| ((step(axis) * CELLS as f64) as usize).min(CELLS - 1));
        row * CELLS + column
    };
    let mut nearest = [f64::INFINITY; CELLS * CELLS];
    points.iter().for_each(|point| nearest[cell(point)] = nearest[cell(point)].min(point.z));
    let [near, far] = percentiles_of(&points, |point| point.z, DEPTH_PERCENTILES);
    let is_visible = |point: &Vector| point.z - nearest[cell(point)] < LAYER_THICKNESS * (far - near);
    far > MIN_FAR_TO_NEAR * near && share(&points, is_visible) > MIN_SHARE_VISIBLE
}

/// Whether the points are a model with y up, by where it lies or what it stands on.
fn is_model_on_y(points: &[Vector]) -> bool {
    let spans = [0, 1, 2].map(|axis| extremes(points.iter().map(|point| point[axis])));
    let sizes = spans.map(|[low, high]| high - low);
    let straddles = |axis: usize| f64::min(-spans[axis][0], spans[axis][1]) > MIN_OVERHANG * sizes[axis];
    let [_, radius] = extremes(points.iter().map(Vector::norm));
    let is_normalized = NORMALIZED_RADIUS.contains(&radius) && (0..3).all(straddles);
    let is_above_xz = radius < MAX_RESTING_RADIUS && spans[1][0] >= 0.0 && straddles(0) && straddles(2);

    let [[base, top], [back, front]] = [1, 2]
        .map(|axis| spans[axis].map(|end| share(points, |point| (point[axis] - end).abs() <= END_SLICE * sizes[axis])));
    let could_stand = sizes[2] > MIN_DEPTH_TO_HEIGHT * sizes[1] && radius < MAX_RADIUS_TO_HEIGHT * sizes[1];
    let has_base = base > MIN_BASE_SHARE && base > MIN_BASE_TO_OTHER_ENDS * top.max(back).max(front);
    let [on_y, on_z] = [1, 2].map(|axis| Footing::of(points, spans, axis));
    // A flat side at low y may be the back of a chair, so any way to stand on z comes first, unless y has feet.
    let could_be_z = on_z != Footing::None || sizes[2] < MAX_FLAT_HEIGHT * sizes[0].min(sizes[1]);
    let is_clear = !could_be_z || (on_y == Footing::Feet && on_z != Footing::Feet);
    is_clear && (is_normalized || is_above_xz || (could_stand && has_base))
}

/// What a model would stand on, with one axis up.
#[derive(Clone, Copy, PartialEq)]
enum Footing {
    /// It would fall over, or would stand just as well upside down.
    None,
    Base,
    Feet,
}

impl Footing {
    fn of(points: &[Vector], spans: [[f64; 2]; 3], up: usize) -> Self {
        let (sizes, level) = (spans.map(|[low, high]| high - low), [(up + 1) % 3, (up + 2) % 3]);
        let centroid = points.iter().sum::<Vector>() / points.len() as f64;
        let [bottom, top] = spans[up].map(|end| {
            Vec::from_iter(points.iter().filter(|point| (point[up] - end).abs() <= END_SLICE * sizes[up]).copied())
        });
        let span = |end: &[Vector], axis: usize| extremes(end.iter().map(|point| point[axis]));
        let supports = |end: &[Vector]| {
            level.map(|axis| (axis, span(end, axis))).iter().all(|&(axis, [low, high])| {
                high - low > MIN_SUPPORT_SPAN * sizes[axis] && (low..high).contains(&centroid[axis])
            })
        };
        let has_gap = |axis: usize| {
            let [low, high] = span(&bottom, axis);
            bottom.iter().all(|point| (2.0 * point[axis] - low - high).abs() > MIN_FOOT_GAP * (high - low))
        };
        let are_alike = (bottom.len().max(top.len()) as f64) < MAX_END_RATIO * bottom.len().min(top.len()) as f64;
        if !supports(&bottom) {
            Self::None
        } else if level.into_iter().all(has_gap) {
            Self::Feet
        } else if are_alike && supports(&top) {
            Self::None
        } else {
            Self::Base
        }
    }
}
