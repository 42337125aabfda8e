//! Geometry as short pure functions.

pub mod angle;
mod camera;
mod oriented_box;
mod point;

pub use camera::{Camera, Pinhole, require_image_size};
pub use oriented_box::OrientedBox;
pub use point::{Bounds, Point, distance_squared, is_finite};
