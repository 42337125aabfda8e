//! How a batch divides into clouds.

use pcproc::Gpu;
use pcproc::cuda::Segments;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::errors::{Result, invalid};

/// From Python's `(clouds, size of each)`, or its list of offsets, which the package has checked.
pub enum Layout {
    Equal(usize, usize),
    /// Indices into such a batch count from the start of the array.
    Packed(Vec<usize>),
}

impl FromPyObject<'_, '_> for Layout {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyTuple>() {
            let (count, size) = object.extract()?;
            Segments::equal(count, size).map_err(crate::errors::Failure::from)?;
            return Ok(Self::Equal(count, size));
        }
        match object.extract::<Vec<usize>>()? {
            offsets if offsets.first() == Some(&0) && offsets.is_sorted() => Ok(Self::Packed(offsets)),
            _ => Err(invalid("the offsets do not rise from 0").into()),
        }
    }
}

impl Layout {
    pub fn is_packed(&self) -> bool {
        matches!(self, Self::Packed(_))
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Equal(count, _) => *count,
            Self::Packed(offsets) => offsets.len() - 1,
        }
    }

    /// Each cloud's start, and then the total.
    pub fn offsets(&self) -> Result<Vec<usize>> {
        match *self {
            Self::Equal(count, size) => {
                // An array of empty clouds takes no memory, however many they are.
                let mut offsets = Vec::new();
                offsets.try_reserve_exact(count + 1).map_err(|error| PyMemoryError::new_err(error.to_string()))?;
                offsets.extend((0..=count).map(|cloud| cloud * size));
                Ok(offsets)
            }
            Self::Packed(ref offsets) => Ok(offsets.clone()),
        }
    }

    pub fn segments(&self, gpu: &Gpu) -> Result<Segments> {
        Ok(match self {
            Self::Equal(count, size) => Segments::equal(*count, *size)?,
            Self::Packed(offsets) => Segments::from_offsets(gpu, offsets)?,
        })
    }
}
