//! The expected time of each operator on each device, fitted to the benchmarks.

use super::Cost;
use crate::{Amount, Centers, Method, ProjectOptions, SampleOptions};

/// Sampling one cloud of this many points.
pub fn sample(points: usize, options: &SampleOptions) -> Cost {
    let n = points as f64;
    let picks = match options.amount {
        Amount::Count(count) => n.min(count as f64),
        Amount::Ratio(ratio) => n * ratio,
        Amount::Spacing(_) => n / 10.0,
    };
    match options.method {
        Method::Random(_) => Cost::default(),
        Method::Farthest => {
            // The power stands for cache misses.
            let cpu_ms = (n * (7e-5 + 4e-6 * (picks + 1.0).log2()) + picks * 6e-4) * (n / 1e6).powf(0.15);
            let gpu_ms = if points <= 8192 { 0.02 } else { 0.8 + n * 1.3e-6 };
            Cost { cpu_ms, gpu_ms } + Cost::copying(12 * points)
        }
    }
}

/// Indexing `targets` points and searching them, without the results' way back from the GPU.
fn neighbors(targets: usize, queries: usize, k: usize) -> Cost {
    let (n, m, k) = (targets as f64, queries as f64, k as f64);
    Cost { cpu_ms: (n + m) * 7e-5 + m * (2.5e-4 + k * 4e-5), gpu_ms: 0.1 + (n + m) * 3e-7 + m * (1e-6 + k * 2e-7) }
        + Cost::copying(12 * (targets + queries))
}

/// Grouping one cloud. `channels` is the number of features if they are gathered.
pub fn group(points: usize, centers: Centers<usize>, k: usize, channels: Option<usize>) -> Cost {
    let (groups, sampling) = match centers {
        Centers::Sampled(count) => (count.min(points), sample(points, &SampleOptions::new(Amount::Count(count)))),
        Centers::Given(count) => (count, Cost::default()),
        Centers::All => (points, Cost::default()),
    };
    let gathered = channels.map_or(0, |channels| groups * k * (3 + channels));
    sampling
        + neighbors(points, groups, k)
        + Cost { cpu_ms: gathered as f64 * 2e-6, gpu_ms: 0.0 }
        + Cost::copying(groups * neighbor_bytes(k) + 4 * gathered)
}

/// `interpolate_cloud`, whose fields are mixed on the host on either device.
pub fn interpolate(sources: usize, targets: usize, k: usize) -> Cost {
    neighbors(sources, targets, k) + Cost::copying(targets * neighbor_bytes(k))
}

/// Comparing one pair of clouds.
pub fn compare(prediction: usize, truth: usize) -> Cost {
    neighbors(0, prediction + truth, 1) + Cost::copying(4 * prediction)
}

/// The earth mover's distance of one pair. The last rounds of each phase have too few bidders to share.
pub fn emd(points: usize) -> Cost {
    let work = (points as f64 / 8192.0).powf(1.6);
    Cost { cpu_ms: 150.0 * work, gpu_ms: 1.0 + 100.0 * work } + Cost::serial(60.0 * work)
}

/// The statistical outlier filter on one cloud.
pub fn statistical_outliers(points: usize, k: usize) -> Cost {
    let (n, k) = (points as f64, k as f64);
    Cost { cpu_ms: n * (8e-5 + k * 5e-6), gpu_ms: 0.2 + n * (1e-6 + k * 1e-7) } + Cost::copying(13 * points)
}

/// The radius outlier filter on one cloud.
pub fn radius_outliers(points: usize) -> Cost {
    Cost { cpu_ms: points as f64 * 8e-5, gpu_ms: 0.2 + points as f64 * 1e-6 } + Cost::copying(13 * points)
}

/// Voxelizing one cloud.
pub fn voxel(points: usize) -> Cost {
    Cost { cpu_ms: points as f64 * 6e-5, gpu_ms: 0.15 + points as f64 * 2e-7 } + Cost::copying(24 * points)
}

/// Estimating one cloud's normals.
pub fn normals(points: usize, k: usize) -> Cost {
    let (n, k) = (points as f64, k as f64);
    Cost { cpu_ms: n * (1.5e-4 + k * 3.5e-6), gpu_ms: 0.2 + n * k * if k <= 32.0 { 7e-8 } else { 1.5e-7 } }
        + Cost::copying(28 * points)
}

/// The cost of `iou_matrix`. Moving the result through memory takes most of the time on either device.
pub fn iou_matrix(a: usize, b: usize) -> Cost {
    let (boxes, cells) = ((a + b) as f64, a as f64 * b as f64);
    Cost { cpu_ms: boxes * 1.5e-3 + cells * 6e-7, gpu_ms: 0.05 + boxes * 1e-5 + cells * 1.2e-6 }
}

/// The cost of `iou_aligned`.
pub fn iou_aligned(rows: usize) -> Cost {
    Cost { cpu_ms: rows as f64 * 8e-5, gpu_ms: 0.05 + rows as f64 * 2e-5 }
}

/// The cost of `iou_best`, where a box overlaps about a hundred others, as a detector's proposals do.
pub fn iou_best(a: usize, b: usize) -> Cost {
    let boxes = (a + b) as f64;
    Cost { cpu_ms: boxes * 3e-4 + a as f64 * b.min(100) as f64 * 4.5e-5, gpu_ms: 0.2 + boxes * 1e-4 }
}

/// The cost of `nms`.
pub fn nms(boxes: usize) -> Cost {
    Cost { cpu_ms: boxes as f64 * 2e-4, gpu_ms: 0.25 + boxes as f64 * 2e-5 } + Cost::serial(boxes as f64 * 3e-4)
}

/// The cost of `crop`. Copying the points to a GPU takes about as long as a few cores need for the whole job.
pub fn crop(points: usize, boxes: usize) -> Cost {
    let (points, near_boxes, boxes) = (points as f64, boxes.min(256) as f64, boxes as f64);
    Cost { cpu_ms: points * (3e-6 + near_boxes * 1e-7) + boxes * 3e-4, gpu_ms: 0.1 + points * 3e-6 + boxes * 1e-4 }
}

/// The expected time to project `points` points into an image of `size`.
pub fn project(points: usize, [width, height]: [u32; 2], options: &ProjectOptions) -> Cost {
    let (points, pixels) = (points as f64 / 1e6, f64::from(width) * f64::from(height) / 1e6);
    let window = options.visibility.map_or(0.0, |visibility| f64::from(2 * visibility.radius + 1).powi(2));
    Cost {
        cpu_ms: 4.0 * points + pixels * (2.0 + 0.5 * window),
        gpu_ms: 0.1 + 1.5 * points + pixels * (0.6 + 0.003 * window),
    }
}

/// The expected time to draw `points` points in a picture of `size`.
pub fn render(points: usize, [width, height]: [u32; 2]) -> Cost {
    let (points, pixels) = (points as f64 / 1e6, f64::from(width) * f64::from(height) / 1e6);
    Cost { cpu_ms: 70.0 * points + 50.0 * pixels, gpu_ms: 0.5 + 2.0 * points + 0.8 * pixels }
}

/// One query's rows, distances and count.
fn neighbor_bytes(k: usize) -> usize {
    8 * k + 4
}
