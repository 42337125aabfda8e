//! The caption, the scale bar and the axes.

use super::pen::{Pen, number};
use crate::render::picture::{Area, Picture, Stroke, mix};
use crate::render::view::Stage;

/// Writes a title and, fainter, some facts along the top. The title gives way if both do not fit.
pub fn caption(picture: &mut Picture, pen: Pen, title: &str, facts: &str) -> Area {
    let corner = [pen.line() * 3 / 4, pen.line() / 2];
    let room = i64::from(picture.size()[0]) - 2 * corner[0];
    let gap = if title.is_empty() { "" } else { "  " };
    let title = pen.shorten(title, (room - pen.width(facts) - pen.width(gap)).max(room / 3)) + gap;
    let facts = pen.shorten(facts, room - pen.width(&title));
    let area = pen.plate(picture, corner, [pen.width(&title) + pen.width(&facts), pen.line()]);
    pen.write(picture, corner, &title);
    let faint = pen.in_ink(mix(pen.paper, pen.ink, 185));
    faint.write(picture, [corner[0] + pen.width(&title), corner[1]], &facts);
    area
}

/// Draws the directions of x, y and z, and a bar of a round length, at the bottom left.
pub fn scale_and_axes(picture: &mut Picture, pen: Pen, stage: &Stage) -> [Area; 2] {
    let (pen, [width, height]) = (pen.smaller(), picture.size().map(i64::from));
    let line = pen.line();
    let hub = [2.75 * line as f64, (height - 2 * line) as f64];
    for (axis, (name, color)) in [("x", [232, 88, 88]), ("y", [72, 184, 96]), ("z", [88, 144, 255])].iter().enumerate()
    {
        let direction = [stage.axes[0][axis], stage.axes[1][axis]];
        if direction[0].abs() + direction[1].abs() > 0.1 {
            let at = |lines: f64| [0, 1].map(|side| hub[side] + direction[side] * lines * line as f64);
            picture.line(hub, at(1.1), Stroke::solid(*color, pen.stroke(2.2)));
            let [x, y] = at(1.6).map(|coordinate| coordinate as i64);
            pen.in_ink(*color).write(picture, [x - pen.width(name) / 2, y - line * 5 / 8], name);
        }
    }

    let length = round_length(width as f64 / 6.0 / stage.pixels_per_unit);
    let text = format!("{} {}", number(length, length), if length == 1.0 { "unit" } else { "units" });
    let (bar, thickness) = ((length * stage.pixels_per_unit).round() as i64, pen.stroke(2.5) as i64);
    let [left, top] = [line * 11 / 2, height - line * 5 / 2];
    let area = pen.plate(picture, [left, top], [bar.max(pen.width(&text)), line * 3 / 2]);
    pen.write(picture, [left, top], &text);
    picture.rectangle([left, top + line * 3 / 2 - thickness], [bar, thickness], pen.ink, u8::MAX);
    for x in [left, left + bar - thickness] {
        picture.rectangle([x, top + line * 9 / 8], [thickness, line * 3 / 8], pen.ink, u8::MAX);
    }
    [Area::new(hub.map(|at| at as i64), [0, 0]).grown(line * 9 / 4), area]
}

/// The greatest 1, 2 or 5 times a power of ten that is at most `limit`.
fn round_length(limit: f64) -> f64 {
    let power = libm::exp10(libm::log10(limit).floor());
    [5.0, 2.0].into_iter().map(|digit| digit * power).find(|&length| length <= limit).unwrap_or(power)
}
