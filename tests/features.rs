//! Gather and interpolation of features, forward and backward: right on the CPU, and the same bits on every GPU.

use half::{bf16, f16};
use pcproc::cuda::Channels::{self, First, Last};
use pcproc::cuda::Feature;
use pcproc::{Device, ErrorKind, Point, cpu, cuda};
use proptest::prelude::*;

use crate::support::devices::{gpu_of, is_slow, launched, on_every_device, on_every_gpu};
use crate::support::lending::captured;
use crate::support::neighborhoods::{Links, poisoned, same_bits, upload};
use crate::support::random::Random;

on_every_device!(
    ragged_batches,
    channels_first,
    planes_beyond_shared_memory,
    few_slots_among_many_points,
    nothing_to_do,
    every_half_is_rounded_alike,
    groups_and_means
);
on_every_gpu!(the_shape_picks_the_kernels_and_more_clouds_add_none);

trait Number: Feature + Into<f64> {
    /// The relative error of rounding to this type, and of a sum relative to its terms' magnitudes.
    const ERRORS: [f64; 2];
    const FROM: fn(f64) -> Self;
}

macro_rules! numbers {
    ($($type:ty: $errors:expr, $from:expr;)*) => {$(
        impl Number for $type {
            const ERRORS: [f64; 2] = $errors;
            const FROM: fn(f64) -> Self = $from;
        }
    )*};
}
numbers! {
    f64: [0.0, 1e-14], |value| value;
    f32: [0.0, 1e-6], |value| value as f32;
    f16: [1.0 / 2048.0, 1e-6], f16::from_f64;
    bf16: [1.0 / 256.0, 1e-6], bf16::from_f64;
}

#[derive(Clone, Copy, Debug)]
enum Pass {
    Gather,
    GatherBackward,
    Sum,
    SumBackward,
}
const PASSES: [Pass; 4] = [Pass::Gather, Pass::GatherBackward, Pass::Sum, Pass::SumBackward];

/// Runs a pass on the CPU and, captured, on `device` if that is a GPU, where the arrays start `shift` numbers into their buffers.
fn run<T: Feature>(
    device: &Device,
    pass: Pass,
    links: &Links,
    (weights, input): (&[f32], &[T]),
    channels: Channels,
    len: usize,
    shift: usize,
) -> Vec<T> {
    let (host, mut output) = (links.on_host(), poisoned(len));
    match pass {
        Pass::Gather => cpu::gather(&host, input, channels, &mut output),
        Pass::GatherBackward => cpu::gather_backward(&host, input, channels, &mut output),
        Pass::Sum => cpu::weighted_sum(&host, weights, input, channels, &mut output),
        Pass::SumBackward => cpu::weighted_sum_backward(&host, weights, input, channels, &mut output),
    }
    .unwrap();
    let Device::Cuda(gpu) = device else { return output };
    let (weights, input, result) =
        (upload(gpu, weights), upload(gpu, &[&poisoned(shift), input].concat()), upload(gpu, &poisoned(shift + len)));
    let (weights, input, result) =
        (weights.as_slice(), input.slice(shift..input.len()), result.slice(shift..shift + len));
    links.on_gpu(gpu, |links| {
        captured(gpu, |gpu| match pass {
            Pass::Gather => cuda::gather(gpu, links, input, channels, result),
            Pass::GatherBackward => cuda::gather_backward(gpu, links, input, channels, result),
            Pass::Sum => cuda::weighted_sum(gpu, links, weights, input, channels, result),
            Pass::SumBackward => cuda::weighted_sum_backward(gpu, links, weights, input, channels, result),
        })
        .unwrap()
    });
    assert!(
        same_bits(&gpu.download(result).unwrap(), &output),
        "{pass:?} of {} with {channels:?}, k {}",
        std::any::type_name::<T>(),
        links.k
    );
    output
}

