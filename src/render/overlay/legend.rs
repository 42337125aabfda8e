//! What the colors mean.

use super::pen::{Pen, number};
use crate::render::palette::Scale;
use crate::render::picture::{Picture, Rgb};

/// The key to a picture's colors, drawn at its bottom right.
pub enum Legend {
    None,
    Bar { title: String, scale: Scale },
    Keys { title: String, keys: Vec<(String, Rgb)> },
}

impl Legend {
    pub fn keys<const N: usize>(keys: [(&str, Rgb); N]) -> Self {
        Self::Keys { title: String::new(), keys: keys.map(|(name, color)| (name.into(), color)).into() }
    }

    pub fn draw(&self, picture: &mut Picture, pen: Pen) {
        match self {
            Self::None => {}
            Self::Bar { title, scale } => draw_bar(picture, pen.smaller(), title, *scale),
            Self::Keys { title, keys } => draw_keys(picture, pen.smaller(), title, keys),
        }
    }
}

fn draw_bar(picture: &mut Picture, pen: Pen, title: &str, scale: Scale) {
    let ([width, height], line) = (picture.size().map(i64::from), pen.line());
    let length = (18 * line).min(width * 2 / 5);
    let [left, top] = [width - line - length, height - line * 13 / 4];
    pen.plate(picture, [left, top], [length, line * 11 / 4]);
    pen.write(picture, [left, top], &pen.shorten(title, length));
    let span = scale.high - scale.low;
    for step in 0..length {
        let color = scale.ramp.at(if span == 0.0 { 0.5 } else { (step as f64 + 0.5) / length as f64 });
        picture.rectangle([left + step, top + line * 9 / 8], [1, line * 5 / 8], color, u8::MAX);
    }
    let labels = [scale.low, scale.middle(), scale.high].map(|value| number(value, span));
    let is_crowded = labels.iter().map(|label| pen.width(label) + line).sum::<i64>() > length;
    for (label, halves) in labels.iter().zip(0..) {
        let is_shown = if span == 0.0 { halves == 1 } else { halves != 1 || !is_crowded };
        if is_shown {
            pen.write(picture, [left + (length - pen.width(label)) * halves / 2, top + line * 15 / 8], label);
        }
    }
}

fn draw_keys(picture: &mut Picture, pen: Pen, title: &str, keys: &[(String, Rgb)]) {
    let ([width, height], line) = (picture.size().map(i64::from), pen.line());
    let pitch = line * 9 / 8;
    let listed = keys.len().min((height / pitch - 6).clamp(1, 24) as usize);
    let more = (listed < keys.len()).then(|| format!("and {} more", keys.len() - listed));
    let title = (!title.is_empty()).then_some((title, None));
    let entries = keys[..listed].iter().map(|(name, color)| (name.as_str(), Some(*color)));
    let rows: Vec<_> = title.into_iter().chain(entries).chain(more.as_deref().map(|text| (text, None))).collect();
    let indent = |color: Option<Rgb>| color.map_or(0, |_| line * 5 / 4);
    let widest = rows.iter().map(|&(text, color)| indent(color) + pen.width(text)).max().unwrap_or(0).min(width / 3);
    let [left, top] = [width - line - widest, height - line * 3 / 4 - pitch * rows.len() as i64];
    pen.plate(picture, [left, top], [widest, pitch * rows.len() as i64]);
    for ((text, color), top) in rows.into_iter().zip((top..).step_by(pitch as usize)) {
        if let Some(color) = color {
            picture.rectangle([left, top + line / 8], [line * 3 / 4; 2], color, u8::MAX);
        }
        pen.write(picture, [left + indent(color), top], &pen.shorten(text, widest - indent(color)));
    }
}
