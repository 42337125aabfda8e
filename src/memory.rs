//! Large allocations: refusing one that cannot fit, and making the others cheap to fill.

use std::mem::MaybeUninit;

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::words::byte_size;

/// Allocations up to this size are not worth the look at the system's books, so larger ones leave them this much.
const UNCHECKED: u128 = 16 << 20;

/// Sizes that the allocator clears on one thread. Larger ones come straight from the system, cleared on first touch.
const CLEARED_BY_ALLOCATOR: std::ops::Range<usize> = 1 << 20..32 << 20;

/// A large array of zeros, cleared by all threads. On Linux it asks for huge pages, which are several times cheaper to
/// fault in and to access at random.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    let bytes = len.saturating_mul(size_of::<T>());
    // The allocator clears an over-aligned array of any size.
    if !(CLEARED_BY_ALLOCATOR.contains(&bytes) || (align_of::<T>() > 16 && bytes >= CLEARED_BY_ALLOCATOR.end)) {
        let values = bytemuck::zeroed_vec::<T>(len);
        advise_huge_pages(values.as_ptr().addr(), bytes);
        return values;
    }
    let mut values = Vec::<T>::with_capacity(len);
    // SAFETY: the vector has room for `bytes`, and once those are zero they are `len` valid values of a `Zeroable`.
    unsafe {
        clear(std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), bytes));
        values.set_len(len);
    }
    values
}

fn clear(bytes: &mut [MaybeUninit<u8>]) {
    advise_huge_pages(bytes.as_ptr().addr(), bytes.len());
    bytes.par_chunks_mut(1 << 18).for_each(|bytes| bytes.fill(MaybeUninit::new(0)));
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(address: usize, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, end) = (address.next_multiple_of(HUGE_PAGE), (address + bytes) / HUGE_PAGE * HUGE_PAGE);
    if start < end {
        // SAFETY: this advice changes no contents. If it fails, pages stay small.
        unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: usize, _: usize) {}

/// Fails at once, with the size, if `bytes` more would not fit in memory.
pub fn require(bytes: u128, what: &str, hint: &str) -> Result<()> {
    if bytes <= UNCHECKED {
        return Ok(());
    }
    let free = available().saturating_sub(UNCHECKED);
    if bytes <= free && Vec::<u8>::new().try_reserve_exact(bytes as usize).is_ok() {
        return Ok(());
    }
    let cause = if bytes > free {
        format!("{what} would take {}, and {} of memory is free", byte_size(bytes), byte_size(free))
    } else {
        format!("{what} would take {}, more than this process may allocate", byte_size(bytes))
    };
    Err(Error::too_large(cause, hint))
}

/// Free memory in bytes, within the limits of the process (`ulimit`) and of its control group (Slurm's, or a container's).
pub fn available() -> u128 {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let number_after = |text: &str, key: &str| {
        text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<u128>().ok())
    };
    let system = number_after(&read("/proc/meminfo"), "MemAvailable:");
    let system = system.map_or(isize::MAX as u128, |kilobytes| kilobytes << 10);

    let status = read("/proc/self/status");
    let left = |limit: u128, used: &str| limit.saturating_sub(number_after(&status, used).unwrap_or(0) << 10);
    let ulimits = read("/proc/self/limits");
    let ulimits = [("Max address space", "VmSize:"), ("Max data size", "VmData:")]
        .map(|(limit, used)| Some(left(number_after(&ulimits, limit)?, used)));

    let groups = read("/proc/self/cgroup");
    // Each line is `id:controllers:path`; version 2 of control groups has one line, with no controllers.
    let limits = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
        ("", group) => Some(("", group, "memory.max")),
        ("memory", group) => Some(("/memory", group, "memory.limit_in_bytes")),
        _ => None,
    });
    let files = limits.flat_map(|(root, group, file)| {
        std::path::Path::new(group)
            .ancestors()
            .map(move |group| format!("/sys/fs/cgroup{root}{}/{file}", group.display()))
    });
    let groups = files.filter_map(|file| Some(left(read(&file).trim().parse().ok()?, "RssAnon:")));
    groups.chain(ulimits.into_iter().flatten()).fold(system, u128::min)
}
