//! Splatting on the CPU. Each task draws and shades one band of rows, small enough to stay in cache.

use fearless_simd::{Level, dispatch, f32x8, prelude::*, u32x8};
use rayon::prelude::*;

use super::{Dab, Disk, Paint, Ring, SUBPIXELS, Shot};
use crate::geom::Point;
use crate::memory;
use crate::render::picture::Rgb;

const LANES: usize = 8;
const POINTS_PER_TASK: usize = 1 << 16;
/// The depth where nothing is drawn. Being finite, it never makes a NaN.
const FAR: f32 = f32::MAX;

pub fn draw(points: &[Point], paint: &Paint, shot: &Shot) -> Vec<Rgb> {
    let [width, height] = shot.size.map(|side| side as usize);
    let margin = shot.rings[1].straight as usize;
    let band_rows = (4 * margin).max(64);
    let bands = (height * SUBPIXELS as usize).div_ceil(band_rows);
    let disk = |row: u32, point: Point| shot.disk(point, paint.dab(row as usize, point));

    let sort_into_bands = |first: usize| {
        let mut bins = vec![Vec::new(); bands];
        for row in first as u32..(first + POINTS_PER_TASK).min(points.len()) as u32 {
            let Some(Disk { rows: [top, bottom], .. }) = disk(row, points[row as usize]) else { continue };
            let band = |row: i32| (row.max(0) as u32 / band_rows as u32).min(bands as u32 - 1) as usize;
            bins[band(top - margin as i32)..=band(bottom + margin as i32)].iter_mut().for_each(|bin| bin.push(row));
        }
        bins
    };
    let bins: Vec<_> = (0..points.len()).into_par_iter().step_by(POINTS_PER_TASK).map(sort_into_bands).collect();

    let level = Level::new();
    let mut pixels = memory::zeroed(width * height);
    let tasks = pixels.par_chunks_mut(width * band_rows / SUBPIXELS as usize).enumerate();
    tasks.for_each_init(
        || (Band::new(shot, band_rows, margin), Vec::new(), Vec::new()),
        |(band, gathered, disks), (index, pixels)| {
            band.clear(index * band_rows, shot.background);
            for bins in &bins {
                // A loop that only loads keeps many cache misses in flight.
                gathered.clear();
                gathered.extend(bins[index].iter().map(|&row| (row, points[row as usize])));
                disks.clear();
                disks.extend(gathered.iter().filter_map(|&(row, point)| disk(row, point)));
                dispatch!(level, simd => band.draw(simd, disks));
            }
            dispatch!(level, simd => band.resolve(simd, shot, pixels));
        },
    );
    pixels
}

/// Some rows of subpixels, with a margin all around for the neighbors that shade them.
struct Band {
    depths: Vec<f32>,
    dabs: Vec<u32>,
    stride: usize,
    margin: usize,
    /// The first and last row of the picture that are held, margins included.
    rows: [i32; 2],
}

impl Band {
    fn new(shot: &Shot, rows: usize, margin: usize) -> Self {
        let stride = (shot.size[0] * SUBPIXELS) as usize + 2 * margin + LANES;
        let samples = stride * (rows + 2 * margin);
        Self { depths: vec![0.0; samples], dabs: vec![0; samples], stride, margin, rows: [0; 2] }
    }

    fn clear(&mut self, first_row: usize, background: Dab) {
        let top = first_row as i32 - self.margin as i32;
        self.rows = [top, top + (self.depths.len() / self.stride) as i32 - 1];
        self.depths.fill(FAR);
        self.dabs.fill(bytemuck::cast(background));
    }

