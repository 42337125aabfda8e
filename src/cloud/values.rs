//! Numbers in the type that a file gave them.

use rayon::prelude::*;

/// Runs `$body` with `$numbers` bound to the `Vec` inside a [`Values`], whatever its type.
macro_rules! with_values {
    ($values:expr, $numbers:pat => $body:expr) => {
        match $values {
            $crate::cloud::Values::U8($numbers) => $body,
            $crate::cloud::Values::I8($numbers) => $body,
            $crate::cloud::Values::U16($numbers) => $body,
            $crate::cloud::Values::I16($numbers) => $body,
            $crate::cloud::Values::U32($numbers) => $body,
            $crate::cloud::Values::I32($numbers) => $body,
            $crate::cloud::Values::U64($numbers) => $body,
            $crate::cloud::Values::I64($numbers) => $body,
            $crate::cloud::Values::F32($numbers) => $body,
            $crate::cloud::Values::F64($numbers) => $body,
        }
    };
}
pub(crate) use with_values;

/// A primitive that a column can hold.
pub trait Number: bytemuck::Pod + PartialOrd + Send + Sync + std::fmt::Display {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
    /// The nearest value of this type. Integers round to even and saturate.
    fn from_f64(value: f64) -> Self;
}

macro_rules! scalars {
    ($($variant:ident $type:ident $round:expr;)*) => {
        /// The type of a column's numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Scalar {
            $(#[doc = concat!("`", stringify!($type), "`")] $variant,)*
        }

        /// The numbers of a column, row after row.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Values {
            $(#[doc = concat!("Numbers of type `", stringify!($type), "`.")] $variant(Vec<$type>),)*
        }

        impl Scalar {
            /// Bytes per number.
            pub fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$type>(),)* }
            }

            /// The Rust name, such as `f32`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($type),)* }
            }
        }

        impl Values {
            /// The type of the numbers.
            pub fn scalar(&self) -> Scalar {
                match self { $(Self::$variant(_) => Scalar::$variant,)* }
            }

            pub(crate) fn zeros(scalar: Scalar, len: usize) -> Self {
                match scalar { $(Scalar::$variant => Self::$variant(crate::memory::zeroed(len)),)* }
            }
        }

        $(
            impl From<Vec<$type>> for Values {
                fn from(numbers: Vec<$type>) -> Self {
                    Self::$variant(numbers)
                }
            }

            impl Number for $type {
                #[inline]
                fn to_f64(self) -> f64 {
                    self as f64
                }

                #[inline]
                fn from_f64(value: f64) -> Self {
                    $round(value) as $type
                }
            }
        )*
    };
}

scalars! {
    U8 u8 f64::round_ties_even;
    I8 i8 f64::round_ties_even;
    U16 u16 f64::round_ties_even;
    I16 i16 f64::round_ties_even;
    U32 u32 f64::round_ties_even;
    I32 i32 f64::round_ties_even;
    U64 u64 f64::round_ties_even;
    I64 i64 f64::round_ties_even;
    F32 f32 std::convert::identity;
    F64 f64 std::convert::identity;
}

impl Scalar {
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether `f32` holds every value of this type exactly.
    pub(crate) fn fits_f32(self) -> bool {
        self == Self::F32 || self.size() <= 2
    }
}

impl Values {
    /// How many numbers there are.
    pub fn len(&self) -> usize {
        with_values!(self, numbers => numbers.len())
    }

    /// Whether there are no numbers.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every number as the nearest `f64`.
    pub fn to_f64(&self) -> Vec<f64> {
        with_values!(self, numbers => numbers.iter().map(|number| number.to_f64()).collect())
    }

    /// The numbers' memory, in this machine's byte order.
    pub fn as_bytes(&self) -> &[u8] {
        with_values!(self, numbers => bytemuck::cast_slice(numbers))
    }

    pub(crate) fn as_bytes_mut(&mut self) -> &mut [u8] {
        with_values!(self, numbers => bytemuck::cast_slice_mut(numbers))
    }

    #[inline]
    pub(crate) fn f64_at(&self, index: usize) -> f64 {
        with_values!(self, numbers => numbers[index].to_f64())
    }

    /// Copies `rows`, each of `count` numbers.
    pub(crate) fn select(&self, count: usize, rows: &[u32]) -> Self {
        fn copy<T: Number>(numbers: &[T], count: usize, rows: &[u32]) -> Vec<T> {
            let mut out = vec![T::zeroed(); rows.len() * count];
            out.par_chunks_mut(count << 14).zip(rows.par_chunks(1 << 14)).for_each(|(out, rows)| match count {
                1 => out.iter_mut().zip(rows).for_each(|(out, &row)| *out = numbers[row as usize]),
                _ => (out.chunks_exact_mut(count).zip(rows))
                    .for_each(|(out, &row)| out.copy_from_slice(&numbers[row as usize * count..][..count])),
            });
            out
        }
        with_values!(self, numbers => copy(numbers, count, rows).into())
    }
}

/// Equal in type and in every bit, so that a NaN equals itself.
impl PartialEq for Values {
    fn eq(&self, other: &Self) -> bool {
        self.scalar() == other.scalar() && self.as_bytes() == other.as_bytes()
    }
}
