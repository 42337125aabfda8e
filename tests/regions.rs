//! The members of regions against a test of every pair, on every device.

use std::array;

use pcproc::cuda::Region;
use pcproc::{Device, ErrorKind, Point, Result, cpu, cuda};

use crate::support::devices::on_every_device;
use crate::support::lending::captured;
use crate::support::neighborhoods::{poisoned, upload};
use crate::support::random::Random;

on_every_device!(they_are_the_lowest_rows_inside, bad_arguments_are_refused);

type Scene<'a> = (&'a [Point], &'a [Region], &'a [[i32; 2]]);

fn members(device: &Device, (points, regions, spans): Scene, radius: f32, room: usize) -> Result<[Vec<i32>; 2]> {
    let (mut members, mut counts) = (poisoned(room), poisoned(regions.len()));
    let Device::Cuda(gpu) = device else {
        cpu::region_members(points, regions, spans, radius, &mut members, &mut counts)?;
        return Ok([members, counts]);
    };
    let (points, regions, spans) = (upload(gpu, points), upload(gpu, regions), upload(gpu, spans));
    let (members, counts) = (upload(gpu, &members), upload(gpu, &counts));
    captured(gpu, |gpu| {
        let (points, regions, spans) = (points.as_slice(), regions.as_slice(), spans.as_slice());
        cuda::region_members(gpu, points, regions, spans, radius, members.as_slice(), counts.as_slice())
    })?;
    Ok([members.download()?, counts.download()?])
}

fn they_are_the_lowest_rows_inside(device: &Device) {
    // On a lattice, and with quarter turns, points lie exactly on faces and at the radius.
    let mut random = Random(3);
    let mut points: Vec<Point> = (0..333).map(|_| array::from_fn(|_| random.below(5) as f32)).collect();
    (points[7][0], points[8][2]) = (f32::NAN, f32::INFINITY);
    let spans = [[0, 333], [-5, i32::MAX], [100, 229], [40, 40], [90, 10], [400, -1], [332, 333], [0, 128]];
    let regions: Vec<Region> = (0..spans.len())
        .map(|turn| [2.0, 1.0, 3.0, 2.0, 1.0, 1.0, (turn % 2) as f32, 1.0 - (turn % 2) as f32])
        .collect();
    for (size, radius, k) in [(333, f32::INFINITY, 200), (333, 2.0, 33), (333, 0.0, 1), (333, 9.0, 0), (0, 9.0, 2)] {
        let (mut expected, mut counts) = (vec![], vec![]);
        for (turn, span) in spans.iter().enumerate() {
            let inside = |&row: &i32| {
                let offset: Point = array::from_fn(|axis| (points[row as usize][axis] - regions[0][axis]).abs());
                let half = if turn % 2 == 1 { [2.0, 1.0, 1.0] } else { [1.0, 2.0, 1.0] };
                let near = offset.iter().map(|x| x * x).sum::<f32>() <= radius * radius;
                (span[0]..span[1]).contains(&row) && near && (0..3).all(|axis| offset[axis] <= half[axis])
            };
            let mut rows: Vec<_> = (0..size).filter(inside).collect();
            counts.push(rows.len() as i32);
            rows.resize(k, -1);
            expected.extend(rows);
        }
        let found = members(device, (&points[..size as usize], &regions, &spans), radius, spans.len() * k);
        assert_eq!(found.unwrap(), [expected, counts], "{size} points, radius {radius}, k {k}");
    }
}

fn bad_arguments_are_refused(device: &Device) {
    for (spans, radius, room) in [(2, f32::NAN, 4), (2, -1.0, 4), (1, 1.0, 4), (2, 1.0, 3)] {
        let found = members(device, (&[[0.0; 3]], &[[1.0; 8]; 2], &[[0, 1]; 2][..spans]), radius, room);
        assert_eq!(found.unwrap_err().kind(), ErrorKind::Usage);
    }
}
