//! Loading modules on first use, from the best image that the driver accepts.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr;

use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::sys::{CUfunction, CUmodule};

use super::driver::{Code, Driver, call, check};
use super::{Gpu, KernelImage, Module};
use crate::error::Result;
use crate::parallel::lock;

/// The codes with which a driver rejects an image as such, so that another may still do.
const REFUSALS: [Code; 6] = [200, 209, 218, 221, 222, 223];

pub struct Loaded {
    /// The images not refused so far, best first. Never empty.
    images: Vec<KernelImage>,
    modules: HashMap<&'static str, CUmodule>,
    /// Each kernel, with the dynamic shared memory that it may use. Names are unique across modules.
    functions: HashMap<&'static str, (CUfunction, usize)>,
}

impl Loaded {
    pub fn new(images: Vec<KernelImage>) -> Self {
        Self { images, modules: HashMap::new(), functions: HashMap::new() }
    }

    pub fn unload(&mut self, driver: &Driver) -> Result<()> {
        self.functions.clear();
        // SAFETY: each module was loaded in the current context, and its functions are forgotten.
        self.modules.drain().try_for_each(|(_, module)| unsafe { call!(driver, cuModuleUnload(module)) })
    }

    fn module(&mut self, driver: &Driver, module: &Module) -> Result<CUmodule> {
        if let Some(&handle) = self.modules.get(module.name) {
            return Ok(handle);
        }
        loop {
            let (bytes, mut handle) = (module.unpack(self.images[0])?, ptr::null_mut());
            // SAFETY: the bytes are a whole cubin, or PTX with its final NUL.
            let code = unsafe { (driver.cuModuleLoadData)(&mut handle, bytes.as_ptr().cast()) };
            if REFUSALS.contains(&code) && self.images.len() > 1 {
                self.images.remove(0);
                continue;
            }
            check("cuModuleLoadData", code)?;
            self.modules.insert(module.name, handle);
            return Ok(handle);
        }
    }
}

impl Gpu {
    /// The image that this GPU runs.
    pub(crate) fn image(&self) -> KernelImage {
        lock(&self.view.context.kernels).images[0]
    }

    pub(super) fn load(&self, module: &Module) -> Result<()> {
        self.bound(|driver| lock(&self.view.context.kernels).module(driver, module).map(drop))
    }

    /// The kernel `name`, ready for launches with `shared` bytes of dynamic shared memory. The context must be current.
    pub(super) fn function(
        &self,
        driver: &Driver,
        module: &Module,
        name: &'static str,
        shared: usize,
    ) -> Result<CUfunction> {
        let mut loaded = lock(&self.view.context.kernels);
        let (mut function, allowed) = match loaded.functions.get(name) {
            Some(&(function, allowed)) if shared <= allowed => return Ok(function),
            Some(&known) => known,
            None => (ptr::null_mut(), 0),
        };
        if function.is_null() {
            let (module, symbol) = (loaded.module(driver, module)?, CString::new(name).unwrap_or_default());
            // SAFETY: the module is loaded and the name ends in a NUL.
            unsafe { call!(driver, cuModuleGetFunction(&mut function, module, symbol.as_ptr()))? };
        }
        if shared > allowed {
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function belongs to a loaded module.
            unsafe { call!(driver, cuFuncSetAttribute(function, attribute, shared as i32))? };
        }
        loaded.functions.insert(name, (function, allowed.max(shared)));
        Ok(function)
    }
}
