//! What the benchmarks and tests measure: each kernel's time, and the peak of memory.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use super::Gpu;
use crate::error::Result;
use crate::parallel::lock;

/// The time that one kernel took, over all its launches.
#[derive(Clone, Debug)]
pub struct KernelTime {
    /// The name of the kernel in its source.
    pub name: &'static str,
    /// How often it ran.
    pub launches: usize,
    /// The total of those runs.
    pub milliseconds: f64,
}

#[derive(Default)]
pub struct Meters {
    kernels: Mutex<Option<Vec<KernelTime>>>,
    launches: Mutex<Option<Vec<&'static str>>>,
    used_bytes: AtomicUsize,
    peak_bytes: AtomicUsize,
}

impl Gpu {
    /// Runs `work`, and times each kernel that it launches, from the launch to the end of a wait for it.
    #[doc(hidden)]
    pub fn profile<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<KernelTime>) {
        *lock(&self.view.meters.kernels) = Some(Vec::new());
        let value = work();
        (value, lock(&self.view.meters.kernels).take().unwrap_or_default())
    }

    /// Runs `work`, and lists the kernels that it launches, without waiting for them.
    #[doc(hidden)]
    pub fn launches_of<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<&'static str>) {
        *lock(&self.view.meters.launches) = Some(Vec::new());
        let value = work();
        (value, lock(&self.view.meters.launches).take().unwrap_or_default())
    }

    /// The most memory that buffers have held at once, since this was last asked.
    #[doc(hidden)]
    pub fn peak_bytes(&self) -> usize {
        self.view.meters.peak_bytes.swap(self.view.meters.used_bytes.load(Relaxed), Relaxed)
    }

    pub(super) fn count_allocated(&self, bytes: usize) {
        let used = self.view.meters.used_bytes.fetch_add(bytes, Relaxed) + bytes;
        self.view.meters.peak_bytes.fetch_max(used, Relaxed);
    }

    pub(super) fn count_released(&self, bytes: usize) {
        self.view.meters.used_bytes.fetch_sub(bytes, Relaxed);
    }

    /// Calls `launch`, and adds up its time if a profile is being taken.
    pub(super) fn timed(&self, name: &'static str, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        lock(&self.view.meters.launches).iter_mut().for_each(|names| names.push(name));
        let mut profile = lock(&self.view.meters.kernels);
        let Some(times) = profile.as_mut() else {
            drop(profile);
            return launch();
        };
        self.synchronize()?;
        let start = Instant::now();
        launch()?;
        self.synchronize()?;
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        match times.iter_mut().find(|time| time.name == name) {
            Some(time) => {
                time.launches += 1;
                time.milliseconds += milliseconds;
            }
            None => times.push(KernelTime { name, launches: 1, milliseconds }),
        }
        Ok(())
    }
}
