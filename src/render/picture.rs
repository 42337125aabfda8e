//! A picture, and the anti-aliased marks that can be drawn on it.

use std::path::Path;

use image::ExtendedColorType;

use crate::error::Result;
use crate::io::png;

/// Red, green and blue.
pub type Rgb = [u8; 3];

/// A place in a picture, in pixels right of and below its top left corner.
pub type Spot = [f64; 2];

/// A rectangle of pixels, from `start` up to `end`.
#[derive(Clone, Copy, PartialEq)]
pub struct Area {
    pub start: [i64; 2],
    pub end: [i64; 2],
}

impl Area {
    pub fn new(start: [i64; 2], size: [i64; 2]) -> Self {
        Self { start, end: [start[0] + size[0], start[1] + size[1]] }
    }

    pub fn grown(self, margin: i64) -> Self {
        Self { start: self.start.map(|at| at - margin), end: self.end.map(|at| at + margin) }
    }

    /// The part that lies in `other`, if any does.
    pub fn within(self, other: Self) -> Option<Self> {
        let start = [0, 1].map(|axis| self.start[axis].max(other.start[axis]));
        let end = [0, 1].map(|axis| self.end[axis].min(other.end[axis]));
        (start[0] < end[0] && start[1] < end[1]).then_some(Self { start, end })
    }
}

/// A picture with 8 bits each of red, green and blue, and of opacity if its background is transparent.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    size: [u32; 2],
    pixels: Vec<Rgb>,
    alpha: Option<Vec<u8>>,
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Picture").field("size", &self.size).finish_non_exhaustive()
    }
}

impl Picture {
    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Red, green and blue of every pixel, row after row from the top.
    pub fn pixels(&self) -> &[Rgb] {
        &self.pixels
    }

    /// The opacity of every pixel, if the background is transparent. [`Picture::pixels`] are not multiplied by it.
    pub fn alpha(&self) -> Option<&[u8]> {
        self.alpha.as_deref()
    }

