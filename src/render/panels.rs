//! Several clouds side by side, under one camera and one color scale.

use super::detections::Detections;
use super::figure::{Figure, Grid, draw_panels};
use super::options::{Coloring, RenderOptions};
use super::overlay::Wireframe;
use super::paint::Painting;
use super::picture::Picture;
use super::require_points;
use super::splat::Points;
use super::view::{SceneStats, Stage};
use crate::cloud::{Boxes, Cloud, Positions};
use crate::device::Device;
use crate::error::Result;
use crate::words::counted;

const DEFAULT_PANEL: [u32; 2] = [720, 640];

/// The size of a picture of so many `panels`, unless one is chosen.
pub fn panels_size(panels: usize) -> [u32; 2] {
    Grid::of(panels, DEFAULT_PANEL).size
}

/// Draws each of the named `clouds` in a panel, with `boxes` over each. The size in `options` is that of the whole.
pub fn render_panels(
    device: &Device,
    clouds: &[(String, Cloud)],
    boxes: Option<&Boxes>,
    options: &RenderOptions,
) -> Result<Picture> {
    options.validate()?;
    let grid = Grid::within(clouds.len(), options.size)?;
    let (names, clouds): (Vec<&str>, Vec<&Cloud>) = clouds.iter().map(|(name, cloud)| (name.as_str(), cloud)).unzip();
    let positions = Positions::of_all(&clouds);
    // The fullest cloud tells best which way is up. An empty one beside it is a result too.
    let fullest = (0..clouds.len()).max_by_key(|&panel| positions[panel].finite_count()).unwrap_or(0);
    require_points(&positions[fullest])?;
    let Detections { wireframes, facts } = Detections::new(boxes, options)?;
    let options = RenderOptions { size: grid.panel(), ..options.clone() };
    let shared = SharedStage::new(&Vec::from_iter(&positions), fullest, &wireframes, &options);
    let paintings = Painting::alike(&clouds, &options.color, &shared.stage)?;
    let panel = |(index, painting)| {
        let mut figure = Figure { boxes: wireframes.clone(), ..shared.figure(index, names[index], painting) };
        figure.facts += &match &options.color {
            Coloring::Field(name) if clouds[index].field(name).is_none() => format!(", no {name}{facts}"),
            _ => facts.clone(),
        };
        (figure, Points::InHostMemory(device, positions[index].points()))
    };
    draw_panels(grid, paintings.into_iter().enumerate().map(panel).collect())
}

/// One camera that is framed on several clouds.
pub struct SharedStage {
    pub stage: Stage,
    /// The number of finite points of each cloud, and their spacing.
    clouds: Vec<(usize, f64)>,
}

impl SharedStage {
    /// `clouds` have one origin, and the one at `lead` decides which way is up.
    pub fn new(clouds: &[&Positions], lead: usize, boxes: &[Wireframe], options: &RenderOptions) -> Self {
        let stats: Vec<SceneStats> = clouds.iter().map(|positions| SceneStats::of(positions)).collect();
        let options = RenderOptions { up: Some(Stage::up(&stats[lead], boxes, options)), ..options.clone() };
        let clouds = clouds.iter().zip(&stats).map(|(positions, stats)| (positions.finite_count(), stats.spacing()));
        Self { clouds: clouds.collect(), stage: Stage::new(SceneStats::joined(&stats), boxes, &options) }
    }

    /// The figure of the cloud at `index`, whose points are sized by their own spacing.
    pub fn figure(&self, index: usize, title: &str, painting: Painting) -> Figure {
        let ((points, spacing), mut stage) = (self.clouds[index], self.stage.clone());
        stage.options.title = title.into();
        let point_size = stage.options.point_size.unwrap_or_else(|| stage.point_size(spacing));
        Figure { stage, painting, point_size, boxes: Vec::new(), facts: counted(points, "point") }
    }
}
