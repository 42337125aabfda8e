//! Gridding and its reverse against their formulas, on every device.

use std::array;

use pcproc::cpu::Coordinate;
use pcproc::internal::{Lattice, cpu, cuda};
use pcproc::{Device, ErrorKind, Result};

use crate::support::devices::on_every_device;
use crate::support::lending::captured;
use crate::support::neighborhoods::upload;
use crate::support::random::Random;

on_every_device!(
    corners_are_the_vertices_around_each_point,
    the_shares_slope_as_their_gradient_says,
    centroids_are_weighted_means_and_slope_as_their_gradient_says,
    every_device_gives_the_same_bits,
    bad_shapes_are_refused,
);

const GRID: Lattice = Lattice { low: [-2.0, -1.0, 0.0], sides: [4, 3, 5], slots: 1, reach: 1 };

/// The indices, the weights and the shares.
type Corners<T> = (Vec<i32>, Vec<[T; 3]>, Vec<T>);

fn corners<T: Coordinate>(device: &Device, grid: Lattice, points: &[[T; 3]]) -> Result<Corners<T>> {
    let (count, unset) = (points.len() * (2 * grid.reach as usize).pow(3), T::from(77.0));
    let (mut indices, mut weights, mut shares) = (vec![77; count], vec![[unset; 3]; count], vec![unset; count]);
    let Device::Cuda(gpu) = device else {
        cpu::grid_corners(grid, points, &mut indices, &mut weights, &mut shares)?;
        return Ok((indices, weights, shares));
    };
    let [points, weights] = [points, &weights].map(|triples| upload(gpu, triples));
    let (indices, shares) = (upload(gpu, &indices), upload(gpu, &shares));
    captured(gpu, |gpu| {
        cuda::grid_corners(gpu, grid, points.as_slice(), indices.as_slice(), weights.as_slice(), shares.as_slice())
    })?;
    Ok((indices.download()?, weights.download()?, shares.download()?))
}

fn corners_backward<T: Coordinate>(device: &Device, weights: &[[T; 3]], gradient: &[T]) -> Result<Vec<[T; 3]>> {
    let mut sums = vec![[T::from(77.0); 3]; weights.len() / 8];
    let Device::Cuda(gpu) = device else {
        return cpu::grid_corners_backward(weights, gradient, &mut sums).map(|()| sums);
    };
    let (weights, gradient, sums) = (upload(gpu, weights), upload(gpu, gradient), upload(gpu, &sums));
    captured(gpu, |gpu| cuda::grid_corners_backward(gpu, weights.as_slice(), gradient.as_slice(), sums.as_slice()))?;
    sums.download()
}

/// The points, and the grid's gradient.
fn centroids<T: Coordinate>(device: &Device, side: u32, grid: &[T], to: &[[T; 3]]) -> Result<(Vec<[T; 3]>, Vec<T>)> {
    let (mut points, mut sums) = (vec![[T::from(77.0); 3]; grid.len()], vec![T::from(77.0); grid.len()]);
    let Device::Cuda(gpu) = device else {
        cpu::cell_centroids(side, grid, &mut points)?;
        cpu::cell_centroids_backward(side, grid, &points, to, &mut sums)?;
        return Ok((points, sums));
    };
    let (grid, to, points, sums) = (upload(gpu, grid), upload(gpu, to), upload(gpu, &points), upload(gpu, &sums));
    captured(gpu, |gpu| {
        cuda::cell_centroids(gpu, side, grid.as_slice(), points.as_slice())?;
        cuda::cell_centroids_backward(gpu, side, grid.as_slice(), points.as_slice(), to.as_slice(), sums.as_slice())
    })?;
    Ok((points.download()?, sums.download()?))
}

/// Eighths from -3 to 5, whose products are exact.
fn eighths(count: usize) -> Vec<[f64; 3]> {
    let mut random = Random(count as u64);
    (0..count).map(|_| [(); 3].map(|()| random.below(64) as f64 / 8.0 - 3.0)).collect()
}

