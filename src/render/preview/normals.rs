//! The preview of normals.

use super::Request;
use super::clouds::{HALF, join};
use crate::cloud::Positions;
use crate::error::Result;
use crate::geom::{Point, is_finite};
use crate::ops::normals::Normals;
use crate::render::figure::Figure;
use crate::render::options::RenderOptions;
use crate::render::overlay::Legend;
use crate::render::paint::{Painting, scale_over};
use crate::render::palette::{self, Ramp};
use crate::render::picture::{Picture, Rgb};
use crate::render::splat::Splat;
use crate::render::view::{SceneStats, Stage};

/// Each point in the color of its normal, as in a normal map, beside its curvature.
pub fn normals(request: &Request, positions: &Positions, normals: &Normals) -> Result<Picture> {
    let stage = Stage::new(SceneStats::of(positions), &[], &RenderOptions { size: HALF, ..request.options() });
    let mut keys = Vec::new();
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        for (sign, value) in [('+', 1.0), ('-', -1.0)] {
            let direction = std::array::from_fn(|index| if index == axis { value } else { 0.0 });
            keys.push((format!("{sign}{name}"), color(direction)));
        }
    }
    let lacks_one = |(&point, &vector): (&Point, &Point)| is_finite(point) && !is_finite(vector);
    keys.extend(positions.points().iter().zip(&normals.vectors).any(lacks_one).then(|| ("none".into(), palette::GRAY)));
    let splats = normals.vectors.iter().map(|&vector| Splat::new(color(vector))).collect();
    let directions = Painting::by_row(splats, Legend::Keys { title: "normal".into(), keys });

    let curvature: Vec<_> = normals.curvature.iter().copied().map(f64::from).collect();
    let scale = scale_over(&[&curvature], Ramp::Viridis, request.color_range);
    let mut right = Figure::new(stage.clone(), Painting::by_number("curvature", &curvature, scale), positions);
    right.stage.options.title.clear();
    join([(Figure::new(stage, directions, positions), positions), (right, positions)])
}

fn color(vector: Point) -> Rgb {
    if is_finite(vector) { vector.map(|component| (127.5 * (component + 1.0)).round() as u8) } else { palette::GRAY }
}
