//! Groups hold the neighbors that brute force finds.

use pcproc::{Batch, Centers, Device, ErrorKind, GroupOptions, Groups, NO_ROW, Order, Point, group, group_batch};
use proptest::prelude::*;

use crate::support::devices::{is_slow, on_every_device, through_a_bvh};
use crate::support::random::Random;
use crate::support::reference;
use crate::support::scenes::{self, SCENES};

on_every_device!(small_clouds, indexed_clouds, every_point_as_a_center, sampled_centers_in_ragged_batches);

fn options(k: usize, radius: Option<f32>, order: Order, pad: bool) -> GroupOptions<'static> {
    let mut options = GroupOptions::new(k);
    (options.radius, options.order, options.pad) = (radius, order, pad);
    options
}

/// One of each result set, with and without a radius, in both orders.
fn searches() -> [GroupOptions<'static>; 9] {
    [
        options(1, None, Order::Nearest, false),
        options(3, Some(0.125), Order::Nearest, true),
        options(16, None, Order::Nearest, false),
        options(32, Some(0.3), Order::Row, true),
        options(9, Some(1e6), Order::Row, false),
        options(31, Some(0.5), Order::Nearest, false),
        options(33, None, Order::Nearest, true),
        options(70, Some(0.4), Order::Row, false),
        options(1024, None, Order::Nearest, false),
    ]
}

fn check(points: &[Point], groups: &Groups, options: &GroupOptions, context: &str) {
    let k = options.k;
    assert_eq!([groups.neighbors.len(), groups.distances.len()], [groups.centers.len() * k; 2]);
    for (index, &center) in groups.centers.iter().enumerate() {
        let found = reference::neighbors(points, center, k, options.radius, options.order == Order::Row);
        let filler = found.first().copied().filter(|_| options.pad).unwrap_or((f32::INFINITY, NO_ROW));
        let expected = found.iter().chain(std::iter::repeat(&filler)).take(k);
        let (distances, rows): (Vec<_>, Vec<_>) = expected.map(|&(squared, row)| (squared.sqrt(), row)).unzip();
        let context = format!("{context}: center {index} of {} points, k {k}, {:?}", points.len(), options.radius);
        assert_eq!(groups.neighbors[index * k..][..k], rows, "{context}");
        assert_eq!(groups.distances[index * k..][..k], distances, "{context}");
        assert_eq!(groups.counts[index] as usize, found.len(), "{context}");
    }
}

fn check_scenes(device: &Device, n: usize, queries: usize, searches_each: usize) {
    for (number, (name, scene)) in SCENES.into_iter().enumerate() {
        let points = scene(n, &mut Random(1));
        let centers = scenes::queries(&points, queries, &mut Random(2));
        for options in searches().iter().cycle().skip(number * searches_each).take(searches_each) {
            let groups = group(device, &points, Centers::Given(&centers), options).unwrap();
            assert_eq!(groups.center_rows, vec![NO_ROW; centers.len()]);
            check(&points, &groups, options, name);
        }
    }
}

fn small_clouds(device: &Device) {
    for n in [0, 1, 20, 1300] {
        check_scenes(device, n, if is_slow(device) { 4 } else { 14 }, if is_slow(device) { 2 } else { 9 });
    }
}

fn indexed_clouds(device: &Device) {
    if !is_slow(device) {
        return through_a_bvh(device, 0, |device| check_scenes(device, 66_000, 13, 3));
    }
    for (number, (name, scene)) in SCENES.into_iter().enumerate() {
        let points = scene(4500, &mut Random(1));
        let centers = scenes::queries(&points, 12, &mut Random(2));
        let options = &searches()[(number + format!("{device:?}").bytes().map(usize::from).sum::<usize>()) % 9];
        let groups = through_a_bvh(device, 0, |device| group(device, &points, Centers::Given(&centers), options));
        check(&points, &groups.unwrap(), options, name);
    }
}

fn every_point_as_a_center(device: &Device) {
    for scene in [scenes::scan, scenes::not_finite] {
        let (points, options) = (scene(2100, &mut Random(3)), GroupOptions::new(2));
        let groups = group(device, &points, Centers::All, &options).unwrap();
        assert!(
            groups.center_rows.iter().copied().eq((0..2100).filter(|&row| reference::is_finite(&points[row as usize])))
        );
        check(&points, &groups, &options, "all");
    }
}

