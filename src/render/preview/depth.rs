//! The preview of a depth image.

use image::RgbImage;

use super::Request;
use crate::cloud::{Boxes, ClassNames};
use crate::error::Result;
use crate::geom::Camera;
use crate::memory;
use crate::ops::project::DepthImage;
use crate::render::detections::by_class;
use crate::render::overlay::{KeyStrip, Legend, Pen, caption, draw_tags, draw_wireframes};
use crate::render::paint::scale_over;
use crate::render::palette::{self, Ramp};
use crate::render::picture::{Picture, Rgb, mix};
use crate::render::view::Vector;
use crate::words::counted;

/// A narrower picture has no room for its caption.
const LEAST_WIDTH: u32 = 640;
/// A box's edge is cut off nearer to the camera than this.
const NEAREST_EDGE: f64 = 0.05;

/// `image` in color with `boxes` over it, below `unfiltered` if the occlusion filter made it from that.
/// A `photo` of the same size goes under it.
pub fn depth(
    request: &Request,
    camera: &Camera,
    image: &DepthImage,
    unfiltered: Option<&DepthImage>,
    boxes: Option<&Boxes>,
    photo: Option<&RgbImage>,
) -> Result<Picture> {
    memory::require(16 * image.depths().len() as u128, "the preview", "choose a smaller size")?;
    let fullest = unfiltered.unwrap_or(image);
    let filled: Vec<f64> = fullest.depths().iter().filter(|&&depth| depth > 0.0).map(|&depth| depth.into()).collect();
    let scale = scale_over(&[&filled], Ramp::Depth, request.color_range);
    let color = scale.colors();
    let [width, height] = image.size();
    let zoom = (1280 / width.max(height)).max(1);
    let size = [width * zoom, height * zoom];
    // The pixels of a sparse image are grown, or they would be too few to see.
    let spacing = (image.depths().len() / filled.len().max(1)).isqrt() as u32 * zoom;
    let dot = (spacing * if photo.is_some() { 3 } else { 4 } / 6).min(5).max(zoom);
    // Dots that close up would hide the photo.
    let opacity = if photo.is_some() && spacing < 2 * dot { 128 } else { u8::MAX };
    let pixel = |depth: f32, [x, y]: [u32; 2]| {
        let under = photo.map_or([0; 3], |photo| photo.get_pixel(x / zoom, y / zoom).0);
        if depth.is_finite() { mix(under, color(depth.into()), opacity) } else { under }
    };

    let pen = Pen::for_size([size[0].max(LEAST_WIDTH), size[0].max(size[1])]);
    let [above, below] = [2, 4].map(|lines| lines * pen.line() as u32);
    let mut panels =
        vec![(fullest, &*request.title, format!("{width}x{height}, {} filled", counted(filled.len(), "pixel")))];
    if unfiltered.is_some() {
        panels.push((image, "", format!("{} left by the visibility filter", counted(image.filled(), "pixel"))));
    }
    let panel_size = [size[0].max(LEAST_WIDTH), above + size[1]];
    let locate = |place: Vector| {
        let [u, v, depth] = camera.project(place.into());
        (depth > NEAREST_EDGE).then_some([u, v].map(|pixels| pixels * f64::from(zoom)))
    };
    let box_pen = Pen::for_size([size[0], size[0] * 3 / 4]);
    let mut wireframes = boxes.map_or(Vec::new(), |boxes| by_class(boxes, &ClassNames::default()));
    wireframes.retain(|wireframe| wireframe.bounds(size, box_pen, &locate).is_some());
    if photo.is_none() {
        // Depth then fills the picture with every hue, so boxes are white.
        wireframes = wireframes.into_iter().map(|wireframe| wireframe.recolored(palette::LIGHT)).collect();
    }
    let height_above_keys = panel_size[1] * panels.len() as u32 + below;
    let keys = KeyStrip::new(&Legend::None, &wireframes, pen, [panel_size[0], height_above_keys]);
    let mut picture = Picture::filled([panel_size[0], height_above_keys + keys.height()], palette::DARK);
    for (index, (image, title, facts)) in (0..).zip(panels) {
        let mut view = colorize(image, zoom, dot, &pixel);
        draw_wireframes(&mut view, box_pen, &wireframes, &locate);
        draw_tags(&mut view, box_pen, &wireframes, &locate, Vec::new());
        let mut header = Picture::filled([panel_size[0], above], palette::DARK);
        caption(&mut header, pen, title, &facts);
        picture.paste(&header, [0, index * panel_size[1]]);
        picture.paste(&view, [(panel_size[0] - size[0]) / 2, index * panel_size[1] + above]);
    }
    let mut footer = Picture::filled([panel_size[0], below], palette::DARK);
    Legend::Bar { title: "depth".into(), scale }.draw_bar(&mut footer, pen);
    picture.paste(&footer, [0, height_above_keys - below]);
    keys.draw(&mut picture);
    Ok(picture)
}

/// `image` at `zoom` times its size, with each filled pixel as a square of side `dot`. The nearest wins.
/// `pixel` gives the color of a depth, which is infinite for none, at a column and a row.
fn colorize(image: &DepthImage, zoom: u32, dot: u32, pixel: &dyn Fn(f32, [u32; 2]) -> Rgb) -> Picture {
    let [width, height] = image.size().map(|side| side * zoom);
    let mut nearest = vec![f32::INFINITY; width as usize * height as usize];
    let span = |pixel: u32, side: u32| {
        let first = (pixel * zoom).saturating_sub((dot - zoom) / 2);
        first as usize..(first + dot).min(side) as usize
    };
    for (index, &depth) in (0..).zip(image.depths()).filter(|(_, depth)| **depth > 0.0) {
        for row in span(index / image.size()[0], height) {
            let covered = &mut nearest[row * width as usize..][span(index % image.size()[0], width)];
            covered.iter_mut().for_each(|nearest| *nearest = nearest.min(depth));
        }
    }
    let pixels = (0..).zip(nearest).map(|(index, depth)| pixel(depth, [index % width, index / width]));
    Picture::new([width, height], pixels.collect())
}
