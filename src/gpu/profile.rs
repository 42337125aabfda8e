//! Timing each kernel, for the benchmarks.

use std::time::Instant;

use super::{Gpu, lock};
use crate::error::Result;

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

impl Gpu {
    /// Runs `work`, and times each kernel that it launches, from the launch to the end of a wait for it.
    #[doc(hidden)]
    pub fn profile<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<KernelTime>) {
        *lock(&self.0.profile) = Some(Vec::new());
        let value = work();
        (value, lock(&self.0.profile).take().unwrap_or_default())
    }

    /// Calls `launch`, and adds up its time if a profile is being taken.
    pub(super) fn timed(&self, name: &'static str, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut profile = lock(&self.0.profile);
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
                *time = KernelTime { name, launches: time.launches + 1, milliseconds: time.milliseconds + milliseconds }
            }
            None => times.push(KernelTime { name, launches: 1, milliseconds }),
        }
        Ok(())
    }
}
