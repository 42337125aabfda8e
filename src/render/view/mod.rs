//! Placing a camera so that a cloud reads well with no help.

mod room;
mod statistics;
mod upright;

use room::Room;
pub use statistics::{SceneStats, Vector, extremes, percentiles, spread_rows};
use statistics::{median, percentiles_of};

use super::options::{RenderOptions, Up, View};
use super::overlay::{Pen, Style, Wireframe};
use super::picture::{Rgb, Spot};
use super::splat::{ClipPlanes, Projection, RenderParams, SUBPIXELS};

/// The camera's distance in radii of the scene, which makes a lens of about 32 degrees.
const EYE_DISTANCE: f64 = 3.4;
/// A depth camera saw only the fronts of things, so its cloud reads best from close to where it stood.
const SENSOR_ANGLES: [f64; 2] = [-85.0, 3.0];

/// A camera framed on a cloud, and what is cut away in front of it.
#[derive(Clone)]
pub struct Stage {
    pub options: RenderOptions,
    pub up: Up,
    pub stats: SceneStats,
    pub clip_planes: ClipPlanes,
    /// What the caption says of that, from its comma on.
    pub cut: &'static str,
    /// Whether there are boxes other than faint ones.
    pub has_boxes: bool,
    /// Whether room is left for a caption, a scale and a color bar.
    pub is_annotated: bool,
    /// The directions of right, down and ahead.
    pub axes: [Vector; 3],
    /// At the distance of the middle of the scene.
    pub pixels_per_unit: f64,
    /// What must be in the picture.
    subject: Vec<Vector>,
    projection: Projection,
    is_sweep: bool,
}

impl Stage {
    /// Frames the bulk of the sampled points and all of `boxes`.
    pub fn new(stats: SceneStats, boxes: &[Wireframe], options: &RenderOptions) -> Self {
        let up = Self::up(&stats, boxes, options);
        let from_sensor = up == Up::MinusY && options.view == View::Iso;
        let axes = camera_axes(up, if from_sensor { SENSOR_ANGLES } else { options.view.angles() });
        let room = (options.cutaway != Some(false)).then(|| Room::around(&stats.points, up.frame()));
        let room = room.filter(|room| options.cutaway == Some(true) || room.is_plausible());
        let (clip_planes, cut) = room.map_or((ClipPlanes::NONE, ""), |room| room.cut(-axes[2]));

        let sweep = near_range_of_sweep(&stats.points, up.frame()[2]);
        let is_sweep = sweep.is_some();
        let mut subject = sweep.unwrap_or_else(|| stats.points.clone());
        subject.retain(|point| !clip_planes.removes(point.cast().into()));
        subject.extend(boxes.iter().flat_map(Wireframe::corners).map(|corner| corner - stats.origin));
        let is_annotated = Pen::annotates(options.annotate, options.size);
        let pen = is_annotated.then(|| Pen::for_size(options.size));
        let (projection, pixels_per_unit) = frame(&subject, stats.origin, axes, options, pen);
        let (options, has_boxes) = (options.clone(), boxes.iter().any(|wireframe| wireframe.style != Style::Faint));
        Self {
            options,
            up,
            stats,
            clip_planes,
            cut,
            has_boxes,
            is_annotated,
            axes,
            pixels_per_unit,
            subject,
            projection,
            is_sweep,
        }
    }

    /// The axis that points up in a picture of these points and boxes.
    pub fn up(stats: &SceneStats, boxes: &[Wireframe], options: &RenderOptions) -> Up {
        let may_guess = options.view.has_perspective() && boxes.is_empty();
        options.up.unwrap_or_else(|| if may_guess { Up::guess(stats) } else { Up::Z })
    }

    /// Frames the same subject in `size`, with room for annotations if there is a `pen` for them.
    pub fn resize(&mut self, size: [u32; 2], pen: Option<Pen>) {
        if (size, pen.is_some()) != (self.options.size, self.is_annotated) {
            (self.options.size, self.is_annotated) = (size, pen.is_some());
            (self.projection, self.pixels_per_unit) =
                frame(&self.subject, self.stats.origin, self.axes, &self.options, pen);
        }
    }

    pub fn has_camera_of(&self, other: &Self) -> bool {
        self.projection == other.projection
    }

    /// The sampled points that are not cut away.
    pub fn shown(&self) -> impl Iterator<Item = &Vector> {
        self.stats.points.iter().filter(|point| !self.clip_planes.removes(point.cast().into()))
    }

    /// The coordinates, along the axis that is up, of the bottom and the top of the bulk of what is shown.
    pub fn heights(&self) -> [f64; 2] {
        let (axis, sign) = (self.up.axis(), self.up.frame()[2].sum());
        let mut heights: Vec<f64> = self.shown().map(|point| sign * point[axis]).collect();
        // In a sweep, cars matter more than the tops of trees.
        let shares = if heights.len() < 100 { [0.0, 1.0] } else { [0.01, if self.is_sweep { 0.95 } else { 0.99 }] };
        percentiles(&mut heights, shares).map(|height| sign * height)
    }

