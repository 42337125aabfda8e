//! The types that features and their gradients can have, and the types in which they are summed.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use bytemuck::Pod;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// A type that features can have: `f32`, `f64`, or the `half` crate's `f16` or `bf16`, which are summed in `f32`.
pub trait Feature: Number {}
impl<T: Number> Feature for T {}

/// A type that coordinates with gradients can have: `f32` or `f64`.
pub trait Coordinate: Feature + Real {}
impl<T: Real> Coordinate for T {}

/// Cannot be named outside the crate, which seals [`Feature`].
pub trait Number: Pod + Send + Sync {
    type Sum: Real;
    /// `Type` in `kernels/features.cuh`.
    const TYPE: u32;

    /// `numbers` as sums: themselves, or a copy in `buffer`.
    fn widen<'a>(numbers: &'a [Self], buffer: &'a mut Vec<Self::Sum>) -> &'a [Self::Sum];
    /// Rounds to the nearest, ties to even, and gives every NaN the same bits. `sums` is scratch afterward.
    fn narrow(sums: &mut [Self::Sum], numbers: &mut [Self]);
}

pub trait Real:
    Number<Sum = Self>
    + From<f32>
    + Into<f64>
    + PartialOrd
    + Add<Output = Self>
    + AddAssign
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// Devices disagree on the bits of a NaN that they compute.
    fn canonical(self) -> Self;
    fn from_count(count: usize) -> Self;
    fn floor(self) -> Self;
    fn abs(self) -> Self;
    fn length(offset: [Self; 3]) -> Self;
}

macro_rules! numbers {
    ($($real:ident = $real_type:literal),*; $($half:ident = $half_type:literal),*) => {
        $(impl Number for $real {
            type Sum = Self;
            const TYPE: u32 = $real_type;

            #[inline(always)]
            fn widen<'a>(numbers: &'a [Self], _: &'a mut Vec<Self>) -> &'a [Self] {
                numbers
            }

            #[inline(always)]
            fn narrow(sums: &mut [Self], numbers: &mut [Self]) {
                numbers.iter_mut().zip(sums).for_each(|(number, sum)| *number = sum.canonical());
            }
        }

        impl Real for $real {
            #[inline(always)]
            fn canonical(self) -> Self {
                if self.is_nan() { Self::NAN } else { self }
            }

            fn from_count(count: usize) -> Self {
                count as Self
            }

            fn floor(self) -> Self {
                self.floor()
            }

            fn abs(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn length([x, y, z]: [Self; 3]) -> Self {
                ((x * x + y * y) + z * z).sqrt()
            }
        })*

        $(impl Number for $half {
            type Sum = f32;
            const TYPE: u32 = $half_type;

            #[inline(always)]
            fn widen<'a>(numbers: &'a [Self], buffer: &'a mut Vec<f32>) -> &'a [f32] {
                buffer.resize(numbers.len(), 0.0);
                numbers.convert_to_f32_slice(buffer);
                buffer
            }

            #[inline(always)]
            fn narrow(sums: &mut [f32], numbers: &mut [Self]) {
                sums.iter_mut().for_each(|sum| *sum = sum.canonical());
                numbers.convert_from_f32_slice(sums);
            }
        })*
    };
}
numbers!(f32 = 0, f64 = 1; f16 = 2, bf16 = 3);

/// Adds `weight` times each of `numbers` to its sum.
#[inline(always)]
pub fn add_weighted<S: Real>(sums: &mut [S], weight: f32, numbers: &[S]) {
    sums.iter_mut().zip(numbers).for_each(|(sum, &number)| *sum += S::from(weight) * number);
}
