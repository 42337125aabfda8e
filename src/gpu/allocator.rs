//! Where device memory comes from: the caller's allocator, or a pool of our own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Gpu;
use super::context::Context;
use super::driver::{Driver, OUT_OF_MEMORY, call, check};
use crate::error::Result;
use crate::parallel::lock;

/// A stream-ordered source of device memory, such as PyTorch's caching allocator.
///
/// pcproc holds no lock while it calls these methods.
///
/// # Safety
/// A block must lie on the GPU that the allocator is lent to, be aligned to 16 bytes, and overlap no other live block.
pub unsafe trait Allocator: Send + Sync {
    /// The address of a block of `bytes`, which is not zero; or `None` if there is no room.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;

    /// Takes a block back. Work that uses it may still be enqueued, so only later work on the same stream may reuse it.
    ///
    /// # Safety
    /// The block must come from [`Allocator::allocate`] with these `bytes`, and be released only once.
    unsafe fn release(&self, address: u64, bytes: usize);

    /// The bytes that it has taken from the driver and could hand out again.
    fn idle_bytes(&self) -> usize {
        0
    }
}

/// Keeps one stream's freed blocks for reuse: an allocation from the driver costs as much as fifty launches.
pub struct Pool {
    context: Arc<Context>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    by_size: HashMap<usize, Vec<u64>>,
    bytes: usize,
}

impl Idle {
    fn free(&mut self, driver: &Driver) -> Result<()> {
        self.bytes = 0;
        let mut blocks = self.by_size.drain().flat_map(|(_, blocks)| blocks);
        // SAFETY: no buffer owns these blocks, and the driver waits for kernels that still use one.
        blocks.try_for_each(|block| unsafe { call!(driver, cuMemFree_v2(block)) })
    }
}

/// Rounds up by at most an eighth, so that similar requests share blocks.
fn block_size(bytes: usize) -> usize {
    bytes.checked_next_multiple_of((1 << bytes.ilog2() >> 3).max(512)).unwrap_or(bytes)
}

impl Pool {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { context: Arc::clone(context), idle: Mutex::default() }
    }
}

// SAFETY: blocks come from the driver, which aligns them to 256 bytes, and each is idle or in use but never both.
unsafe impl Allocator for Pool {
    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let size = block_size(bytes);
        let mut idle = lock(&self.idle);
        if let Some(block) = idle.by_size.get_mut(&size).and_then(Vec::pop) {
            idle.bytes -= size;
            return Ok(Some(block));
        }
        self.context.bound(|driver| {
            // Others may share the GPU, so blocks that no request fits are not hoarded.
            if idle.bytes > self.context.info.memory / 4 {
                idle.free(driver)?;
            }
            loop {
                let mut block = 0;
                // SAFETY: the pointer is to a live local.
                let code = unsafe { (driver.cuMemAlloc_v2)(&mut block, size) };
                if code != OUT_OF_MEMORY || idle.bytes == 0 {
                    return check("cuMemAlloc_v2", code).map(|()| Some(block));
                }
                idle.free(driver)?;
            }
        })
    }

    unsafe fn release(&self, address: u64, bytes: usize) {
        let size = block_size(bytes);
        let mut idle = lock(&self.idle);
        idle.by_size.entry(size).or_default().push(address);
        idle.bytes += size;
    }

    fn idle_bytes(&self) -> usize {
        lock(&self.idle).bytes
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Nobody is left to hear of a failure.
        let _ = self.context.bound(|driver| lock(&self.idle).free(driver));
    }
}

impl Gpu {
    /// Bytes that allocations can still take.
    pub(crate) fn free_memory(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to live locals.
        self.bound(|driver| unsafe { call!(driver, cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(free + self.view.allocator.idle_bytes())
    }
}
