//! Device memory kept for reuse: an allocation from the driver costs as much as fifty launches.

use std::collections::HashMap;

use cudarc::driver::sys::CUdeviceptr;

use super::driver::{Driver, OUT_OF_MEMORY, call, check};
use super::{Gpu, lock};
use crate::error::Result;

#[derive(Default)]
pub struct Pool {
    idle: HashMap<usize, Vec<CUdeviceptr>>,
    idle_bytes: usize,
    used_bytes: usize,
    peak_bytes: usize,
}

impl Pool {
    pub fn free_idle(&mut self, driver: &Driver) -> Result<()> {
        self.idle_bytes = 0;
        // SAFETY: no buffer owns these blocks, and the driver waits for kernels that still use one.
        self.idle
            .drain()
            .flat_map(|(_, blocks)| blocks)
            .try_for_each(|block| unsafe { call!(driver, cuMemFree_v2(block)) })
    }
}

/// Rounds up by at most an eighth, so that similar requests share blocks.
/// Debug builds do not round, so that memory checkers see every overrun.
fn block_size(bytes: usize) -> usize {
    match cfg!(debug_assertions) {
        true => bytes,
        false => bytes.checked_next_multiple_of((1 << bytes.ilog2() >> 3).max(512)).unwrap_or(bytes),
    }
}

impl Gpu {
    /// Bytes that allocations can still take.
    pub(crate) fn free_memory(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to live locals.
        unsafe { call!(self.0.bind()?, cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok(free + lock(&self.0.pool).idle_bytes)
    }

    /// The most memory that buffers have held at once.
    #[doc(hidden)]
    pub fn peak_bytes(&self) -> usize {
        lock(&self.0.pool).peak_bytes
    }

    /// A block of at least `bytes`, which must not be zero.
    pub(super) fn take_block(&self, bytes: usize) -> Result<CUdeviceptr> {
        let (size, mut pool) = (block_size(bytes), lock(&self.0.pool));
        let block = self.find_block(&mut pool, size)?;
        pool.used_bytes += size;
        pool.peak_bytes = pool.peak_bytes.max(pool.used_bytes);
        Ok(block)
    }

    fn find_block(&self, pool: &mut Pool, size: usize) -> Result<CUdeviceptr> {
        if let Some(block) = pool.idle.get_mut(&size).and_then(Vec::pop) {
            pool.idle_bytes -= size;
            return Ok(block);
        }
        let (driver, mut block) = (self.0.bind()?, 0);
        // Others may share the GPU, so blocks that no request fits are not hoarded.
        if pool.idle_bytes > self.0.info.memory / 4 {
            pool.free_idle(driver)?;
        }
        loop {
            // SAFETY: the pointer is to a live local.
            let code = unsafe { (driver.cuMemAlloc_v2)(&mut block, size) };
            if code != OUT_OF_MEMORY || pool.idle_bytes == 0 {
                return check("cuMemAlloc_v2", code).map(|()| block);
            }
            pool.free_idle(driver)?;
        }
    }

    pub(super) fn return_block(&self, block: CUdeviceptr, bytes: usize) {
        let (size, mut pool) = (block_size(bytes), lock(&self.0.pool));
        pool.idle.entry(size).or_default().push(block);
        pool.idle_bytes += size;
        pool.used_bytes -= size;
    }
}
