//! Where a call runs: on some CPU threads, or on a GPU.

use std::sync::Arc;

use pcproc::cuda::Buffer;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::Array;
use crate::errors::{Result, invalid};
use crate::scratch::Scratch;
use crate::threads;

/// From Python's number of threads; its [`Gpu`]; or `(gpu, stream, allocate)`, to lend a stream and an allocator.
pub enum Place {
    Cpu(usize),
    Gpu(pcproc::Gpu, Option<Arc<Scratch>>),
}

impl FromPyObject<'_, '_> for Place {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyTuple>() {
            let (gpu, stream, allocate): (Bound<Gpu>, usize, Py<PyAny>) = object.extract()?;
            let scratch = Arc::new(Scratch::new(allocate));
            // SAFETY: the package passes the current stream of that GPU, which is the one that it allocates on.
            let lent = unsafe { gpu.get().0.with_stream_and_allocator(stream as *mut _, scratch.clone()) };
            return Ok(Self::Gpu(lent, Some(scratch)));
        }
        match object.cast::<Gpu>() {
            Ok(gpu) => Ok(Self::Gpu(gpu.get().0.clone(), None)),
            Err(_) => object.extract().map(Self::Cpu),
        }
    }
}

impl Place {
    /// Runs the one of two paths that belongs here, without the GIL. `numbers` is the rough size of the work.
    pub fn run<T: Send>(
        &self,
        py: Python,
        numbers: usize,
        on_cpu: impl FnOnce() -> Result<T> + Send,
        on_gpu: impl FnOnce(&pcproc::Gpu) -> Result<T> + Send,
    ) -> Result<T> {
        match self {
            Self::Cpu(threads) => threads::run(py, *threads, numbers, on_cpu),
            Self::Gpu(gpu, scratch) => py
                .detach(|| on_gpu(gpu))
                .map_err(|failure| scratch.as_ref().and_then(|scratch| scratch.failure()).map_or(failure, Into::into)),
        }
    }
}

/// An open GPU. Opening fails, with the reason, if it cannot run our kernels.
#[pyclass(frozen)]
pub struct Gpu(pcproc::Gpu);

#[pymethods]
impl Gpu {
    #[new]
    fn open(py: Python, ordinal: usize) -> Result<Self> {
        Ok(Self(py.detach(|| pcproc::Gpu::open(ordinal))?))
    }

    /// Room for an array of the host, which is copied there if it `is_input`.
    fn stage(&self, py: Python, mut array: Array, is_input: bool) -> Result<GpuBuffer> {
        let bytes = array.host_bytes();
        Ok(GpuBuffer(py.detach(|| if is_input { self.0.upload(bytes) } else { self.0.alloc(bytes.len()) })?))
    }
}

/// A host array's counterpart on a GPU.
#[pyclass(frozen)]
pub struct GpuBuffer(Buffer<u8>);

#[pymethods]
impl GpuBuffer {
    #[getter]
    fn address(&self) -> u64 {
        self.0.as_slice().address()
    }

    /// Waits for the GPU, and fills `array`.
    fn download(&self, py: Python, mut array: Array) -> Result<()> {
        let bytes = array.host_bytes();
        if bytes.len() != self.0.len() {
            return Err(invalid("the array is not of the buffer's size"));
        }
        threads::run(py, 1, bytes.len(), || {
            bytes.copy_from_slice(&self.0.download()?);
            Ok(())
        })
    }
}
