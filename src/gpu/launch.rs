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
    fn bytes(&self) -> &[u8];
}

impl<T: Pod> Argument for T {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

impl<T> Argument for Buffer<T> {
    fn bytes(&self) -> &[u8] {
        self.address.bytes()
    }
}

impl<T> Argument for Slice<'_, T> {
    fn bytes(&self) -> &[u8] {
        self.address.bytes()
    }
}

impl Gpu {
    /// Enqueues a kernel.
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

    /// Enqueues a kernel whose blocks wait for one another, with as many of the grid's blocks as the GPU can hold at
    /// once. A GPU with no cooperative launch can promise that for only one.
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
        let cooperative = self.limits().cooperative;
        // SAFETY: passed on to the caller.
        unsafe { self.enqueue(module, name, if cooperative { grid } else { grid.at_most(1) }, arguments, cooperative) }
    }

    unsafe fn enqueue(
        &self,
        module: &Module,
        name: &'static str,
        grid: Grid,
        arguments: &[&dyn Argument],
        cooperative: bool,
    ) -> Result<()> {
        if cfg!(debug_assertions) {
            let sizes: Vec<_> = arguments.iter().map(|argument| argument.bytes().len()).collect();
            assert!(module.takes(name, &sizes), "{name} does not take parameters of sizes {sizes:?}");
        }
        let [Ok(x), Ok(y)] = grid.blocks.map(|blocks| i32::try_from(blocks).map(i32::cast_unsigned)) else {
            return Err(Error::gpu(format!("{name} needs more blocks than a launch can have"), "use the CPU"));
        };
        if x == 0 || y == 0 {
            return Ok(());
        }
        let mut parameters: Vec<*mut c_void> =
            arguments.iter().map(|argument| argument.bytes().as_ptr().cast_mut().cast()).collect();
        let parameters = parameters.as_mut_ptr();
        let (threads, shared, stream) = (grid.threads, grid.shared as u32, self.view.stream);
        self.bound(|driver| {
            let function = self.function(driver, module, name, grid.shared)?;
            // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
            self.timed(name, || unsafe {
                if !cooperative {
                    let extra = ptr::null_mut();
                    return call!(
                        driver,
                        cuLaunchKernel(function, x, y, 1, threads, 1, 1, shared, stream, parameters, extra)
                    );
                }
                let mut resident = 0;
                call!(
                    driver,
                    cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut resident, function, threads as i32, grid.shared)
                )?;
                let x = x.min(resident.max(1) as u32 * self.limits().multiprocessors);
                call!(driver, cuLaunchCooperativeKernel(function, x, y, 1, threads, 1, 1, shared, stream, parameters))
            })
        })
    }
}