fn cube(side: i32) -> impl Iterator<Item = [i32; 3]> {
    (0..side).flat_map(move |x| (0..side).flat_map(move |y| (0..side).map(move |z| [x, y, z])))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn corners_are_the_vertices_around_each_point(device: &Device) {
    for (count, slots, reach) in [(70, 1, 1), (70, 8, 1), (9, 1, 2), (0, 1, 1)] {
        let (points, mut expected) = (eighths(count), Corners::default());
        for point in &points {
            for (corner, steps) in (0..).zip(cube(2 * reach)) {
                let vertex: [i32; 3] = array::from_fn(|axis| point[axis].floor() as i32 + steps[axis] + 1 - reach);
                let weights: [f64; 3] = array::from_fn(|axis| 1.0 - (point[axis] - f64::from(vertex[axis])).abs());
                let [x, y, z] = [vertex[0] + 2, vertex[1] + 1, vertex[2]];
                let inside = (0..4).contains(&x) && (0..3).contains(&y) && (0..5).contains(&z);
                expected.0.push(if inside { ((x * 3 + y) * 5 + z) * slots + corner % slots } else { -1 });
                expected.1.push(weights);
                expected.2.push(weights.iter().product());
            }
        }
        let grid = Lattice { slots: slots as u32, reach: reach as u32, ..GRID };
        assert_eq!(corners(device, grid, &points).unwrap(), expected);
    }
    let lost = [[f32::NAN, 0.0, 1.0], [0.0, f32::INFINITY, 1.0], [0.0, 0.0, -1e30]];
    assert_eq!(corners(device, GRID, &lost).unwrap().0, [-1; 24]);
}

fn the_shares_slope_as_their_gradient_says(device: &Device) {
    let (points, gradient) = (eighths(30), eighths(80).concat());
    let (_, weights, shares) = corners(device, GRID, &points).unwrap();
    for (row, slopes) in corners_backward(device, &weights, &gradient).unwrap().into_iter().enumerate() {
        let expected: [f64; 3] = array::from_fn(|axis| {
            let mut moved = points[row];
            moved[axis] += 1.0 / 16.0;
            let (after, gradient) = (corners(&Device::Cpu, GRID, &[moved]).unwrap().2, &gradient[8 * row..][..8]);
            16.0 * (dot(gradient, &after) - dot(gradient, &shares[8 * row..]))
        });
        assert_eq!(slopes, expected);
    }
}

fn centroids_are_weighted_means_and_slope_as_their_gradient_says(device: &Device) {
    let means = |side: i32, grid: &[f64]| {
        let mean = |grid: &[f64], vertex: [i32; 3]| {
            let cell = Vec::from_iter(cube(2).map(|back| array::from_fn::<_, 3, _>(|axis| vertex[axis] - back[axis])));
            let weights = Vec::from_iter(cell.iter().map(|[x, y, z]| grid[((x * side + y) * side + z) as usize]));
            let along = |axis: usize| Vec::from_iter(cell.iter().map(|corner| f64::from(corner[axis] - side / 2)));
            let total: f64 = weights.iter().sum();
            array::from_fn(|axis| if total < 1e-6 { 0.0 } else { dot(&weights, &along(axis)) / total })
        };
        let of_cube =
            |grid| cube(side).map(move |vertex| if vertex.contains(&0) { [0.0; 3] } else { mean(grid, vertex) });
        Vec::from_iter(grid.chunks(side.pow(3) as usize).flat_map(of_cube).flatten())
    };
    for side in [1, 2, 5] {
        let gradient = eighths(2 * (side as usize).pow(3));
        let mut grid = Vec::from_iter(gradient.iter().map(|point| point[0] + 4.0));
        // The first cells are empty.
        grid[..gradient.len() / 4].fill(1e-8);
        let (points, to_grid) = centroids(device, side as u32, &grid, &gradient).unwrap();
        let expected = means(side, &grid);
        assert!(points.as_flattened().iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-12));
        for (place, slope) in to_grid.into_iter().enumerate() {
            let mut moved = grid.clone();
            moved[place] += 1e-7;
            let rise = dot(gradient.as_flattened(), &means(side, &moved)) - dot(gradient.as_flattened(), &expected);
            assert!((slope - rise / 1e-7).abs() < 1e-4, "{slope} at {place} of side {side}");
        }
    }
}

fn every_device_gives_the_same_bits(device: &Device) {
    let mut points = Vec::from_iter(eighths(27).into_iter().map(|point| point.map(|at| at as f32 / 1.7)));
    (points[3][1], points[20][2]) = (f32::NAN, f32::INFINITY);
    let bits = |device: &Device| {
        let (_, weights, shares) = corners(device, GRID, &points).unwrap();
        let slopes = corners_backward(device, &weights, &shares).unwrap();
        let (means, to_grid) = centroids(device, 6, &shares, &weights).unwrap();
        let numbers = [weights.concat(), shares, slopes.concat(), means.concat(), to_grid].concat();
        Vec::from_iter(numbers.into_iter().map(f32::to_bits))
    };
    assert_eq!(bits(device), bits(&Device::Cpu));
}

fn bad_shapes_are_refused(device: &Device) {
    let kind = |grid| corners(device, grid, &[[0f32; 3]]).unwrap_err().kind();
    assert_eq!([Lattice { slots: 0, ..GRID }, Lattice { reach: 0, ..GRID }].map(kind), [ErrorKind::Usage; 2]);
    assert_eq!(kind(Lattice { sides: [2000; 3], ..GRID }), ErrorKind::TooLarge);
    assert_eq!(corners_backward(device, &[[0f32; 3]; 8], &[0.0; 7]).unwrap_err().kind(), ErrorKind::Usage);
    for (side, gradients) in [(0, 8), (3, 8), (2, 7)] {
        let found = centroids(device, side, &[0f32; 8], &[[0.0; 3]; 8][..gradients]);
        assert_eq!(found.unwrap_err().kind(), ErrorKind::Usage);
    }
}
