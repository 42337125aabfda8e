//! Pictures of clouds and boxes, with no display.
//!
//! The host frames a camera on a sample of the points and chooses colors; either device splats and shades them;
//! the host adds boxes and text.

pub mod chart;
mod color_names;
mod detections;
mod figure;
mod options;
mod overlay;
mod paint;
mod palette;
mod panels;
mod picture;
pub mod preview;
mod splat;
mod view;

pub use color_names::{Background, parse_background, parse_coloring};
use detections::Detections;
pub use detections::shown_rows;
use figure::Figure;
pub use options::{Coloring, RenderOptions, Up, View};
use overlay::Wireframe;
use paint::Painting;
pub use panels::{panels_size, render_panels};
pub use picture::Picture;
use view::{SceneStats, Stage};

use crate::cloud::{Boxes, Cloud, Positions};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::geom::Point;
use crate::gpu::{Buffer, Gpu};
use crate::parallel::with_spin_wait;

/// Draws `cloud`, and `boxes` over it. Every device gives the same pixels.
///
/// ```
/// use pcproc::{Cloud, Device, RenderOptions, View, render};
///
/// let cloud = Cloud::from_points(&[[0.0, 0.0, 0.0], [1.0, 0.0, 0.5], [0.0, 1.0, 1.0]])?;
/// let mut options = RenderOptions::default();
/// options.size = [320, 240];
/// options.view = View::Top;
/// let picture = render(&Device::Cpu, &cloud, None, &options)?;
/// assert_eq!(picture.pixels().len(), 320 * 240);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn render(device: &Device, cloud: &Cloud, boxes: Option<&Boxes>, options: &RenderOptions) -> Result<Picture> {
    options.validate()?;
    with_spin_wait(cloud.len(), || {
        let positions = Positions::of(cloud);
        require_points(&positions)?;
        compose(cloud, &positions, boxes, options)?.draw(device, &positions)
    })
}

/// [`render`] for valid options, with the cloud's positions on the GPU already as `points`.
pub fn render_resident(
    gpu: &Gpu,
    cloud: &Cloud,
    positions: &Positions,
    points: &Buffer<Point>,
    options: &RenderOptions,
) -> Result<Picture> {
    compose(cloud, positions, None, options)?.draw_from(splat::Points::Resident(gpu, points))
}

fn require_points(positions: &Positions) -> Result<()> {
    if positions.finite_count() > 0 {
        return Ok(());
    }
    let cause = if positions.points().is_empty() { "has no points" } else { "has no point with finite coordinates" };
    Err(Error::input(cause, "there is nothing to draw, so check what wrote it"))
}

fn compose(cloud: &Cloud, positions: &Positions, boxes: Option<&Boxes>, options: &RenderOptions) -> Result<Figure> {
    let stats = SceneStats::of(positions);
    let Detections { mut wireframes, facts } = Detections::new(boxes, options)?;
    // So few points make no surface, and only a frame around them gives a sense of depth.
    if boxes.is_none() && options.truth.is_none() && (2..=200).contains(&stats.points.len()) && options.annotate {
        wireframes.push(Wireframe::around(&stats));
    }
    let stage = Stage::new(stats, &wireframes, options);
    let painting = Painting::new(cloud, &options.color, &stage)?;
    let mut figure = Figure { boxes: wireframes, ..Figure::new(stage, painting, positions) };
    figure.facts += &facts;
    Ok(figure)
}