/// Compares every pass with a loop over the slots in `f64`.
fn check<T: Number>(device: &Device, sizes: &[[usize; 2]], k: usize, channels: Channels, random: &mut Random) {
    let links = Links::new(sizes, k, random);
    let [points, queries] = links.totals();
    let (Last(count) | First(count)) = channels;
    // The weight of an empty slot must not count.
    let weights: Vec<_> =
        links.named.iter().map(|point| point.map_or(f32::NAN, |_| random.between(-1.0, 1.0))).collect();
    let place = |row: usize, channel: usize, rows: usize| match channels {
        Last(_) => row * count + channel,
        First(_) => {
            let size = rows / sizes.len();
            (row / size * count + channel) * size + row % size
        }
    };
    for pass in PASSES {
        // Of slots, queries and points, which the input and the output have.
        let ([from, to], weighted) = match pass {
            Pass::Gather => ([2, 0], false),
            Pass::GatherBackward => ([0, 2], false),
            Pass::Sum => ([2, 1], true),
            Pass::SumBackward => ([1, 2], true),
        };
        let rows = [queries * k, queries, points];
        let input: Vec<_> =
            (0..rows[from] * count).map(|_| T::FROM(f64::from(random.between(-3.0, 3.0)) / 3.0)).collect();
        let mut expected = vec![[0.0; 2]; rows[to] * count];
        for (link, channel) in links.found().flat_map(|link| (0..count).map(move |channel| (link, channel))) {
            let weight = if weighted { weights[link[0]].into() } else { 1.0 };
            let term: f64 = weight * input[place(link[from], channel, rows[from])].into();
            let [sum, magnitude] = &mut expected[place(link[to], channel, rows[to])];
            *sum += term;
            *magnitude += term.abs();
        }
        let output = run(device, pass, &links, (&weights, &input), channels, expected.len(), random.below(4) / 3);
        for (index, (value, [sum, magnitude])) in output.into_iter().map(Into::<f64>::into).zip(expected).enumerate() {
            // Below 2^-14, `f16` is evenly spaced.
            let allowed = T::ERRORS[0] * sum.abs().max(6.2e-5) + T::ERRORS[1] * magnitude;
            assert!(
                (value - sum).abs() <= allowed,
                "{pass:?} of {sizes:?}, {channels:?}: {value} at {index}, not {sum}"
            );
        }
    }
}

type Check = fn(&Device, &[[usize; 2]], usize, Channels, &mut Random);
const EVERY_TYPE: [Check; 4] = [check::<f32>, check::<f16>, check::<bf16>, check::<f64>];

/// Checks each case in every type, or on a slow device in a type that changes from case to case and from GPU to GPU.
fn check_all(device: &Device, cases: &[(&[[usize; 2]], usize, Channels)]) {
    let turn = if let Device::Cuda(gpu) = device { gpu.ordinal() } else { 0 };
    for (case, &(sizes, k, channels)) in cases.iter().enumerate() {
        for (index, check) in EVERY_TYPE.iter().enumerate() {
            if !is_slow(device) || index == (turn + case) % 4 {
                check(device, sizes, k, channels, &mut Random((4 * case + index) as u64));
            }
        }
    }
}

/// Only a real GPU needs input that fills it.
fn is_large(device: &Device) -> bool {
    matches!(device, Device::Cuda(_)) && !is_slow(device)
}

fn ragged_batches(device: &Device) {
    let ragged = [[0, 2], [90, 70], [7, 0], [0, 0], [1, 40], [300, 9]];
    let large = if is_large(device) { [[70_000, 30_000], [5, 3000]] } else { [[900, 1000], [5, 30]] };
    check_all(
        device,
        &[
            (&ragged, 5, Last(3)),
            (&ragged, 3, Last(8)),
            (&ragged, 1, Last(1)),
            (&[[9, 3]; 2], 2, Last(2100)),
            (&large, 4, Last(2)),
        ],
    );
}

fn channels_first(device: &Device) {
    let (large, many) = if is_large(device) { (vec![[4096, 16_384]; 3], 91) } else { (vec![[700, 2800]], 3) };
    check_all(
        device,
        &[
            (&[[33, 21]; 2], 7, First(11)),
            (&large, 3, First(many)),
            (&[[500, 9]; 2], 1, First(5)),
            (&[[1, 4096]], 1, First(1)),
        ],
    );
}

/// The largest that goes by tiles, and the smallest that goes by runs.
fn planes_beyond_shared_memory(device: &Device) {
    let (queries, clouds) = if is_large(device) { (40_000, 3) } else { (100, 1) };
    check_all(
        device,
        &[(&vec![[65_535, queries]; clouds], 4, First(2)), (&vec![[65_536, queries]; clouds], 4, First(2))],
    );
}

/// The slots of the smallest cloud make full runs.
fn few_slots_among_many_points(device: &Device) {
    let ragged = [[9000, 50], [0, 3], [3, 150], [4000, 1]];
    check_all(device, &[(&ragged, 4, Last(1)), (&ragged, 4, Last(8)), (&[[65_536, 40]; 2], 4, First(2))]);
}

