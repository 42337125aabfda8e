//! Both outlier filters keep the rows that brute force keeps, on every device.

use pcproc::{
    Batch, Device, ErrorKind, Point, RadiusOptions, StatisticalOptions, cpu, cuda, radius_inliers,
    radius_inliers_batch, statistical_inliers, statistical_inliers_batch,
};

use crate::support::devices::{gpu_of, is_slow, on_every_device, on_every_gpu};
use crate::support::lending::captured;
use crate::support::random::Random;
use crate::support::reference;
use crate::support::resident::Resident;
use crate::support::scenes::{self, SCENES};

on_every_device!(statistical_batches, radius_batches, many_neighbors, many_copies, the_edges_of_each_rule);
on_every_gpu!(the_device_functions_only_enqueue);

fn statistical_reference(points: &[Point], options: &StatisticalOptions) -> Vec<u32> {
    let mean_distance = |&point| {
        let found = reference::neighbors(points, point, options.k + 1, None, false);
        let sum: f64 = found.iter().map(|(squared, _)| f64::from(squared.sqrt())).sum();
        f64::from((sum / found.len().saturating_sub(1) as f64) as f32)
    };
    let means: Vec<_> = points.iter().map(mean_distance).zip(0..).filter(|(mean, _)| mean.is_finite()).collect();
    let mean = means.iter().map(|(own, _)| own).sum::<f64>() / means.len() as f64;
    let variance = means.iter().map(|(own, _)| (own - mean).powi(2)).sum::<f64>() / (means.len().max(2) - 1) as f64;
    let threshold = mean + options.std_ratio * variance.sqrt();
    means.into_iter().filter(|&(own, _)| own <= threshold).map(|(_, row)| row).collect()
}

fn radius_reference(points: &[Point], options: &RadiusOptions) -> Vec<u32> {
    let near = |point| reference::neighbors(points, point, usize::MAX, Some(options.radius), true).len();
    (0..).zip(points).filter(|&(_, &point)| near(point) > options.min_neighbors).map(|(row, _)| row).collect()
}

fn every_scene(device: &Device) -> Vec<Vec<Point>> {
    let (mut random, size) = (Random(1), if is_slow(device) { 8 } else { 30 });
    let mut clouds: Vec<_> = SCENES.iter().zip(0..).map(|((_, scene), i)| scene(50 + size * i, &mut random)).collect();
    clouds.extend([0, 1, 2, 33].map(|n| scenes::cube(n, &mut random)));
    clouds
}

fn statistical_batches(device: &Device) {
    let clouds = every_scene(device);
    for (k, std_ratio) in [(1, 1.0), (20, 0.5), (35, -0.25), (50, 0.1)] {
        let options = StatisticalOptions::new(k, std_ratio);
        let expected: Vec<_> = clouds.iter().map(|points| statistical_reference(points, &options)).collect();
        assert_eq!(
            statistical_inliers_batch(device, &Batch::pack(&clouds).unwrap(), &options).unwrap(),
            expected,
            "{k}"
        );
    }
}

fn radius_batches(device: &Device) {
    let clouds = every_scene(device);
    for (radius, min_neighbors) in [(0.125, 1), (0.3, 4), (1.0, 40), (0.01, 0), (1e30, 60), (9.0, usize::MAX)] {
        let options = RadiusOptions::new(radius, min_neighbors);
        let expected: Vec<_> = clouds.iter().map(|points| radius_reference(points, &options)).collect();
        assert_eq!(
            radius_inliers_batch(device, &Batch::pack(&clouds).unwrap(), &options).unwrap(),
            expected,
            "{radius}"
        );
    }
}

fn many_neighbors(device: &Device) {
    for (k, n) in [(64, 100), (1024, if is_slow(device) { 40 } else { 1400 })] {
        let (points, options) = (scenes::not_finite(n, &mut Random(2)), StatisticalOptions::new(k, 0.3));
        assert_eq!(statistical_inliers(device, &points, &options).unwrap(), statistical_reference(&points, &options));
    }
}

