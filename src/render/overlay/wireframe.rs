//! Boxes as wireframes, with their heading.

use super::pen::Pen;
use crate::geom::OrientedBox;
use crate::render::picture::{Area, Picture, Rgb, Spot, Stroke};
use crate::render::view::{SceneStats, Vector, extremes};

const EDGES: [[usize; 2]; 12] =
    [[0, 1], [1, 2], [2, 3], [3, 0], [4, 5], [5, 6], [6, 7], [7, 4], [0, 4], [1, 5], [2, 6], [3, 7]];

/// Gives the spot of a place, or None behind the camera.
pub type Locate<'a> = &'a dyn Fn(Vector) -> Option<Spot>;

/// One box as it is to be drawn.
#[derive(Clone)]
pub struct Wireframe {
    pub shape: OrientedBox,
    pub color: Rgb,
    pub style: Style,
    /// Whether it is bolder than the others, over them, and the first to get its tag.
    pub stands_out: bool,
    pub tag: String,
    /// Its entry in the legend, if it has one.
    pub key: String,
}

/// The kinds of line, from the bottom up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Style {
    /// For context: thin, and with no heading.
    Faint,
    /// Thin and dashed, in the color of text, and with no heading.
    Reference,
    Solid,
    Dashed,
}

impl Wireframe {
    pub fn new(shape: OrientedBox, color: Rgb) -> Self {
        Self { shape, color, style: Style::Solid, stands_out: false, tag: String::new(), key: String::new() }
    }

    /// The faint outline of the bounds of the sampled points.
    pub fn around(stats: &SceneStats) -> Self {
        let spans = [0, 1, 2].map(|axis| extremes(stats.points.iter().map(|point| point[axis] + stats.origin[axis])));
        let (center, size) = (spans.map(|[low, high]| (low + high) / 2.0), spans.map(|[low, high]| high - low));
        Self::faint(OrientedBox { center, size, heading: 0.0 }, [160; 3])
    }

    pub fn faint(shape: OrientedBox, color: Rgb) -> Self {
        Self { style: Style::Faint, ..Self::new(shape, color) }
    }

    /// In a color that says something other than its class, and so with no entry in the legend.
    pub fn recolored(self, color: Rgb) -> Self {
        Self { color, key: String::new(), ..self }
    }

    pub fn corners(&self) -> [Vector; 8] {
        self.shape.corners().map(Vector::from)
    }

    pub(super) fn stroke(&self, pen: Pen) -> Stroke {
        let solid = Stroke::solid(self.color, pen.stroke(if self.stands_out { 2.8 } else { 1.8 }));
        match self.style {
            Style::Faint => Stroke { width: pen.stroke(1.0), opacity: 120, ..solid },
            Style::Reference => Stroke { dash: pen.stroke(7.0), ..Stroke::solid(pen.ink, pen.stroke(1.2)) },
            Style::Solid => solid,
            Style::Dashed => Stroke { dash: pen.stroke(10.0), ..solid },
        }
    }

    /// The pixels around it in a picture of `size`, if it is in view.
    pub fn bounds(&self, size: [u32; 2], pen: Pen, locate: Locate) -> Option<Area> {
        let spots: Vec<Spot> = self.lines(locate).flatten().collect();
        let [columns, rows] = [0, 1].map(|axis| extremes(spots.iter().map(|spot| spot[axis].clamp(-1e9, 1e9))));
        let [start, end] = [0, 1].map(|end| [columns[end], rows[end]].map(|at| at.round() as i64));
        let area = (!spots.is_empty()).then(|| Area { start, end }.grown(self.stroke(pen).width as i64 / 2 + 2));
        area?.within(Area::new([0, 0], size.map(i64::from)))
    }

    /// The edges, and for the heading an arrowhead on the top face that touches the front.
    fn lines(&self, locate: Locate) -> impl Iterator<Item = [Spot; 2]> {
        let corners = self.corners();
        let tip = (corners[4] + corners[7]) / 2.0;
        let back = (corners[5] - corners[4]) * (0.7 * self.shape.size[1] / self.shape.size[0]).min(1.0);
        let arrow = (self.style >= Style::Solid).then_some([[corners[4] + back, tip], [corners[7] + back, tip]]);
        let segments =
            EDGES.map(|edge| edge.map(|corner| corners[corner])).into_iter().chain(arrow.into_iter().flatten());
        segments.filter_map(move |segment| visible_part(segment, locate))
    }
}

/// Draws `boxes` over everything else.
pub fn draw_wireframes(picture: &mut Picture, pen: Pen, boxes: &[Wireframe], locate: Locate) {
    let mut boxes: Vec<&Wireframe> = boxes.iter().collect();
    boxes.sort_by_key(|wireframe| (wireframe.stands_out, wireframe.style));
    let faint = boxes.partition_point(|wireframe| wireframe.style == Style::Faint);
    let is_crowded = boxes[faint..].iter().filter(|wireframe| wireframe.style >= Style::Solid).count() > 100;
    let stroke = |wireframe: &Wireframe| match wireframe.stroke(pen) {
        stroke if wireframe.style == Style::Faint && faint > 1000 => Stroke { opacity: 40, ..stroke },
        stroke if is_crowded => Stroke { width: (stroke.width * 2.0 / 3.0).max(1.0), ..stroke },
        stroke => stroke,
    };
    // A casing in the background's color sets a line off from points of any color.
    let casing = |stroke: Stroke| Stroke { opacity: 90, ..Stroke::solid(pen.paper, stroke.width + pen.stroke(2.0)) };
    let cased = if picture.alpha().is_some() || is_crowded { &[] } else { &boxes[faint..] };
    let mut draw =
        |wireframe: &Wireframe, stroke| wireframe.lines(locate).for_each(|[from, to]| picture.line(from, to, stroke));
    boxes[..faint].iter().for_each(|wireframe| draw(wireframe, stroke(wireframe)));
    cased.iter().for_each(|wireframe| draw(wireframe, casing(stroke(wireframe))));
    boxes[faint..].iter().for_each(|wireframe| draw(wireframe, stroke(wireframe)));
}

/// The spots of a segment's ends, once any part of it behind the camera is cut off.
fn visible_part([from, to]: [Vector; 2], locate: Locate) -> Option<[Spot; 2]> {
    let (start, mut projected, mut unseen) = match [locate(from), locate(to)] {
        [Some(start), Some(end)] => return Some([start, end]),
        [Some(start), None] => (start, from, to),
        [None, Some(start)] => (start, to, from),
        [None, None] => return None,
    };
    for _ in 0..12 {
        let middle = (projected + unseen) / 2.0;
        *(if locate(middle).is_some() { &mut projected } else { &mut unseen }) = middle;
    }
    Some([start, locate(projected)?])
}