fn nothing_to_do(device: &Device) {
    let shapes: [(&[[usize; 2]], _, _); 5] =
        [(&[], 2, 3), (&[[0, 4]; 2], 2, 3), (&[[4, 0]; 2], 2, 3), (&[[4, 4]], 0, 3), (&[[4, 4]], 2, 0)];
    for (sizes, k, count) in shapes {
        check_all(device, &[(sizes, k, Last(count)), (sizes, k, First(count))]);
    }
}

/// Overflow, subnormals, ties, infinities and NaN.
fn every_half_is_rounded_alike(device: &Device) {
    fn check<T: Number>(device: &Device) {
        let links = (0..)
            .map(|seed| Links::new(&[[1, 4]], 1, &mut Random(seed)))
            .find(|links| links.found().count() == 4)
            .unwrap();
        let numbers: Vec<T> =
            (0..=u16::MAX).step_by(if is_slow(device) { 31 } else { 1 }).map(bytemuck::cast).collect();
        let (weights, count) = ([1.0, 1.5, -0.25, 0.0], numbers.len());
        let sums = run(device, Pass::Sum, &links, (&weights, &numbers), Last(count), 4 * count, 0);
        for (sums, weight) in sums.chunks(count).zip(weights) {
            let exact = numbers.iter().map(|&number| 0.0 + f64::from(weight) * number.into());
            assert!(same_bits(
                sums,
                &exact.map(|sum| T::FROM(if sum.is_nan() { f64::NAN } else { sum })).collect::<Vec<_>>()
            ));
        }
    }
    check::<f16>(device);
    check::<bf16>(device);
}

fn groups_and_means(device: &Device) {
    let (mut random, large) = (Random(7), if is_slow(device) { 300 } else { 50_000 });
    for (k, count) in [(3, 19), (2, 0)] {
        let links = Links::new(&[[0, 2], [large, large], [7, 0], [1, 40]], k, &mut random);
        let ([n, m], host) = (links.totals(), links.on_host());
        let mut numbers = |len| {
            Vec::from_iter((0..len).map(|_| {
                [0.0, f32::NAN, f32::INFINITY].get(random.below(99)).copied().unwrap_or(random.between(0.0, 2.0))
            }))
        };
        let [points, centers, features, distances] = [3 * n, 3 * m, n * count, m * k].map(&mut numbers);
        let (points, centers): (&[Point], &[Point]) = (bytemuck::cast_slice(&points), bytemuck::cast_slice(&centers));

        let mut expected = [m * k * (3 + count), m * count, m * k].map(|len| vec![0f32; len]);
        for group in links.found().collect::<Vec<_>>().chunk_by(|a, b| a[1] == b[1]) {
            let weight = |slot: usize| f64::from(1.0 / (distances[slot] + 1e-8));
            let total: f64 = group.iter().map(|&[slot, ..]| weight(slot)).sum();
            for &[slot, query, point] in group {
                let offset = (0..3).map(|axis| points[point][axis] - centers[query][axis]);
                let numbers: Vec<_> = offset.chain(features[point * count..][..count].iter().copied()).collect();
                expected[0][slot * (3 + count)..][..3 + count].copy_from_slice(&numbers);
                expected[2][slot] = (weight(slot) / total) as f32;
            }
            for channel in 0..count {
                let sum: f64 = group
                    .iter()
                    .map(|&[slot, _, point]| weight(slot) * f64::from(features[point * count + channel]))
                    .sum();
                expected[1][group[0][1] * count + channel] = (sum / total) as f32;
            }
        }
        expected.iter_mut().flatten().filter(|number| number.is_nan()).for_each(|number| *number = f32::NAN);

        let mut results = expected.each_ref().map(|expected| poisoned(expected.len()));
        if let Device::Cuda(gpu) = device {
            let ([points, centers], [features, distances]) =
                ([points, centers].map(|all| upload(gpu, all)), [&features, &distances].map(|all| upload(gpu, all)));
            let outputs = results.each_ref().map(|result| upload(gpu, result));
            let [features, distances, grouped, means, weights] =
                [&features, &distances, &outputs[0], &outputs[1], &outputs[2]].map(|all| all.as_slice());
            links.on_gpu(gpu, |links| {
                captured(gpu, |gpu| {
                    cuda::gather_groups(gpu, links, points.as_slice(), centers.as_slice(), features, count, grouped)?;
                    cuda::interpolate(gpu, links, distances, features, count, means)?;
                    cuda::inverse_distance_weights(gpu, links, distances, weights)
                })
                .unwrap()
            });
            results = outputs.map(|output| output.download().unwrap());
        } else {
            cpu::gather_groups(&host, points, centers, &features, count, &mut results[0]).unwrap();
            cpu::interpolate(&host, &distances, &features, count, &mut results[1]).unwrap();
            cpu::inverse_distance_weights(&host, &distances, &mut results[2]).unwrap();
        }
        assert_eq!([0, 1, 2].map(|index| same_bits(&results[index], &expected[index])), [true; 3]);
    }
}

