//! The threads that CPU work runs on.
//!
//! Rayon's global pool is never started: a forked child would inherit it without its threads, and wait forever.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::Result;

/// Waking other threads takes longer than work on fewer numbers than this.
const NUMBERS_WORTH_SHARING: usize = 2048;

struct Pool {
    process: u32,
    threads: usize,
    pool: Arc<ThreadPool>,
}

/// Locked only with the GIL held, which a thread that forks holds too. So a child never finds it locked.
static LATEST: Mutex<Option<Pool>> = Mutex::new(None);

/// Runs `work` on this many `threads` without the GIL. Zero is one for each core. `numbers` is its rough size.
pub fn run<T: Send>(py: Python, threads: usize, numbers: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if threads == 1 || numbers < NUMBERS_WORTH_SHARING {
        if rayon::current_thread_index().is_none() {
            // Makes this thread a pool of one for good, so that parallel code runs right here.
            std::mem::forget(build(ThreadPoolBuilder::new().num_threads(1).use_current_thread())?);
        }
        return py.detach(work);
    }
    let pool = shared_pool(py, threads)?;
    py.detach(|| pool.install(work))
}

fn shared_pool(_: Python, threads: usize) -> Result<Arc<ThreadPool>> {
    let (mut latest, process) = (LATEST.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    // Dropping the parent's pool would take locks that its threads may have held.
    std::mem::forget(latest.take_if(|latest| latest.process != process));
    if let Some(latest) = latest.as_ref().filter(|latest| latest.threads == threads) {
        return Ok(Arc::clone(&latest.pool));
    }
    let pool = Arc::new(build(ThreadPoolBuilder::new().num_threads(threads))?);
    *latest = Some(Pool { process, threads, pool: Arc::clone(&pool) });
    Ok(pool)
}

fn build(builder: ThreadPoolBuilder) -> PyResult<ThreadPool> {
    builder.build().map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))
}
