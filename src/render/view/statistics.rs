//! Scene statistics from a stratified sample of a cloud: where its bulk lies, and its spacing by kNN density estimation.

use nalgebra::Vector3;

use crate::cloud::Positions;
use crate::geom::{Point, is_finite};

pub type Vector = Vector3<f64>;

const SAMPLES: usize = 2048;

/// An even sample of the bulk of a cloud.
#[derive(Clone)]
pub struct SceneStats {
    /// Distinct points in order of x, with strays left out.
    pub points: Vec<Vector>,
    /// What was subtracted from them.
    pub origin: Vector,
    /// How many points of the cloud each of them stands for.
    weight: f64,
}

impl SceneStats {
    pub fn of(positions: &Positions) -> Self {
        let (points, finite) = (positions.points(), positions.finite_count());
        let mut sample: Vec<Point> = if finite == points.len() {
            spread_rows(finite).map(|row| points[row]).collect()
        } else {
            let mut wanted = spread_rows(finite).peekable();
            let ranked = points.iter().filter(|&&point| is_finite(point)).enumerate();
            ranked.filter_map(|(rank, &point)| wanted.next_if_eq(&rank).map(|_| point)).collect()
        };
        let weight = finite as f64 / sample.len().max(1) as f64;
        sample.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        sample.dedup();
        let mut points: Vec<Vector> = sample.iter().map(|point| point.map(f64::from).into()).collect();
        let middle = median(&points);
        let [most, nearly_all] = percentiles_of(&points, |point| (point - middle).norm(), [0.9, 0.99]);
        let slack = if points.len() < 100 { 2.5 } else { 1.25 };
        let limit = (slack * nearly_all).min(8.0 * most);
        if limit > 0.0 {
            points.retain(|point| (point - middle).norm() <= limit);
        }
        Self { points, origin: positions.origin().into(), weight }
    }

    /// The samples of several clouds around one origin, together. Its spacing means nothing.
    pub fn joined(parts: &[Self]) -> Self {
        let mut points: Vec<Vector> = parts.iter().flat_map(|part| &part.points).copied().collect();
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        Self { points, ..Self::empty(parts[0].origin) }
    }

    /// The statistics of no points, for a picture of boxes near `origin`.
    pub fn empty(origin: Vector) -> Self {
        Self { points: Vec::new(), origin, weight: 1.0 }
    }

    /// The side of the square of surface that a typical point has to itself, or 0 if there is one point.
    pub fn spacing(&self) -> f64 {
        const NEIGHBORS: usize = 6;
        let count = NEIGHBORS.min(self.points.len().saturating_sub(1));
        if count == 0 {
            return 0.0;
        }
        let probes = (0..self.points.len()).step_by(self.points.len().div_ceil(128));
        let mut distances: Vec<f64> = probes.map(|probe| self.kth_distance_squared(probe, count)).collect();
        let [kth_distance_squared] = percentiles(&mut distances, [0.7]);
        (std::f64::consts::PI * kth_distance_squared / (count as f64 * self.weight)).sqrt()
    }

    /// The squared distance from a point to the farthest of its `count` nearest neighbors.
    fn kth_distance_squared(&self, probe: usize, count: usize) -> f64 {
        let center = self.points[probe];
        let mut nearest = vec![f64::INFINITY; count];
        let mut offer = |point: &Vector| {
            let distance = (point - center).norm_squared();
            if distance < nearest[count - 1] {
                nearest.pop();
                nearest.insert(nearest.partition_point(|&near| near < distance), distance);
            }
            (point.x - center.x) * (point.x - center.x) < nearest[count - 1]
        };
        self.points[..probe].iter().rev().all(&mut offer);
        self.points[probe + 1..].iter().all(&mut offer);
        nearest[count - 1]
    }
}

/// Up to [`SAMPLES`] rows below `rows`, ascending. Each is jittered, so that no pattern in a file can alias.
pub fn spread_rows(rows: usize) -> impl Iterator<Item = usize> {
    let (rows, count) = (rows as u64, rows.min(SAMPLES) as u64);
    (0..count).map(move |index| {
        let (first, end) = (index * rows / count, (index + 1) * rows / count);
        (first + (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % (end - first)) as usize
    })
}

/// The values at the given shares of the sorted order, or zeros if there are none.
pub fn percentiles<const N: usize>(values: &mut [f64], shares: [f64; N]) -> [f64; N] {
    let Some(last) = values.len().checked_sub(1) else { return [0.0; N] };
    shares.map(|share| *values.select_nth_unstable_by((share * last as f64) as usize, f64::total_cmp).1)
}

pub fn percentiles_of<const N: usize>(points: &[Vector], of: impl Fn(&Vector) -> f64, shares: [f64; N]) -> [f64; N] {
    percentiles(&mut points.iter().map(of).collect::<Vec<_>>(), shares)
}

/// The median, axis by axis.
pub fn median(points: &[Vector]) -> Vector {
    Vector::from_fn(|axis, _| percentiles_of(points, |point| point[axis], [0.5])[0])
}

/// The least and the greatest of `values`, or zeros if there are none.
pub fn extremes(values: impl Iterator<Item = f64>) -> [f64; 2] {
    // Comparisons compile to one instruction each, where `f64::min` must also look for NaN.
    let widen = |[low, high]: [f64; 2], [value, _]: [f64; 2]| {
        [if value < low { value } else { low }, if value > high { value } else { high }]
    };
    values.map(|value| [value; 2]).reduce(widen).unwrap_or_default()
}

/// The share of `points` that pass `test`.
pub fn share(points: &[Vector], test: impl Fn(&Vector) -> bool) -> f64 {
    points.iter().filter(|point| test(point)).count() as f64 / points.len().max(1) as f64
}
