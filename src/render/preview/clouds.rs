//! Previews of the operators on clouds.

use super::Request;
use crate::cloud::{Cloud, NO_ROW, Positions, Summary};
use crate::device::Device;
use crate::error::Result;
use crate::geom::{Point, distance_squared};
use crate::ops::compare::{CompareOptions, Comparison, compare};
use crate::render::compose;
use crate::render::figure::{Figure, Grid, draw_panels};
use crate::render::options::{Coloring, RenderOptions, Up};
use crate::render::overlay::{Legend, number};
use crate::render::paint::{Painting, scale_over, varies};
use crate::render::palette::{self, Ramp, THRESHOLD_SHARE, class_color};
use crate::render::panels::SharedStage;
use crate::render::picture::{Picture, Rgb};
use crate::render::splat::{Points, Splat};
use crate::render::view::{SceneStats, Stage, Vector};
use crate::words::counted;

/// The size of each half of a picture of two clouds.
pub(super) const HALF: [u32; 2] = [900, 760];

/// The default picture of `cloud`.
pub fn plain(request: &Request, cloud: &Cloud) -> Result<Picture> {
    let positions = Positions::of(cloud);
    compose(cloud, &positions, None, &request.options())?.draw(&Device::Cpu, &positions)
}

/// `input` beside `result`, each of whose points is a `noun`, under one camera and in the same colors.
pub fn beside(request: &Request, input: &Cloud, result: &Cloud, noun: &str) -> Result<Picture> {
    let (before, after) = Positions::of_pair(input, result);
    let stage = Stage::new(SceneStats::of(&before), &[], &RenderOptions { size: HALF, ..request.options() });
    let [old, new] = paint_pair([input, result], &Coloring::Auto, &stage)?;
    let left = Figure::new(stage.clone(), old, &before);
    let mut right = thinned(stage, new, &after, left.point_size);
    right.stage.options.title.clear();
    right.facts = counted(after.finite_count(), noun);
    join([(left, &before), (right, &after)])
}

/// `before` beside `after`, each framed by itself, and both with the same axis up so that a turn shows.
pub fn moved(request: &Request, before: &Cloud, after: &Cloud) -> Result<Picture> {
    let half = |title: &str, cloud: &Cloud, positions| {
        let up = request.up.or(Some(Up::Z));
        let options = RenderOptions { size: HALF, up, title: title.into(), ..request.options() };
        let mut figure = compose(cloud, positions, None, &options)?;
        if let Some(Summary { mean: [x, y, z], .. }) = Summary::of(cloud) {
            figure.facts += &format!(" around {x:.2}, {y:.2}, {z:.2}").replace("-0.00", "0.00");
        }
        Ok((figure, positions))
    };
    let [old, new] = [before, after].map(Positions::of);
    join([half(&request.title, before, &old)?, half("result", after, &new)?])
}

/// The places of those among `clouds` that a [`sheet`] has room for, evenly spread.
pub fn on_sheet(clouds: usize) -> Vec<usize> {
    let shown = clouds.min(12);
    (0..shown).map(|tile| tile * clouds / shown).collect()
}

/// Each named cloud in a tile of its own, four to a row.
pub fn sheet(request: &Request, clouds: &[(String, Cloud)]) -> Result<Picture> {
    const TILE: [u32; 2] = [480, 400];
    if clouds.is_empty() {
        return Ok(Picture::filled(TILE, palette::DARK));
    }
    let positions: Vec<Positions> = clouds.iter().map(|(_, cloud)| Positions::of(cloud)).collect();
    let mut tiles = Vec::new();
    for ((name, cloud), positions) in clouds.iter().zip(&positions) {
        let options = RenderOptions { size: TILE, title: name.clone(), ..request.options() };
        tiles
            .push((compose(cloud, positions, None, &options)?, Points::InHostMemory(&Device::Cpu, positions.points())));
    }
    draw_panels(Grid::of(tiles.len(), TILE), tiles)
}

/// `source` beside `result`, colored by one of the fields that was carried over: a category if there is one.
pub fn interpolated(request: &Request, source: &Cloud, result: &Cloud) -> Result<Picture> {
    let (after, before) = Positions::of_pair(result, source);
    let options = RenderOptions { size: HALF, title: "result".into(), ..request.options() };
    let stage = Stage::new(SceneStats::of(&after), &[], &options);
    let carried = || source.attributes().filter(|field| result.field(&field.name).is_some());
    let shown =
        carried().find(|field| field.is_category()).or_else(|| carried().next().filter(|_| !has_colors(source)));
    let coloring = shown.map_or(Coloring::Auto, |field| Coloring::Field(field.name.clone()));
    let [old, new] = paint_pair([source, result], &coloring, &stage)?;
    let right = Figure::new(stage.clone(), new, &after);
    let mut left = thinned(stage, old, &before, right.point_size);
    left.stage.options.title.clone_from(&request.title);
    join([(left, &before), (right, &after)])
}