    /// The diameter in pixels at which points `spacing` apart close up into a surface, yet few stay dots.
    pub fn point_size(&self, spacing: f64) -> f32 {
        let largest = (f64::from(self.options.size[0].min(self.options.size[1])) / 54.0).clamp(3.0, 100.0);
        let gap = if spacing > 0.0 { spacing * self.pixels_per_unit } else { largest };
        // The rings of a sweep never close up, and thin ones hide less. Large disks blur detail, so they overlap less.
        let size = if self.is_sweep { 1.1 * gap } else { (2.2 * gap).min(1.5 * gap + 2.0) };
        size.clamp(2.0, largest) as f32
    }

    pub fn params(&self, point_size: f32, background: Rgb) -> RenderParams {
        RenderParams::new(self.options.size, self.projection, self.clip_planes, point_size, background)
    }

    /// Where a place in the file's coordinates appears, unless it is behind the camera.
    pub fn locate(&self, place: Vector) -> Option<Spot> {
        let projected = self.projection.project((place - self.stats.origin).cast().into())?;
        Some([projected.x, projected.y].map(|subpixels| f64::from(subpixels) / f64::from(SUBPIXELS)))
    }
}

fn camera_axes(up: Up, angles: [f64; 2]) -> [Vector; 3] {
    let [x, y, z] = up.frame();
    let [(sin_turn, cos_turn), (sin_rise, cos_rise)] = angles.map(|degrees| libm::sincos(degrees.to_radians()));
    let ahead = -((x * cos_turn + y * sin_turn) * cos_rise + z * sin_rise);
    let right = y * cos_turn - x * sin_turn;
    [right, ahead.cross(&right), ahead]
}

/// If the points are a lidar sweep, those short of its thin far reaches, which would shrink its cars to specks.
fn near_range_of_sweep(points: &[Vector], up: Vector) -> Option<Vec<Vector>> {
    let middle = median(points);
    let range = |point: &Vector| (point - middle).cross(&up).norm();
    let [half, most, nearly_all] = percentiles_of(points, range, [0.5, 0.85, 0.99]);
    let [bottom, top] = percentiles_of(points, |point| point.dot(&up), [0.02, 0.98]);
    let is_sweep = points.len() > 1000 && half < 0.35 * nearly_all && top - bottom < 0.3 * nearly_all;
    is_sweep.then(|| points.iter().filter(|point| range(point) <= most).copied().collect())
}

/// The projection that makes `subject` fill the picture between its annotations, and its pixels per unit.
fn frame(
    subject: &[Vector],
    origin: Vector,
    axes: [Vector; 3],
    options: &RenderOptions,
    pen: Option<Pen>,
) -> (Projection, f64) {
    let middle = |[low, high]: [f64; 2]| (low + high) / 2.0;
    let target = Vector::from_fn(|axis, _| middle(extremes(subject.iter().map(|point| point[axis]))));
    let target: Vector = target.cast::<f32>().cast();
    let [_, radius] = extremes(subject.iter().map(|point| (point - target).norm()));
    let radius = if radius > 1e-30 { radius } else { 1.0 };
    let perspective = options.view.has_perspective();
    // With no perspective the eye only has to be behind everything that might be drawn.
    let eye = radius * if perspective { EYE_DISTANCE } else { 64.0 };
    let spans =
        [0, 1].map(|axis| {
            extremes(subject.iter().map(|point| point - target).map(|offset| {
                offset.dot(&axes[axis]) * if perspective { eye / (eye + offset.dot(&axes[2])) } else { 1.0 }
            }))
        });
    let size = options.size.map(f64::from);
    let [above, below] = pen.map_or([0.0; 2], Pen::margins);
    let room = [0.92 * size[0], 0.94 * (size[1] - above - below).max(1.0)];
    let [fit_x, fit_y] = [0, 1].map(|axis| room[axis] / (spans[axis][1] - spans[axis][0]).max(radius / 2.0));
    let pixels_per_unit = fit_x.min(fit_y) * options.zoom;
    let (target, center) = match options.center {
        Some(place) => (Vector::from(place) - origin, size.map(|side| side / 2.0)),
        None => {
            let free = [size[0] / 2.0, (size[1] + above - below) / 2.0];
            (target, [0, 1].map(|axis| free[axis] - middle(spans[axis]) * pixels_per_unit))
        }
    };
    let subpixels = f64::from(SUBPIXELS);
    let projection = Projection {
        target: target.cast().into(),
        axes: axes.map(|axis| (axis * pixels_per_unit * subpixels).cast().into()),
        center: center.map(|pixels| (pixels * subpixels) as f32),
        eye: (eye * pixels_per_unit * subpixels) as f32,
        perspective: perspective.into(),
    };
    (projection, pixels_per_unit)
}
