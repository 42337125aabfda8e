//! Point splatting into a z-buffer, with 2 by 2 supersampling and eye-dome lighting.
//!
//! Each point is a screen-aligned disk whose depth is a paraboloid, so that overlapping disks meet as Voronoi cells do
//! (Schütz and Wimmer, "High-Quality Point-Based Rendering Using Fast Single-Pass Interpolation", 2015). Shading needs
//! no normals: it compares a sample's depth with its neighbors' (Boucheny's eye-dome lighting, 2009).
//!
//! `kernels/render.cu` repeats every formula here bit for bit.

mod cpu;
mod cuda;

use bytemuck::{Pod, Zeroable};

use super::picture::{Picture, Rgb};
use crate::device::{Device, on_gpu};
use crate::error::Result;
use crate::geom::Point;
use crate::gpu::{Buffer, Gpu};
use crate::memory;

/// Samples per pixel along each side.
pub const SUBPIXELS: u32 = 2;

/// The points to draw, and where.
#[derive(Clone, Copy)]
pub enum Points<'a> {
    InHostMemory(&'a Device, &'a [Point]),
    Resident(&'a Gpu, &'a Buffer<Point>),
}

/// Draws `points`. The nearest wins each sample, and the lowest row on a tie.
pub fn draw(points: Points, paint: &Paint, params: &RenderParams) -> Result<Picture> {
    memory::require(3 * u128::from(params.size[0] * params.size[1]), "the picture", "choose a smaller size")?;
    let pixels = match points {
        Points::InHostMemory(Device::Cpu, points) => cpu::draw(points, paint, params),
        Points::InHostMemory(Device::Cuda(gpu), points) => {
            return on_gpu(gpu, || draw(Points::Resident(gpu, &gpu.upload(points)?), paint, params));
        }
        Points::Resident(gpu, points) => cuda::draw(gpu, points, paint, params)?.download()?,
    };
    Ok(Picture::new(params.size, pixels))
}

/// The picture that `draw` makes on a background, with none. Its empty pixels have the color `paper`.
///
/// Shading never touches the background, so on a gray of 4 a pixel gains 1 over black for each empty sample.
pub fn draw_with_alpha(draw: impl Fn(Rgb) -> Result<Picture>, paper: Rgb) -> Result<Picture> {
    const SAMPLES: u32 = SUBPIXELS * SUBPIXELS;
    let (on_black, on_gray) = (draw([0; 3])?, draw([SAMPLES as u8; 3])?);
    memory::require(8 * on_black.pixels().len() as u128, "the picture", "choose a smaller size")?;
    let separate = |(black, gray): (&Rgb, &Rgb)| {
        let covered = SAMPLES - u32::from(gray[0] - black[0]);
        let color = || black.map(|channel| (u32::from(channel) * SAMPLES / covered).min(255) as u8);
        (if covered == 0 { paper } else { color() }, (255 * covered / SAMPLES) as u8)
    };
    let (pixels, alpha) = on_black.pixels().iter().zip(on_gray.pixels()).map(separate).unzip();
    Ok(Picture::new(on_black.size(), pixels).with_alpha(alpha))
}

/// The color and relative size of one point.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Splat {
    color: Rgb,
    /// In sixteenths of the usual size.
    size: u8,
}

impl Splat {
    pub fn new(color: Rgb) -> Self {
        Self::scaled(color, 1.0)
    }

    pub fn scaled(color: Rgb, factor: f32) -> Self {
        Self { color, size: (16.0 * factor) as u8 }
    }
}

/// Where points get their splats.
pub enum Paint {
    /// From 256 steps along an axis, which spares a color per row.
    Height {
        axis: usize,
        bottom: f32,
        steps_per_unit: f32,
        palette: Vec<Splat>,
    },
    Rows(Vec<Splat>),
}

impl Paint {
    #[inline]
    fn splat(&self, row: usize, point: Point) -> Splat {
        match self {
            Self::Height { axis, bottom, steps_per_unit, palette } => {
                palette[usize::from(((point[*axis] - bottom) * steps_per_unit) as u8)]
            }
            Self::Rows(splats) => splats[row],
        }
    }
}

/// Everything about one picture but its points. Lengths, depths included, are in subpixels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RenderParams {
    /// In pixels.
    size: [u32; 2],
    projection: Projection,
    clip_planes: ClipPlanes,
    radius: f32,
    background: Splat,
    /// A small ring that outlines single points, and a wide one that sees the surface they make.
    rings: [Ring; 2],
}

