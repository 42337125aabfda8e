//! Seeded clouds of the kinds that break indexes and tie rules.

use pcproc::Point;

use super::random::Random;

pub type Scene = fn(usize, &mut Random) -> Vec<Point>;

pub const SCENES: [(&str, Scene); 10] = [
    ("scan", scan),
    ("cube", cube),
    ("lattice", lattice),
    ("line", |n, _| (0..n).map(|row| [row as f32 * 0.25, 1.0, -2.0]).collect()),
    ("repeats", repeats),
    ("equal", |n, _| vec![[1.5, -2.0, 0.25]; n]),
    ("outlier", |n, random| replace(scan(n, random), &[[3e7, 0.0, -1e7]], random)),
    ("nested outliers", |n, random| {
        replace(cube(n, random), &[[1e5, 0.0, 0.0], [0.0, 1e10, 0.0], [0.0, 0.0, -1e15]], random)
    }),
    ("overflowing", |n, random| {
        replace(cube(n, random), &[[3e38, 0.0, 0.0], [-3e38, 3e38, 0.0], [0.0, 0.0, 1e20]], random)
    }),
    ("not finite", not_finite),
];

/// A wavy surface, dense near the origin and sparse far from it.
pub fn scan(n: usize, random: &mut Random) -> Vec<Point> {
    let point = |_| {
        let (range, angle) = (random.between(0.0, 2.0).powi(3), random.between(0.0, 6.3));
        [range * angle.cos(), range * angle.sin(), 0.2 * (3.0 * range).sin() + random.between(0.0, 0.01)]
    };
    (0..n).map(point).collect()
}

pub fn cube(n: usize, random: &mut Random) -> Vec<Point> {
    (0..n).map(|_| [(); 3].map(|()| random.between(-1.0, 1.0))).collect()
}

fn lattice(n: usize, _: &mut Random) -> Vec<Point> {
    let side = (n as f64).cbrt().ceil() as usize;
    (0..n).map(|row| [row % side, row / side % side, row / side / side].map(|step| step as f32 * 0.125)).collect()
}

fn repeats(n: usize, random: &mut Random) -> Vec<Point> {
    let distinct = cube(n / 20 + 1, random);
    (0..n).map(|_| distinct[random.below(distinct.len())]).collect()
}

pub fn not_finite(n: usize, random: &mut Random) -> Vec<Point> {
    let bad = [[f32::NAN; 3], [0.0, f32::INFINITY, 0.0], [0.0, 0.0, f32::NEG_INFINITY], [0.0, -f32::NAN, 0.0]];
    let mut points = replace(scan(n, random), &bad.repeat(n / 12), random);
    points.iter_mut().take(1).for_each(|first| *first = bad[0]);
    points
}

fn replace(mut points: Vec<Point>, with: &[Point], random: &mut Random) -> Vec<Point> {
    for &point in with.iter().take(points.len()) {
        let row = random.below(points.len());
        points[row] = point;
    }
    points
}

/// Points in, near and far outside a cloud, and one that is not finite.
pub fn queries(points: &[Point], n: usize, random: &mut Random) -> Vec<Point> {
    let query = |index: usize| {
        let spread = [0.0, 0.05, 1.0, 1e4][index % 4];
        let near = if points.is_empty() { [0.0; 3] } else { points[random.below(points.len())] };
        near.map(|coordinate| coordinate + random.between(-spread, spread))
    };
    (0..n).map(query).chain([[f32::NAN, 0.0, 0.0]]).collect()
}
