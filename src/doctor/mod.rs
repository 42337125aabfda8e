//! Explains what runs on which GPU: pcproc's own kernels on this machine, and other people's CUDA libraries.

mod cubin;
mod fatbin;
mod library;
mod machine;
mod rebuild;
mod search;
mod self_test;
mod stand_ins;
mod target;

pub use library::{Fit, Library};
pub use machine::{Checkup, GpuCheckup, hosts};
pub use search::find_libraries;
pub use stand_ins::stand_in_for;
pub use target::{Capability, Host, LAST_DRIVER_BEFORE_TURING};
