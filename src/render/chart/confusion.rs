//! The confusion matrix, with each row as shares of its true class, so that rare classes show as well as common ones.

use std::cmp::Reverse;

use super::{faint, write_centered};
use crate::cloud::ClassNames;
use crate::evaluate::Confusion;
use crate::render::overlay::Pen;
use crate::render::palette::{GREEN, RED, class_color};
use crate::render::picture::{Picture, mix};

/// Beyond this many classes, those with the most points are shown.
const MOST_CLASSES: usize = 48;
/// The side that the cells share, and the least and most that one gets, in pixels.
const MATRIX_SIDE: i64 = 780;
const CELL_SIDES: [i64; 2] = [26, 96];
const NAME_LETTERS: i64 = 24;
/// Leaves room for the caption.
const LEAST_WIDTH: i64 = 1100;

pub fn draw(confusion: &Confusion, names: &ClassNames, pen: Pen, top: i64) -> Picture {
    let mut classes: Vec<_> = confusion.classes().into_iter().collect();
    let all = classes.len();
    classes.sort_by_key(|(_, class)| Reverse(class.in_truth.max(class.predicted)));
    classes.truncate(MOST_CLASSES);
    // Labels that are only predicted have no row. They come last, which keeps the diagonal straight.
    classes.sort_by_key(|&(label, class)| (class.in_truth == 0, label));
    let rows = classes.iter().filter(|(_, class)| class.in_truth > 0).count() as i64;

    let (line, letter) = (pen.line(), pen.width(" "));
    let texts: Vec<_> =
        classes.iter().map(|&(label, _)| pen.shorten(&names.text(label), NAME_LETTERS * letter)).collect();
    let longest = texts.iter().map(|text| pen.width(text)).max().unwrap_or(0);
    let cell = (MATRIX_SIDE / classes.len().max(1) as i64).clamp(CELL_SIDES[0], CELL_SIDES[1]);
    let is_upright = longest + letter <= cell;
    let [width, height] = [cell * classes.len() as i64, cell * rows];
    let (margin, foot) = (longest.max(5 * letter) + 3 * line, if is_upright { line } else { longest });
    let full_width = (margin + width + 6 * line).max(LEAST_WIDTH);
    let [left, top] = [margin + (full_width - margin - width - 6 * line) / 2, top + 2 * line];
    let mut picture = Picture::filled([full_width as u32, (top + height + foot + 6 * line) as u32], pen.paper);

    let (faint, swatch) = (faint(pen), line / 2);
    for ((index, &(label, class)), text) in (0..).zip(&classes).zip(&texts) {
        let [x, y] = [left + index * cell, top + index * cell];
        let below = top + height + line * 5 / 4;
        picture.rectangle([x, top + height + swatch / 2], [cell - 1, swatch], class_color(label), u8::MAX);
        if is_upright {
            write_centered(&mut picture, pen, [x + cell / 2, below], text);
        } else {
            picture.paste(&sideways(pen, text), [(x + (cell - line) / 2) as u32, below as u32]);
        }
        let Some(iou) = class.iou() else { continue };
        let middle = y + (cell - line) / 2;
        picture.rectangle([left - swatch * 3 / 2, y], [swatch, cell - 1], class_color(label), u8::MAX);
        pen.write(&mut picture, [left - line * 5 / 4 - pen.width(text), middle], text);
        pen.write(&mut picture, [left + width + line, middle], &format!("{iou:.4}"));
        for (column, &(predicted, _)) in (0..).zip(&classes) {
            let share = confusion.points(label, predicted) as f64 / class.in_truth as f64;
            draw_cell(&mut picture, pen, [left + column * cell, y], cell, share, predicted == label);
        }
    }
    faint.write(&mut picture, [left - line * 5 / 4 - pen.width("truth"), top - line * 3 / 2], "truth");
    faint.write(&mut picture, [left + width + line, top - line * 3 / 2], "IoU");
    let below = top + height + foot + 2 * line;
    write_centered(&mut picture, faint, [left + width / 2, below], "predicted");
    let some =
        if all > classes.len() { format!("; the {} largest of {all} classes", classes.len()) } else { String::new() };
    let note = format!("percent of each true class's points, green where right and red where wrong{some}");
    write_centered(&mut picture, faint, [full_width / 2, below + 2 * line], &note);
    picture
}

fn draw_cell(picture: &mut Picture, pen: Pen, [left, top]: [i64; 2], side: i64, share: f64, is_right: bool) {
    // By the square root, since mistakes of a few percent matter.
    let color = mix(mix(pen.paper, pen.ink, 14), if is_right { GREEN } else { RED }, (share.sqrt() * 255.0) as u8);
    picture.rectangle([left, top], [side - 1; 2], color, u8::MAX);
    let text = match (100.0 * share).round() {
        _ if share == 0.0 && !is_right => return,
        0.0 if share > 0.0 => "\u{b7}".into(),
        percent => percent.to_string(),
    };
    write_centered(picture, pen.on(color), [left + side / 2, top + (side - pen.line()) / 2], &text);
}

/// `text`, to be read from the bottom up.
fn sideways(pen: Pen, text: &str) -> Picture {
    let [length, height] = [pen.width(text).max(1), pen.line()].map(|side| side as usize);
    let mut level = Picture::filled([length as u32, height as u32], pen.paper);
    pen.write(&mut level, [0, 0], text);
    let turned =
        (0..length * height).map(|index| level.pixels()[index % height * length + length - 1 - index / height]);
    Picture::new([height as u32, length as u32], turned.collect())
}
