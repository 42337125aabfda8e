//! Single-precision positions around a double-precision origin: what distance operators see.

use rayon::prelude::*;

use super::{Cloud, Values};
use crate::geom::{Point, is_finite};

const ORIGIN_SAMPLES: usize = 1024;
const ROWS_PER_TASK: usize = 1 << 15;
/// Below this, the squared distance between any two points is finite in `f32`.
const HUGE: f32 = 5e18;

/// A cloud's positions in `f32`, one per row, relative to an origin that keeps map coordinates precise.
#[derive(Clone, Debug)]
pub struct Positions {
    points: Vec<Point>,
    origin: [f64; 3],
    finite: usize,
    moved: Moved,
}

/// The points that rounding moved by more than a millimeter.
#[derive(Clone, Copy, Debug, Default)]
struct Moved {
    count: usize,
    first: Option<[f64; 3]>,
    /// Whether they lie in two places or more. Strays in one, such as (0, 0, 0), have no neighbors to get wrong.
    are_distinct: bool,
}

impl Moved {
    fn join(self, other: Self) -> Self {
        let differ = self.first.zip(other.first).is_some_and(|(a, b)| a != b);
        let are_distinct = self.are_distinct || other.are_distinct || differ;
        Self { count: self.count + other.count, first: self.first.or(other.first), are_distinct }
    }
}

impl Positions {
    /// The positions of `cloud`. The origin is zero if `f32` holds its coordinates, and otherwise near its middle.
    pub fn of(cloud: &Cloud) -> Self {
        Self::around(cloud, if fits_f32(cloud) { [0.0; 3] } else { median(cloud) })
    }

    /// The positions of two clouds around one origin, so that distances between them are meaningful.
    pub fn of_pair(first: &Cloud, second: &Cloud) -> (Self, Self) {
        let origin = shared_origin(&[first, second]);
        (Self::around(first, origin), Self::around(second, origin))
    }

    /// Like [`Positions::of_pair`], for any number of clouds.
    pub(crate) fn of_all(clouds: &[&Cloud]) -> Vec<Self> {
        let origin = shared_origin(clouds);
        clouds.iter().map(|cloud| Self::around(cloud, origin)).collect()
    }

    /// One point per row, non-finite ones included: operators skip those.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// What was subtracted from every point.
    pub fn origin(&self) -> [f64; 3] {
        self.origin
    }

    /// How many points are finite.
    pub fn finite_count(&self) -> usize {
        self.finite
    }

    /// What a user should know before trusting distances between these points.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(non_finite_warning(self.finite, self.points.len()));
        if self.moved.are_distinct {
            warnings.push(format!(
                "single precision moves {} of {} points by more than 1 mm in distances; split the cloud into tiles",
                self.moved.count, self.finite
            ));
        }
        let is_huge = |point: &&Point| is_finite(**point) && point.iter().any(|coordinate| coordinate.abs() > HUGE);
        let huge = self.points.par_iter().with_min_len(ROWS_PER_TASK).filter(is_huge).count();
        if huge > 0 {
            warnings.push(format!(
                "{huge} of {} points are too large for their squared distances, which overflow; \
                 if they mark missing returns, make them NaN",
                self.finite
            ));
        }
        warnings
    }

    fn around(cloud: &Cloud, origin: [f64; 3]) -> Self {
        let mut points = crate::memory::zeroed::<Point>(cloud.len());
        let tasks = points.par_chunks_mut(ROWS_PER_TASK).enumerate();
        let counts = tasks.map(|(task, points)| {
            let moved = convert(cloud, task * ROWS_PER_TASK, origin, points);
            (points.iter().filter(|&&point| is_finite(point)).count(), moved)
        });
        let (finite, moved) = counts.reduce(Default::default, |a, b| (a.0 + b.0, a.1.join(b.1)));
        Self { points, origin, finite, moved }
    }
}

/// The warning for a cloud of `rows` rows, if not all of them are `finite`.
pub fn non_finite_warning(finite: usize, rows: usize) -> Option<String> {
    let skipped = rows - finite;
    (skipped > 0).then(|| format!("{skipped} of {rows} points have a non-finite coordinate and were left out"))
}

/// Fills `points` from row `first` on, and counts those that rounding moved by more than a millimeter.
fn convert(cloud: &Cloud, first: usize, origin: [f64; 3], points: &mut [Point]) -> Moved {
    let columns = cloud.coordinates().map(|field| &field.values);
    if let ([Values::F32(x), Values::F32(y), Values::F32(z)], [0.0, 0.0, 0.0]) = (columns, origin) {
        for (((point, &x), &y), &z) in points.iter_mut().zip(&x[first..]).zip(&y[first..]).zip(&z[first..]) {
            *point = [x, y, z];
        }
        return Moved::default();
    }
    let mut moved = Moved::default();
    for (row, point) in (first..).zip(points) {
        let exact: [f64; 3] = std::array::from_fn(|axis| columns[axis].f64_at(row) - origin[axis]);
        *point = exact.map(|coordinate| coordinate as f32);
        let error: f64 = (0..3).map(|axis| (exact[axis] - f64::from(point[axis])).powi(2)).sum();
        if is_finite(*point) && error > 1e-6 {
            moved = moved.join(Moved { count: 1, first: Some(exact), are_distinct: false });
        }
    }
    moved
}

fn shared_origin(clouds: &[&Cloud]) -> [f64; 3] {
    clouds.iter().find(|cloud| !fits_f32(cloud) && !cloud.is_empty()).map_or([0.0; 3], |cloud| median(cloud))
}

fn fits_f32(cloud: &Cloud) -> bool {
    cloud.coordinates().iter().all(|field| field.values.scalar().fits_f32())
}

fn median(cloud: &Cloud) -> [f64; 3] {
    median_of(cloud.len(), |row| cloud.point(row))
}

/// The median of evenly spaced finite rows, axis by axis. Unlike a mean or a corner, it ignores a stray row.
pub fn median_of(len: usize, point: impl Fn(usize) -> [f64; 3]) -> [f64; 3] {
    let is_finite = |point: &[f64; 3]| point.iter().all(|coordinate| coordinate.is_finite());
    let stride = len.div_ceil(ORIGIN_SAMPLES).max(1);
    let spans = (0..len).step_by(stride).map(|first| first..(first + stride).min(len));
    let mut samples: Vec<_> = spans.filter_map(|span| span.map(&point).find(is_finite)).collect();
    std::array::from_fn(|axis| {
        let (middle, by_axis) = (samples.len() / 2, |a: &[f64; 3], b: &[f64; 3]| a[axis].total_cmp(&b[axis]));
        if samples.is_empty() { 0.0 } else { samples.select_nth_unstable_by(middle, by_axis).1[axis] }
    })
}