/// Missing returns at zero, in a cloud too large for one block's BVH.
fn many_copies(device: &Device) {
    let mut points = vec![[0.0; 3]; 4200];
    let strays = scenes::cube(300, &mut Random(3)).into_iter().map(|point| point.map(|value| 10.0 * value));
    points.iter_mut().step_by(14).zip(strays).for_each(|(slot, point)| *slot = point);
    let copies: Vec<_> = (0..4200).filter(|row| row % 14 != 0).collect();
    assert_eq!(statistical_inliers(device, &points, &StatisticalOptions::new(8, 0.0)).unwrap(), copies);
    assert_eq!(radius_inliers(device, &points, &RadiusOptions::new(0.01, 50)).unwrap(), copies);
}

fn the_edges_of_each_rule(device: &Device) {
    // The means are 1, 1, 1 and 5: their mean is 2, their sample deviation 2, and that of the population 1.73.
    let points = [0.0, 1.0, 2.0, 7.0].map(|x| [x, 0.0, 0.0]);
    let kept = |std_ratio| statistical_inliers(device, &points, &StatisticalOptions::new(1, std_ratio)).unwrap().len();
    assert_eq!([1.5, 1.499, -0.5, -0.501].map(kept), [4, 3, 3, 0]);
    let kept = |radius, others| radius_inliers(device, &points, &RadiusOptions::new(radius, others)).unwrap().len();
    assert_eq!([kept(1.0, 1), kept(1.001, 1), kept(1.001, 2), kept(1e-30, 0)], [0, 3, 1, 4]);
    assert_eq!(statistical_inliers(device, &[], &StatisticalOptions::new(1, 1.0)).unwrap(), [0; 0]);
}

fn the_device_functions_only_enqueue(device: &Device) {
    let (gpu, clouds) = (gpu_of(device), [70, 0, 45].map(|n| scenes::not_finite(n, &mut Random(4))));
    let (statistical, radius) = (StatisticalOptions::new(6, 0.5), RadiusOptions::new(0.5, 3));
    let (resident, mut expected) = (Resident::new(gpu, &clouds), vec![7; 2 * 115]);
    let keep = gpu.upload(&expected).unwrap();
    let both = |gpu: &pcproc::Gpu, clouds: &cuda::Clouds| {
        cuda::statistical_inliers(gpu, clouds, &statistical, keep.slice(0..115))?;
        cuda::radius_inliers(gpu, clouds, &radius, keep.slice(115..230))?;
        assert!(cuda::statistical_inliers(gpu, clouds, &statistical, keep.slice(0..9)).is_err());
        assert!(cuda::radius_inliers(gpu, clouds, &radius, keep.as_slice()).is_err());
        Ok(())
    };
    captured(gpu, |gpu| resident.with(gpu, |clouds| both(gpu, clouds))).unwrap();
    cpu::statistical_inliers(&clouds.concat(), &resident.offsets, &statistical, &mut expected[..115]).unwrap();
    cpu::radius_inliers(&clouds.concat(), &resident.offsets, &radius, &mut expected[115..]).unwrap();
    assert!(expected.iter().all(|&keep| keep < 2));
    assert_eq!(keep.download().unwrap(), expected);
}

#[test]
fn bad_options_and_lengths_are_refused() {
    let points = [[0.0; 3]; 4];
    for (k, std_ratio) in [(0, 1.0), (1025, 1.0), (5, f64::NAN), (5, f64::INFINITY)] {
        let error = statistical_inliers(&Device::Cpu, &points, &StatisticalOptions::new(k, std_ratio)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
    }
    for radius in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        let error = radius_inliers(&Device::Cpu, &points, &RadiusOptions::new(radius, 1)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
    }
    assert!(cpu::radius_inliers(&points, &[0, 4], &RadiusOptions::new(1.0, 1), &mut [0; 3]).is_err());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn large_clouds_keep_the_same_rows_on_the_gpu() {
    for (name, scene) in SCENES {
        for (k, n) in [(8, 300_000), (20, 1_100_000), (30, 300_000), (50, 300_000), (100, 50_000)] {
            let points = scene(n, &mut Random(5));
            let on = |device| {
                let statistical = statistical_inliers(device, &points, &StatisticalOptions::new(k, 0.3)).unwrap();
                (statistical, radius_inliers(device, &points, &RadiusOptions::new(0.03, k)).unwrap())
            };
            assert!(on(crate::support::devices::real()) == on(&Device::Cpu), "{name}, k {k}");
        }
    }
}
