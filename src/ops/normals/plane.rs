//! The least-squares plane of a neighborhood, for 16 of them at once. `kernels/normals.cu` repeats every operation.
//!
//! The two devices meet a point's neighbors in different orders, so their sums must be exact. Offsets from the point are
//! therefore rounded to whole numbers of up to 21 bits, by a power of two that fits the farthest. An `f64` holds the sum
//! of 1,024 products of those. The eigenvectors come from the cyclic Jacobi method, which unlike the closed form needs
//! no trigonometry and stays accurate where two eigenvalues are close, as along a lidar's scan line.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, mask32x16, u32x16};
use fearless_simd_macros::simd;

use super::FEWEST;

/// Convergence is quadratic, and these leave less than an `f32` can show.
const SWEEPS: usize = 4;
/// Keeps a rotation defined where there is nothing to rotate, and is lost beside any other entry.
const TINY: f64 = 1e-100;

/// The point that normals face, or with a `sign` of -1 face away from.
#[derive(Clone, Copy)]
pub struct Facing {
    pub point: [f64; 3],
    pub sign: f64,
}

#[derive(Clone, Copy)]
pub struct Moments<S: Simd> {
    scale: f32x16<S>,
    counts: u32x16<S>,
    has_plane: mask32x16<S>,
    /// For each half of the lanes, the sums of x, y, z, xx, yy, zz, yz, zx and xy.
    sums: [[f64x8<S>; 9]; 2],
}

impl<S: Simd> Moments<S> {
    /// For `counts` neighbors, where `farthest` has the bits of the largest squared distance.
    #[inline(always)]
    pub fn new(simd: S, farthest: u32x16<S>, counts: u32x16<S>) -> Self {
        // With a biased exponent of e, an offset is below 2^((e + 1) / 2 - 63).
        let scale = f32x16::from_bits((127 + 21 + 63 - (((farthest >> 23) + 1) >> 1)) << 23);
        let has_plane = counts.simd_ge(FEWEST as u32) & farthest.simd_ne(0);
        Self { scale, counts, has_plane, sums: [[f64x8::splat(simd, 0.0); 9]; 2] }
    }

    /// Adds a point at these offsets to the lanes that it is a neighbor of.
    #[inline(always)]
    pub fn add(&mut self, [x, y, z]: [f32x16<S>; 3], is_neighbor: mask32x16<S>) {
        let (x, y, z) = (self.whole(x, is_neighbor), self.whole(y, is_neighbor), self.whole(z, is_neighbor));
        for (half, sums) in self.sums.iter_mut().enumerate() {
            let offset = [x[half], y[half], z[half]];
            for axis in 0..3 {
                // Nothing is rounded, so it does not matter whether these are fused.
                sums[axis] += offset[axis];
                sums[3 + axis] = offset[axis].mul_add(offset[axis], sums[3 + axis]);
                sums[6 + axis] = offset[(axis + 1) % 3].mul_add(offset[(axis + 2) % 3], sums[6 + axis]);
            }
        }
    }

    #[inline(always)]
    fn whole(&self, offsets: f32x16<S>, is_neighbor: mask32x16<S>) -> [f64x8<S>; 2] {
        let none = f32x16::splat(offsets.simd, 0.0);
        is_neighbor.select((offsets * self.scale).round_ties_even(), none).widen().into()
    }

    /// The normals' x, y and z, and the curvatures, for the points at `coordinates`.
    #[simd]
    pub fn fit(&self, simd: S, [x, y, z]: [f32x16<S>; 3], facing: Option<Facing>) -> [f32x16<S>; 4] {
        let counts = self.counts.to_float::<f32x16<S>>().widen();
        let mut halves = [Eigen::of(simd, counts.0, &self.sums[0]), Eigen::of(simd, counts.1, &self.sums[1])];
        for _ in 0..SWEEPS {
            for axis in 0..3 {
                // Each rotation waits for the one before, so the halves take turns.
                for half in &mut halves {
                    half.rotate(axis);
                }
            }
        }
        let [low, high] = &halves;
        let (x, y, z) = (x.widen(), y.widen(), z.widen());
        let (low, high) = (low.plane(simd, [x.0, y.0, z.0], facing), high.plane(simd, [x.1, y.1, z.1], facing));
        let mut plane = [f32x16::splat(simd, f32::NAN); 4];
        for (index, values) in plane.iter_mut().enumerate() {
            // Adding zero leaves no negative zero.
            *values = self.has_plane.select(low[index].narrow(high[index]) + 0.0, *values);
        }
        plane
    }
}

