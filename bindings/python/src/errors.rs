//! The library's errors as Python's exceptions.

use pcproc::ErrorKind;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};

pyo3::create_exception!(pcproc, Error, PyValueError, "A file's contents are damaged or ambiguous.");

/// Either side's error, so that `?` takes both.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

/// A `ValueError`.
pub fn invalid(message: impl Into<String>) -> Failure {
    Failure(PyValueError::new_err(message.into()))
}

/// The library's words, with the one option that Python spells differently.
pub fn reworded(message: &str) -> String {
    message.replace("`calibration`", "`calib`")
}

impl From<pcproc::Error> for Failure {
    fn from(error: pcproc::Error) -> Self {
        let message = reworded(&error.to_string());
        Self(match error.kind() {
            ErrorKind::Io(kind) => std::io::Error::new(kind, message).into(),
            ErrorKind::TooLarge | ErrorKind::GpuMemory => PyMemoryError::new_err(message),
            ErrorKind::Gpu => PyRuntimeError::new_err(message),
            ErrorKind::Input if error.path().is_some() => Error::new_err(message),
            // Such a cause is worded to follow a file's name.
            ErrorKind::Input if message.starts_with("has ") => PyValueError::new_err(format!("the cloud {message}")),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
