//! Sampling picks what brute force picks, in the same order.

use pcproc::{Amount, Batch, Device, ErrorKind, Method, Point, SampleOptions, sample, sample_batch};
use proptest::prelude::*;

use crate::support::devices::{is_slow, on_every_device, through_a_bvh};
use crate::support::random::Random;
use crate::support::reference;
use crate::support::scenes::{self, SCENES};

on_every_device!(small_clouds, large_clouds, every_row_of_a_large_cloud, down_to_a_spacing, ragged_batches);

fn by_count(count: usize) -> SampleOptions {
    SampleOptions::new(Amount::Count(count))
}

fn check(device: &Device, name: &str, points: &[Point], count: usize) {
    let picks = sample(device, points, &by_count(count)).unwrap();
    let expected = reference::farthest(points, count, None, None);
    let first_difference = picks.iter().zip(&expected).position(|(a, b)| a != b);
    assert_eq!((first_difference, picks.len()), (None, expected.len()), "{name}, {} points", points.len());
}

fn small_clouds(device: &Device) {
    for (name, scene) in SCENES {
        for (n, count) in [(0, 3), (1, 1), (2, 5), (33, 40), (200, 200), (2048, 20), (2049, 9), (8192, 14)] {
            check(device, name, &scene(n, &mut Random(1)), count);
        }
    }
}

fn large_clouds(device: &Device) {
    let sizes: &[_] =
        if is_slow(device) { &[(4200, 150)] } else { &[(8193, 1), (9000, 3000), (40_000, 2), (110_000, 900)] };
    // By rounds and by shortlists in turn.
    for (number, (name, scene)) in SCENES.into_iter().enumerate() {
        for (&(n, count), turn) in
            sizes.iter().zip(number + format!("{device}").bytes().map(usize::from).sum::<usize>()..)
        {
            through_a_bvh(device, 1 + turn % 2, |device| check(device, name, &scene(n, &mut Random(2)), count));
        }
    }
    through_a_bvh(device, 2, |device| check(device, "three levels", &scenes::scan(33_000, &mut Random(2)), 400));
}

fn every_row_of_a_large_cloud(device: &Device) {
    let mut points = scenes::not_finite(1500, &mut Random(3));
    points.extend_from_within(..1200);
    check(device, "repeated", &points, usize::MAX);
}

fn down_to_a_spacing(device: &Device) {
    for (name, scene) in &SCENES[..if is_slow(device) { 3 } else { 10 }] {
        for (n, spacing) in [(700, 0.25), (700, 1e3), (9000, 0.5)] {
            let points = scene(n, &mut Random(4));
            let mut options = SampleOptions::new(Amount::Spacing(spacing));
            options.start = points.iter().rposition(reference::is_finite).map(|row| row as u32);
            let expected = reference::farthest(&points, usize::MAX, options.start, Some(spacing));
            assert_eq!(sample(device, &points, &options).unwrap(), expected, "{name}, {n} points");
        }
    }
}

fn ragged_batches(device: &Device) {
    let mut random = Random(5);
    let clouds = [300, 0, 8500, 7, 2500, 0].map(|n| scenes::not_finite(n, &mut random));
    let picks = sample_batch(device, &Batch::pack(&clouds).unwrap(), &by_count(30)).unwrap();
    assert_eq!(picks, clouds.map(|points| reference::farthest(&points, 30, None, None)));
    assert!(sample_batch(device, &Batch::new(&[], &[0]).unwrap(), &by_count(30)).unwrap().is_empty());
}

#[test]
fn the_thread_count_changes_nothing() {
    for (name, scene) in SCENES {
        let points = scene(101_000, &mut Random(7));
        let on = |threads, amount| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| sample(&Device::Cpu, &points, &SampleOptions::new(amount)).unwrap())
        };
        let (by_count, by_spacing) = (on(1, Amount::Count(6000)), on(1, Amount::Spacing(0.3)));
        assert!(by_count[..200] == reference::farthest(&points, 200, None, None), "{name}");
        for threads in [2, 3, 16] {
            assert!(on(threads, Amount::Count(6000)) == by_count, "{name} on {threads} threads");
        }
        assert!(on(5, Amount::Spacing(0.3)) == by_spacing, "{name}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn millions_of_points_give_the_same_rows_on_the_gpu() {
    for (name, scene) in SCENES {
        let (points, options) = (scene(1_200_000, &mut Random(8)), by_count(150_000));
        let on_gpu = sample(crate::support::devices::real(), &points, &options).unwrap();
        assert!(on_gpu == sample(&Device::Cpu, &points, &options).unwrap(), "{name}");
    }
}

#[test]
fn a_ratio_rounds_up_but_not_for_its_own_rounding() {
    let points = scenes::cube(100, &mut Random(9));
    for (ratio, count) in [(0.07, 7), (0.071, 8), (0.29, 29), (1e-9, 1), (1.0, 100)] {
        assert_eq!(sample(&Device::Cpu, &points, &SampleOptions::new(Amount::Ratio(ratio))).unwrap().len(), count);
    }
}

#[test]
fn padding_repeats_the_picks_in_turn() {
    let mut options = by_count(7);
    options.pad = true;
    let points = [[0.0; 3], [1.0; 3], [f32::NAN; 3], [5.0; 3]];
    assert_eq!(sample(&Device::Cpu, &points, &options).unwrap(), [0, 3, 1, 0, 3, 1, 0]);
    options.amount = Amount::Count(usize::MAX);
    assert_eq!(sample(&Device::Cpu, &points, &options).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_random_sample_follows_its_seed_and_repeats_no_row() {
    let points = scenes::not_finite(500, &mut Random(10));
    let draw = |seed, count, start| {
        let mut options = by_count(count);
        (options.method, options.start) = (Method::Random(seed), start);
        sample(&Device::Cpu, &points, &options).unwrap()
    };
    let mut all = draw(1, 1000, None);
    assert_eq!(all[..50], draw(1, 50, None));
    assert_ne!(all[..50], draw(2, 50, None));
    assert_eq!(draw(2, 50, Some(all[7]))[0], all[7]);
    all.sort();
    assert!(all.into_iter().eq((0..500).filter(|&row| reference::is_finite(&points[row as usize]))));
}

#[test]
fn bad_options_are_errors() {
    let points = [[0.0; 3], [f32::NAN; 3]];
    let kind = |options| sample(&Device::Cpu, &points, &options).unwrap_err().kind();
    for amount in [Amount::Count(0), Amount::Ratio(1.5), Amount::Ratio(f64::NAN), Amount::Spacing(0.0)] {
        assert_eq!(kind(SampleOptions::new(amount)), ErrorKind::Usage);
    }
    for start in [1, 2] {
        let mut options = by_count(1);
        options.start = Some(start);
        assert_eq!(kind(options), ErrorKind::Input);
    }
}

#[test]
fn sampling_into_slices_refuses_the_spacings_that_a_gpu_does() {
    let batch = Batch::single(&[[0.0; 3], [1.0; 3]]).unwrap();
    for spacing in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        let outcome = pcproc::internal::cpu::fps(&batch, None, Some(spacing), &[0, 2], [0u32; 2].as_mut_slice().into());
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Usage, "{spacing}");
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(64))]

    #[test]
    fn any_scene_size_and_count(scene in 0..SCENES.len(), n in 0..1500usize, count in 1..1600usize, seed: u64) {
        check(&Device::Cpu, SCENES[scene].0, &SCENES[scene].1(n, &mut Random(seed)), count);
    }
}