/// A symmetric matrix on its way to diagonal form. `off[i]` is in neither row nor column i.
struct Eigen<S: Simd> {
    diagonal: [f64x8<S>; 3],
    off: [f64x8<S>; 3],
    trace: f64x8<S>,
    vectors: [[f64x8<S>; 3]; 3],
}

impl<S: Simd> Eigen<S> {
    /// The covariance, times the square of the count.
    #[inline(always)]
    fn of(simd: S, count: f64x8<S>, sums: &[f64x8<S>; 9]) -> Self {
        let zeros = [f64x8::splat(simd, 0.0); 3];
        let (mut diagonal, mut off, mut vectors) = (zeros, zeros, [zeros; 3]);
        for axis in 0..3 {
            diagonal[axis] = count * sums[3 + axis] - sums[axis] * sums[axis];
            off[axis] = count * sums[6 + axis] - sums[(axis + 1) % 3] * sums[(axis + 2) % 3];
            vectors[axis][axis] = f64x8::splat(simd, 1.0);
        }
        Self { diagonal, off, trace: (diagonal[0] + diagonal[1]) + diagonal[2], vectors }
    }

    /// Turns about axis `r` by the smaller angle that makes `off[r]` zero.
    #[inline(always)]
    fn rotate(&mut self, r: usize) {
        let (p, q) = ((r + 1) % 3, (r + 2) % 3);
        let (gap, twice) = (self.diagonal[q] - self.diagonal[p], self.off[r] + self.off[r]);
        let spread = ((gap * gap + twice * twice).sqrt() + TINY).copysign(gap);
        let adjacent = gap + spread;
        let inverse = 1.0 / (adjacent * adjacent + twice * twice).sqrt();
        let (cos, sin) = (adjacent * inverse, twice * inverse);
        let trace = self.diagonal[p] + self.diagonal[q];
        (self.diagonal[p], self.diagonal[q]) = ((trace - spread) * 0.5, (trace + spread) * 0.5);
        self.off[r] = f64x8::splat(gap.simd, 0.0);
        (self.off[q], self.off[p]) = turn(self.off[q], self.off[p], cos, sin);
        for axis in 0..3 {
            (self.vectors[p][axis], self.vectors[q][axis]) =
                turn(self.vectors[p][axis], self.vectors[q][axis], cos, sin);
        }
    }

    #[inline(always)]
    fn plane(&self, simd: S, at: [f64x8<S>; 3], facing: Option<Facing>) -> [f64x8<S>; 4] {
        let (mut least, mut normal) = (self.diagonal[2], self.vectors[2]);
        for index in [1, 0] {
            let is_less = self.diagonal[index].simd_lt(least);
            least = is_less.select(self.diagonal[index], least);
            for (own, other) in normal.iter_mut().zip(self.vectors[index]) {
                *own = is_less.select(other, *own);
            }
        }
        let ([x, y, z], zero) = (normal, f64x8::splat(simd, 0.0));
        let mut side = zero;
        if let Some(Facing { point, sign }) = facing {
            side = ((x * (point[0] - at[0]) + y * (point[1] - at[1])) + z * (point[2] - at[2])) * sign;
        }
        for component in [z, y, x] {
            side = side.simd_eq(0.0).select(component, side);
        }
        let sign = side.simd_lt(0.0).select(f64x8::splat(simd, -1.0), f64x8::splat(simd, 1.0));
        [x * sign, y * sign, z * sign, least.max(zero) / self.trace]
    }
}

#[inline(always)]
fn turn<S: Simd>(p: f64x8<S>, q: f64x8<S>, cos: f64x8<S>, sin: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    (cos * p - sin * q, sin * p + cos * q)
}