fn sampled_centers_in_ragged_batches(device: &Device) {
    let mut random = Random(4);
    let clouds = [500, 0, 8300, 3].map(|n| scenes::not_finite(n, &mut random));
    let batch = Batch::pack(&clouds).unwrap();
    let features: Vec<f32> = (0..2 * batch.points().len()).map(|index| index as f32).collect();
    let mut options = options(6, Some(0.2), Order::Nearest, false);
    options.gather = Some(&features);
    let results = group_batch(device, &batch, Centers::Sampled(10), &options).unwrap();
    assert_eq!(results.len(), clouds.len());
    for ((points, groups), first) in clouds.iter().zip(&results).zip(batch.offsets()) {
        assert_eq!(groups.center_rows, reference::farthest(points, 10, None, None));
        check(points, groups, &options, "batch");
        let gathered = groups.neighbors.iter().enumerate().flat_map(|(index, &row)| {
            let Some(&[x, y, z]) = points.get(row as usize) else { return [0.0; 5] };
            let ([cx, cy, cz], feature) = (groups.centers[index / 6], 2 * (first + row as usize));
            [x - cx, y - cy, z - cz, features[feature], features[feature + 1]]
        });
        assert_eq!(groups.grouped, gathered.collect::<Vec<_>>());
    }
}

/// Brute force would need 10^12 steps for each of these, so the test also ends only if they are pruned.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_million_points_give_the_same_groups_on_the_gpu() {
    for (number, (name, scene)) in SCENES.into_iter().enumerate() {
        let points = scene(1_100_000, &mut Random(6));
        for options in [&searches()[number % 8], &searches()[4]] {
            let on = |device| group(device, &points, Centers::All, options).unwrap();
            assert!(on(crate::support::devices::real()) == on(&Device::Cpu), "{name}, k {}", options.k);
        }
    }
}

/// Queries that lie close together share their way down the tree.
#[test]
fn crowds_of_queries_on_the_cpu() {
    for (number, (name, scene)) in SCENES.into_iter().enumerate() {
        let (points, centers) = (scene(2500, &mut Random(8)), scene(700, &mut Random(9)));
        for options in [&searches()[0], &searches()[1 + number % 7]] {
            check(&points, &group(&Device::Cpu, &points, Centers::Given(&centers), options).unwrap(), options, name);
        }
    }
}

#[test]
fn dense_queries_for_a_few_neighbors_on_the_cpu() {
    for (name, scene) in SCENES {
        for (n, k, radius) in [(2, 3, None), (1500, 1, None), (300, 2, Some(0.2)), (1500, 3, None)] {
            let (points, options) = (scene(n, &mut Random(8)), options(k, radius, Order::Nearest, false));
            let centers = [scene(700, &mut Random(9)), scenes::queries(&points, 101, &mut Random(2))].concat();
            check(&points, &group(&Device::Cpu, &points, Centers::Given(&centers), &options).unwrap(), &options, name);
        }
    }
}

#[test]
fn bad_options_are_errors() {
    let points = scenes::cube(10, &mut Random(7));
    let kind = |options| group(&Device::Cpu, &points, Centers::All, &options).unwrap_err().kind();
    for (k, radius) in
        [(0, None), (1025, None), (4, Some(0.0)), (4, Some(-1.0)), (4, Some(f32::NAN)), (4, Some(f32::INFINITY))]
    {
        assert_eq!(kind(options(k, radius, Order::Nearest, false)), ErrorKind::Usage);
    }
    assert_eq!(kind(options(4, None, Order::Row, false)), ErrorKind::Usage);
    let mut uneven = GroupOptions::new(4);
    uneven.gather = Some(&[0.0; 11]);
    assert_eq!(kind(uneven), ErrorKind::Input);
}

#[test]
fn a_result_beyond_memory_is_refused_with_its_size() {
    let (features, mut options) = (vec![0.0; 1 << 20], GroupOptions::new(1024));
    options.gather = Some(&features);
    let error = group(&Device::Cpu, &[[0.0; 3]], Centers::Given(&[[0.0; 3]; 100_000]), &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert!(error.to_string().contains("429.5 TB"), "{error}");
}

proptest! {
    #![proptest_config(crate::support::seeded(96))]

    #[test]
    fn any_scene_and_search(
        scene in 0..SCENES.len(), n in 0..3000usize, k in 1..90usize, radius in prop::option::of(0.01..2f32),
        by_row: bool, pad: bool, seed: u64,
    ) {
        let points = SCENES[scene].1(n, &mut Random(seed));
        let centers = scenes::queries(&points, 16, &mut Random(seed));
        let options = options(k, radius, if by_row && radius.is_some() { Order::Row } else { Order::Nearest }, pad);
        check(&points, &group(&Device::Cpu, &points, Centers::Given(&centers), &options).unwrap(), &options, SCENES[scene].0);
    }
}
