//! A view of points, with boxes over them and annotations over both; and pictures of one view or several.

use super::options::Up;
use super::overlay::{KeyStrip, Pen, Wireframe, caption, draw_tags, draw_wireframes, scale_and_axes};
use super::paint::Painting;
use super::palette;
use super::picture::{Picture, Rgb};
use super::splat::{self, Points};
use super::view::Stage;
use crate::cloud::Positions;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::memory;
use crate::words::counted;

/// The width of the line between panels.
const RULE: u32 = 2;
/// A smaller panel has no room for annotations.
const LEAST_ANNOTATED: [u32; 2] = [160, 120];

/// All that is decided about a view before a point is drawn.
pub struct Figure {
    pub stage: Stage,
    pub painting: Painting,
    /// In pixels.
    pub point_size: f32,
    pub boxes: Vec<Wireframe>,
    /// What the caption says after the title.
    pub facts: String,
}

impl Figure {
    /// A figure of the points that `stage` was framed on, whose caption counts them.
    pub fn new(stage: Stage, painting: Painting, positions: &Positions) -> Self {
        let point_size = stage.options.point_size.unwrap_or_else(|| stage.point_size(stage.stats.spacing()));
        Self { stage, painting, point_size, boxes: Vec::new(), facts: counted(positions.finite_count(), "point") }
    }

    pub fn draw(self, device: &Device, positions: &Positions) -> Result<Picture> {
        self.draw_from(Points::InHostMemory(device, positions.points()))
    }

    pub fn draw_from(self, points: Points) -> Result<Picture> {
        draw_panels(Grid { columns: 1, rows: 1, size: self.stage.options.size }, vec![(self, points)])
    }

    fn resize(&mut self, size: [u32; 2], pen: Option<Pen>) {
        let before = self.stage.pixels_per_unit;
        self.stage.resize(size, pen);
        if self.stage.options.point_size.is_none() && self.stage.pixels_per_unit != before {
            self.point_size = (self.point_size * (self.stage.pixels_per_unit / before) as f32).clamp(2.0, 100.0);
        }
    }

    fn draw_points(&self, points: Points) -> Result<Picture> {
        let on =
            |background| splat::draw(points, &self.painting.paint, &self.stage.params(self.point_size, background));
        if self.stage.options.transparent {
            splat::draw_with_alpha(on, self.background())
        } else {
            on(self.background())
        }
    }

    /// Adds the boxes and the annotations to a picture of the points.
    fn annotate(&self, picture: &mut Picture, pen: Pen, has_scale: bool, has_color_bar: bool) {
        let (Self { stage, .. }, pen) = (self, pen.on(self.background()));
        let (locate, mut taken) = (|place| stage.locate(place), Vec::new());
        draw_wireframes(picture, pen, &self.boxes, &locate);
        if stage.is_annotated {
            let turned = if stage.up == Up::Z { String::new() } else { format!(", {} up", stage.up.name()) };
            let facts = format!("{}{turned}{}", self.facts, stage.cut);
            taken.push(caption(picture, pen, &stage.options.title, &facts));
            if has_scale {
                taken.extend(scale_and_axes(picture, pen, stage));
            }
            if has_color_bar {
                taken.extend(self.painting.legend.draw_bar(picture, pen));
            }
        }
        draw_tags(picture, pen, &self.boxes, &locate, taken);
    }

    fn background(&self) -> Rgb {
        self.stage.options.paper().unwrap_or(self.painting.background)
    }
}

/// How a picture is divided into panels.
#[derive(Clone, Copy)]
pub struct Grid {
    columns: u32,
    rows: u32,
    /// Of the whole.
    pub size: [u32; 2],
}

impl Grid {
    /// `panels` of `size` each, in even rows of up to four.
    pub fn of(panels: usize, size: [u32; 2]) -> Self {
        let rows = (panels as u32).div_ceil(4).max(1);
        let columns = (panels as u32).div_ceil(rows).max(1);
        Self { columns, rows, size: [columns * (size[0] + RULE) - RULE, rows * (size[1] + RULE) - RULE] }
    }

    /// The grid in which `panels` are largest in a picture of `size`. One row is kept unless it halves them.
    pub fn within(panels: usize, size: [u32; 2]) -> Result<Self> {
        let grid = |columns| Self { columns, rows: (panels as u32).div_ceil(columns), size };
        let side = |grid: &Self| grid.panel()[0].min(grid.panel()[1]) * if grid.rows == 1 { 4 } else { 3 };
        let best = (1..=panels as u32).map(grid).max_by_key(side).filter(|grid| side(grid) > 0);
        let cause = || format!("{} do not fit in {}x{} pixels", counted(panels, "panel"), size[0], size[1]);
        best.ok_or_else(|| Error::usage(cause(), "choose a larger size"))
    }

    /// The size of each panel.
    pub fn panel(self) -> [u32; 2] {
        [(self.size[0], self.columns), (self.size[1], self.rows)]
            .map(|(side, count)| ((side + RULE) / count).saturating_sub(RULE))
    }

    fn corner(self, index: u32) -> [u32; 2] {
        let [width, height] = self.panel();
        [index % self.columns * (width + RULE), index / self.columns * (height + RULE)]
    }
}

/// Draws each figure in its cell of `grid`, over one strip of the first's keys. A scale or a color bar that
/// neighbors share is drawn once.
pub fn draw_panels(mut grid: Grid, mut panels: Vec<(Figure, Points)>) -> Result<Picture> {
    let (size, first) = (grid.size, &panels[0].0);
    let (paper, transparent) = (first.background(), first.stage.options.transparent);
    let pen = Pen::for_size(grid.panel());
    let has_room = (0..2).all(|axis| grid.panel()[axis] >= LEAST_ANNOTATED[axis]);
    let is_annotated = has_room && Pen::annotates(first.stage.options.annotate, size);
    let strip = is_annotated.then(|| KeyStrip::new(&first.painting.legend, &first.boxes, pen.on(paper), size));
    grid.size[1] -= strip.as_ref().map_or(0, KeyStrip::height);
    panels.iter_mut().for_each(|(figure, _)| figure.resize(grid.panel(), is_annotated.then_some(pen)));

    let draw = |index: usize| {
        let (figure, points) = &panels[index];
        let has_scale = index == 0 || !panels[index - 1].0.stage.has_camera_of(&figure.stage);
        let has_color_bar =
            panels.get(index + 1).is_none_or(|(next, _)| next.painting.legend != figure.painting.legend);
        let mut picture = figure.draw_points(*points)?;
        figure.annotate(&mut picture, pen, has_scale, has_color_bar);
        Ok(picture)
    };
    if grid.panel() == size {
        return draw(0);
    }
    memory::require(7 * u128::from(size[0] * size[1]), "the picture", "choose a smaller size")?;
    let mut picture = Picture::filled(size, paper);
    if transparent {
        picture = picture.with_alpha(vec![0; size[0] as usize * size[1] as usize]);
    }
    for index in 0..panels.len() {
        let corner = grid.corner(index as u32);
        picture.paste(&draw(index)?, corner);
        let ([left, top], [width, height], rule) =
            (corner.map(i64::from), grid.panel().map(i64::from), i64::from(RULE));
        let opacity = if is_annotated { 110 } else { 0 };
        picture.rectangle([left - rule, top], [rule, height], palette::GRAY, opacity);
        picture.rectangle([left - rule, top - rule], [width + rule, rule], palette::GRAY, opacity);
    }
    strip.iter().for_each(|strip| strip.draw(&mut picture));
    Ok(picture)
}
