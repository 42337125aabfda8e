//! What is drawn over the points: text, legends, the scale and boxes.

mod caption;
mod keys;
mod legend;
mod pen;
mod tags;
mod wireframe;

pub use caption::{caption, scale_and_axes};
pub use keys::KeyStrip;
pub use legend::Legend;
pub use pen::{Pen, number};
pub use tags::draw_tags;
pub use wireframe::{Style, Wireframe, draw_wireframes};
