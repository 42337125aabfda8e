//! Chamfer distance on the CPU, by 1-NN each way. Each cloud's BVH also gives the order of its queries.

use rayon::prelude::*;

use super::{CHUNK, Metrics, Sums};
use crate::cloud::Batch;
use crate::error::{Result, require_positive};
use crate::geom::{Point, is_finite};
use crate::gpu::require_len;
use crate::ops::atomic_output::RowsOut;
use crate::ops::neighbors::Search;
use crate::ops::neighbors::cpu::{nearest_squared, search_into};
use crate::ops::neighbors::slices::NeighborsOut;
use crate::parallel::with_spin_wait;
use crate::spatial::Bvh;

/// As [`cuda::chamfer`](crate::cuda::chamfer), with the rows and the squared distances of each side.
pub fn chamfer(
    sides: [&Batch; 2],
    threshold: f64,
    rows: [RowsOut; 2],
    squared: [&mut [f32]; 2],
    metrics: &mut [Metrics],
) -> Result<()> {
    require_positive("threshold", threshold)?;
    sides[0].require_pair(sides[1])?;
    require_len("metrics", metrics.len(), sides[0].len())?;
    for own in 0..2 {
        require_len("rows", rows[own].len(), sides[own].points().len())?;
        require_len("squared_distances", squared[own].len(), sides[own].points().len())?;
    }
    let [mut there, mut back] = squared;
    let split =
        |cloud| [(&mut there, 0), (&mut back, 1)].map(|(rest, own)| rest.split_off_mut(..sides[own].span(cloud).len()));
    let parts: Vec<_> = (0..metrics.len()).map(split).collect();
    parts.into_par_iter().zip(metrics).enumerate().with_max_len(1).for_each(|(cloud, ([there, back], metrics))| {
        let points = sides.map(|side| side.cloud(cloud));
        with_spin_wait(points[1].len(), || {
            let bvhs = build_both(points[0], points[1]);
            let one_way = |own: usize, squared: Option<&mut [f32]>| {
                let (squared, starts) = (squared.unwrap_or_default(), sides.map(|side| side.span(cloud).start));
                let out = NeighborsOut::new(rows[own]).of_cloud(starts[1 - own], starts[own], 1);
                let out = out.with_distances(squared, true);
                search_into(&bvhs[1 - own], points[own], &bvhs[own], Search::nearest(1), out);
                sum_where(squared, threshold, |row| is_finite(points[own][row]))
            };
            let sums = rayon::join(|| one_way(0, there), || one_way(1, back));
            let is_defined = bvhs.iter().all(|bvh| bvh.len > 0);
            *metrics = if is_defined { Metrics::from_sums(sums.into()) } else { bytemuck::cast([f64::NAN; 6]) };
        });
    });
    Ok(())
}

fn build_both(a: &[Point], b: &[Point]) -> [Bvh; 2] {
    rayon::join(|| Bvh::build(a, b.len()), || Bvh::build(b, a.len())).into()
}

/// The sums each way, and the prediction's squared distances.
pub fn measure(prediction: &[Point], truth: &[Point], threshold: f64) -> ([Sums; 2], Vec<f32>) {
    let [predicted, real] = build_both(prediction, truth);
    let (there, back) =
        rayon::join(|| nearest_squared(&real, prediction, &predicted), || nearest_squared(&predicted, truth, &real));
    ([sum(&there, threshold), sum(&back, threshold)], there)
}

pub fn sum(squared: &[f32], threshold: f64) -> Sums {
    sum_where(squared, threshold, |row| !squared[row].is_nan())
}

fn sum_where(squared: &[f32], threshold: f64, counts: impl Fn(usize) -> bool + Sync) -> Sums {
    let chunks = squared.par_chunks(CHUNK).enumerate();
    let sums = chunks.map(|(number, chunk)| sum_chunk(chunk, threshold, |index| counts(number * CHUNK + index)));
    Sums::total(&sums.collect::<Vec<_>>())
}

/// Adds in the order of a warp: 32 interleaved sums, which then pair up 16 apart, 8 apart, down to 1.
fn sum_chunk(chunk: &[f32], threshold: f64, counts: impl Fn(usize) -> bool) -> Sums {
    let mut lanes = [Sums::default(); 32];
    for (index, &squared) in chunk.iter().enumerate().filter(|&(index, _)| counts(index)) {
        let distance = f64::from(squared).sqrt();
        let close = (distance < threshold).into();
        let one = Sums { distance, squared: squared.into(), largest_squared: squared, close, count: 1, unused: 0 };
        lanes[index % 32] = lanes[index % 32].plus(&one);
    }
    for step in [16, 8, 4, 2, 1] {
        (0..step).for_each(|lane| lanes[lane] = lanes[lane].plus(&lanes[lane + step]));
    }
    lanes[0]
}
