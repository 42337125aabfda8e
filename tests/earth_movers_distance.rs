//! The EMD is within its tolerance of the Hungarian method's optimum, the cut-off auction is the textbook one, and both
//! have the same bits on every device.

use pcproc::{Batch, Device, Emd, EmdOptions, ErrorKind, MAX_EMD_POINTS, NO_ROW, Point, cpu, cuda, emd, emd_batch};
use proptest::prelude::*;

use crate::support::devices::{gpu_of, is_slow, on_every_device, on_every_gpu, with_method};
use crate::support::lending::captured;
use crate::support::random::Random;
use crate::support::reference::{distance_squared, is_finite};
use crate::support::resident::{Resident, offsets};
use crate::support::scenes::{self, SCENES};

on_every_device!(degenerate_pairs_are_within_the_tolerance, the_cut_off_auction_is_the_textbook_one);
on_every_gpu!(every_block_size_gives_the_bits_of_the_cpu, pairs_without_a_distance_get_nan);

type Pair = [Vec<Point>; 2];

fn distance(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (f64::from(a[axis]) - f64::from(b[axis])).powi(2)).sum::<f64>().sqrt()
}

/// The least mean distance, by shortest augmenting paths.
fn optimum(pair: &Pair) -> f64 {
    let [a, b] = pair.each_ref().map(|cloud| Vec::from_iter(cloud.iter().copied().filter(is_finite)));
    let n = a.len();
    let (mut u, mut v, mut owners) = (vec![0.0; n], vec![0.0; n + 1], vec![None; n + 1]);
    for row in 0..n {
        let (mut column, mut least, mut from, mut done) = (n, vec![f64::INFINITY; n], vec![n; n], vec![false; n + 1]);
        owners[n] = Some(row);
        while let Some(i) = owners[column] {
            done[column] = true;
            for j in (0..n).filter(|&j| !done[j]) {
                let reduced = distance(a[i], b[j]) - u[i] - v[j];
                if reduced < least[j] {
                    (least[j], from[j]) = (reduced, column);
                }
            }
            column = (0..n).filter(|&j| !done[j]).min_by(|&j, &k| least[j].total_cmp(&least[k])).unwrap();
            let step = least[column];
            for j in 0..=n {
                match owners[j].filter(|_| done[j]) {
                    Some(i) => (u[i], v[j]) = (u[i] + step, v[j] - step),
                    None => least[j] -= step,
                }
            }
        }
        while column != n {
            (owners[column], column) = (owners[from[column]], from[column]);
        }
    }
    (0..n).map(|j| distance(a[owners[j].unwrap()], b[j])).sum::<f64>() / n as f64
}

fn tolerating(tolerance: f64) -> EmdOptions {
    let mut options = EmdOptions::default();
    options.tolerance = tolerance;
    options
}

fn check(name: &str, result: &Emd, pair @ [a, b]: &Pair, tolerance: f64) {
    let matched = Vec::from_iter(a.iter().zip(&result.partners).filter(|(_, row)| **row != NO_ROW));
    let mut rows = Vec::from_iter(matched.iter().map(|(_, row)| **row as usize));
    rows.sort_unstable();
    assert!(rows.into_iter().eq((0..b.len()).filter(|&row| is_finite(&b[row]))), "{name} is not one-to-one");
    assert_eq!(result.partners.len(), a.len());
    let mean =
        matched.iter().map(|&(&point, &row)| distance(point, b[row as usize])).sum::<f64>() / matched.len() as f64;
    assert!((result.emd - mean).abs() <= 1e-12 * mean, "{name}: {} is not the matching's {mean}", result.emd);
    let best = optimum(pair);
    let rising = [result.lower_bound, best, result.emd * (1.0 + 1e-12)];
    assert!(rising.is_sorted() && result.emd <= result.lower_bound * (1.0 + tolerance), "{name}: {rising:?}");
}

