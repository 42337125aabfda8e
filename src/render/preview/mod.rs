//! Pictures that show what an operator did, drawn on the CPU.
//!
//! Each takes a [`Request`], and accepts an empty result.

mod boxes;
mod clouds;
mod depth;
mod normals;
mod prepare;

pub use boxes::{crop, iou, nms};
pub use clouds::{beside, distances, groups, interpolated, moved, on_sheet, plain, sheet};
pub use depth::depth;
pub use normals::normals;
pub use prepare::{blocks, filtered, merged};

use super::options::{RenderOptions, Up, View};

/// What a preview is called, and what its user chose.
#[derive(Clone, Default)]
pub struct Request {
    /// The input's name.
    pub title: String,
    /// Without one, the view that suits the preview.
    pub view: Option<View>,
    /// As in [`RenderOptions`].
    pub up: Option<Up>,
    /// As in [`RenderOptions`].
    pub color_range: Option<[f64; 2]>,
}

impl From<&str> for Request {
    fn from(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

impl Request {
    pub(crate) fn options(&self) -> RenderOptions {
        let Self { title, view, up, color_range } = self.clone();
        RenderOptions { title, view: view.unwrap_or(View::Iso), up, color_range, ..RenderOptions::default() }
    }
}
