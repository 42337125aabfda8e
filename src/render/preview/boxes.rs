//! Previews of the operators on boxes.

use super::Request;
use crate::cloud::{Boxes, ClassNames, Cloud, NO_ROW, Positions};
use crate::device::Device;
use crate::error::Result;
use crate::render::detections::by_class;
use crate::render::figure::Figure;
use crate::render::options::{RenderOptions, View};
use crate::render::overlay::{Legend, Wireframe, number};
use crate::render::paint::Painting;
use crate::render::palette::{self, Ramp, Scale};
use crate::render::picture::Picture;
use crate::render::splat::{Points, Splat};
use crate::render::view::{SceneStats, Stage, Vector};
use crate::words::{count, counted};

/// The points that were kept in color, and the others in gray. `owners` has each row's box, or [`NO_ROW`].
pub fn crop(request: &Request, cloud: &Cloud, boxes: &Boxes, owners: &[u32], outside: bool) -> Result<Picture> {
    let positions = Positions::of(cloud);
    let wireframes = by_class(boxes, &ClassNames::default());
    let stage = Stage::new(SceneStats::of(&positions), &wireframes, &request.options());
    let splat = |&owner: &u32| Splat::new(if (owner == NO_ROW) == outside { palette::GREEN } else { palette::GRAY });
    let legend = Legend::keys([("kept", palette::GREEN), ("dropped", palette::GRAY)]);
    let painting = Painting::by_row(owners.iter().map(splat).collect(), legend);
    let mut figure = Figure { boxes: wireframes, ..Figure::new(stage, painting, &positions) };
    let inside = owners.iter().filter(|&&owner| owner != NO_ROW).count();
    let (kept, side) =
        if outside { (positions.finite_count().saturating_sub(inside), "outside") } else { (inside, "inside") };
    figure.facts = format!("{} {side} {}", counted(kept, "point"), counted(boxes.len(), "box"));
    figure.draw(&Device::Cpu, &positions)
}

/// The boxes of the rows `kept` over those that were dropped, from above.
pub fn nms(request: &Request, boxes: &Boxes, kept: &[u32]) -> Result<Picture> {
    let all = by_class(boxes, &ClassNames::default());
    let mut is_kept = vec![false; all.len()];
    kept.iter().for_each(|&row| is_kept[row as usize] = true);
    let winners = kept.iter().map(|&row| all[row as usize].clone().recolored(palette::GREEN));
    let losers = all.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept);
    let wireframes =
        winners.chain(losers.map(|(wireframe, _)| Wireframe::faint(wireframe.shape, palette::RED))).collect();
    let legend = Legend::keys([("kept", palette::GREEN), ("dropped", palette::RED)]);
    plan(request, wireframes, legend, format!("{} kept of {}", count(kept.len()), counted(boxes.len(), "box")))
}

/// The boxes of `a`, colored and tagged by their `overlaps`, over those of `b`, from above.
pub fn iou(request: &Request, a: &Boxes, b: &Boxes, overlaps: &[f32]) -> Result<Picture> {
    let [low, high] = request.color_range.unwrap_or([0.0, 1.0]);
    let scale = Scale::new(Ramp::Viridis, low, high).showing(overlaps.iter().map(|&overlap| overlap.into()));
    let color = scale.colors();
    let scored =
        by_class(a, &ClassNames::default()).into_iter().zip(overlaps.iter().map(|&overlap| f64::from(overlap)));
    let scored = scored.map(|(wireframe, iou)| Wireframe { tag: number(iou, 1.0), ..wireframe.recolored(color(iou)) });
    let others = b.shapes().iter().map(|&shape| Wireframe::faint(shape, palette::WHITE));
    let facts = format!("{} in color, against {} in gray", counted(a.len(), "box"), count(b.len()));
    plan(request, scored.chain(others).collect(), Legend::Bar { title: "IoU".into(), scale }, facts)
}

fn plan(request: &Request, boxes: Vec<Wireframe>, legend: Legend, facts: String) -> Result<Picture> {
    let origin = boxes.first().map_or(Vector::zeros(), |wireframe| wireframe.shape.center.into());
    let options = RenderOptions { view: request.view.unwrap_or(View::Top), ..request.options() };
    let stage = Stage::new(SceneStats::empty(origin), &boxes, &options);
    let figure = Figure { stage, painting: Painting::by_row(Vec::new(), legend), point_size: 1.0, boxes, facts };
    figure.draw_from(Points::InHostMemory(&Device::Cpu, &[]))
}
