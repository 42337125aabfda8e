//! Reading and writing files, one module per format.

mod calibration;

pub use calibration::Calibration;
