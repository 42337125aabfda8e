//! Geometry as short pure functions.

pub mod angle;
mod camera;
pub mod clip;
mod oriented_box;
mod point;
mod solid;

pub use camera::{Camera, require_image_size, require_pose};
pub use oriented_box::OrientedBox;
pub use point::{Bounds, Point, count_finite, distance_squared, finite_rows, is_finite};
pub use solid::{BoxMode, Solid};
