//! What the colors mean.

use super::pen::{Pen, number};
use crate::render::palette::Scale;
use crate::render::picture::{Area, Picture, Rgb};

/// The key to the colors of a picture's points.
#[derive(Clone, PartialEq)]
pub enum Legend {
    None,
    Bar { title: String, scale: Scale },
    Keys { title: String, keys: Vec<(String, Rgb)> },
}

impl Legend {
    pub fn keys<const N: usize>(keys: [(&str, Rgb); N]) -> Self {
        Self::Keys { title: String::new(), keys: keys.map(|(name, color)| (name.into(), color)).into() }
    }

    /// Draws a color bar at the bottom right. Keys have a [`super::KeyStrip`] instead.
    pub fn draw_bar(&self, picture: &mut Picture, pen: Pen) -> Option<Area> {
        let Self::Bar { title, scale } = self else { return None };
        Some(draw_bar(picture, pen.smaller(), title, *scale))
    }
}

/// An end that is clipped has an arrowhead, as in Matplotlib.
fn draw_bar(picture: &mut Picture, pen: Pen, title: &str, scale: Scale) -> Area {
    let ([width, height], line) = (picture.size().map(i64::from), pen.line());
    let (thickness, tip) = (line * 5 / 8, line * 5 / 8);
    let [before, after] = scale.clipped.map(|is_clipped| i64::from(is_clipped) * (tip + 2));
    let length = (18 * line).min(width * 2 / 5) - before - after;
    let [left, top] = [width - line - after - length, height - line * 13 / 4];
    let area = pen.plate(picture, [left - before, top], [before + length + after, line * 11 / 4]);
    pen.write(picture, [left - before, top], &pen.shorten(title, before + length + after));
    let span = scale.high - scale.low;
    for step in -before..length + after {
        let color = scale.ramp.at(if span == 0.0 { 0.5 } else { (step as f64 + 0.5) / length as f64 });
        let beyond = (-step).max(step + 1 - length);
        let inset = (beyond - 3).max(0) * thickness / (2 * tip);
        // A gap sets an arrowhead off from the bar.
        if !(1..=2).contains(&beyond) {
            picture.rectangle([left + step, top + line * 9 / 8 + inset], [1, thickness - 2 * inset], color, u8::MAX);
        }
    }
    let (share, tick) = scale.tick();
    let [low, tick, high] = [scale.low, tick, scale.high].map(|value| number(value, span));
    let tick_left = (share * length as f64) as i64 - pen.width(&tick) / 2;
    let high_left = length + after - pen.width(&high);
    let has_room =
        pen.width(&low) - before + line / 2 <= tick_left && tick_left + pen.width(&tick) + line / 2 <= high_left;
    let is_range = span != 0.0;
    for (label, offset, is_shown) in
        [(low, -before, is_range), (tick, tick_left, has_room || !is_range), (high, high_left, is_range)]
    {
        if is_shown {
            pen.write(picture, [left + offset, top + line * 15 / 8], &label);
        }
    }
    area
}