/// Even, uneven and degenerate pairs of about `n` points.
fn pairs(n: usize) -> Vec<(&'static str, Pair)> {
    let random = &mut Random(n as u64);
    let (a, b, scan) = (scenes::cube(n, random), scenes::cube(n, random), scenes::scan(n, random));
    let moved = |cloud: &[Point], count: usize, by: f32| -> Vec<Point> {
        let shift = |(row, &[x, y, z]): (usize, &Point)| [if row < count { x + by } else { x }, y, z];
        cloud.iter().enumerate().map(shift).collect()
    };
    let scaled = |cloud: &[Point], by: f32| Vec::from_iter(cloud.iter().map(|point| point.map(|value| value * by)));
    let with_gaps = [&[[f32::NAN; 3]], &a[2..], &[[0.0, f32::INFINITY, 0.0]]].concat();
    let mut pairs = vec![
        ("uneven", [scan.clone(), a.clone()]),
        ("reordered", [scan.clone(), scan.iter().rev().copied().collect()]),
        ("identical", [with_gaps.clone(), with_gaps.clone()]),
        ("one row differs", [a.clone(), [&a[..n - 1], &b[..1]].concat()]),
        ("collapsed", [vec![[0.5; 3]; n], b.clone()]),
        ("far apart", [moved(&a, n, 1e3), b.clone()]),
        ("balanced clusters", [moved(&a, n / 2, 1e5), moved(&b, n / 2, 1e5)]),
        ("one point crosses", [moved(&a, n / 2, 1e3), moved(&b, n / 2 + 1, 1e3)]),
        ("tiny", [scaled(&a, 1e-12), scaled(&b, 1e-12)]),
        ("gaps", [with_gaps, [&b[2..], &[[f32::NAN; 3]; 2]].concat()]),
        ("one point", [a[..1].to_vec(), b[..1].to_vec()]),
    ];
    let matchable = SCENES.iter().filter(|(name, _)| !["overflowing", "not finite"].contains(name));
    pairs.extend(matchable.zip(n..).map(|(&(name, scene), n)| (name, [scene(n, random), scene(n, random)])));
    pairs
}

fn sides(pairs: &[(&str, Pair)]) -> [Vec<Vec<Point>>; 2] {
    [0, 1].map(|side| pairs.iter().map(|(_, pair)| pair[side].clone()).collect())
}

fn solve_all(device: &Device, pairs: &[(&str, Pair)]) -> Vec<Emd> {
    let [a, b] = sides(pairs).map(|clouds| Batch::pack(&clouds).unwrap());
    emd_batch(device, &a, &b, &EmdOptions::default()).unwrap()
}

fn degenerate_pairs_are_within_the_tolerance(device: &Device) {
    let pairs = pairs(if is_slow(device) { 36 } else { 200 });
    let results = solve_all(device, &pairs);
    pairs.iter().zip(&results).for_each(|((name, pair), result)| check(name, result, pair, 1e-3));
    assert_eq!(results, solve_all(&Device::Cpu, &pairs));
}

