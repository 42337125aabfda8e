//! What normals and the outlier filters share. They search a cloud for each of its own points and keep only a summary of
//! the neighbors, so no table of those is ever written. See `kernels/self_search.cuh`.

pub mod smallest;
pub mod summary;

use crate::gpu::Grid;
use crate::spatial::cuda::Clouds;

/// For a kernel with a thread for each point.
pub fn packet_grid(clouds: &Clouds) -> Grid {
    Grid::warps(clouds.leaves(), 128)
}

/// For a kernel with a warp for each point, and its `k` neighbors in shared memory.
pub fn warp_grid(clouds: &Clouds, k: usize) -> Grid {
    Grid::new(clouds.segments().tiles(2), 128).shared(4 * size_of::<u64>() * (k + 32))
}

/// For a kernel that calls `ordered_sums`.
pub fn cloud_grid(clouds: &Clouds) -> Grid {
    Grid::new(clouds.segments().count(), 1024)
}

/// Adds up the `terms` of each element in the order of a block of 32 warps: 1,024 interleaved sums, which pair up
/// within each warp and then across the warps.
pub fn ordered_sums<T: Copy, const N: usize>(elements: &[T], terms: impl Fn(T) -> [f64; N]) -> [f64; N] {
    let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|index| a[index] + b[index]);
    let pair_up = |mut lanes: [[f64; N]; 32]| {
        for step in [16, 8, 4, 2, 1] {
            (0..step).for_each(|lane| lanes[lane] = add(lanes[lane], lanes[lane + step]));
        }
        lanes[0]
    };
    let mut warps = [[[0.0; N]; 32]; 32];
    for run in elements.chunks(1024) {
        warps.as_flattened_mut().iter_mut().zip(run).for_each(|(sums, &element)| *sums = add(*sums, terms(element)));
    }
    pair_up(warps.map(pair_up))
}
