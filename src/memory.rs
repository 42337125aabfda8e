//! Large allocations: refusing one that cannot fit, and making the others cheap to fill.

use crate::error::{Error, Result};

/// Results below this size are not worth the look at the system's books.
const ALWAYS_FITS: u128 = 64 << 20;

/// Zeros whose pages are not touched yet. On Linux they are asked to be huge pages, which are several times cheaper
/// to fault in and to access at random.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    let values = bytemuck::zeroed_vec::<T>(len);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let range = values.as_ptr_range();
        let (start, end) = (range.start.addr().next_multiple_of(HUGE_PAGE), range.end.addr() / HUGE_PAGE * HUGE_PAGE);
        if start < end {
            // SAFETY: the range lies inside the vector, and this advice changes no contents. If it fails, pages stay small.
            unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_HUGEPAGE) };
        }
    }
    values
}

/// Fails at once, with the size, if `bytes` more would not fit in memory.
pub fn require(bytes: u128, what: &str, way_out: &str) -> Result<()> {
    if bytes <= ALWAYS_FITS {
        return Ok(());
    }
    let free = available();
    if bytes <= free && Vec::<u8>::new().try_reserve_exact(bytes as usize).is_ok() {
        return Ok(());
    }
    let cause = match bytes > free {
        true => format!("{what} would take {}, and {} of memory is free", size(bytes), size(free)),
        false => format!("{what} would take {}, more than this process may allocate", size(bytes)),
    };
    Err(Error::too_large(cause, way_out))
}

/// Free memory in bytes, within the limit of the process's control group (Slurm's, or a container's).
pub fn available() -> u128 {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let system = read("/proc/meminfo")
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:")?.trim().strip_suffix(" kB")?.parse::<u128>().ok())
        .map_or(isize::MAX as u128, |kilobytes| kilobytes << 10);
    let groups = read("/proc/self/cgroup");
    let group = groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or("/");
    std::path::Path::new(group)
        .ancestors()
        .filter_map(|group| read(&format!("/sys/fs/cgroup{}/memory.max", group.display())).trim().parse().ok())
        .fold(system, u128::min)
}

/// A byte count as people say it: `1.5 GB`.
pub fn size(bytes: u128) -> String {
    let units = ["bytes", "kB", "MB", "GB", "TB", "PB", "EB"];
    let power = (bytes.max(1).ilog10() as usize / 3).min(units.len() - 1);
    let decimals = usize::from(power > 0);
    format!("{:.decimals$} {}", bytes as f64 / 1000f64.powi(power as i32), units[power])
}