fn the_shape_picks_the_kernels_and_more_clouds_add_none(device: &Device) {
    let kernels = |clouds: usize, points: usize, channels| {
        let (gpu, links) = (gpu_of(device), Links::new(&vec![[points, 10]; clouds], 2, &mut Random(0)));
        let numbers = [20, points].map(|size| upload(gpu, &vec![0f32; size * clouds]));
        let [input, output] = numbers.each_ref().map(|numbers| numbers.as_slice());
        links.on_gpu(gpu, |links| {
            launched(device, |device| cuda::gather_backward(gpu_of(device), links, input, channels, output).unwrap()).1
        })
    };
    assert_eq!(kernels(3, 20, First(1)), ["scatter_sort_tiles", "scatter_sum_tiles"]);
    assert_eq!(kernels(1, 20, Last(1)), kernels(30, 20, Last(1)));
    assert_eq!(kernels(2, 160, Last(1)).last(), Some(&"scatter_sum_points"));
    assert_eq!(kernels(2, 161, Last(1)).last(), Some(&"scatter_sum_named"));
}

#[test]
fn a_clouds_gradient_does_not_depend_on_its_batch() {
    let mut random = Random(3);
    let rows: Vec<_> = (0..20_002).map(|_| random.below(7) as u32).collect();
    let gradient: Vec<_> = rows.iter().map(|_| random.between(-1.0, 1.0)).collect();
    for channels in [Last(1), First(1)] {
        let (mut both, mut alone) = ([0.0; 14], [0.0; 7]);
        let batch =
            cpu::Neighborhoods { points: &[0, 7, 14], queries: &[0, 10_001, 20_002], k: 1, rows: rows[..].into() };
        cpu::gather_backward(&batch, &gradient, channels, &mut both).unwrap();
        let second = cpu::Neighborhoods { points: &[0, 7], queries: &[0, 10_001], k: 1, rows: rows[10_001..].into() };
        cpu::gather_backward(&second, &gradient[10_001..], channels, &mut alone).unwrap();
        assert_eq!(both[7..], alone);
    }
}

#[test]
fn wrong_shapes_are_named() {
    let good = cpu::Neighborhoods { points: &[0, 1, 3], queries: &[0, 1, 2], k: 1, rows: [0u32, 1][..].into() };
    for (links, features, channels, kind, words) in [
        (good, 4, Last(1), ErrorKind::Usage, "`features` has 4 elements; give 3"),
        (good, 6, Last(2), ErrorKind::Usage, "`gathered`"),
        (good, 3, First(1), ErrorKind::Usage, "put the channels last"),
        (good, 3, Last(usize::MAX), ErrorKind::TooLarge, "channels"),
        (cpu::Neighborhoods { k: usize::MAX, ..good }, 3, Last(1), ErrorKind::Usage, "`rows`"),
        (cpu::Neighborhoods { queries: &[0, 2], ..good }, 3, Last(1), ErrorKind::Usage, "`queries`"),
        (cpu::Neighborhoods { points: &[0, 4, 3], ..good }, 3, Last(1), ErrorKind::Input, "offsets"),
    ] {
        let error = cpu::gather(&links, &vec![0f32; features], channels, &mut [0.0; 2]).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(48))]

    #[test]
    fn any_shape(sizes in prop::collection::vec([0..300usize, 0..700usize], 1..4), k in 0..12usize, count in 0..20usize, first: bool, kind in 0..4usize, seed: u64) {
        let (sizes, channels) = if first { (vec![sizes[0]; sizes.len()], First(count)) } else { (sizes, Last(count)) };
        EVERY_TYPE[kind](&Device::Cpu, &sizes, k, channels, &mut Random(seed));
    }
}