fn every_block_size_gives_the_bits_of_the_cpu(device: &Device) {
    let (random, options) = (&mut Random(1), tolerating(0.02));
    let n = if is_slow(device) { 70 } else { 5000 };
    let (a, b) = (scenes::scan(n, random), scenes::scan(n, random));
    let expected = emd(&Device::Cpu, &a, &b, &options).unwrap();
    for method in 0..3 {
        assert_eq!(emd(&with_method(device, method), &a, &b, &options).unwrap(), expected, "method {method}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn large_degenerate_pairs_give_the_same_bits_on_the_gpu() {
    let (gpu, pairs) = (crate::support::devices::real(), pairs(2100));
    assert!(solve_all(gpu, &pairs) == solve_all(&Device::Cpu, &pairs));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Coordinates of very different sizes, with many ties.
    #[test]
    fn any_small_pair_is_within_any_tolerance(
        rows in prop::collection::vec(prop::array::uniform6((-2i8..3, -3i32..3)), 1..45),
        digits in 0..7,
    ) {
        let point = |axes: &[(i8, i32)]| [0, 1, 2].map(|axis| f32::from(axes[axis].0) * 8f32.powi(axes[axis].1));
        let pair = [0, 3].map(|first| Vec::from_iter(rows.iter().map(|row| point(&row[first..]))));
        let tolerance = [1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6][digits as usize];
        check("random", &emd(&Device::Cpu, &pair[0], &pair[1], &tolerating(tolerance)).unwrap(), &pair, tolerance);
    }
}

/// Pairs with unequal numbers of finite points, with none, with no points at all, and with overflowing distances.
fn undefined_pairs() -> Vec<(&'static str, Pair)> {
    let (random, nan) = (&mut Random(2), vec![[f32::NAN; 3]; 40]);
    vec![
        ("fewer targets", [scenes::cube(40, random), scenes::not_finite(40, random)]),
        ("no targets", [scenes::cube(40, random), nan.clone()]),
        ("no bidders", [nan, scenes::cube(40, random)]),
        ("empty", [Vec::new(), Vec::new()]),
        ("overflowing", [vec![[3e38, 0.0, 0.0]], vec![[0.0; 3]]]),
    ]
}

fn pairs_without_a_distance_get_nan(device: &Device) {
    let (gpu, mut pairs) = (gpu_of(device), undefined_pairs());
    pairs.push(("defined", [vec![[0.0; 3], [2.0, 0.0, 0.0]], vec![[5.0, 0.0, 0.0], [1.0, 0.0, 0.0]]]));
    let ([a, b], total) = (sides(&pairs).map(|clouds| Resident::new(gpu, &clouds)), 123);
    let (rows, results) = ([(); 2].map(|()| gpu.alloc::<i32>(total).unwrap()), gpu.alloc(pairs.len()).unwrap());
    let partners = rows.each_ref().map(|rows| rows.as_slice().into());
    let solve = |gpu: &_| a.with(gpu, |a| b.with(gpu, |b| cuda::emd(gpu, [a, b], 1e-3, partners, results.as_slice())));
    captured(gpu, solve).unwrap();
    let (results, expected) = (results.download().unwrap(), [vec![-1; total - 2], vec![1, 0]].concat());
    assert!(results[..5].iter().all(|result| result.emd.is_nan()) && results[5].emd == 2.0, "{results:?}");
    assert!(rows.iter().all(|rows| rows.download().unwrap() == expected));

    let ([x, y], mut on_cpu) = (sides(&pairs).map(|clouds| clouds.concat()), results.clone());
    let [mut there, mut back] = [vec![7; total], vec![7; total]];
    cpu::emd(&a.offsets, [&x, &y], 1e-3, [&mut there, &mut back], &mut on_cpu).unwrap();
    assert!(there == expected && back == expected);
    assert_eq!(bytemuck::cast_slice::<_, u64>(&on_cpu), bytemuck::cast_slice::<_, u64>(&results));
}

/// Each bidder's latest favorite after `rounds` of simultaneous bids.
fn textbook_auction([bidders, targets]: &Pair, epsilon: f64, rounds: u32) -> Vec<i32> {
    let n = bidders.len();
    let (mut prices, mut owners, mut favorites) = (vec![0.0; n], vec![None; n], vec![-1; n]);
    for _ in 0..rounds {
        let mut highest: Vec<Option<(f64, usize)>> = vec![None; n];
        for i in (0..n).filter(|&i| is_finite(&bidders[i]) && !owners.contains(&Some(i))) {
            let value = |j: usize| (f64::from(distance_squared(bidders[i], targets[j]).sqrt()) + prices[j], j);
            let mut values = Vec::from_iter((0..n).map(value).filter(|(value, _)| value.is_finite()));
            values.sort_by(|a, b| a.0.total_cmp(&b.0));
            let Some(&(best, j)) = values.first() else { continue };
            let raise = values.get(1).map_or(1e30, |second| second.0 - best) + epsilon;
            favorites[i] = j as i32;
            if highest[j].is_none_or(|(other, _)| raise as f32 > other as f32) {
                highest[j] = Some((raise, i));
            }
        }
        for (j, bid) in highest.into_iter().enumerate() {
            if let Some((raise, i)) = bid {
                (prices[j], owners[j]) = (prices[j] + raise, Some(i));
            }
        }
    }
    favorites
}

fn cut_off(device: &Device, pairs: &[(&str, Pair)], epsilon: f64, rounds: u32) -> (Vec<i32>, Vec<f32>) {
    let clouds = sides(pairs);
    let (offsets, [x, y]) = (offsets(clouds[0].iter().map(Vec::len)), clouds.each_ref().map(|side| side.concat()));
    let Device::Cuda(gpu) = device else {
        let (mut rows, mut squared) = (vec![7; x.len()], vec![7.0; x.len()]);
        cpu::cut_off_auction(&offsets, [&x, &y], epsilon, rounds, &mut rows, &mut squared).unwrap();
        return (rows, squared);
    };
    let [a, b] = clouds.map(|side| Resident::new(gpu, &side));
    let (rows, squared) = (gpu.alloc::<i32>(x.len()).unwrap(), gpu.alloc(x.len()).unwrap());
    let (partners, distances) = (rows.as_slice().into(), squared.as_slice());
    captured(gpu, |gpu| {
        a.with(gpu, |a| b.with(gpu, |b| cuda::cut_off_auction(gpu, [a, b], epsilon, rounds, partners, distances)))
    })
    .unwrap();
    (rows.download().unwrap(), squared.download().unwrap())
}

fn the_cut_off_auction_is_the_textbook_one(device: &Device) {
    let batch = [pairs(if is_slow(device) { 40 } else { 130 }), undefined_pairs()].concat();
    for (pairs, rounds) in [(&batch[..], 1), (&batch[..], 12), (&batch[..1], 60)] {
        let (rows, squared) = cut_off(device, pairs, 0.005, rounds);
        let mut found = rows.into_iter().zip(squared);
        for (name, pair) in pairs {
            for (&point, expected) in pair[0].iter().zip(textbook_auction(pair, 0.005, rounds)) {
                let distance = pair[1].get(expected as usize).map_or(f32::NAN, |&other| distance_squared(point, other));
                let (row, squared) = found.next().unwrap();
                assert_eq!((row, squared.to_bits()), (expected, distance.to_bits()), "{name} after {rounds} rounds");
            }
        }
    }
}

#[test]
fn clouds_of_unequal_length_match_if_their_finite_points_do() {
    let pair = [vec![[1.0; 3], [4.0; 3]], vec![[f32::NAN; 3], [5.0; 3], [0.0; 3]]];
    for pair in [pair.clone(), [pair[1].clone(), pair[0].clone()]] {
        check("padded", &emd(&Device::Cpu, &pair[0], &pair[1], &EmdOptions::default()).unwrap(), &pair, 1e-3);
    }
}

#[test]
fn what_cannot_be_matched_is_refused_with_the_way_out() {
    let (one, nan, many) = ([[0.0; 3]], [[f32::NAN; 3]], vec![[0.0; 3]; MAX_EMD_POINTS + 1]);
    type Case<'a> = (&'a [Point], &'a [Point], f64, ErrorKind, &'a str);
    let cases: [Case; 7] = [
        (&many[..3], &many[..2], 1e-3, ErrorKind::Input, "sample -n 2"),
        (&one, &nan, 1e-3, ErrorKind::Input, "1 and 0 points are finite"),
        (&nan, &nan, 1e-3, ErrorKind::Input, "no finite point"),
        (&one, &[[3e38; 3]], 1e-3, ErrorKind::Input, "overflows"),
        (&many, &many, 1e-3, ErrorKind::TooLarge, "at most 65536 points"),
        (&one, &one, 0.0, ErrorKind::Usage, "from 1e-6 to 1"),
        (&one, &one, f64::NAN, ErrorKind::Usage, "tolerance"),
    ];
    for (a, b, tolerance, kind, words) in cases {
        let error = emd(&Device::Cpu, a, b, &tolerating(tolerance)).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
    for (epsilon, rounds) in [(-1.0, 1), (f64::NAN, 1), (0.1, 0)] {
        let refused = cpu::cut_off_auction(&[0, 1], [&one, &one], epsilon, rounds, &mut [0], &mut [0.0]);
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);
    }
}
