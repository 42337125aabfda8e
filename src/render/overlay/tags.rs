//! Placing the tags of boxes where they hide no box and no other text.

use super::pen::Pen;
use super::wireframe::{Locate, Wireframe};
use crate::render::palette::ink_on;
use crate::render::picture::{Area, Picture};

/// More tags than this would hide the scene.
const MAX_TAGS: usize = 24;

/// Puts each tag against a side of its box, clear of every box and of `taken`. One that finds no room is left out.
/// If there are too many, so are those that the legend stands in for.
pub fn draw_tags(picture: &mut Picture, pen: Pen, boxes: &[Wireframe], locate: Locate, mut taken: Vec<Area>) {
    let whole = Area::new([0, 0], picture.size().map(i64::from));
    let in_view = |wireframe| Some((wireframe, Wireframe::bounds(wireframe, picture.size(), pen, locate)?));
    let mut boxes: Vec<_> = boxes.iter().filter_map(in_view).collect();
    taken.extend(boxes.iter().map(|&(_, bounds)| bounds));
    boxes.retain(|(wireframe, _)| !wireframe.tag.is_empty());
    if boxes.len() > MAX_TAGS {
        boxes.retain(|(wireframe, _)| wireframe.stands_out || wireframe.key.is_empty());
    }
    boxes.sort_by_key(|(wireframe, _)| !wireframe.stands_out);
    let pen = pen.smaller();
    for (wireframe, bounds) in boxes.into_iter().take(MAX_TAGS) {
        let (text, line) = (pen.shorten(&wireframe.tag, 16 * pen.line()), pen.line());
        let size = [pen.width(&text) + line / 2, line];
        let is_free =
            |area: &Area| area.within(whole) == Some(*area) && taken.iter().all(|other| area.within(*other).is_none());
        let Some(area) = places_around(bounds, size).find(is_free) else { continue };
        picture.rectangle(area.start, size, wireframe.color, u8::MAX);
        pen.in_ink(ink_on(wireframe.color)).write(picture, [area.start[0] + line / 4, area.start[1]], &text);
        taken.push(area.grown(2));
    }
}

/// The areas of `size` that touch `bounds`: above, below, right and left; first centered, then flush with an end.
fn places_around(bounds: Area, size: [i64; 2]) -> impl Iterator<Item = Area> {
    let Area { start, end } = bounds;
    [1, 0, 2].into_iter().flat_map(move |halves| {
        let [x, y] = [0, 1].map(|axis| start[axis] + (end[axis] - start[axis] - size[axis]) * halves / 2);
        [[x, start[1] - size[1]], [x, end[1]], [end[0], y], [start[0] - size[0], y]]
            .map(|corner| Area::new(corner, size))
    })
}
