//! The rounds of an auction on the CPU. All unmatched points bid at the same prices, so their order does not matter.

use std::sync::Mutex;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::market::{Candidates, Market, Target};
use super::rules::{Matching, Rules};
use crate::cloud::NO_ROW;
use crate::geom::{Point, distance_squared, finite_rows, is_finite};
use crate::parallel::lock;
use crate::simd;

const BIDS_PER_TASK: usize = 24;

#[derive(Clone, Copy, Default)]
struct Bid {
    bidder: u32,
    target: Target,
    raise: f64,
}

impl Bid {
    /// The highest raise wins, and then the lowest row.
    fn claim(&self) -> u64 {
        u64::from((self.raise as f32).to_bits()) << 32 | u64::from(!self.bidder)
    }
}

pub struct Auction<'a> {
    bidders: &'a [Point],
    targets: &'a [Point],
    market: Market,
    candidates: Vec<Mutex<Candidates>>,
    /// The target of each bidder's latest bid.
    favorites: Vec<Target>,
}

impl<'a> Auction<'a> {
    /// Call [`Auction::reset`] first.
    pub fn new(bidders: &'a [Point], targets: &'a [Point]) -> Self {
        let favorites = vec![Target::default(); bidders.len()];
        Self { bidders, targets, market: Market::new(targets), candidates: Vec::new(), favorites }
    }

    /// Sets prices to zero, and forgets all candidates.
    pub fn reset(&mut self) {
        self.market.reset();
        self.candidates = self.bidders.iter().map(|_| Mutex::new(Candidates::NONE)).collect();
    }

    /// Frees every target, and bids until all finite points are matched or the rounds are spent.
    pub fn run(&mut self, rules: &Rules, rounds: u64) {
        let (mut owners, mut claims) = (vec![NO_ROW; self.market.slots()], vec![0; self.market.slots()]);
        self.candidates.iter().for_each(|candidates| lock(candidates).outdate());
        let mut bids =
            Vec::from_iter(finite_rows(self.bidders).into_iter().map(|bidder| Bid { bidder, ..Bid::default() }));
        for _ in 0..rounds {
            match bids.len() {
                0 => break,
                count if count < 2 * BIDS_PER_TASK => self.make_bids(&mut bids, rules),
                _ => bids.par_chunks_mut(BIDS_PER_TASK).for_each(|bids| self.make_bids(bids, rules)),
            }
            for bid in &bids {
                self.favorites[bid.bidder as usize] = bid.target;
                claims[bid.target.slot()] = bid.claim().max(claims[bid.target.slot()]);
            }
            dispatch!(simd::level(), simd => for bid in &mut bids {
                let slot = bid.target.slot();
                if claims[slot] == bid.claim() {
                    claims[slot] = 0;
                    self.market.raise(simd, bid.target, bid.raise);
                    std::mem::swap(&mut owners[slot], &mut bid.bidder);
                }
            });
            bids.retain(|bid| bid.bidder != NO_ROW);
        }
    }

    fn make_bids(&self, bids: &mut [Bid], rules: &Rules) {
        dispatch!(simd::level(), simd => for bid in bids {
            let (point, candidates) = (self.bidders[bid.bidder as usize], &self.candidates[bid.bidder as usize]);
            (bid.target, bid.raise) = self.market.bid(simd, (bid.bidder, point), &mut lock(candidates), rules);
        });
    }

    /// Each finite bidder's row, with that of its target. One that was still unmatched has its favorite.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let rows = self.favorites.iter().map(|target| target.row()).enumerate();
        rows.filter(|&(bidder, _)| is_finite(self.bidders[bidder]))
    }

    /// Adds in the order of a warp: 32 interleaved sums, which then pair up 16 apart, 8 apart, down to 1.
    pub fn measure(&self) -> Matching {
        let term = |(&point, &target): (&Point, &Target)| {
            if !is_finite(point) {
                return [0.0; 2];
            }
            let partner = self.targets[target.row()];
            let [x, y, z] = [0, 1, 2].map(|axis| f64::from(point[axis]) - f64::from(partner[axis]));
            let value = f64::from(distance_squared(point, partner).sqrt()) + self.market.price(target);
            let least = dispatch!(simd::level(), simd => self.market.least_value(simd, point, value));
            [((x * x + y * y) + z * z).sqrt(), value - least]
        };
        let terms: Vec<_> =
            self.bidders.par_iter().zip(&self.favorites).with_min_len(BIDS_PER_TASK).map(term).collect();
        let [mean, slack] = [0, 1].map(|part| {
            let mut lanes = [0.0; 32];
            terms.iter().enumerate().for_each(|(row, term)| lanes[row % 32] += term[part]);
            for step in [16, 8, 4, 2, 1] {
                (0..step).for_each(|lane| lanes[lane] += lanes[lane + step]);
            }
            lanes[0] / self.pairs().count() as f64
        });
        Matching { mean, longest: terms.iter().map(|term| term[0]).fold(0.0, f64::max), slack }
    }
}
