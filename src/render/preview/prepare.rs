//! Previews of the commands that prepare data.

use super::Request;
use crate::cloud::{Cloud, Positions};
use crate::device::Device;
use crate::error::Result;
use crate::geom::{OrientedBox, Point, is_finite};
use crate::render::figure::Figure;
use crate::render::options::{Coloring, RenderOptions, Up};
use crate::render::overlay::{Legend, Wireframe};
use crate::render::paint::Painting;
use crate::render::palette::{self, class_color};
use crate::render::picture::{Picture, Rgb};
use crate::render::splat::Splat;
use crate::render::view::{SceneStats, Stage, Vector, percentiles};
use crate::words::{count, counted};

/// For the tests of a filter in turn, if they drop so few points that gray would hide them.
const RARE: [Rgb; 3] = [palette::RED, [255, 196, 64], [200, 128, 255]];
/// Neighboring blocks differ by 1, 4, 5 or 6 in this many colors.
const BLOCK_COLORS: u64 = 17;

/// The points that were kept in green. `tests` has the name of each in turn, with the rows that it left.
pub fn filtered(request: &Request, cloud: &Cloud, tests: &[(String, Vec<u32>)]) -> Result<Picture> {
    let positions = Positions::of(cloud);
    let (mut splats, mut keys) = (vec![Splat::new(palette::GREEN); cloud.len()], Vec::new());
    let (mut rare, mut kept) = (RARE.into_iter().cycle(), cloud.len());
    let mut before = &Vec::from_iter(0..cloud.len() as u32);
    for (name, left) in tests {
        let dropped = before.len() - left.len();
        let is_rare = dropped * 10 < left.len();
        let color =
            rare.next().filter(|_| is_rare).unwrap_or(palette::GRAY.map(|level| level - 16 * (keys.len() % 3) as u8));
        let mut passed = left.iter().peekable();
        for &row in before.iter().filter(|row| passed.next_if_eq(row).is_none()) {
            splats[row as usize] = Splat::scaled(color, if is_rare { 1.5 } else { 0.8 });
        }
        // Points that are not finite cannot be drawn.
        let is_drawn = !name.is_empty() && dropped > 0;
        keys.extend(is_drawn.then(|| (format!("{} by {name}", count(dropped)), color)));
        (before, kept) = (left, left.len());
    }
    keys.insert(0, ("kept".into(), palette::GREEN));
    let facts = format!("{} of {} kept", count(kept), counted(cloud.len(), "point"));
    by_row(&positions, &request.options(), splats, keys, facts)
}

/// Each of the blocks in a color unlike its neighbors', and the points that are in none in gray.
pub fn blocks<'a>(
    request: &Request,
    cloud: &Cloud,
    blocks: impl ExactSizeIterator<Item = (&'a [u32; 2], &'a Vec<u32>)>,
) -> Result<Picture> {
    let mut splats = vec![Splat::new(palette::GRAY); cloud.len()];
    let mut is_left: Vec<_> = (0..cloud.len()).map(|row| cloud.is_finite(row)).collect();
    let facts = format!("{} in {}", counted(cloud.len(), "point"), counted(blocks.len(), "block"));
    for (&[i, j], rows) in blocks {
        let color = class_color(1 + ((u64::from(i) + 5 * u64::from(j)) % BLOCK_COLORS) as i64);
        for &row in rows {
            (splats[row as usize], is_left[row as usize]) = (Splat::new(color), false);
        }
    }
    let keys = Vec::from_iter(is_left.contains(&true).then(|| ("in no block".into(), palette::GRAY)));
    let options = RenderOptions { up: request.up.or(Some(Up::Z)), ..request.options() };
    by_row(&Positions::of(cloud), &options, splats, keys, facts)
}

fn by_row(
    positions: &Positions,
    options: &RenderOptions,
    splats: Vec<Splat>,
    keys: Vec<(String, Rgb)>,
    facts: String,
) -> Result<Picture> {
    let painting = Painting::by_row(splats, Legend::Keys { title: String::new(), keys });
    let figure = Figure::new(Stage::new(SceneStats::of(positions), &[], options), painting, positions);
    Figure { facts, ..figure }.draw(&Device::Cpu, positions)
}

/// `whole` in the colors of `field`. It was joined from inputs of these `sizes`, and all of them are in the picture:
/// one that the bulk's camera would miss is outlined.
pub fn merged(request: &Request, whole: &Cloud, field: &str, sizes: &[usize]) -> Result<Picture> {
    let positions = Positions::of(whole);
    let mut stage = Stage::new(SceneStats::of(&positions), &[], &request.options());
    let mut rest = positions.points();
    let parts = sizes.iter().filter_map(|&size| bulk(rest.split_off(..size)?, positions.origin()));
    let is_cut = |shape: &OrientedBox| {
        stage.clip_planes.removes((Vector::from(shape.center) - stage.stats.origin).cast().into())
    };
    let is_missed = |shape: &OrientedBox| {
        let is_inside =
            |spot: [f64; 2]| (0..2).all(|axis| (0.0..stage.options.size[axis].into()).contains(&spot[axis]));
        is_cut(shape) || !stage.locate(shape.center.into()).is_some_and(is_inside)
    };
    let missed: Vec<_> = parts.filter(is_missed).collect();
    let outlines: Vec<_> = missed.iter().map(|&shape| Wireframe::faint(shape, [200; 3])).collect();
    if !missed.is_empty() {
        let options = RenderOptions { up: Some(stage.up), cutaway: Some(false), ..request.options() };
        stage = Stage::new(stage.stats, &outlines, &options);
    }
    let painting = Painting::new(whole, &Coloring::Field(field.into()), &stage)?;
    Figure { boxes: outlines, ..Figure::new(stage, painting, &positions) }.draw(&Device::Cpu, &positions)
}

/// The box around nearly all of `points`, or `None` if none is finite.
fn bulk(points: &[Point], origin: [f64; 3]) -> Option<OrientedBox> {
    let finite = points.iter().filter(|&&point| is_finite(point));
    let sample: Vec<_> = finite.step_by(points.len().div_ceil(256).max(1)).collect();
    let spans = [0, 1, 2].map(|axis| {
        let mut places: Vec<_> = sample.iter().map(|point| f64::from(point[axis]) + origin[axis]).collect();
        percentiles(&mut places, if sample.len() < 100 { [0.0, 1.0] } else { [0.01, 0.99] })
    });
    let (center, size) = (spans.map(|[low, high]| (low + high) / 2.0), spans.map(|[low, high]| high - low));
    (!sample.is_empty()).then_some(OrientedBox { center, size, heading: 0.0 })
}
