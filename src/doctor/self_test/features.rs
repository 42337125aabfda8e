//! The self-test of gather, interpolation and the backward passes, which take slices and not a `Device`.

use std::array;

use super::synthetic;
use crate::cuda::{Channels, Norm, Segments};
use crate::{Device, Result, cpu, cuda};

/// As many queries as points, with one row each, so that every array but the groups has one shape.
const POINTS: usize = 80;
const LEN: usize = 3 * POINTS;

/// Makes the same calls of either module. `$next` gives a fresh output of some length, and `$as_points` reshapes one.
macro_rules! run_all {
    ($api:ident($($gpu:ident)?), $clouds:expr, $large:expr, $rows:expr, $points:expr, $weights:expr, $scale:expr, $next:ident, $as_points:expr) => {{
        let (clouds, rows, points, weights, features) = ($clouds, $rows.into(), $points, $weights, $points.as_flattened());
        let links = &$api::Neighborhoods { points: clouds, queries: clouds, k: 1, rows };
        for channels in [Channels::Last(3), Channels::First(3)] {
            $api::gather($($gpu,)? links, features, channels, $next(LEN))?;
            $api::weighted_sum($($gpu,)? links, weights, features, channels, $next(LEN))?;
            $api::weighted_sum_backward($($gpu,)? links, weights, features, channels, $next(LEN))?;
        }
        // The same rows, into a cloud so large that they are sparse.
        let sparse = &$api::Neighborhoods { points: $large, ..*links };
        $api::gather_backward($($gpu,)? sparse, weights, Channels::Last(1), $next(3 * LEN))?;
        $api::gather_groups($($gpu,)? links, points, points, features, 3, $next(2 * LEN))?;
        $api::interpolate($($gpu,)? links, weights, features, 3, $next(LEN))?;
        $api::inverse_distance_weights($($gpu,)? links, weights, $next(POINTS))?;
        let [a, b, c, d] = array::from_fn(|_| $as_points($next(LEN)));
        $api::squared_distances_backward($($gpu,)? links, points, points, weights, a, b)?;
        $api::chamfer_backward($($gpu,)? [$api::ChamferSide { clouds, points, nearest: rows }; 2], Norm::L1, $scale, [c, d])?;
    }};
}

pub fn features(device: &Device) -> Result<Vec<u8>> {
    let points = synthetic::points(POINTS);
    let weights = &points.as_flattened()[..POINTS];
    // Most name one point, as padding does.
    let rows: Vec<u32> = (0..POINTS as u32).map(|slot| if slot < 70 { 5 } else { slot * 7 % 90 }).collect();
    let mut results = vec![0f32; 16 * LEN + POINTS];
    match device {
        Device::Cpu => {
            let mut rest = &mut results[..];
            let mut next = |len| rest.split_off_mut(..len).unwrap_or_default();
            run_all!(
                cpu(),
                &[0, POINTS],
                &[0, 3 * LEN],
                &rows[..],
                &points[..],
                weights,
                &[1.0],
                next,
                bytemuck::cast_slice_mut
            );
        }
        Device::Cuda(gpu) => {
            let (points, weights, rows) = (gpu.upload(&points)?, gpu.upload(weights)?, gpu.upload(&rows)?);
            let (output, scale, mut used) = (gpu.alloc(results.len())?, gpu.upload(&[1.0])?, 0);
            let mut next = |len| {
                used += len;
                output.slice(used - len..used)
            };
            let (clouds, large) = (Segments::equal(1, POINTS)?, Segments::equal(1, 3 * LEN)?);
            run_all!(
                cuda(gpu),
                &clouds,
                &large,
                rows.as_slice(),
                points.as_slice(),
                weights.as_slice(),
                scale.as_slice(),
                next,
                cuda::Slice::as_rows
            );
            results = output.download()?;
        }
    }
    Ok(bytemuck::cast_slice(&results).to_vec())
}
