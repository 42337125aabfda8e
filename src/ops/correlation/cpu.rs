//! The cost volume on the CPU.

use std::ops::Range;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::Maps;
use crate::error::Result;
use crate::ops::gather::Coordinate;
use crate::simd;

/// As [`cuda::correlation`](super::cuda::correlation).
pub fn correlation<T: Coordinate>(maps: Maps, first: &[T], second: &[T], volume: &mut [T]) -> Result<()> {
    maps.validate(&[first.len(), second.len()], volume.len())?;
    let (channels, shifts) = (maps.channels as usize, maps.side().saturating_pow(2));
    fill_planes(maps, volume, |number, sums| {
        let (image, overlap) = (number / shifts, Overlap::of(maps, number % shifts));
        for channel in image * channels..(image + 1) * channels {
            let [first, second] = [first, second].map(|planes| plane(maps, planes, channel));
            overlap.add_products([overlap.own, overlap.own, overlap.shifted], sums, first, second);
        }
    });
    Ok(())
}

/// As [`cuda::correlation_backward`](super::cuda::correlation_backward).
pub fn correlation_backward<T: Coordinate>(
    maps: Maps,
    first: &[T],
    second: &[T],
    gradient: &[T],
    to_first: &mut [T],
    to_second: &mut [T],
) -> Result<()> {
    maps.validate(&[first.len(), second.len(), to_first.len(), to_second.len()], gradient.len())?;
    let (channels, shifts) = (maps.channels as usize, maps.side().saturating_pow(2));
    for (is_second, other, to_own) in [(false, second, to_first), (true, first, to_second)] {
        fill_planes(maps, to_own, |number, sums| {
            for shift in 0..shifts {
                let overlap @ Overlap { own, shifted, .. } = Overlap::of(maps, shift);
                let starts = if is_second { [shifted, own, own] } else { [own, own, shifted] };
                let weights = plane(maps, gradient, number / channels * shifts + shift);
                overlap.add_products(starts, sums, weights, plane(maps, other, number));
            }
        });
    }
    Ok(())
}

fn plane<T>(maps: Maps, planes: &[T], number: usize) -> &[T] {
    &planes[number * maps.pixels()..][..maps.pixels()]
}

/// Lets `add` sum into each plane, given its number, and divides by the channels.
fn fill_planes<T: Coordinate>(maps: Maps, planes: &mut [T], add: impl Fn(usize, &mut [T]) + Sync) {
    planes.par_chunks_mut(maps.pixels()).enumerate().for_each(|(number, sums)| {
        sums.fill(T::from(0.0));
        add(number, sums);
        sums.iter_mut().for_each(|sum| *sum = (*sum / T::from_count(maps.channels as usize)).canonical());
    });
}

/// The rectangle of pixels that a shift keeps within the map.
#[derive(Clone, Copy)]
struct Overlap {
    /// Its first pixel, before the shift and after.
    own: usize,
    shifted: usize,
    rows: usize,
    columns: usize,
    stride: usize,
}

impl Overlap {
    fn of(maps: Maps, shift: usize) -> Self {
        let along = |shift: usize, size: u32| -> (Range<usize>, usize) {
            let (radius, size) = (maps.radius as usize, size as usize);
            let by = (shift.abs_diff(radius) * maps.step as usize).min(size);
            if shift < radius { (by..size, 0) } else { (0..size - by, by) }
        };
        let ((rows, top), (columns, left)) =
            (along(shift / maps.side(), maps.height), along(shift % maps.side(), maps.width));
        let stride = maps.width as usize;
        let (own, shifted) = (rows.start * stride + columns.start, top * stride + left);
        Self { own, shifted, rows: rows.len(), columns: columns.len(), stride }
    }

    /// Adds `a` times `b` to `sums`. `starts` has the rectangle's first pixel in each of the three.
    fn add_products<T: Coordinate>(&self, starts: [usize; 3], sums: &mut [T], a: &[T], b: &[T]) {
        dispatch!(simd::level(), _ => for row in 0..self.rows {
            let [to, from_a, from_b] = starts.map(|start| start + row * self.stride);
            for ((sum, &a), &b) in sums[to..][..self.columns].iter_mut().zip(&a[from_a..]).zip(&b[from_b..]) {
                *sum += a * b;
            }
        });
    }
}
