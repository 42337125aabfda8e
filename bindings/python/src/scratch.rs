//! One call's scratch memory, from the caller's allocator.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pcproc::cuda::Allocator;
use pyo3::prelude::*;

const ALIGNMENT: usize = 256;
const SMALLEST_SLAB: usize = 256 << 10;
/// An operator takes several arrays of about one size, so a slab has room for this many times the one that began it,
const GROWTH: usize = 6;
/// but never wastes more than this.
const MOST_SPARE: usize = 64 << 20;

/// Cuts arrays from a few slabs, because each allocation from Python costs as much as a launch.
pub struct Scratch {
    /// Takes a number of bytes, and returns their owner and their address.
    allocate: Py<PyAny>,
    slabs: Mutex<Vec<Slab>>,
    failure: Mutex<Option<PyErr>>,
}

struct Slab {
    _owner: Py<PyAny>,
    start: u64,
    size: usize,
    used: usize,
    arrays: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Scratch {
    pub fn new(allocate: Py<PyAny>) -> Self {
        Self { allocate, slabs: Mutex::default(), failure: Mutex::default() }
    }

    /// What the allocator raised, which says more than the library can.
    pub fn failure(&self) -> Option<PyErr> {
        lock(&self.failure).take()
    }

    fn cut(&self, bytes: usize) -> Option<u64> {
        let mut slabs = lock(&self.slabs);
        let slab = slabs.iter_mut().find(|slab| slab.size - slab.used >= bytes)?;
        slab.used += bytes;
        slab.arrays += 1;
        Some(slab.start + (slab.used - bytes) as u64)
    }

    fn add_slab(&self, py: Python, bytes: usize) -> PyResult<()> {
        let idle: Vec<_> = lock(&self.slabs).extract_if(.., |slab| slab.arrays == 0).collect();
        drop(idle);
        let size = bytes.saturating_mul(GROWTH).min(bytes.saturating_add(MOST_SPARE)).max(SMALLEST_SLAB);
        let (owner, start) = self.allocate.bind(py).call1((size,))?.extract()?;
        lock(&self.slabs).push(Slab { _owner: owner, start, size, used: 0, arrays: 0 });
        Ok(())
    }
}

// SAFETY: the package allocates on the call's GPU and stream, aligned to 256 bytes, and a slab's arrays lie end to end.
unsafe impl Allocator for Scratch {
    fn allocate(&self, bytes: usize) -> pcproc::Result<Option<u64>> {
        let Some(bytes) = bytes.checked_next_multiple_of(ALIGNMENT) else { return Ok(None) };
        Ok(self.cut(bytes).or_else(|| {
            *lock(&self.failure) = Python::attach(|py| self.add_slab(py, bytes)).err();
            self.cut(bytes)
        }))
    }

    unsafe fn release(&self, address: u64, _: usize) {
        let holds = |slab: &&mut Slab| (slab.start..slab.start + slab.size as u64).contains(&address);
        if let Some(slab) = lock(&self.slabs).iter_mut().find(holds) {
            slab.arrays -= 1;
            if slab.arrays == 0 {
                slab.used = 0;
            }
        }
    }
}
