//! Products over the edges of a graph against their formulas, on every device.

use pcproc::cuda::Heads;
use pcproc::{Device, ErrorKind, Result, cpu, cuda};

use crate::support::devices::on_every_device;
use crate::support::lending::captured;
use crate::support::neighborhoods::upload;
use crate::support::random::Random;

on_every_device!(they_follow_their_formulas, bad_shapes_are_refused);

/// Edges that ascend, stand still, go back, and run past the end.
const OFFSETS: [i32; 7] = [0, 3, 3, 50, 40, 90, 500];

/// The dot products, and then the sums of `b` with those as weights.
fn attend(device: &Device, heads: Heads, [a, b]: [&[f32]; 2], [from, to]: [&[i32]; 2]) -> Result<[Vec<f32>; 2]> {
    let (mut dots, mut sums) = (vec![77.0; from.len() * heads.count], vec![77.0; 6 * heads.count * heads.channels]);
    let Device::Cuda(gpu) = device else {
        cpu::edge_dots(heads, a, from, b, to, &mut dots)?;
        cpu::edge_sums(heads, b, to, &dots, &OFFSETS, &mut sums)?;
        return Ok([dots, sums]);
    };
    let [a, b, dots, sums] = [a, b, &dots, &sums].map(|numbers| upload(gpu, numbers));
    let [from, to, offsets] = [from, to, &OFFSETS].map(|rows| upload(gpu, rows));
    captured(gpu, |gpu| {
        cuda::edge_dots(gpu, heads, a.as_slice(), from.as_slice(), b.as_slice(), to.as_slice(), dots.as_slice())?;
        cuda::edge_sums(gpu, heads, b.as_slice(), to.as_slice(), dots.as_slice(), offsets.as_slice(), sums.as_slice())
    })?;
    Ok([dots.download()?, sums.download()?])
}

fn they_follow_their_formulas(device: &Device) {
    let mut random = Random(5);
    for (count, channels, edges) in [(3, 16, 120), (2, 7, 100), (1, 1, 95), (2, 4, 0)] {
        let width = count * channels;
        let [a, b] = [9, 11].map(|rows| (0..rows * width).map(|_| random.below(99) as f32 / 7.0).collect::<Vec<_>>());
        let [from, to] = [9, 11].map(|rows| (0..edges).map(|_| random.below(rows + 2) as i32 - 1).collect::<Vec<_>>());
        let at = |features: &[f32], row: i32, column: usize| {
            usize::try_from(row).ok().and_then(|row| features.get(row * width + column).copied()).unwrap_or(0.0)
        };
        let dot = |edge: usize, head: usize| {
            let columns = head * channels..(head + 1) * channels;
            columns.fold(0.0, |sum, column| sum + at(&a, from[edge], column) * at(&b, to[edge], column))
        };
        let sum = |row: usize, column: usize| {
            let own = OFFSETS[row] as usize..edges.min(OFFSETS[row + 1] as usize);
            own.fold(0.0, |sum, edge| sum + dot(edge, column / channels) * at(&b, to[edge], column))
        };
        let dots: Vec<f32> = (0..edges * count).map(|place| dot(place / count, place % count)).collect();
        let sums: Vec<f32> = (0..6 * width).map(|place| sum(place / width, place % width)).collect();
        assert_eq!(attend(device, Heads { count, channels }, [&a, &b], [&from, &to]).unwrap(), [dots, sums]);
    }
}

fn bad_shapes_are_refused(device: &Device) {
    for (count, channels, to) in [(0, 2, 2), (2, 0, 2), (1, 3, 2), (2, 2, 1)] {
        let found = attend(device, Heads { count, channels }, [&[1.0; 4]; 2], [&[0; 2], &[0; 2][..to]]);
        assert_eq!(found.unwrap_err().kind(), ErrorKind::Usage);
    }
}