    /// Writes a PNG file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let Some(alpha) = &self.alpha else {
            return png::write(path.as_ref(), self.size, ExtendedColorType::Rgb8, self.pixels.as_flattened());
        };
        let joined = self.pixels.iter().zip(alpha).map(|(&[red, green, blue], &alpha)| [red, green, blue, alpha]);
        png::write(path.as_ref(), self.size, ExtendedColorType::Rgba8, joined.collect::<Vec<_>>().as_flattened())
    }

    pub(super) fn new(size: [u32; 2], pixels: Vec<Rgb>) -> Self {
        debug_assert_eq!(pixels.len(), size[0] as usize * size[1] as usize);
        Self { size, pixels, alpha: None }
    }

    pub(super) fn with_alpha(self, alpha: Vec<u8>) -> Self {
        Self { alpha: Some(alpha), ..self }
    }

    pub(super) fn filled(size: [u32; 2], color: Rgb) -> Self {
        Self::new(size, vec![color; size[0] as usize * size[1] as usize])
    }

    /// Copies `other`, which must fit, with its top left corner at `left`, `top`.
    pub(super) fn paste(&mut self, other: &Self, [left, top]: [u32; 2]) {
        let width = other.size[0] as usize;
        for (row, pixels) in other.pixels.chunks_exact(width).enumerate() {
            let first = (top as usize + row) * self.size[0] as usize + left as usize;
            self.pixels[first..][..width].copy_from_slice(pixels);
            if let (Some(ours), Some(theirs)) = (&mut self.alpha, &other.alpha) {
                ours[first..][..width].copy_from_slice(&theirs[row * width..][..width]);
            }
        }
    }

    /// Lays `color` over one pixel, with an opacity of 0 to 255. Pixels outside the picture are ignored.
    #[inline]
    fn blend(&mut self, [x, y]: [i64; 2], color: Rgb, opacity: u8) {
        let [width, height] = self.size.map(i64::from);
        if opacity > 0 && (0..width).contains(&x) && (0..height).contains(&y) {
            self.blend_at((y * width + x) as usize, color, opacity);
        }
    }

    /// Porter and Duff's "over".
    #[inline]
    fn blend_at(&mut self, index: usize, color: Rgb, mut opacity: u8) {
        if let Some(alpha) = &mut self.alpha {
            alpha[index] += (u32::from(255 - alpha[index]) * u32::from(opacity) / 255) as u8;
            opacity = (255 * u32::from(opacity) / u32::from(alpha[index]).max(1)).min(255) as u8;
        }
        self.pixels[index] = mix(self.pixels[index], color, opacity);
    }

    pub(super) fn rectangle(&mut self, corner: [i64; 2], size: [i64; 2], color: Rgb, opacity: u8) {
        self.indices(Area::new(corner, size)).for_each(|index| self.blend_at(index, color, opacity));
    }

    /// Like a rectangle, but what is transparent stays so.
    pub(super) fn tint(&mut self, area: Area, color: Rgb, opacity: u8) {
        self.indices(area).for_each(|index| self.pixels[index] = mix(self.pixels[index], color, opacity));
    }

    fn indices(&self, Area { start, end }: Area) -> impl Iterator<Item = usize> + use<> {
        let [width, height] = self.size.map(i64::from);
        let (columns, rows) = (start[0].max(0)..end[0].min(width), start[1].max(0)..end[1].min(height));
        rows.flat_map(move |row| columns.clone().map(move |column| (row * width + column) as usize))
    }

    /// A segment with round ends. One of no length is a disk.
    pub(super) fn line(&mut self, from: Spot, to: Spot, stroke: Stroke) {
        // Dashes start from the same end, so that edges which coincide do not fill each other's gaps.
        let (from, to) = if stroke.dash > 0.0 && from[0] + from[1] > to[0] + to[1] { (to, from) } else { (from, to) };
        let step = [to[0] - from[0], to[1] - from[1]];
        let length_squared = (step[0] * step[0] + step[1] * step[1]).max(1e-12);
        let reach = stroke.width / 2.0 + 0.5;
        // Walks the longer axis, and looks only at the few pixels across it that the segment can touch.
        let (along, across) = if step[0].abs() >= step[1].abs() { (0, 1) } else { (1, 0) };
        let slope = if step[along] == 0.0 { 0.0 } else { step[across] / step[along] };
        let size = self.size;
        let span = |low: f64, high: f64, axis: usize| (low as i64).max(0)..=(high as i64).min(size[axis].into());
        for major in span(from[along].min(to[along]) - reach, from[along].max(to[along]) + reach, along) {
            let middle = from[across] + slope * (major as f64 + 0.5 - from[along]);
            for minor in span(middle - 1.5 * reach, middle + 1.5 * reach, across) {
                let pixel = if along == 0 { [major, minor] } else { [minor, major] };
                let [x, y] = [pixel[0] as f64 + 0.5 - from[0], pixel[1] as f64 + 0.5 - from[1]];
                let share = ((x * step[0] + y * step[1]) / length_squared).clamp(0.0, 1.0);
                let [dx, dy] = [x - share * step[0], y - share * step[1]];
                let coverage = (reach - (dx * dx + dy * dy).sqrt()).clamp(0.0, 1.0);
                let in_gap = stroke.dash > 0.0 && (share * length_squared.sqrt() / stroke.dash).fract() > 0.6;
                let coverage = if in_gap { 0.0 } else { coverage };
                self.blend(pixel, stroke.color, (coverage * f64::from(stroke.opacity)) as u8);
            }
        }
    }
}

/// How a line is drawn.
#[derive(Clone, Copy)]
pub struct Stroke {
    pub color: Rgb,
    pub width: f64,
    pub opacity: u8,
    /// The length of a dash and its gap, or 0 for an unbroken line.
    pub dash: f64,
}

impl Stroke {
    pub fn solid(color: Rgb, width: f64) -> Self {
        Self { color, width, opacity: u8::MAX, dash: 0.0 }
    }
}

/// `over` laid on `under` with an opacity of 0 to 255.
#[inline]
pub fn mix(under: Rgb, over: Rgb, opacity: u8) -> Rgb {
    let share = u32::from(opacity);
    std::array::from_fn(|i| ((u32::from(under[i]) * (255 - share) + u32::from(over[i]) * share + 127) / 255) as u8)
}

/// How light a color looks, from 0 to 255.
pub fn luminance([red, green, blue]: Rgb) -> u32 {
    (54 * u32::from(red) + 183 * u32::from(green) + 19 * u32::from(blue)) >> 8
}
