//! Which way is up.

use super::survey::{Survey, Vector, extremes, percentiles_of, share};
use crate::render::options::Up;

/// Fewer points than this are no evidence.
const ENOUGH: usize = 300;

impl Up {
    /// Z, unless the points plainly come from a depth camera or are a model with y up.
    pub(in crate::render) fn guess(Survey { points, origin, .. }: &Survey) -> Self {
        match points.len() >= ENOUGH {
            true if faces_camera(points, *origin) => Self::MinusY,
            true if origin.amax() < 1.0 && (is_normalized(points, *origin) || stands_on_y(points)) => Self::Y,
            _ => Self::Z,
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
fn faces_camera(points: &[Vector], origin: Vector) -> bool {
    const CELLS: usize = 20;
    let in_view = |point: &Vector| (0.2..12.0).contains(&point.z) && point.x.abs().max(point.y.abs()) < point.z;
    if share(points, |point| in_view(&(point + origin))) < 0.99 {
        return false;
    }
    let points: Vec<Vector> = points.iter().map(|point| point + origin).filter(in_view).collect();
    let ray = |point: &Vector, axis: usize| point[axis] / point.z;
    let spans = [0, 1].map(|axis| extremes(points.iter().map(|point| ray(point, axis))));
    let cell = |point: &Vector| {
        let step = |axis: usize| (ray(point, axis) - spans[axis][0]) / (spans[axis][1] - spans[axis][0]);
        let [column, row] = [0, 1].map(|axis| ((step(axis) * CELLS as f64) as usize).min(CELLS - 1));
        row * CELLS + column
    };
    let mut nearest = [f64::INFINITY; CELLS * CELLS];
    points.iter().for_each(|point| nearest[cell(point)] = nearest[cell(point)].min(point.z));
    let [near, far] = percentiles_of(&points, |point| point.z, [0.01, 0.99]);
    far > 1.05 * near && share(&points, |point| point.z - nearest[cell(point)] < 0.25 * (far - near)) > 0.8
}

/// Whether the points surround zero and reach 0.3 to 0.5 from it, as those of ShapeNet, PCN and their kin do.
fn is_normalized(points: &[Vector], origin: Vector) -> bool {
    let [_, reach] = extremes(points.iter().map(|point| (point + origin).norm()));
    let straddles = |axis: usize| {
        let [low, high] = extremes(points.iter().map(|point| point[axis] + origin[axis]));
        low < -0.03 && high > 0.03
    };
    (0.3..0.505).contains(&reach) && (0..3).all(straddles)
}

/// Whether many points lie at the lowest y, and few at the highest y or at either end of z.
fn stands_on_y(points: &[Vector]) -> bool {
    let ends = |axis: usize| {
        let [low, high] = extremes(points.iter().map(|point| point[axis]));
        let skin = 0.04 * (high - low);
        [share(points, |point| point[axis] <= low + skin), share(points, |point| point[axis] >= high - skin)]
    };
    let depth = |axis: usize| {
        let [low, high] = extremes(points.iter().map(|point| point[axis]));
        high - low
    };
    let ([base, top], [back, front]) = (ends(1), ends(2));
    // Terrain may well be densest at one edge, but it is flat.
    base > 0.07 && base > 2.5 * top.max(back).max(front) && depth(2) > 0.6 * depth(1)
}
