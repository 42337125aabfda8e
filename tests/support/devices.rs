//! One test body on every device.

use std::sync::LazyLock;

use pcproc::{Device, Gpu};

use super::lending::exactly_allocating;

/// Makes tests of functions that take a `&Device`: `name::cpu`, `name::simulated_<capability>` for four simulated GPUs,
/// and `name::gpu`, which is ignored by default and needs a real one. 7.5 would run the code of 7.0 again.
macro_rules! on_every_device {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn cpu() {
                super::$test(&pcproc::Device::Cpu);
            }

            $crate::support::devices::on_every_gpu!(@tests $test);
        }
    )+};
}
pub(crate) use on_every_device;

/// Like [`on_every_device`], without the CPU.
macro_rules! on_every_gpu {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            $crate::support::devices::on_every_gpu!(@tests $test);
        }
    )+};
    (@tests $test:ident) => {
        $crate::support::devices::on_every_gpu!(
            @simulated $test: simulated_5_0 0, simulated_6_1 1, simulated_7_0 2, simulated_9_0 4
        );

        #[test]
        #[ignore = "needs an NVIDIA GPU"]
        fn gpu() {
            super::$test($crate::support::devices::real());
        }
    };
    (@simulated $test:ident: $($name:ident $ordinal:literal),+) => {$(
        #[test]
        #[cfg(target_os = "linux")]
        fn $name() {
            super::$test($crate::support::devices::simulated($ordinal));
        }
    )+};
}
pub(crate) use on_every_gpu;

/// The ordinal of a simulated 9.0 with only 2 MB of memory.
pub const SMALL_MEMORY: usize = 5;

/// One of the simulated driver's default GPUs: 5.0, 6.1, 7.0, 7.5, 9.0 and [`SMALL_MEMORY`].
pub fn simulated(ordinal: usize) -> &'static Device {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        // SAFETY: it is our own library. Once loaded, it answers to its name before any real driver.
        std::mem::forget(unsafe { libloading::Library::new(super::simulator::folder().join("libcuda.so.1")) }.unwrap());
        let open = |ordinal| Gpu::open(ordinal).unwrap();
        // The small one keeps the pool that users have; so does the binary.
        (0..SMALL_MEMORY)
            .map(|ordinal| exactly_allocating(open(ordinal)))
            .chain([open(SMALL_MEMORY)])
            .map(Device::Cuda)
            .collect()
    });
    &DEVICES[ordinal]
}

pub fn real() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::Cuda(exactly_allocating(Gpu::open(0).unwrap())));
    assert!(!is_simulated(&DEVICE), "a process has one driver: run the GPU tests alone, with --ignored");
    &DEVICE
}

/// Whether tests should do less: a simulated GPU is a thousand times slower than a real one, and so is racecheck.
pub fn is_slow(device: &Device) -> bool {
    is_simulated(device) || std::env::var_os("PCPROC_LIGHT_TESTS").is_some()
}

/// For a test of [`on_every_gpu`].
pub fn gpu_of(device: &Device) -> &Gpu {
    let Device::Cuda(gpu) = device else { panic!("{device} is not a GPU") };
    gpu
}

/// The same GPU, with operators made to take their method of this number.
pub fn with_method(device: &Device, number: usize) -> Device {
    Device::Cuda(gpu_of(device).with_method(number))
}

/// The names of the kernels that `work` launches on `device`, with what it returns.
pub fn launched<T>(device: &Device, work: impl FnOnce(&Device) -> T) -> (T, Vec<&'static str>) {
    let Device::Cuda(gpu) = device else { return (work(device), Vec::new()) };
    // A view of its own, so that other tests' launches do not count.
    let own = exactly_allocating(gpu.clone());
    own.launches_of(|| work(&Device::Cuda(own.clone())))
}

fn is_simulated(device: &Device) -> bool {
    matches!(device, Device::Cuda(gpu) if gpu.name().starts_with("Simulated"))
}

/// Runs `work` with a GPU's method of this `number`, and asserts that it built a BVH there.
pub fn through_a_bvh<T>(device: &Device, number: usize, work: impl FnOnce(&Device) -> T) -> T {
    if matches!(device, Device::Cpu) {
        return work(device);
    }
    let (value, kernels) = launched(&with_method(device, number), work);
    assert!(kernels.iter().any(|kernel| kernel.starts_with("bvh_build")), "{kernels:?}");
    value
}