/// Each group in a color of its own, with the rest of `cloud` in gray. `neighbors` holds equally many rows for
/// each of `centers`, with [`NO_ROW`] for none.
pub fn groups(request: &Request, cloud: &Cloud, centers: &[[f64; 3]], neighbors: &[u32]) -> Result<Picture> {
    // Beyond this many, the centers would hide their groups.
    const MOST_CENTERS: usize = 2048;
    const DISTINCT_COLORS: usize = 23;
    let positions = Positions::of(cloud);
    let origin = Vector::from(positions.origin());
    let centers: Vec<Point> = centers.iter().map(|&center| (Vector::from(center) - origin).cast().into()).collect();
    let group_size = (neighbors.len() / centers.len().max(1)).max(1);
    // With as many groups as points every point is in many, so only some are shown.
    let step = if neighbors.len() > 8 * cloud.len() || centers.len() > cloud.len() / 2 { group_size } else { 1 };
    let shown = || centers.iter().zip(neighbors.chunks(group_size)).step_by(step);

    let mut owners = vec![(f32::INFINITY, None); cloud.len()];
    for (group, (&center, members)) in shown().enumerate() {
        for row in members.iter().filter(|&&row| row != NO_ROW).map(|&row| row as usize) {
            let distance = distance_squared(center, positions.points()[row]);
            if distance < owners[row].0 {
                owners[row] = (distance, Some(class_color((group % DISTINCT_COLORS) as i64)));
            }
        }
    }
    let splat = |&(_, color): &(f32, Option<Rgb>)| color.map_or(Splat::scaled(palette::GRAY, 0.9), Splat::new);
    let mut splats: Vec<Splat> = owners.iter().map(splat).collect();
    let mut points = positions.points().to_vec();

    let stage = Stage::new(SceneStats::of(&positions), &[], &request.options());
    let point_size = stage.point_size(stage.stats.spacing());
    let mut keys = vec![("in a group".into(), class_color(1)), ("in none".into(), palette::GRAY)];
    if shown().len() <= MOST_CENTERS {
        // A center is lifted toward the camera, so that its own group does not bury it.
        let lift = stage.axes[2] * (-2.0 * f64::from(point_size) / stage.pixels_per_unit);
        points.extend(shown().map(|(&center, _)| Point::from((Vector::from(center.map(f64::from)) + lift).cast())));
        splats.resize(points.len(), Splat::scaled([255; 3], (3.5 / point_size).max(0.6)));
        keys.insert(0, ("center".into(), [255; 3]));
    }
    let mut figure =
        Figure::new(stage, Painting::by_row(splats, Legend::Keys { title: String::new(), keys }), &positions);
    figure.facts += &format!(", {} of up to {group_size}", counted(centers.len(), "group"));
    if step > 1 {
        figure.facts += &format!(", 1 in {step} shown");
    }
    figure.draw_from(Points::InHostMemory(&Device::Cpu, &points))
}

/// The prediction beside the truth, each in the colors of its distance to the other. Their scale follows from the
/// `threshold` alone, so that pictures of different shapes can be compared.
pub fn distances(
    request: &Request,
    [prediction, truth]: [&Positions; 2],
    result: &Comparison,
    threshold: f64,
) -> Result<Picture> {
    let ways = [result, &compare(&Device::Cpu, truth.points(), prediction.points(), &CompareOptions { threshold })?];
    let distances = ways.map(|way| Vec::from_iter(way.distances.iter().map(|&distance| f64::from(distance))));
    // Only a scale that starts at zero has its change of hue at the threshold.
    let ramp = if request.color_range.is_some() { Ramp::Viridis } else { Ramp::Error };
    let range = request.color_range.unwrap_or([0.0, threshold / THRESHOLD_SHARE]);
    let scale = scale_over(&[&distances[0], &distances[1]], ramp, Some(range));
    let shared = SharedStage::new(&[prediction, truth], 1, &[], &RenderOptions { size: HALF, ..request.options() });
    let half = |index: usize, title: &str, metric: &str| {
        let mut figure =
            shared.figure(index, title, Painting::by_number("distance to the other cloud", &distances[index], scale));
        let farthest = distances[index].iter().copied().fold(0.0, f64::max);
        figure.facts += &format!(", {metric} {:.3}, farthest {}", ways[index].precision, number(farthest, 0.0));
        figure
    };
    join([(half(0, &request.title, "precision"), prediction), (half(1, "truth", "recall"), truth)])
}

fn has_colors(cloud: &Cloud) -> bool {
    cloud.colors().is_some_and(|colors| varies(&colors))
}

/// A figure of fewer points than `stage` was framed on, drawn with gaps so that they read as separate.
fn thinned(stage: Stage, painting: Painting, positions: &Positions, full_size: f32) -> Figure {
    let point_size = stage.point_size(0.35 * SceneStats::of(positions).spacing()).min(11.0).max(full_size.min(5.0));
    Figure { point_size, ..Figure::new(stage, painting, positions) }
}

fn paint_pair(clouds: [&Cloud; 2], coloring: &Coloring, stage: &Stage) -> Result<[Painting; 2]> {
    let mut paintings = Painting::alike(&clouds, coloring, stage)?;
    Ok([paintings.remove(0), paintings.remove(0)])
}

/// Two figures of the size [`HALF`], side by side.
pub(super) fn join(halves: [(Figure, &Positions); 2]) -> Result<Picture> {
    let panels = halves.map(|(figure, positions)| (figure, Points::InHostMemory(&Device::Cpu, positions.points())));
    draw_panels(Grid::of(2, HALF), panels.into())
}
