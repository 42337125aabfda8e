//! What the tests share.

pub mod mutation;
pub mod devices;
pub mod random;
pub mod simulator;
