//! Geometry as short pure functions.

mod point;

pub use point::{Bounds, Point, distance_squared, is_finite};
