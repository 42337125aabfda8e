//! Normals are the least principal axes of brute force's neighbors, with the same bits on every device.

use nalgebra::{Matrix3, Vector3};
use pcproc::{Batch, Device, ErrorKind, Normals, NormalsOptions, Point, Toward, cpu, cuda, normals, normals_batch};

use crate::support::devices::{gpu_of, is_slow, on_every_device, on_every_gpu};
use crate::support::lending::captured;
use crate::support::random::Random;
use crate::support::reference;
use crate::support::resident::Resident;
use crate::support::scenes::{self, SCENES};

on_every_device!(ragged_batches, many_neighbors, many_copies, exact_planes, too_few_neighbors);
on_every_gpu!(the_device_function_only_enqueues);

fn options(k: usize, radius: Option<f32>, toward: Toward) -> NormalsOptions {
    let mut options = NormalsOptions::default();
    (options.k, options.radius, options.toward) = (k, radius, toward);
    options
}

fn bits(normals: &Normals) -> Vec<u32> {
    normals.vectors.as_flattened().iter().chain(&normals.curvature).map(|value| value.to_bits()).collect()
}

fn vector(point: Point) -> Vector3<f64> {
    point.map(f64::from).into()
}

fn mean(points: &[Vector3<f64>]) -> Vector3<f64> {
    points.iter().sum::<Vector3<f64>>() / points.len() as f64
}

/// The covariance of a point's neighbors over its trace, if they have one, and how far it can be off in units of the
/// offsets' rounding.
fn covariance(points: &[Point], center: Point, options: &NormalsOptions) -> Option<(Matrix3<f64>, f64)> {
    let mut found = reference::neighbors(points, center, options.k, options.radius, false);
    found.retain(|(squared, _)| squared.is_finite());
    let farthest = found.last().map(|&(squared, _)| f64::from(squared)).filter(|&far| far > 0.0 && found.len() >= 3)?;
    let offsets: Vec<_> = found.iter().map(|&(_, row)| vector(points[row as usize]) - vector(center)).collect();
    let centroid = mean(&offsets);
    let sum: Matrix3<f64> = offsets.iter().map(|offset| (offset - centroid) * (offset - centroid).transpose()).sum();
    Some((sum / sum.trace(), (farthest * found.len() as f64 / sum.trace()).sqrt()))
}

/// Checks every `step`-th row against the reference, and all against the CPU.
fn check(found: &Normals, points: &[Point], options: &NormalsOptions, step: usize) {
    assert!(bits(found) == bits(&normals(&Device::Cpu, points, options).unwrap()), "{options:?}");
    let finite: Vec<_> =
        points.iter().filter(|point| reference::is_finite(point)).map(|&point| vector(point)).collect();
    let centroid = mean(&finite);
    for (row, &point) in points.iter().enumerate().step_by(step) {
        let (normal, curvature) = (vector(found.vectors[row]), f64::from(found.curvature[row]));
        let Some((covariance, sensitivity)) = covariance(points, point, options) else {
            assert!(normal.iter().all(|value| value.is_nan()) && curvature.is_nan(), "row {row}, {options:?}");
            continue;
        };
        // Unlike an angle, the residual stays small where the two least eigenvalues are equal.
        let least = covariance.symmetric_eigenvalues().min();
        let errors = [(covariance * normal - least * normal).norm(), curvature - least, normal.norm() - 1.0];
        assert!(errors.iter().all(|error| error.abs() < 1e-6 * sensitivity), "row {row}, {options:?}: {errors:?}");
        let wanted = match options.toward {
            Toward::Viewpoint(viewpoint) => Vector3::from(viewpoint) - vector(point),
            Toward::Outward => vector(point) - centroid,
            _ => Vector3::z(),
        };
        assert!(normal.dot(&wanted) >= -1e-6 * wanted.norm(), "row {row}, {options:?}");
    }
}

fn ragged_batches(device: &Device) {
    let (mut random, size) = (Random(1), if is_slow(device) { 12 } else { 40 });
    let mut clouds: Vec<_> = SCENES.iter().zip(0..).map(|((_, scene), i)| scene(40 + size * i, &mut random)).collect();
    clouds.extend([0, 1, 3, 33].map(|n| scenes::cube(n, &mut random)));
    for options in [
        options(3, None, Toward::Up),
        options(16, Some(0.4), Toward::Outward),
        options(30, None, Toward::Viewpoint([0.5, -3.0, 0.25])),
        options(32, Some(0.6), Toward::Up),
    ] {
        let results = normals_batch(device, &Batch::pack(&clouds).unwrap(), &options).unwrap();
        assert_eq!(results.len(), clouds.len());
        results.iter().zip(&clouds).for_each(|(found, points)| check(found, points, &options, 3));
    }
}

fn many_neighbors(device: &Device) {
    let cases: &[_] = if is_slow(device) { &[(33, 50), (1024, 40)] } else { &[(33, 200), (100, 200)] };
    for (&(k, n), radius) in cases.iter().zip([None, Some(0.7)]) {
        for (_, scene) in SCENES.iter().step_by(if is_slow(device) { 3 } else { 1 }) {
            let (points, options) = (scene(n, &mut Random(2)), options(k, radius, Toward::Outward));
            check(&normals(device, &points, &options).unwrap(), &points, &options, 7);
        }
    }
}

#[test]
fn the_most_neighbors() {
    let (points, options) = (scenes::scan(1100, &mut Random(2)), options(1024, None, Toward::Up));
    check(&normals(&Device::Cpu, &points, &options).unwrap(), &points, &options, 50);
}

