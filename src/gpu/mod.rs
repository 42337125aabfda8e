//! The only layer that talks to the CUDA driver.
//!
//! A [`Gpu`] is a cheap view of a shared context, with a stream to enqueue work on and an [`Allocator`] for memory; a
//! caller can lend both. A [`Buffer`] owns device memory, and a [`Slice`] borrows it from a buffer or from a foreign
//! address. [`Segments`] divides a packed array into clouds, and [`Rows`] is an array of row numbers of either width.
//! A [`Module`] holds one kernel file's [`KernelImage`]s, and [`Gpu::launch`] runs a kernel of it on a [`Grid`].

mod allocator;
mod buffer;
mod context;
mod driver;
mod images;
mod info;
mod kernels;
mod launch;
mod profile;
mod rows;
mod segments;
mod sort;

use std::ffi::c_void;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, ptr};

pub use allocator::Allocator;
use allocator::Pool;
pub use buffer::{Buffer, Slice, require_len};
use context::Context;
use cudarc::driver::sys::{CUstream, CUstream_flags};
use driver::call;
pub use driver::{Driver, version_name};
pub(crate) use images::module;
pub use images::{KernelImage, Module};
pub use info::{GpuInfo, Limits};
pub use launch::{Argument, Grid};
pub use profile::KernelTime;
pub use rows::{RawRows, Rows};
pub use segments::{RawSegments, Segments};
pub use sort::{THREADS as SORT_THREADS, state_words as sort_state_words};

use crate::error::Result;

/// An open GPU, with the stream that its work goes to and the allocator that its memory comes from.
///
/// Clones share all of that, and may be used from any thread. No call changes the thread's current CUDA context.
#[derive(Clone)]
pub struct Gpu {
    view: Arc<View>,
    forced_method: Option<usize>,
}

struct View {
    context: Arc<Context>,
    stream: CUstream,
    owns_stream: bool,
    allocator: Arc<dyn Allocator>,
    meters: profile::Meters,
}

// SAFETY: a stream may be used from any thread that has made its context current.
unsafe impl Send for View {}
// SAFETY: as above; the driver does its own locking.
unsafe impl Sync for View {}
// A panic leaves no state half changed, whatever the allocator: it only hands out and takes back whole blocks.
impl UnwindSafe for View {}
impl RefUnwindSafe for View {}

impl Gpu {
    /// Opens the visible GPU of this number, with a stream and a memory pool of its own. That takes about 0.2 s.
    pub fn open(ordinal: usize) -> Result<Self> {
        let context = Arc::new(Context::retain(ordinal)?);
        let mut view = View::new(&context, ptr::null_mut(), Arc::new(Pool::new(&context)));
        let non_blocking = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        context.bound(|driver| {
            // SAFETY: the pointer is to a live field.
            unsafe { call!(driver, cuStreamCreate(&mut view.stream, non_blocking))? };
            view.owns_stream = true;
            Ok(())
        })?;
        let gpu = Self { view: Arc::new(view), forced_method: None };
        // Shows at once whether the driver accepts one of the images.
        gpu.load(&segments::KERNELS)?;
        Ok(gpu)
    }

    /// The same GPU, with work going to the caller's `stream`, and a memory pool of its own.
    ///
    /// # Safety
    /// `stream` must be a `CUstream` or `cudaStream_t` of this GPU's primary context, or null for the default stream,
    /// and must outlive the result, its clones and its buffers.
    pub unsafe fn with_stream(&self, stream: *mut c_void) -> Self {
        // SAFETY: passed on to the caller. The new pool serves this stream alone.
        unsafe { self.with_stream_and_allocator(stream, Arc::new(Pool::new(&self.view.context))) }
    }

    /// The same GPU, with work going to the caller's `stream` and all memory coming from the caller's `allocator`.
    /// This costs no driver call, so it can be done for each operator.
    ///
    /// # Safety
    /// As for [`Gpu::with_stream`]; and the allocator's blocks must be usable on that stream.
    pub unsafe fn with_stream_and_allocator(&self, stream: *mut c_void, allocator: Arc<dyn Allocator>) -> Self {
        self.view.context.keep_kernels.store(true, Relaxed);
        Self { view: Arc::new(View::new(&self.view.context, stream.cast(), allocator)), ..*self }
    }

    /// The same GPU, on which an operator with several methods takes the one of this `number`, counting in a circle,
    /// and not the one that it expects to be fastest. Tests can so reach every kernel with small inputs.
    #[doc(hidden)]
    pub fn with_method(&self, number: usize) -> Self {
        Self { forced_method: Some(number), ..self.clone() }
    }

    pub(crate) fn forced_method(&self) -> Option<usize> {
        self.forced_method
    }

    /// The `CUstream` that its work goes to.
    pub fn stream(&self) -> *mut c_void {
        self.view.stream.cast()
    }

    /// The product name.
    pub fn name(&self) -> &str {
        &self.view.context.info.name
    }

    /// Its place among the visible GPUs.
    pub fn ordinal(&self) -> usize {
        self.view.context.info.ordinal
    }

    pub(crate) fn memory(&self) -> usize {
        self.view.context.info.memory
    }

    pub(crate) fn limits(&self) -> Limits {
        self.view.context.info.limits
    }

    /// Waits for all work on the stream, and reports any failure in it.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as the view.
        self.bound(|driver| unsafe { call!(driver, cuStreamSynchronize(self.view.stream)) })
    }

    /// Runs `work` with the context current, so that the driver calls inside need not each switch to it and back.
    pub(crate) fn bound<T>(&self, work: impl FnOnce(&'static Driver) -> Result<T>) -> Result<T> {
        self.view.context.bound(work)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "cuda:{} ({})", self.ordinal(), self.name())
    }
}

impl View {
    fn new(context: &Arc<Context>, stream: CUstream, allocator: Arc<dyn Allocator>) -> Self {
        Self { context: Arc::clone(context), stream, owns_stream: false, allocator, meters: Default::default() }
    }
}

impl Drop for View {
    fn drop(&mut self) {
        if self.owns_stream {
            // SAFETY: no buffer or launch can refer to the stream any more. Nobody is left to hear of a failure.
            let _ = self.context.bound(|driver| unsafe {
                call!(driver, cuStreamSynchronize(self.stream))?;
                call!(driver, cuStreamDestroy_v2(self.stream))
            });
        }
    }
}
