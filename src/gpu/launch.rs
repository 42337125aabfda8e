//! Launch shapes, kernel arguments and launches.

use std::ffi::c_void;
use std::ptr;

use bytemuck::Pod;

use super::driver::call;
use super::{Buffer, Gpu, Module, Slice};
use crate::error::{Error, Result};

/// The shape of a launch. A grid with no blocks launches nothing.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    blocks: [usize; 2],
    threads: u32,
    shared: usize,
}

impl Grid {
    pub fn new(blocks: usize, threads: u32) -> Self {
        Self { blocks: [blocks, 1], threads, shared: 0 }
    }

    /// A thread for each of `items`, in blocks of `threads`.
    pub fn covering(items: usize, threads: u32) -> Self {
        Self::new(items.div_ceil(threads as usize), threads)
    }

    /// A warp for each of `items`, in blocks of `threads`.
    pub fn warps(items: usize, threads: u32) -> Self {
        Self::covering(items * 32, threads)
    }

    /// No more blocks than the GPU runs at once, for kernels that stride over their items.
    pub fn resident_on(self, gpu: &Gpu) -> Self {
        let limits = gpu.limits();
        self.at_most((limits.multiprocessors * (limits.threads_per_multiprocessor / self.threads)) as usize)
    }

    pub fn blocks(&self) -> usize {
        self.blocks[0]
    }

    pub fn at_most(self, blocks: usize) -> Self {
        Self { blocks: [self.blocks[0].min(blocks), self.blocks[1]], ..self }
    }

    /// Sets `gridDim.y`, which is at most 65,535.
    pub fn rows(self, rows: usize) -> Self {
        Self { blocks: [self.blocks[0], rows], ..self }
    }

    /// Sets the size of `dynamic_shared`, in bytes.
    pub fn shared(self, bytes: usize) -> Self {
        Self { shared: bytes, ..self }
    }
}

/// What a kernel takes as a parameter: plain data by value, or device memory as a pointer.
pub trait Argument {
    fn parameter(&self) -> *mut c_void;
}

impl<T: Pod> Argument for T {
    fn parameter(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }
}

impl<T> Argument for Buffer<T> {
    fn parameter(&self) -> *mut c_void {
        self.address.parameter()
    }
}

impl<T> Argument for Slice<'_, T> {
    fn parameter(&self) -> *mut c_void {
        self.address.parameter()
    }
}

impl Gpu {
    /// Queues a kernel.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters, and each buffer must be as long as the kernel assumes.
    pub(crate) unsafe fn launch(
        &self,
        module: &Module,
        name: &'static str,
        grid: Grid,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.enqueue(module, name, grid, arguments, false) }
    }

    /// Queues a kernel that calls `grid_sync`, with as many of the grid's blocks as the GPU can hold at once.
    /// Only where `limits().cooperative` is true.
    ///
    /// # Safety
    /// As for [`Gpu::launch`].
    pub(crate) unsafe fn launch_cooperative(
        &self,
        module: &Module,
        name: &'static str,
        grid: Grid,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let (function, mut blocks) = (self.function(module, name, grid.shared)?, 0);
        let Grid { threads, shared, .. } = grid;
        // SAFETY: the pointer is to a live local; the rest is passed on to the caller.
        unsafe {
            call!(
                self.0.driver,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function, threads as i32, shared)
            )?;
            let grid = grid.at_most(blocks.max(1) as usize * self.limits().multiprocessors as usize);
            self.enqueue(module, name, grid, arguments, true)
        }
    }

    unsafe fn enqueue(
        &self,
        module: &Module,
        name: &'static str,
        grid: Grid,
        arguments: &[&dyn Argument],
        cooperative: bool,
    ) -> Result<()> {
        let [Ok(x), Ok(y)] = grid.blocks.map(u32::try_from) else {
            return Err(Error::gpu(format!("{name} needs more blocks than a launch can have"), "use the CPU"));
        };
        if x == 0 || y == 0 {
            return Ok(());
        }
        let function = self.function(module, name, grid.shared)?;
        let mut parameters: Vec<_> = arguments.iter().map(|argument| argument.parameter()).collect();
        let (driver, stream, parameters) = (self.0.driver, self.0.stream, parameters.as_mut_ptr());
        let (threads, shared, extra) = (grid.threads, grid.shared as u32, ptr::null_mut());
        // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
        self.timed(name, || unsafe {
            match cooperative {
                true => call!(
                    driver,
                    cuLaunchCooperativeKernel(function, x, y, 1, threads, 1, 1, shared, stream, parameters)
                ),
                false => {
                    call!(driver, cuLaunchKernel(function, x, y, 1, threads, 1, 1, shared, stream, parameters, extra))
                }
            }
        })
    }
}
