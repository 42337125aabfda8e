//! What is drawn over the points: text, legends, the scale and boxes.

mod caption;
mod legend;
mod pen;
mod wireframe;

pub use caption::{caption, scale_and_axes};
pub use legend::Legend;
pub use pen::{Pen, number};
pub use wireframe::{Wireframe, draw_wireframes};
