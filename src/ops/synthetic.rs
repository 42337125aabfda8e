//! The small, fixed inputs of self-tests.

use crate::geom::Point;
use crate::random::Random;

/// Points in the unit cube.
pub fn points(count: usize) -> Vec<Point> {
    let mut random = Random(count as u64);
    (0..count).map(|_| [(); 3].map(|()| random.below(1000) as f32 / 1000.0)).collect()
}

/// Repeats of 300 points, and one far outlier.
pub fn clusters(count: usize) -> Vec<Point> {
    points(300).into_iter().cycle().take(count - 1).chain([[1e5; 3]]).collect()
}
