//! Typed device memory, and copies to and from it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::Gpu;
use super::driver::call;
use crate::error::{Error, Result};
use crate::words::byte_size;

/// An array in a GPU's memory, which goes back to its allocator when dropped. Work on the stream that it was allocated
/// for may then still be enqueued; work on any other stream must be over.
pub struct Buffer<T> {
    gpu: Gpu,
    pub(super) address: u64,
    len: usize,
    element: PhantomData<T>,
}

/// A borrowed array in a GPU's memory, for a kernel to read or to fill.
#[derive(Clone, Copy)]
pub struct Slice<'a, T> {
    pub(super) address: u64,
    len: usize,
    element: PhantomData<&'a T>,
}

impl Gpu {
    /// An array with unspecified contents.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let no_room = || {
            let cause = format!("the GPU is out of memory ({} more are needed)", byte_size(bytes as u128));
            Error::gpu_memory(cause, "free some, or use a smaller batch")
        };
        // An empty array is a null pointer to kernels.
        let address = if bytes == 0 { 0 } else { self.view.allocator.allocate(bytes)?.ok_or_else(no_room)? };
        self.count_allocated(bytes);
        Ok(Buffer { gpu: self.clone(), address, len, element: PhantomData })
    }

    pub(crate) fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.alloc(len)?;
        self.fill_bytes(buffer.as_slice(), 0)?;
        Ok(buffer)
    }

    /// Copies `values` to a new array. This must not be captured in a CUDA graph.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.alloc(values.len())?;
        if buffer.address != 0 {
            let (source, bytes) = (values.as_ptr().cast(), size_of_val(values));
            // SAFETY: both sides hold this many bytes, and the driver has read pageable memory when the call returns.
            self.bound(|driver| unsafe {
                call!(driver, cuMemcpyHtoDAsync_v2(buffer.address, source, bytes, self.view.stream))
            })?;
        }
        Ok(buffer)
    }

    /// Waits for the work on the stream, and copies `source` to the host.
    pub fn download<T: Pod>(&self, source: Slice<T>) -> Result<Vec<T>> {
        let mut values = crate::memory::zeroed(source.len);
        self.download_into(source, &mut values)?;
        Ok(values)
    }

    /// Like [`Gpu::download`], into `values` of the same length.
    pub(crate) fn download_into<T: Pod>(&self, source: Slice<T>, values: &mut [T]) -> Result<()> {
        assert_eq!(values.len(), source.len);
        let (target, bytes) = (values.as_mut_ptr().cast(), size_of_val(values));
        self.bound(|driver| {
            if bytes > 0 {
                // SAFETY: both sides hold this many bytes, and a copy to pageable memory is over when the call returns.
                unsafe { call!(driver, cuMemcpyDtoHAsync_v2(target, source.address, bytes, self.view.stream))? };
            }
            self.synchronize()
        })
    }

    /// Enqueues setting every byte of `target`.
    pub(crate) fn fill_bytes<T>(&self, target: Slice<T>, byte: u8) -> Result<()> {
        let bytes = target.len * size_of::<T>();
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the range lies inside live memory.
        self.bound(|driver| unsafe { call!(driver, cuMemsetD8Async(target.address, byte, bytes, self.view.stream)) })
    }
}

impl<T: Pod> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// For a pointer inside a kernel's parameter struct. The buffer must outlive the call to `launch`.
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// The whole array.
    pub fn as_slice(&self) -> Slice<'_, T> {
        Slice { address: self.address, len: self.len, element: PhantomData }
    }

    /// A part of the array. Panics if `range` is out of bounds, as indexing does.
    pub fn slice(&self, range: Range<usize>) -> Slice<'_, T> {
        self.as_slice().slice(range)
    }

    /// Waits for the work on its stream, and copies the array to the host.
    pub fn download(&self) -> Result<Vec<T>> {
        self.gpu.download(self.as_slice())
    }

    /// Waits for the work on its stream, and reads one element.
    pub(crate) fn get(&self, index: usize) -> Result<T> {
        let mut value = [T::zeroed()];
        self.gpu.download_into(self.slice(index..index + 1), &mut value)?;
        Ok(value[0])
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        let bytes = self.len * size_of::<T>();
        if bytes > 0 {
            // SAFETY: `alloc` took this block with this size, and only its buffer gives it back.
            unsafe { self.gpu.view.allocator.release(self.address, bytes) };
            self.gpu.count_released(bytes);
        }
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    /// Borrows device memory that pcproc does not own, such as a tensor's.
    ///
    /// # Safety
    /// `address` must be that of `len` elements, aligned for `T`, on the GPU that the slice is used with. They must
    /// stay allocated until all work that was enqueued on them is over.
    pub unsafe fn from_raw_parts(address: u64, len: usize) -> Self {
        Self { address, len, element: PhantomData }
    }

    /// No elements: a null pointer to kernels.
    pub(crate) fn empty() -> Self {
        Self { address: 0, len: 0, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device address of the first element, for the caller's own kernels.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// A part of it. Panics if `range` is out of bounds, as indexing does.
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "a device slice is out of range");
        Self { address: self.address + (range.start * size_of::<T>()) as u64, len: range.len(), ..self }
    }

    /// Refuses a slice, called `name` in the caller's signature, of any other length.
    pub(crate) fn require_len(self, name: &str, expected: usize) -> Result<Self> {
        require_len(name, self.len, expected).map(|()| self)
    }
}

impl<'a, T: Pod, const N: usize> Slice<'a, [T; N]> {
    /// The same memory as single numbers, such as points as three features each.
    pub fn as_flattened(self) -> Slice<'a, T> {
        Slice { address: self.address, len: self.len * N, element: PhantomData }
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    /// The same memory as rows of `N` numbers, without any that are left over.
    pub fn as_rows<const N: usize>(self) -> Slice<'a, [T; N]> {
        Slice { address: self.address, len: self.len.checked_div(N).unwrap_or(0), element: PhantomData }
    }
}

pub fn require_len(name: &str, len: usize, expected: usize) -> Result<()> {
    if len == expected {
        return Ok(());
    }
    Err(Error::usage(format!("`{name}` has {len} elements"), format!("give {expected}")))
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Buffer({} at {:#x})", self.len, self.address)
    }
}

impl<T> fmt::Debug for Slice<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Slice({} at {:#x})", self.len, self.address)
    }
}
