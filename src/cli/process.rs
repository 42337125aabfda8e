//! Settings of the whole process, which the binary may change and the library may not.

/// Sets the variables that halve the driver's start-up time, unless the user has set them.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn shorten_start_up() {
    for (name, value) in [("CUDA_DEVICE_MAX_CONNECTIONS", "1"), ("CUDA_MODULE_LOADING", "LAZY")] {
        if std::env::var_os(name).is_none() {
            // SAFETY: the caller vouches that nothing else reads the environment.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

/// Lets each file reuse the pages of the last. Fresh ones cost a fault each, and threads queue up to map them.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 64 << 20)] {
        // SAFETY: this only tunes the allocator, under its own lock.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

/// Under `ulimit -v`, keeps threads from reserving 64 MB each for a heap, which they may do after memory was checked.
pub fn share_one_heap_if_limited() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if rustix::process::getrlimit(rustix::process::Resource::As).current.is_some() {
        // SAFETY: this only tunes the allocator, under its own lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// A codec's panic is handled where it is called, and any error that it becomes says all that there is to say.
pub fn hide_codec_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !crate::io::is_inside_codec() {
            report(info);
        }
    }));
}
