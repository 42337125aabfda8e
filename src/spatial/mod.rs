//! Spatial indexes, built on either device.

pub mod boxes;
pub mod columns;
