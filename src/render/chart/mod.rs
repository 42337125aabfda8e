//! Charts of scores: precision against recall, and the confusion matrix.

mod confusion;
mod curves;

pub use curves::{Line, Plot};

use super::overlay::{Pen, caption};
use super::picture::{Picture, mix};
use crate::cloud::ClassNames;
use crate::evaluate::Confusion;

pub enum Chart {
    /// Plots in a grid, row after row.
    Curves {
        columns: usize,
        plots: Vec<Plot>,
    },
    Confusion(Confusion, ClassNames),
}

impl Chart {
    pub fn draw(&self, title: &str, facts: &str) -> Picture {
        let pen = Pen::for_size(curves::SIZE);
        let top = pen.margins()[0] as i64;
        let mut picture = match self {
            Self::Curves { columns, plots } => curves::draw(plots, *columns, pen.smaller(), top),
            Self::Confusion(confusion, names) => confusion::draw(confusion, names, pen.smaller(), top),
        };
        caption(&mut picture, pen, title, facts);
        picture
    }
}

/// For axes and their labels.
fn faint(pen: Pen) -> Pen {
    pen.in_ink(mix(pen.paper, pen.ink, 170))
}

/// Writes `text` with its middle at `x`.
fn write_centered(picture: &mut Picture, pen: Pen, [x, top]: [i64; 2], text: &str) {
    pen.write(picture, [x - pen.width(text) / 2, top], text);
}
