//! Sine and cosine from additions and multiplications alone, so that every device gets the same bits.
//!
//! `kernels/boxes.cuh` repeats [`sin_cos`] operation for operation.

use std::f64::consts::FRAC_2_PI;

/// Up to here, a count of quarter turns times the first two parts of [`QUARTER_TURN`] is exact.
const LARGEST_ANGLE: f64 = 1e6;

/// π/2 as a sum. The first two parts have 33 bits each.
const QUARTER_TURN: [f64; 3] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21];

/// Adding this rounds a smaller number to a whole one, and leaves that in the low bits of the sum.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The most that rounding to `f64` moves the multiples of π/2 up to a full turn.
const RIGHT_ANGLE_ROUNDING: f64 = 3e-16;

/// The same direction as `angle`, within the range of [`sin_cos`].
pub fn within_range(angle: f64) -> f64 {
    if angle.abs() <= LARGEST_ANGLE { angle } else { libm::atan2(libm::sin(angle), libm::cos(angle)) }
}

/// The sine and cosine of an angle of up to a million radians, each within 5e-16.
#[inline(always)]
pub fn sin_cos(angle: f64) -> (f64, f64) {
    let rounded = angle * FRAC_2_PI + ROUNDER;
    let (quarters, quadrant) = (rounded - ROUNDER, rounded.to_bits());
    let rest = ((angle - quarters * QUARTER_TURN[0]) - quarters * QUARTER_TURN[1]) - quarters * QUARTER_TURN[2];
    // Whoever writes π/2 means a right angle, with the points on a face still on it.
    let rest = if (quarters != 0.0) & (rest.abs() < RIGHT_ANGLE_ROUNDING) { 0.0 } else { rest };

    // Taylor series by Horner's rule: the terms left out are below 1e-17 for |rest| <= π/4.
    let square = rest * rest;
    let (mut sin, mut cos) = (1.0, 1.0);
    for term in (1..=8).rev() {
        sin = 1.0 - sin * (square * (1.0 / f64::from(2 * term * (2 * term + 1))));
        cos = 1.0 - cos * (square * (1.0 / f64::from(2 * term * (2 * term - 1))));
    }
    sin *= rest;

    let (sin, cos) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quadrant & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_math_library() {
        let near = (-4000..4000).map(|step| f64::from(step) * 0.00173);
        let far = (-4000..=4000).map(|step| f64::from(step) * 249.99);
        for angle in near.chain(far).chain([1e7, -3e15, 1e100]) {
            let (sin, cos) = sin_cos(within_range(angle));
            assert!((sin - angle.sin()).abs() < 5e-16 && (cos - angle.cos()).abs() < 5e-16, "at {angle}");
        }
    }

    #[test]
    fn is_exact_at_right_angles() {
        let turned = [-1.0, 0.0, 1.0, 2.0, 3.0, 4.0].map(|quarters| sin_cos(quarters * std::f64::consts::FRAC_PI_2));
        assert_eq!(turned, [(-1.0, 0.0), (0.0, 1.0), (1.0, 0.0), (0.0, -1.0), (-1.0, 0.0), (0.0, 1.0)]);
    }
}
