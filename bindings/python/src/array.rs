//! Contiguous arrays that Python owns, on the host or on a GPU.

use bytemuck::Pod;
use half::{bf16, f16};
use pcproc::internal::cpu::RowsOut;
use pcproc::{cpu, cuda};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::errors::{Failure, Result, invalid};

macro_rules! types {
    ($($variant:ident $number:ty = $name:literal),*) => {
        /// The type of an array's numbers. Python gives its place in `NAMES`.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Type { $($variant),* }

        impl Type {
            const ALL: &[Self] = &[$(Self::$variant),*];
            pub const NAMES: [&str; Self::ALL.len()] = [$($name),*];

            pub fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$number>()),* }
            }
        }

        $(impl Element for $number { const TYPE: Type = Type::$variant; })*
    };
}
types!(
    F32 f32 = "float32", F64 f64 = "float64", F16 f16 = "float16", Bf16 bf16 = "bfloat16",
    I32 i32 = "int32", I64 i64 = "int64", Bool u8 = "bool"
);

/// A number, or a row of numbers.
pub trait Element: Pod {
    const TYPE: Type;
}

/// Counts are below 2³¹, and PyTorch has little for unsigned types.
impl Element for u32 {
    const TYPE: Type = Type::I32;
}

impl<T: Element, const N: usize> Element for [T; N] {
    const TYPE: Type = T::TYPE;
}

impl Element for pcproc::cuda::EmdBounds {
    const TYPE: Type = Type::F64;
}

impl Element for pcproc::cuda::Metrics {
    const TYPE: Type = Type::F64;
}

/// Runs `$body` with `$T` as whichever of the listed types `$array` has.
macro_rules! with_type {
    ($array:expr, $T:ident: $($number:ty)|+ => $body:expr) => {
        match $array.kind {
            $(kind if kind == <$number as $crate::array::Element>::TYPE => {
                type $T = $number;
                $body
            })+
            _ => Err($array.wrong_type(&[$(<$number as $crate::array::Element>::TYPE),+])),
        }
    };
}
pub(crate) use with_type;

/// From Python's `(address, number of elements, type)`.
///
/// The package vouches that the memory lies where the call's place says, outlives the call and its work on the stream,
/// and is not shared by an output and any other array. Types, lengths and alignment are checked here.
#[derive(Clone, Copy)]
pub struct Array {
    address: u64,
    pub len: usize,
    pub kind: Type,
}

impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (address, len, kind): (u64, usize, usize) = object.extract()?;
        let kind = *Type::ALL.get(kind).ok_or_else(|| PyTypeError::new_err("the array's type is unknown"))?;
        if len > 0 && (address == 0 || address % kind.size() as u64 != 0) {
            return Err(invalid("an array has no memory, or is not aligned; pass a copy of it").into());
        }
        Ok(Self { address, len, kind })
    }
}

impl Array {
    pub fn wrong_type(&self, expected: &[Type]) -> Failure {
        let names: Vec<_> = expected.iter().map(|&kind| Type::NAMES[kind as usize]).collect();
        let found = Type::NAMES[self.kind as usize];
        PyTypeError::new_err(format!("expected an array of {}, and got {found}", names.join(" or "))).into()
    }

    /// Integers as floats of the same size and bits, for operators that only copy.
    pub fn as_floats(self) -> Self {
        let kind = match self.kind {
            Type::I32 => Type::F32,
            Type::I64 => Type::F64,
            Type::Bf16 => Type::F16,
            other => other,
        };
        Self { kind, ..self }
    }

    /// The number of elements, if it is an array of `E`.
    fn count<E: Element>(&self) -> Result<usize> {
        let width = size_of::<E>() / E::TYPE.size();
        match self.kind == E::TYPE {
            false => Err(self.wrong_type(&[E::TYPE])),
            true if !self.len.is_multiple_of(width) => Err(invalid(format!("expected rows of {width} numbers"))),
            true => Ok(self.len / width),
        }
    }

    fn pointer<E>(&self) -> *mut E {
        if self.len == 0 { std::ptr::dangling_mut() } else { self.address as *mut E }
    }

    pub fn host<E: Element>(&self) -> Result<&[E]> {
        // SAFETY: see the type's comment.
        Ok(unsafe { std::slice::from_raw_parts(self.pointer(), self.count::<E>()?) })
    }

    pub fn host_mut<E: Element>(&mut self) -> Result<&mut [E]> {
        // SAFETY: see the type's comment.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.pointer(), self.count::<E>()?) })
    }

    pub fn host_bytes(&mut self) -> &mut [u8] {
        // SAFETY: see the type's comment.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(), self.len * self.kind.size()) }
    }

    pub fn device<E: Element>(&self) -> Result<cuda::Slice<'_, E>> {
        // SAFETY: see the type's comment.
        Ok(unsafe { cuda::Slice::from_raw_parts(self.address, self.count::<E>()?) })
    }

    /// As indices, which count from the start of the array if they are `packed`.
    pub fn host_rows(&self, packed: bool) -> Result<cpu::Rows<'_>> {
        let rows = with_type!(self, T: i32 | i64 => Ok(cpu::Rows::from(self.host::<T>()?)))?;
        Ok(if packed { rows.packed() } else { rows })
    }

    pub fn host_rows_mut(&mut self, packed: bool) -> Result<RowsOut<'_>> {
        let rows = with_type!(self, T: i32 | i64 => Ok(RowsOut::from(self.host_mut::<T>()?)))?;
        Ok(if packed { rows.packed() } else { rows })
    }

    pub fn device_rows(&self, packed: bool) -> Result<cuda::Rows<'_>> {
        let rows = with_type!(self, T: i32 | i64 => Ok(cuda::Rows::from(self.device::<T>()?)))?;
        Ok(if packed { rows.packed() } else { rows })
    }

    pub fn host_integers(&self) -> Result<Vec<i64>> {
        match self.kind {
            Type::I32 => Ok(self.host::<i32>()?.iter().map(|&number| number.into()).collect()),
            _ => Ok(self.host::<i64>()?.to_vec()),
        }
    }

    pub fn coordinates(&self) -> Result<cuda::Coordinates<'_>> {
        with_type!(self, T: f32 | f64 => Ok(self.device::<[T; 3]>()?.into()))
    }
}
