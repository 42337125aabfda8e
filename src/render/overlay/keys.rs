//! The strip under a picture that names its classes, where it hides nothing.

use std::collections::BTreeMap;

use super::legend::Legend;
use super::pen::Pen;
use super::wireframe::Wireframe;
use crate::render::picture::{Picture, Rgb, Stroke};
use crate::words::count;

/// The strip takes at most one part in this many of a picture's height.
const MAX_SHARE: i64 = 4;

enum Mark {
    None,
    Patch(Rgb),
    Outline(Stroke),
}

/// Keys that are laid out in rows.
pub struct KeyStrip {
    pen: Pen,
    /// Each with its row and its left edge.
    keys: Vec<(Mark, String, [i64; 2])>,
}

impl KeyStrip {
    /// The keys of `boxes` and of `legend`, for a picture of `size`.
    pub fn new(legend: &Legend, boxes: &[Wireframe], pen: Pen, size: [u32; 2]) -> Self {
        let mut groups = BTreeMap::new();
        for wireframe in boxes.iter().filter(|wireframe| !wireframe.key.is_empty()) {
            groups.entry(&wireframe.key).or_insert((wireframe.stroke(pen), 0)).1 += 1;
        }
        let outline = |(key, (stroke, boxes))| (Mark::Outline(stroke), format!("{key} ({})", count(boxes)));
        let mut keys: Vec<_> = groups.into_iter().map(outline).collect();
        if let Legend::Keys { title, keys: patches } = legend {
            keys.extend((!title.is_empty()).then(|| (Mark::None, format!("{title}:"))));
            keys.extend(patches.iter().map(|(name, color)| (Mark::Patch(*color), name.clone())));
        }
        let mut strip = Self { pen: pen.smaller(), keys: Vec::new() };
        strip.lay_out(keys, size.map(i64::from));
        strip
    }

    fn lay_out(&mut self, keys: Vec<(Mark, String)>, [width, height]: [i64; 2]) {
        let (pen, total) = (self.pen, keys.len());
        let (margin, last_row) =
            (pen.line() * 3 / 4, ((height / MAX_SHARE - pen.line() / 2) / self.pitch() - 1).max(0));
        let (mut row, mut left) = (0, margin);
        for (index, (mark, text)) in keys.into_iter().enumerate() {
            let text = pen.shorten(&text, width / 2);
            let length = self.indent(&mark) + pen.width(&text);
            if left + length > width - margin && row < last_row {
                (row, left) = (row + 1, margin);
            }
            let more = format!("and {} more", total - index);
            let spare = if row == last_row && index + 1 < total { pen.line() + pen.width(&more) } else { 0 };
            if left + length + spare > width - margin {
                return self.keys.push((Mark::None, more, [row, left]));
            }
            self.keys.push((mark, text, [row, left]));
            left += length + pen.line();
        }
    }

    /// In pixels; 0 if there is no key.
    pub fn height(&self) -> u32 {
        self.keys.last().map_or(0, |(.., [row, _])| (row + 1) * self.pitch() + self.pen.line() / 2) as u32
    }

    /// Draws along the bottom of `picture`.
    pub fn draw(&self, picture: &mut Picture) {
        let (line, first_top) = (self.pen.line(), i64::from(picture.size()[1] - self.height()));
        for (mark, text, [row, left]) in &self.keys {
            let top = first_top + line / 4 + row * self.pitch();
            match *mark {
                Mark::None => {}
                Mark::Patch(color) => picture.rectangle([*left, top + line / 16], [line, line * 7 / 8], color, u8::MAX),
                Mark::Outline(stroke) => {
                    let corners = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].map(|[right, down]| {
                        [left + right * line * 3 / 2, top + line / 8 + down * line * 3 / 4].map(|at| at as f64)
                    });
                    corners.windows(2).for_each(|ends| picture.line(ends[0], ends[1], stroke));
                }
            }
            self.pen.write(picture, [left + self.indent(mark), top], text);
        }
    }

    fn pitch(&self) -> i64 {
        self.pen.line() * 5 / 4
    }

    fn indent(&self, mark: &Mark) -> i64 {
        match mark {
            Mark::None => 0,
            Mark::Patch(_) => self.pen.line() * 5 / 4,
            Mark::Outline(_) => self.pen.line() * 15 / 8,
        }
    }
}