impl RenderParams {
    /// `point_size` is a diameter in pixels.
    pub fn new(
        size: [u32; 2],
        projection: Projection,
        clip_planes: ClipPlanes,
        point_size: f32,
        background: Rgb,
    ) -> Self {
        let radius = point_size * SUBPIXELS as f32 / 2.0;
        // Outlines would only be noise around points that are too small to be told apart.
        let distinct = ((radius - 3.0) / 12.0).clamp(0.0, 1.0);
        let rings = [
            Ring::new(2.0, 0.25 * distinct, 0.1 + 0.2 * distinct),
            Ring::new((1.8 * radius).clamp(5.0, 64.0), 1.0, 0.6),
        ];
        Self { size, projection, clip_planes, radius, background: Splat::new(background), rings }
    }

    /// The disk that a point makes, unless it is hidden or outside the picture.
    #[inline(always)]
    fn disk(&self, point: Point, splat: Splat) -> Option<Disk> {
        let Projected { x, y, depth, nearness } =
            self.projection.project(point).filter(|_| !self.clip_planes.removes(point))?;
        let radius = (self.radius * nearness.min(2.0) * (f32::from(splat.size) / 16.0)).max(0.75);
        let [width, height] = self.size.map(|side| (side * SUBPIXELS) as f32);
        let in_picture = x + radius > 0.0 && x - radius < width && y + radius > 0.0 && y - radius < height;
        let span = |middle: f32, side: f32| [(middle - radius).max(0.0), (middle + radius).min(side - 1.0)];
        let [columns, rows] = [span(x, width), span(y, height)].map(|span| span.map(|end| end as i32));
        in_picture.then_some(Disk { x, y, depth, radius, columns, rows, splat })
    }
}

/// A point as drawn: a shallow dome whose tip is at `depth`.
#[derive(Clone, Copy)]
struct Disk {
    x: f32,
    y: f32,
    depth: f32,
    radius: f32,
    /// The first and the last that it may touch.
    columns: [i32; 2],
    rows: [i32; 2],
    splat: Splat,
}

/// Eight neighbors of a sample, whose depths shade it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ring {
    /// The offset of the four neighbors along the axes, and of the four on the diagonals.
    straight: i32,
    diagonal: i32,
    per_radius: f32,
    /// How much the ring's slope tilts the surface, and how much its nearer neighbors darken it.
    tilt: f32,
    shadow: f32,
}

impl Ring {
    fn new(radius: f32, tilt: f32, shadow: f32) -> Self {
        let straight = radius.round();
        let diagonal = (straight * std::f32::consts::FRAC_1_SQRT_2).round() as i32;
        Self { straight: straight as i32, diagonal, per_radius: 1.0 / straight, tilt, shadow }
    }
}

/// The map from a cloud's positions to subpixels.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Projection {
    pub target: Point,
    /// Right, down and ahead, each as long as a unit is at the target.
    pub axes: [Point; 3],
    /// Where the target appears.
    pub center: [f32; 2],
    /// The depth of the target.
    pub eye: f32,
    /// 1 or 0.
    pub perspective: u32,
}

/// A point through a [`Projection`].
pub struct Projected {
    pub x: f32,
    pub y: f32,
    depth: f32,
    /// How much larger things are there than at the target.
    nearness: f32,
}

impl Projection {
    /// None for a point that is not finite, or is behind or right at the camera.
    #[inline]
    pub fn project(&self, point: Point) -> Option<Projected> {
        let offset = [point[0] - self.target[0], point[1] - self.target[1], point[2] - self.target[2]];
        let depth = self.eye + dot(self.axes[2], offset);
        let nearness = if self.perspective == 0 { 1.0 } else { self.eye / depth };
        let x = self.center[0] + dot(self.axes[0], offset) * nearness;
        let y = self.center[1] + dot(self.axes[1], offset) * nearness;
        (depth > 0.05 * self.eye && depth < f32::MAX).then_some(Projected { x, y, depth, nearness })
    }
}

/// The parts of a room that are not drawn: its top and up to two walls.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ClipPlanes(pub [HalfSpace; 3]);

impl ClipPlanes {
    pub const NONE: Self = Self([HalfSpace::EMPTY; 3]);

    #[inline]
    pub fn removes(&self, point: Point) -> bool {
        self.0.iter().fold(false, |removed, space| removed | (dot(space.outward, point) > space.limit))
    }
}

/// Everything farther than `limit` along `outward`.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct HalfSpace {
    pub outward: Point,
    pub limit: f32,
}

impl HalfSpace {
    pub const EMPTY: Self = Self { outward: [0.0; 3], limit: f32::INFINITY };
}

#[inline]
fn dot(a: Point, b: Point) -> f32 {
    (a[0] * b[0] + a[1] * b[1]) + a[2] * b[2]
}
