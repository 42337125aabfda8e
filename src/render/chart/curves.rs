//! Interpolated precision against recall, drawn as steps, so that the area under a line is its AP.

use super::{faint, write_centered};
use crate::cloud::ClassNames;
use crate::evaluate::{Curve, RECALLS};
use crate::render::overlay::Pen;
use crate::render::picture::{Picture, Rgb, Stroke, mix};

pub const SIZE: [u32; 2] = [1280, 960];
/// More classes than this are drawn, but not named.
const MOST_KEYS: usize = 24;
const GRID_LINES: i64 = 5;
/// The width of a key, in letters.
const KEY_LETTERS: usize = 34;

pub struct Plot {
    pub title: String,
    pub lines: Vec<Line>,
}

/// One class.
pub struct Line {
    label: String,
    color: Rgb,
    pub curve: Curve,
    /// Its AP, as the table has it.
    score: String,
}

impl Line {
    /// `full_marks` is the best AP: 1 or 100.
    pub fn new(label: &str, names: &ClassNames, curve: Curve, full_marks: f64) -> Self {
        let decimals = if full_marks > 1.0 { 2 } else { 4 };
        Self {
            label: label.into(),
            color: names.color(label),
            curve,
            score: format!("{:.decimals$}", full_marks * curve.average_precision()),
        }
    }
}

pub fn draw(plots: &[Plot], columns: usize, pen: Pen, top: i64) -> Picture {
    let mut picture = Picture::filled(SIZE, pen.paper);
    let rows = plots.len().div_ceil(columns);
    let size = [(i64::from(SIZE[0]) - pen.line()) / columns as i64, (i64::from(SIZE[1]) - top) / rows as i64];
    let key_width = pen.width(" ") * KEY_LETTERS as i64;
    let keys_across = (size[0] - 4 * pen.line()) / key_width;
    let most_keys = plots.iter().map(|plot| plot.lines.len().min(MOST_KEYS + 1)).max().unwrap_or(0);
    let key_rows = (most_keys as i64 + keys_across - 1) / keys_across;
    for (index, plot) in plots.iter().enumerate() {
        let corner = [(index % columns) as i64 * size[0], top + (index / columns) as i64 * size[1]];
        let line = pen.line();
        let axes = Axes {
            corner: [corner[0] + 3 * line, corner[1] + 2 * line],
            size: [size[0] - 4 * line, size[1] - (6 + key_rows) * line],
        };
        axes.draw(&mut picture, pen, &plot.title);
        // The palette is finite.
        let is_dashed = |rank: usize| plot.lines[..rank].iter().any(|earlier| earlier.color == plot.lines[rank].color);
        // Lines that coincide, as they do at a precision of 1, stay visible around one another.
        for (rank, class) in plot.lines.iter().enumerate() {
            let width = if plot.lines.len() <= 3 { 2 * (plot.lines.len() - rank) } else { 2 };
            axes.trace(&mut picture, &class.curve, Stroke::solid(class.color, width as f64), is_dashed(rank));
        }
        let place = |key: usize| {
            let (column, row) = (key as i64 % keys_across, key as i64 / keys_across);
            [axes.corner[0] + column * key_width, axes.corner[1] + axes.size[1] + (3 + row) * line]
        };
        for (key, class) in plot.lines.iter().take(MOST_KEYS).enumerate() {
            let [left, top] = place(key);
            picture.rectangle([left, top + line / 8], [line * 3 / 4; 2], class.color, u8::MAX);
            if is_dashed(key) {
                picture.rectangle([left + line / 4, top], [line / 4, line], pen.paper, u8::MAX);
            }
            let score = format!("  AP {}", class.score);
            let label = pen.shorten(&class.label, key_width - 2 * line - pen.width(&score));
            pen.write(&mut picture, [left + line * 5 / 4, top], &(label + &score));
        }
        if plot.lines.len() > MOST_KEYS {
            pen.write(&mut picture, place(MOST_KEYS), &format!("and {} more", plot.lines.len() - MOST_KEYS));
        }
    }
    picture
}

/// The unit square of recall and precision, in pixels.
struct Axes {
    corner: [i64; 2],
    size: [i64; 2],
}

impl Axes {
    fn at(&self, recall: f64, precision: f64) -> [f64; 2] {
        let shares = [recall, 1.0 - precision];
        [0, 1].map(|axis| self.corner[axis] as f64 + (shares[axis] * self.size[axis] as f64).round())
    }

    fn draw(&self, picture: &mut Picture, pen: Pen, title: &str) {
        let ([left, top], [width, height], line) = (self.corner, self.size, pen.line());
        let (faint, grid) = (faint(pen), mix(pen.paper, pen.ink, 40));
        for step in 0..=GRID_LINES {
            let share = step as f64 / GRID_LINES as f64;
            let ([x, y], text) = (self.at(share, share).map(|side| side as i64), share.to_string());
            picture.rectangle([x, top], [1, height], grid, u8::MAX);
            picture.rectangle([left, y], [width, 1], grid, u8::MAX);
            write_centered(picture, faint, [x, top + height + line / 3], &text);
            faint.write(picture, [left - line / 2 - pen.width(&text), y - line / 2], &text);
        }
        write_centered(picture, faint, [left + width / 2, top + height + line * 5 / 4], "recall");
        faint.write(picture, [left - 2 * line, top - line * 3 / 2], "precision");
        write_centered(picture, pen, [left + width / 2, top - line * 3 / 2], title);
    }

    /// The line ends on the axis, at the last recall that is reached.
    fn trace(&self, picture: &mut Picture, curve: &Curve, stroke: Stroke, is_dashed: bool) {
        let recall = |step: usize| step as f64 / RECALLS as f64;
        for (step, &precision) in curve.0.iter().enumerate().take_while(|&(step, &value)| step == 0 || value > 0.0) {
            let end = self.at(recall(step + 1), precision);
            let gap = if is_dashed { recall(1) / 2.0 } else { 0.0 };
            picture.line(self.at(recall(step) + gap, precision), end, stroke);
            curve.0.get(step + 1).inspect(|&&next| picture.line(end, self.at(recall(step + 1), next), stroke));
        }
    }
}