    /// Disks come in the order of their rows, so a strict test leaves a tie to the lowest.
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, disks: &[Disk]) {
        let (centers, far) = (f32x8::from_fn(simd, |lane| lane as f32 + 0.5), f32x8::splat(simd, FAR));
        for disk in disks {
            let dab = u32x8::splat(simd, bytemuck::cast(disk.dab));
            let (radius_squared, curve) = (disk.radius * disk.radius, 0.5 / disk.radius);
            for column in (disk.columns[0]..disk.columns[1] + 1).step_by(LANES) {
                let x = centers + column as f32;
                let in_picture = x.simd_lt((disk.columns[1] + 1) as f32);
                let dx = x - disk.x;
                for row in disk.rows[0].max(self.rows[0])..disk.rows[1].min(self.rows[1]) + 1 {
                    let dy = (row as f32 + 0.5) - disk.y;
                    let distance_squared = dx * dx + dy * dy;
                    let depth = distance_squared * curve + disk.depth;
                    let at = (row - self.rows[0]) as usize * self.stride + self.margin + column as usize;
                    let (depths, dabs) = (&mut self.depths[at..at + LANES], &mut self.dabs[at..at + LANES]);
                    let old = f32x8::from_slice(simd, depths);
                    let depth = (in_picture & distance_squared.simd_le(radius_squared)).select(depth, far);
                    // A select here would compile to a masked store, which is slow on AMD processors.
                    depth.min(old).store_slice(depths);
                    depth.simd_lt(old).select(dab, u32x8::from_slice(simd, dabs)).store_slice(dabs);
                }
            }
        }
    }

    /// Shades the subpixels and averages them into `pixels`.
    #[inline(always)]
    fn resolve<S: Simd>(&self, simd: S, shot: &Shot, pixels: &mut [Rgb]) {
        for (row, pixels) in pixels.chunks_exact_mut(shot.size[0] as usize).enumerate() {
            for (group, pixels) in pixels.chunks_mut(LANES / 2).enumerate() {
                let first = (self.margin + 2 * row) * self.stride + self.margin + group * LANES;
                let mut sums = [u32x8::splat(simd, 0); 3];
                for at in [first, first + self.stride] {
                    let light = self.light(simd, &shot.rings, at);
                    let dabs = u32x8::from_slice(simd, &self.dabs[at..at + LANES]);
                    for (sum, shift) in sums.iter_mut().zip([0, 8, 16]) {
                        *sum += ((dabs >> shift) & 255) * light;
                    }
                }
                for (index, pixel) in pixels.iter_mut().enumerate() {
                    for (channel, sum) in pixel.iter_mut().zip(&sums) {
                        *channel = ((sum[2 * index] + sum[2 * index + 1] + 512) >> 10).min(255) as u8;
                    }
                }
            }
        }
    }

    /// The light on eight samples, in 256ths: a lamp at the upper left, less eye-dome shadows.
    #[inline(always)]
    fn light<S: Simd>(&self, simd: S, rings: &[Ring; 2], at: usize) -> u32x8<S> {
        let depth = f32x8::from_slice(simd, &self.depths[at..at + LANES]);
        let drawn = depth.simd_lt(FAR);
        if drawn.all_false() {
            return u32x8::splat(simd, 256);
        }
        let zero = f32x8::splat(simd, 0.0);
        let (mut tilt_x, mut tilt_y, mut shadow) = (zero, zero, zero);
        for ring in rings {
            let (straight, diagonal) = (ring.straight as isize, ring.diagonal as isize);
            for [dx, dy] in [[straight, 0], [0, straight], [diagonal, diagonal], [diagonal, -diagonal]] {
                let step = dy * self.stride as isize + dx;
                let (ahead, behind) = (at.wrapping_add_signed(step), at.wrapping_add_signed(-step));
                // How steeply each of two opposite neighbors rises toward the camera.
                let ahead = (depth - f32x8::from_slice(simd, &self.depths[ahead..ahead + LANES])) * ring.per_radius;
                let behind = (depth - f32x8::from_slice(simd, &self.depths[behind..behind + LANES])) * ring.per_radius;
                // A neighbor across a jump in depth is on another surface, and the opposite one stands in.
                let (has_ahead, has_behind) = (ahead.abs().simd_lt(4.0), behind.abs().simd_lt(4.0));
                let one_sided = has_ahead.select(ahead, has_behind.select(-behind, zero));
                let slope = (has_ahead & has_behind).select((ahead - behind) * 0.5, one_sided);
                tilt_x += slope * (dx as f32 * ring.per_radius * ring.tilt);
                tilt_y += slope * (dy as f32 * ring.per_radius * ring.tilt);
                let rise = ahead.max(-1.0).min(4.0) + behind.max(-1.0).min(4.0);
                shadow += rise.max(0.0) * ring.shadow;
            }
        }
        let facing = (tilt_x * 0.2 + tilt_y * 0.3 + 0.7) / ((tilt_x * tilt_x + tilt_y * tilt_y) * 0.25 + 1.0).sqrt();
        let light = (facing.max(0.0) * 0.52 + 0.55) / (shadow * 0.125 + 1.0);
        drawn.select(light * 256.0, f32x8::splat(simd, 256.0)).to_int()
    }
}
