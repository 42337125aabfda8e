//! What the tests share.

pub mod devices;
pub mod mutation;
pub mod random;
pub mod simulator;
