//! Projection on the CPU. Each thread fills a z-buffer of its own, which is faster than sharing one through atomics.

use std::borrow::Cow;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::{EMPTY, ProjectOptions, occlusion};
use crate::cloud::{Cloud, Number, Values};
use crate::geom::Camera;
use crate::simd;

/// Rows that are projected together, few enough to stay in the first-level cache.
const BLOCK: usize = 256;

pub fn project(cloud: &Cloud, camera: &Camera, options: &ProjectOptions) -> Vec<f32> {
    let limit = options.depth_limit();
    let nearest = match cloud.coordinates().map(|field| &field.values) {
        [Values::F32(x), Values::F32(y), Values::F32(z)] => z_buffer([x, y, z], camera, limit),
        columns => {
            let [x, y, z] = columns.map(|values| match values {
                Values::F64(numbers) => Cow::from(numbers),
                _ => Cow::from(values.to_f64()),
            });
            z_buffer([&x, &y, &z], camera, limit)
        }
    };
    match options.visibility {
        Some(visibility) => {
            let (width, mut depths) = (camera.size()[0] as usize, vec![0.0; nearest.len()]);
            occlusion::filter(bytemuck::cast_slice(&nearest), width, camera.0.intrinsics(), visibility, &mut depths);
            depths
        }
        None => nearest.into_iter().map(|bits| if bits == EMPTY { 0.0 } else { f32::from_bits(bits) }).collect(),
    }
}

/// The bits of each pixel's least depth, or [`EMPTY`].
fn z_buffer<T: Number>(columns: [&[T]; 3], camera: &Camera, limit: f64) -> Vec<u32> {
    let (rows, pixels) = (columns[0].len(), (camera.size()[0] * camera.size()[1]) as usize);
    // One more image pays only for as many more points as it has pixels.
    let chunks = (rows / pixels).clamp(1, rayon::current_num_threads());
    let image_of = |chunk: usize| {
        let mut image = vec![EMPTY; pixels + BLOCK];
        let columns = columns.map(|column| &column[chunk * rows / chunks..(chunk + 1) * rows / chunks]);
        dispatch!(simd::level(), _ => rasterize(columns, camera, limit, &mut image));
        image.truncate(pixels);
        image
    };
    let merge = |mut image: Vec<u32>, other: Vec<u32>| {
        image.iter_mut().zip(other).for_each(|(bits, other)| *bits = other.min(*bits));
        image
    };
    (0..chunks).into_par_iter().map(image_of).reduce_with(merge).unwrap_or_default()
}

/// `image` has [`BLOCK`] spare pixels at its end. Points that miss land there, which spares a branch on each.
#[inline(always)]
fn rasterize<T: Number>([xs, ys, zs]: [&[T]; 3], camera: &Camera, limit: f64, image: &mut [u32]) {
    // Adding this leaves a whole number in the low bits, without the checks that keep a cast from vectorizing.
    const TO_LOW_BITS: f64 = (1u64 << 52) as f64;
    let (camera, [width, height], spare) = (*camera, camera.size().map(f64::from), (image.len() - BLOCK) as u32);
    let (mut pixels, mut depths) = ([0; BLOCK], [0.0; BLOCK]);
    for ((xs, ys), zs) in xs.chunks(BLOCK).zip(ys.chunks(BLOCK)).zip(zs.chunks(BLOCK)) {
        let count = xs.len().min(ys.len()).min(zs.len()).min(BLOCK);
        for row in 0..count {
            let [u, v, depth] = camera.project([xs[row].to_f64(), ys[row].to_f64(), zs[row].to_f64()]);
            let lands = (depth as f32 > 0.0) & (depth < limit) & (u >= 0.0) & (u < width) & (v >= 0.0) & (v < height);
            let pixel = (v.floor() * width + u.floor() + TO_LOW_BITS).to_bits() as u32;
            pixels[row] = if lands { pixel } else { spare + row as u32 };
            depths[row] = depth as f32;
        }
        for (&pixel, depth) in pixels[..count].iter().zip(&depths) {
            image[pixel as usize] = image[pixel as usize].min(depth.to_bits());
        }
    }
}
