//! Projection on the CPU.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{EMPTY, ProjectOptions, occlusion};
use crate::cloud::{Cloud, Number, with_values};
use crate::geom::Camera;

/// Rows that are projected together, few enough to stay in the first-level cache.
const BLOCK: usize = 512;

pub fn project(cloud: &Cloud, camera: &Camera, options: &ProjectOptions) -> Vec<f32> {
    let [width, height] = camera.size().map(|side| side as usize);
    let nearest: Vec<AtomicU32> = (0..width * height).map(|_| AtomicU32::new(EMPTY)).collect();
    let (level, limit) = (Level::new(), options.depth_limit());
    (0..cloud.len()).into_par_iter().step_by(BLOCK).with_min_len(64).for_each_init(Block::new, |block, first| {
        block.load(cloud, first);
        dispatch!(level, _ => block.project(camera, limit));
        block.land(&nearest);
    });
    let nearest: Vec<f32> = nearest.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect();
    match options.visibility {
        Some(visibility) => occlusion::filter(&nearest, camera, visibility),
        None => nearest.into_iter().map(|depth| depth.max(0.0)).collect(),
    }
}

/// Some rows, as arrays that the compiler can vectorize over.
struct Block {
    coordinates: [[f64; BLOCK]; 3],
    /// [`EMPTY`] for a row that lands nowhere.
    pixels: [u32; BLOCK],
    depths: [f32; BLOCK],
}

impl Block {
    fn new() -> Box<Self> {
        Box::new(Self { coordinates: [[0.0; BLOCK]; 3], pixels: [0; BLOCK], depths: [0.0; BLOCK] })
    }

    fn load(&mut self, cloud: &Cloud, first: usize) {
        let count = BLOCK.min(cloud.len() - first);
        for (column, field) in self.coordinates.iter_mut().zip(cloud.coordinates()) {
            with_values!(&field.values, numbers => {
                column.iter_mut().zip(&numbers[first..]).for_each(|(wide, number)| *wide = number.to_f64());
            });
            column[count..].fill(f64::NAN);
        }
    }

    #[inline(always)]
    fn project(&mut self, camera: &Camera, limit: f64) {
        // Adding this leaves a whole number in the low bits, without the checks that keep a cast from vectorizing.
        const TO_LOW_BITS: f64 = (1u64 << 52) as f64;
        let (camera, [width, height]) = (*camera, camera.size().map(f64::from));
        let [xs, ys, zs] = &self.coordinates;
        for row in 0..BLOCK {
            let [u, v, depth] = camera.project([xs[row], ys[row], zs[row]]);
            let lands = (depth as f32 > 0.0) & (depth < limit) & (u >= 0.0) & (u < width) & (v >= 0.0) & (v < height);
            let pixel = (v.floor() * width + u.floor() + TO_LOW_BITS).to_bits() as u32;
            self.pixels[row] = if lands { pixel } else { EMPTY };
            self.depths[row] = depth as f32;
        }
    }

    fn land(&mut self, nearest: &[AtomicU32]) {
        // Two passes that pack what is left, because a branch on either test would be a coin toss.
        let in_view = self.keep(BLOCK, |pixel, _| pixel != EMPTY);
        let nearer = self.keep(in_view, |pixel, depth| depth.to_bits() < nearest[pixel as usize].load(Relaxed));
        for (&pixel, depth) in self.pixels[..nearer].iter().zip(&self.depths) {
            nearest[pixel as usize].fetch_min(depth.to_bits(), Relaxed);
        }
    }

    /// Moves those of the first `count` rows that pass `test` to the front, and counts them.
    fn keep(&mut self, count: usize, test: impl Fn(u32, f32) -> bool) -> usize {
        let mut kept = 0;
        for row in 0..count {
            let (pixel, depth) = (self.pixels[row], self.depths[row]);
            (self.pixels[kept], self.depths[kept]) = (pixel, depth);
            kept += usize::from(test(pixel, depth));
        }
        kept
    }
}
