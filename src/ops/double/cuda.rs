//! Double-precision coordinates on the GPU. See `kernels/double.cu`.

use super::INTERLEAVED_SUMS;
use crate::error::Result;
use crate::geom::Point;
use crate::gpu::{Gpu, Grid, Module, Segments, Slice, module};
use crate::ops::distance_gradients::Norm;
use crate::ops::distance_gradients::cuda::ChamferSide;
use crate::ops::gather::launch::Neighborhoods;

static KERNELS: Module = module!("double");

const THREADS: u32 = INTERLEAVED_SUMS as u32;

/// Each cloud's origin: the median of up to 1,024 evenly spaced finite rows, axis by axis, or zero if it has none.
pub fn origins(gpu: &Gpu, points: Slice<[f64; 3]>, clouds: &Segments, origins: Slice<[f64; 3]>) -> Result<()> {
    points.require_len("points", clouds.total())?;
    origins.require_len("origins", clouds.count())?;
    let grid = Grid::new(clouds.count(), THREADS).rows(3);
    // SAFETY: the lengths are checked.
    unsafe { gpu.launch(&KERNELS, "double_origins", grid, &[&points, &clouds.raw(), &origins]) }
}

/// Each point less its cloud's origin, rounded to `f32`.
pub fn recenter(
    gpu: &Gpu,
    points: Slice<[f64; 3]>,
    clouds: &Segments,
    origins: Slice<[f64; 3]>,
    positions: Slice<Point>,
) -> Result<()> {
    points.require_len("points", clouds.total())?;
    origins.require_len("origins", clouds.count())?;
    positions.require_len("positions", clouds.total())?;
    let grid = Grid::new(clouds.tiles(THREADS.ilog2()), THREADS);
    // SAFETY: the lengths are checked.
    unsafe { gpu.launch(&KERNELS, "double_recenter", grid, &[&points, &clouds.raw(), &origins, &positions]) }
}

/// The squared distance from each query to each of its neighbors, M × k, or infinity for an empty slot.
pub fn squared_distances(
    gpu: &Gpu,
    neighborhoods: &Neighborhoods,
    points: Slice<[f64; 3]>,
    queries: Slice<[f64; 3]>,
    squared: Slice<f64>,
) -> Result<()> {
    let shape = neighborhoods.shape()?;
    points.require_len("points", shape.points)?;
    queries.require_len("queries", shape.queries)?;
    squared.require_len("squared", shape.slots)?;
    let (grid, slots) = (Grid::covering(shape.slots, THREADS), shape.slots as u64);
    // SAFETY: the lengths are checked, and the kernel checks each row.
    unsafe {
        gpu.launch(&KERNELS, "double_distances", grid, &[&neighborhoods.raw(), &slots, &points, &queries, &squared])
    }
}

/// The Chamfer distance of each pair of clouds, from each point's nearest row. It is NaN if a side has no such row.
pub fn chamfer(gpu: &Gpu, sides: [ChamferSide<f64>; 2], norm: Norm, values: Slice<f64>) -> Result<()> {
    let [there, back] = [0, 1].map(|own| Neighborhoods {
        points: sides[1 - own].clouds,
        queries: sides[own].clouds,
        k: 1,
        rows: sides[own].nearest,
    });
    for (links, side) in [there, back].iter().zip(&sides) {
        let shape = links.shape()?;
        values.require_len("values", shape.clouds)?;
        side.points.require_len("points", shape.queries)?;
    }
    let (grid, squared) = (Grid::new(values.len(), THREADS), u32::from(norm == Norm::L2));
    let [a, b] = sides.map(|side| side.points);
    // SAFETY: the lengths are checked, and the kernel checks each row.
    unsafe { gpu.launch(&KERNELS, "double_chamfer", grid, &[&there.raw(), &back.raw(), &a, &b, &squared, &values]) }
}
