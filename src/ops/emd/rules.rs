//! The rules of an auction, and how ε-scaling changes them from phase to phase. `kernels/emd.cu` repeats each step.

use super::EmdBounds;

/// Keeps prices finite when there is no second best target.
const CUT_OFF_MARGIN: f64 = 1e30;
/// Gives ε a size even if all points coincide.
const LEAST_START: f64 = 1e-30;
/// Bids see distances in `f32`. This covers their relative error, in the matching and in the optimum.
const ROUNDING: f64 = 5e-7;
/// The usual ratio of one phase's ε to the next.
const SCALING: f64 = 4.0;
/// A phase leaves a gap of a little over ε / 2, so the last ε may be this many times the gap that is allowed.
const AIM: f64 = 1.6;
/// Below this share of the first ε, prices would soon be too large to register a bid.
const DEEPEST: f64 = 1.0 / (1u64 << 38) as f64;

/// A bid raises its target's price by the margin over the second best, up to `most_margin`, and by `epsilon`.
#[derive(Clone, Copy)]
pub struct Rules {
    pub epsilon: f64,
    pub most_margin: f64,
    /// Each cost is a distance plus this times a hash of the two rows below 2²⁴.
    pub jitter: f32,
}

impl Rules {
    pub fn cut_off(epsilon: f64) -> Self {
        Self { epsilon, most_margin: CUT_OFF_MARGIN, jitter: 0.0 }
    }
}

/// A finished auction's mean and longest distance, and the mean by which a bidder's value exceeds its best.
pub struct Matching {
    pub mean: f64,
    pub longest: f64,
    pub slack: f64,
}

impl Matching {
    /// The mean and the dual bound, if that proves the mean to be within `tolerance` of the optimum.
    pub fn proved(&self, tolerance: f64) -> Option<EmdBounds> {
        let lower_bound = (self.mean * (1.0 - ROUNDING) - self.slack).max(0.0);
        (self.mean <= lower_bound * (1.0 + tolerance)).then_some(EmdBounds { emd: self.mean, lower_bound })
    }
}

/// This phase's ε, and that of the last phase that began with prices of zero.
pub struct Scaling {
    epsilon: f64,
    start: f64,
}

impl Scaling {
    /// For two clouds in a box with this diagonal.
    pub fn new(diagonal: f32) -> Self {
        Self::from_start((f64::from(diagonal) / 64.0).max(LEAST_START))
    }

    fn from_start(start: f64) -> Self {
        Self { epsilon: start, start }
    }

    /// Whether this phase begins with prices of zero.
    pub fn resets(&self) -> bool {
        self.epsilon == self.start
    }

    /// Jitter of up to ε / 2 spreads bidders that see the same costs over their equally good targets. The cap on
    /// margins keeps the prices of a far cluster from growing to its distance.
    pub fn rules(&self) -> Rules {
        Rules { epsilon: self.epsilon, most_margin: self.start, jitter: (self.epsilon / f64::from(1 << 25)) as f32 }
    }

    /// The phase after one that ended in `matching`.
    pub fn next(self, matching: &Matching, tolerance: f64) -> Self {
        // Clusters that are small beside ε were matched within themselves, and their prices are only noise.
        if matching.longest < self.epsilon / 4.0 || self.epsilon < self.start * DEEPEST {
            return Self::from_start(matching.longest / 16.0);
        }
        let mut next = AIM * tolerance * matching.mean;
        while next * (2.0 * SCALING) < self.epsilon {
            next *= SCALING;
        }
        Self { epsilon: next.min(self.epsilon / 2.0), ..self }
    }
}
