//! What the tests share.

pub mod boxes;
pub mod command;
pub mod devices;
pub mod mutation;
pub mod picture;
pub mod random;
pub mod simulator;
