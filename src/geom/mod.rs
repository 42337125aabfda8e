//! Geometry as short pure functions.

pub mod angle;
mod oriented_box;
mod point;

pub use oriented_box::OrientedBox;
pub use point::{Bounds, Point, distance_squared, is_finite};
