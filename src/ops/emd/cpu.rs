//! The earth mover's distance and the cut-off auction on the CPU.

use std::ops::Range;

use rayon::prelude::*;

use super::auction::Auction;
use super::rules::{Rules, Scaling};
use super::{EmdBounds, diagonal, require_cut_off, require_equal_counts, require_tolerance, require_within_limit};
use crate::cloud::Batch;
use crate::error::Result;
use crate::geom::{Point, count_finite, distance_squared, finite_rows, is_finite};
use crate::ops::gather::shape::require_len;
use crate::parallel::with_spin_wait;

/// An auction takes about as many steps as a search of this many times its points.
const STEPS_PER_POINT: usize = 8;

/// As [`cuda::emd`](crate::cuda::emd). Both batches divide by `offsets`.
pub fn emd(
    offsets: &[usize],
    [a, b]: [&[Point]; 2],
    tolerance: f64,
    [a_partners, b_partners]: [&mut [i32]; 2],
    results: &mut [EmdBounds],
) -> Result<()> {
    require_tolerance(tolerance)?;
    let spans = spans(offsets, [a, b])?;
    require_len("partners", a_partners.len(), a.len())?;
    require_len("partners", b_partners.len(), b.len())?;
    require_len("results", results.len(), spans.len())?;
    let pairs = (&spans, split(a_partners, &spans), split(b_partners, &spans), results).into_par_iter();
    pairs.with_max_len(1).for_each(|(span, a_partners, b_partners, result)| {
        let solve = || solve([&a[span.clone()], &b[span.clone()]], tolerance, [a_partners, b_partners]);
        *result = with_spin_wait(STEPS_PER_POINT * span.len(), solve);
    });
    Ok(())
}

fn solve(mut clouds: [&[Point]; 2], tolerance: f64, mut partners: [&mut [i32]; 2]) -> EmdBounds {
    partners.iter_mut().for_each(|partners| partners.fill(-1));
    let ([finite, other], reach) = (clouds.map(count_finite), diagonal(&clouds));
    if finite == 0 || finite != other || !reach.is_finite() {
        return EmdBounds { emd: f64::NAN, lower_bound: f64::NAN };
    }
    // A cloud against itself is a common check, and would take an auction as long as any other pair.
    if clouds[0].iter().zip(clouds[1]).all(|(&a, &b)| a == b || !is_finite(a)) {
        for row in finite_rows(clouds[0]) {
            partners.iter_mut().for_each(|partners| partners[row as usize] = row as i32);
        }
        return EmdBounds { emd: 0.0, lower_bound: 0.0 };
    }
    // Bidders that crowd together all want the same targets, so the wider cloud bids.
    if diagonal(&clouds[..1]) < diagonal(&clouds[1..]) {
        clouds.reverse();
        partners.reverse();
    }
    let (mut auction, mut scaling) = (Auction::new(clouds[0], clouds[1]), Scaling::new(reach));
    let result = loop {
        if scaling.resets() {
            auction.reset();
        }
        auction.run(&scaling.rules(), u64::MAX);
        let matching = auction.measure();
        match matching.proved(tolerance) {
            Some(result) => break result,
            None => scaling = scaling.next(&matching, tolerance),
        }
    };
    for (bidder, target) in auction.pairs() {
        partners[0][bidder] = target as i32;
        partners[1][target] = bidder as i32;
    }
    result
}

/// As [`cuda::cut_off_auction`](crate::cuda::cut_off_auction). Both batches divide by `offsets`.
pub fn cut_off_auction(
    offsets: &[usize],
    [bidders, targets]: [&[Point]; 2],
    epsilon: f64,
    rounds: u32,
    partners: &mut [i32],
    squared_distances: &mut [f32],
) -> Result<()> {
    require_cut_off(epsilon, rounds)?;
    let spans = spans(offsets, [bidders, targets])?;
    require_len("partners", partners.len(), bidders.len())?;
    require_len("squared_distances", squared_distances.len(), bidders.len())?;
    let pairs = (&spans, split(partners, &spans), split(squared_distances, &spans)).into_par_iter();
    pairs.with_max_len(1).for_each(|(span, partners, squared_distances)| {
        let (bidders, targets) = (&bidders[span.clone()], &targets[span.clone()]);
        partners.fill(-1);
        squared_distances.fill(f32::NAN);
        if count_finite(targets) == 0 || !diagonal(&[bidders, targets]).is_finite() {
            return;
        }
        let mut auction = Auction::new(bidders, targets);
        auction.reset();
        with_spin_wait(STEPS_PER_POINT * span.len(), || auction.run(&Rules::cut_off(epsilon), rounds.into()));
        for (bidder, target) in auction.pairs() {
            partners[bidder] = target as i32;
            squared_distances[bidder] = distance_squared(bidders[bidder], targets[target]);
        }
    });
    Ok(())
}

fn spans(offsets: &[usize], [a, b]: [&[Point]; 2]) -> Result<Vec<Range<usize>>> {
    let batch = Batch::new(a, offsets)?;
    require_equal_counts(a.len(), b.len())?;
    batch.clouds().try_for_each(|cloud| require_within_limit(cloud.len()))?;
    Ok((0..batch.len()).map(|pair| batch.span(pair)).collect())
}

fn split<'a, T>(mut packed: &'a mut [T], spans: &[Range<usize>]) -> Vec<&'a mut [T]> {
    spans.iter().filter_map(|span| packed.split_off_mut(..span.len())).collect()
}
