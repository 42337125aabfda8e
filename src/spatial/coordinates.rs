//! Coordinates on a GPU, for operators that read them as they were stored.

use crate::cloud::{Cloud, Values};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu};

/// A cloud's x, y and z on the device, in a type that holds them exactly.
pub enum DeviceCoordinates {
    /// As stored.
    Single([Buffer<f32>; 3]),
    /// Widened from any other type.
    Double([Buffer<f64>; 3]),
}

impl DeviceCoordinates {
    /// Copies the coordinates of `cloud` to the device.
    pub fn upload(gpu: &Gpu, cloud: &Cloud) -> Result<Self> {
        let widen = |values: &Values| match values {
            Values::F64(numbers) => gpu.upload(numbers),
            _ => gpu.upload(&values.to_f64()),
        };
        Ok(match cloud.coordinates().map(|field| &field.values) {
            [Values::F32(x), Values::F32(y), Values::F32(z)] => {
                Self::Single([gpu.upload(x)?, gpu.upload(y)?, gpu.upload(z)?])
            }
            [x, y, z] => Self::Double([widen(x)?, widen(y)?, widen(z)?]),
        })
    }
}