/// Missing returns at zero, in a cloud too large for one block's BVH. The lowest rows among them are neighbors.
fn many_copies(device: &Device) {
    let mut points = vec![[0.0; 3]; 4200];
    points.iter_mut().step_by(14).zip(scenes::cube(300, &mut Random(3))).for_each(|(slot, point)| *slot = point);
    let options = options(12, None, Toward::Outward);
    check(&normals(device, &points, &options).unwrap(), &points, &options, 49);
}

fn exact_planes(device: &Device) {
    for axis in 0..3 {
        let mut points = scenes::cube(50, &mut Random(4));
        points.iter_mut().for_each(|point| point[axis] = 0.0);
        let along = |value: f64| std::array::from_fn(|index| if index == axis { value } else { 0.0 });
        // A viewpoint or a centroid in the plane decides nothing.
        let sides = [Toward::Viewpoint(along(-1.0)), Toward::Viewpoint([0.0; 3]), Toward::Up, Toward::Outward];
        for (toward, sign) in sides.into_iter().zip([-1.0, 1.0, 1.0, 1.0]) {
            let found = normals(device, &points, &options(8, None, toward)).unwrap();
            let expected = along(sign).map(|value| (value as f32).to_bits());
            assert_eq!(bits(&found), [expected.repeat(50), vec![0; 50]].concat(), "{toward:?}");
        }
    }
}

fn too_few_neighbors(device: &Device) {
    let (triangle, pair) = ([[0.0; 3], [0.5, 0.0, 0.0], [0.0, 0.5, 0.0]], [[5.0; 3], [5.5; 3]]);
    let points = [&triangle[..], &pair, &[[9.0; 3]; 4], &[[f32::NAN; 3]]].concat();
    let found = normals(device, &points, &options(30, Some(1.0), Toward::Up)).unwrap();
    assert_eq!(found.vectors[..3], [[0.0, 0.0, 1.0]; 3]);
    let mut others = found.vectors[3..].as_flattened().iter().chain(&found.curvature[3..]);
    assert!(others.all(|value| value.to_bits() == f32::NAN.to_bits()));
    assert!(normals(device, &[], &NormalsOptions::default()).unwrap().vectors.is_empty());
}

#[test]
fn the_unit_of_length_changes_nothing() {
    let (points, options) = (scenes::scan(300, &mut Random(5)), NormalsOptions::default());
    let expected = bits(&normals(&Device::Cpu, &points, &options).unwrap());
    for exponent in [-40, -1, 55] {
        let scaled: Vec<_> = points.iter().map(|point| point.map(|value| value * 2f32.powi(exponent))).collect();
        assert!(bits(&normals(&Device::Cpu, &scaled, &options).unwrap()) == expected, "2^{exponent}");
    }
}

fn the_device_function_only_enqueues(device: &Device) {
    let (gpu, options) = (gpu_of(device), options(10, None, Toward::Outward));
    let clouds = [70, 0, 45].map(|n| scenes::not_finite(n, &mut Random(6)));
    let (resident, mut expected) = (Resident::new(gpu, &clouds), vec![[7.0; 3]; 115]);
    let vectors = gpu.upload(&expected).unwrap();
    let run = |vectors, curvature| {
        captured(gpu, |gpu| resident.with(gpu, |clouds| cuda::normals(gpu, clouds, &options, vectors, curvature)))
    };
    run(vectors.as_slice(), None).unwrap();
    cpu::normals(&clouds.concat(), &resident.offsets, &options, &mut expected, None).unwrap();
    assert!(bytemuck::cast_slice::<_, u32>(&vectors.download().unwrap()) == bytemuck::cast_slice::<_, u32>(&expected));
    assert!(run(vectors.slice(0..114), None).unwrap_err().cause().contains("`vectors`"));
    assert!(
        run(vectors.as_slice(), Some(vectors.slice(0..1).as_flattened())).unwrap_err().cause().contains("`curvature`")
    );
}

#[test]
fn bad_options_and_lengths_are_refused() {
    let (points, up) = ([[0.0; 3]; 4], Toward::Up);
    let nowhere = Toward::Viewpoint([0.0, f64::NAN, 0.0]);
    for wrong in [options(2, None, up), options(1025, None, up), options(9, Some(0.0), up), options(9, None, nowhere)] {
        assert_eq!(normals(&Device::Cpu, &points, &wrong).unwrap_err().kind(), ErrorKind::Usage, "{wrong:?}");
    }
    let options = NormalsOptions::default();
    assert!(cpu::normals(&points, &[0, 3], &options, &mut [[0.0; 3]; 4], None).is_err());
    assert!(cpu::normals(&points, &[0, 4], &options, &mut [[0.0; 3]; 3], None).is_err());
    assert!(cpu::normals(&points, &[0, 4], &options, &mut [[0.0; 3]; 4], Some(&mut [0.0; 5])).is_err());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn large_clouds_give_the_same_bits_on_the_gpu() {
    for (name, scene) in SCENES {
        for (k, n) in [(12, 300_000), (20, 300_000), (30, 1_100_000), (50, 100_000), (1024, 10_000)] {
            let (points, options) = (scene(n, &mut Random(7)), options(k, None, Toward::Outward));
            let on = |device| bits(&normals(device, &points, &options).unwrap());
            assert!(on(crate::support::devices::real()) == on(&Device::Cpu), "{name}, k {k}");
        }
    }
}
