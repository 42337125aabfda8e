//! The screen-space occlusion filter on the CPU: the visibility test of Pintus, Gobbetti and Agus ("Real-time Rendering
//! of Massive Unstructured Raw Point Clouds using Screen-space Operators", 2011), in the form that CMRNet uses.

use fearless_simd::{dispatch, f32x8, prelude::*};
use rayon::prelude::*;

use super::Visibility;
use crate::error::Result;
use crate::geom::require_image_size;
use crate::gpu::require_len;
use crate::simd;

const LANES: usize = 8;
const ROWS_PER_TASK: usize = 8;

/// As [`cuda::occlusion_filter`](crate::cuda::occlusion_filter).
pub fn occlusion_filter(
    depths: &[f32],
    size: [u32; 2],
    intrinsics: [f32; 4],
    visibility: Visibility,
    filtered: &mut [f32],
) -> Result<()> {
    visibility.validate()?;
    require_image_size(size)?;
    require_len("depths", depths.len(), (size[0] * size[1]) as usize)?;
    require_len("filtered", filtered.len(), depths.len())?;
    let nearest = Vec::from_iter(depths.iter().map(|&depth| if depth > 0.0 { depth } else { f32::NAN }));
    filtered.fill(0.0);
    filter(&nearest, size[0] as usize, intrinsics, visibility, filtered);
    Ok(())
}

/// Filters `nearest`, which is NaN where it is empty. `depths` starts as 0, and gets the pixels that are not hemmed in.
pub(super) fn filter(nearest: &[f32], width: usize, intrinsics: [f32; 4], visibility: Visibility, depths: &mut [f32]) {
    let level = simd::level();
    depths.par_chunks_mut(width * ROWS_PER_TASK).enumerate().with_max_len(1).for_each(|(task, depths)| {
        let band = Band::back_project(nearest, width, intrinsics, task * ROWS_PER_TASK, visibility.radius as usize);
        for (row, depths) in depths.chunks_exact_mut(width).enumerate() {
            dispatch!(level, simd => band.filter_row(simd, row, visibility.threshold, depths));
        }
    });
}

/// The x, y and z of the points that some rows show, with a margin of `radius` all around.
///
/// An empty pixel and the margin beyond the image are NaN, and so lose every comparison.
struct Band {
    planes: [Vec<f32>; 3],
    stride: usize,
    radius: usize,
}

impl Band {
    fn back_project(
        nearest: &[f32],
        width: usize,
        [fx, fy, cx, cy]: [f32; 4],
        first_row: usize,
        radius: usize,
    ) -> Self {
        let stride = width + 2 * radius + LANES;
        let [mut xs, mut ys, mut zs] = [(); 3].map(|()| vec![f32::NAN; stride * (ROWS_PER_TASK + 2 * radius)]);
        let rows = nearest.chunks_exact(width).enumerate().take(first_row + ROWS_PER_TASK + radius);
        for (row, depths) in rows.skip(first_row.saturating_sub(radius)) {
            let at = (row + radius - first_row) * stride + radius;
            for (column, ((x, y), depth)) in (0i32..).zip(xs[at..].iter_mut().zip(&mut ys[at..]).zip(depths)) {
                *x = (column as f32 - cx) * depth / fx;
                *y = (row as f32 - cy) * depth / fy;
            }
            zs[at..at + width].copy_from_slice(depths);
        }
        Self { planes: [xs, ys, zs], stride, radius }
    }

    #[inline(always)]
    fn filter_row<S: Simd>(&self, simd: S, row: usize, threshold: f32, depths: &mut [f32]) {
        let Self { stride, radius, .. } = *self;
        let none = f32x8::splat(simd, -1.0);
        for (group, depths) in depths.chunks_mut(LANES).enumerate() {
            let corner = row * stride + group * LANES;
            let [x, y, z] = self.points(simd, corner + radius * stride + radius);
            let filled = z.simd_gt(0.0);
            if filled.all_false() {
                continue;
            }
            let range = ((x * x + y * y) + z * z).sqrt();
            let [ex, ey, ez] = [-x / range, -y / range, -z / range];
            let [mut upper, mut lower] = [[none; 2]; 2];
            for down in 0..2 * radius + 1 {
                let [mut left, mut right] = [none; 2];
                for across in 0..2 * radius + 1 {
                    let [qx, qy, qz] = self.points(simd, corner + down * stride + across);
                    let [dx, dy, dz] = [qx - x, qy - y, qz - z];
                    // For the pixel itself this is 0 / 0, which loses like any NaN.
                    let cosine = ((ex * dx + ey * dy) + ez * dz) / ((dx * dx + dy * dy) + dz * dz).sqrt();
                    if across <= radius {
                        left = cosine.simd_gt(left).select(cosine, left);
                    }
                    if across >= radius {
                        right = cosine.simd_gt(right).select(cosine, right);
                    }
                }
                if down <= radius {
                    upper = [upper[0].max(left), upper[1].max(right)];
                }
                if down >= radius {
                    lower = [lower[0].max(left), lower[1].max(right)];
                }
            }
            let stays = filled & (((upper[0] + upper[1]) + lower[0]) + lower[1]).simd_lt(threshold);
            depths.copy_from_slice(&stays.select(z, f32x8::splat(simd, 0.0)).as_slice()[..depths.len()]);
        }
    }

    #[inline(always)]
    fn points<S: Simd>(&self, simd: S, at: usize) -> [f32x8<S>; 3] {
        let ([xs, ys, zs], end) = (&self.planes, at + LANES);
        [
            f32x8::from_slice(simd, &xs[at..end]),
            f32x8::from_slice(simd, &ys[at..end]),
            f32x8::from_slice(simd, &zs[at..end]),
        ]
    }
}
