//! What the tests share.

pub mod mutation;
