//! A test set for shape completion in the layout of PCN's, with a network's results.

use super::solid::{Vector, skin};
use super::{Contents, Noise, cloud_file, cloud_of, room};
use crate::cloud::Cloud;
use crate::device::Device;
use crate::error::Result;
use crate::geom::Point;
use crate::ops::sample::{Amount, SampleOptions, sample};

const POINTS: usize = 2048;
/// Each shape's class, and how far off its guessed part is. Unequal classes set the two kinds of mean apart.
const SHAPES: [(&str, f64); 3] = [("chair", 0.01), ("chair", 0.015), ("table", 0.03)];

pub fn files() -> Result<Contents> {
    let (mut files, mut noise) = (Contents::new(), Noise::seeded(7));
    for (number, (class, error)) in (1..).zip(SHAPES) {
        let parts =
            Vec::from_iter(room::shapes().into_iter().filter(|shape| shape.0 == class).flat_map(|shape| shape.1));
        let truth = normalized(skin(&parts, |_| 8000.0, &mut noise).into_iter().map(|(point, _)| point).collect());
        // How far a point lies beyond the part that the scan saw.
        let hidden = |point: &Vector| (point.x - 0.5 * point.z).max(0.0);
        let partial = Vec::from_iter(truth.iter().filter(|point| hidden(point) == 0.0).copied());
        let guess = |point: &Vector| {
            let off = error * hidden(point) / 0.2;
            point + Vector::z() * off + noise.vector() * (0.001 + off / 4.0)
        };
        let predicted = Vec::from_iter(truth.iter().map(guess));
        for (folder, points, count) in
            [("partial", partial, POINTS / 2), ("predicted", predicted, POINTS), ("truth", truth, POINTS)]
        {
            files.push(cloud_file(format!("completion/{folder}/{class}/{number}.pcd"), &sampled(&points, count)?)?);
        }
    }
    Ok(files)
}

/// Centered, in a box whose diagonal is 1, as ShapeNet's shapes are.
fn normalized(points: Vec<Vector>) -> Vec<Vector> {
    let [low, high] = [Vector::inf, Vector::sup].map(|pick| points.iter().fold(points[0], |end, at| pick(&end, at)));
    points.iter().map(|point| (point - (low + high) / 2.0) / (high - low).norm()).collect()
}

fn sampled(points: &[Vector], count: usize) -> Result<Cloud> {
    let narrow: Vec<Point> = points.iter().map(|point| point.cast().into()).collect();
    cloud_of(points)?.select(&sample(&Device::Cpu, &narrow, &SampleOptions::new(Amount::Count(count)))?)
}
