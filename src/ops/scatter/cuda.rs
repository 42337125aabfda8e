//! Scatter-add on the GPU. See `kernels/scatter.cu`.

use bytemuck::{Pod, Zeroable};

use super::{PIECE, Pass, RUN, TILE};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Module, Slice, module};
use crate::ops::gather::launch::{Neighborhoods, Planes, RESERVED_SHARED_BYTES, THREADS, vectors};
use crate::ops::gather::{Channels, Feature};

static KERNELS: Module = module!("scatter");

const TILE_THREADS: usize = TILE / PIECE;
/// With more points than this for each slot, as in a voxel grid, only the points that a slot names get a thread.
const SPARSE: usize = 8;

/// The backward pass of [`gather`](crate::cuda::gather): each point gets the sum of the gradients of its slots.
///
/// `gradient` has the shape of `gathered`, and `to_features` that of `features`. There are fewer than 2³¹ slots.
/// The order of addition is fixed, so every run and every device gives the same bits.
pub fn gather_backward<T: Feature>(
    gpu: &Gpu,
    neighborhoods: &Neighborhoods,
    gradient: Slice<T>,
    channels: Channels,
    to_features: Slice<T>,
) -> Result<()> {
    scatter(gpu, neighborhoods, None, gradient, channels, to_features)
}

/// The backward pass of [`weighted_sum`](crate::cuda::weighted_sum), to the features: each slot sends its query's
/// gradient, times its weight, to its point.
///
/// `gradient` has the shape of `sums`. The rest is as in [`gather_backward`].
pub fn weighted_sum_backward<T: Feature>(
    gpu: &Gpu,
    neighborhoods: &Neighborhoods,
    weights: Slice<f32>,
    gradient: Slice<T>,
    channels: Channels,
    to_features: Slice<T>,
) -> Result<()> {
    scatter(gpu, neighborhoods, Some(weights), gradient, channels, to_features)
}

fn scatter<T: Feature>(
    gpu: &Gpu,
    neighborhoods: &Neighborhoods,
    weights: Option<Slice<f32>>,
    gradient: Slice<T>,
    channels: Channels,
    output: Slice<T>,
) -> Result<()> {
    let shape = neighborhoods.shape()?;
    let pass = Pass::new(shape, weights.map(|weights| weights.len()), gradient.len(), channels, output.len())?;
    if output.is_empty() || shape.slots == 0 {
        return gpu.fill_bytes(output, 0);
    }
    let weights = weights.unwrap_or(Slice::empty());
    if pass.is_by_tiles() {
        return by_tiles(gpu, neighborhoods, pass, weights, gradient, output);
    }
    let (keys, slots) = (gpu.alloc(shape.slots)?, gpu.alloc(shape.slots)?);
    let (count, points, grid) = (shape.slots as u32, shape.points as u32, Grid::covering(shape.slots, THREADS));
    // SAFETY: both arrays have an element for each slot.
    unsafe { gpu.launch(&KERNELS, "scatter_keys", grid, &[&neighborhoods.raw(), &count, &points, &keys, &slots])? };
    let mut terms =
        Terms { weights: weights.address(), k: pass.sharing as u32, ..Terms::of(gradient, channels.count()) };
    if let Channels::First(_) = channels {
        terms.input_size = shape.each(pass.sources) as u32;
        terms.output_size = shape.each(shape.points) as u32;
    } else {
        let (vectors, wide) = vectors::<T>(channels.count(), [gradient.address(), output.address()]);
        terms.vectors = vectors as u32;
        terms.wide = wide.into();
    }
    // SAFETY: the keys are points or their total, and the pass has checked the lengths of the terms and the output.
    unsafe { Runs::new(gpu, keys, slots, shape.points, terms)?.sum_all(gpu, output) }
}

/// `Terms` in `kernels/scatter.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Terms {
    slots: u64,
    gradient: u64,
    weights: u64,
    k: u32,
    vectors: u32,
    input_size: u32,
    output_size: u32,
    number_type: u32,
    wide: u32,
}

impl Terms {
    /// A row of `channels` numbers for each slot.
    pub fn of<T: Feature>(gradient: Slice<T>, channels: usize) -> Self {
        Self { gradient: gradient.address(), k: 1, vectors: channels as u32, number_type: T::TYPE, ..Self::zeroed() }
    }

    fn per_vector<T>(&self) -> usize {
        if self.wide == 0 { 1 } else { 16 / size_of::<T>() }
    }
}

/// Slots sorted by point, with the sums of their full runs.
pub(crate) struct Runs<T: Feature> {
    terms: Terms,
    points: u32,
    keys: Buffer<u64>,
    _slots: Buffer<u32>,
    /// Where each point's slots begin. Empty if the slots are sparse.
    starts: Buffer<u32>,
    sums: Buffer<T::Sum>,
}

impl<T: Feature> Runs<T> {
    /// # Safety
    /// Each key is its slot's point, or `points` for none. `terms` has numbers of type `T` for every slot with a point,
    /// and they outlive the result.
    pub unsafe fn new(gpu: &Gpu, keys: Buffer<u64>, slots: Buffer<u32>, points: usize, terms: Terms) -> Result<Self> {
        let (count, cells) = (keys.len(), keys.len().div_ceil(RUN) * terms.vectors as usize);
        let (keys, slots) = gpu.sort_pairs(keys, slots, usize::BITS - points.leading_zeros())?;
        let terms = Terms { slots: slots.address(), ..terms };
        let starts = gpu.alloc(if points > SPARSE * count { 0 } else { points + 1 })?;
        let (sums, count, points) = (gpu.alloc(cells * terms.per_vector::<T>())?, count as u32, points as u32);
        // SAFETY: there is a start for each point or for none, and a vector of sums for each cell. The caller vouches
        // for the rest.
        unsafe {
            let grid = Grid::covering(starts.len(), THREADS);
            gpu.launch(&KERNELS, "scatter_starts", grid, &[&keys, &count, &points, &starts])?;
            let (grid, cells) = (Grid::covering(cells, THREADS), cells as u64);
            gpu.launch(&KERNELS, "scatter_sum_runs", grid, &[&terms, &keys, &count, &starts, &points, &cells, &sums])?;
        }
        Ok(Self { terms, points, keys, _slots: slots, starts, sums })
    }

    /// Fills `output` with the totals of all points.
    ///
    /// # Safety
    /// `output` has the vectors of each point.
    unsafe fn sum_all(&self, gpu: &Gpu, output: Slice<T>) -> Result<()> {
        if !self.starts.is_empty() {
            // SAFETY: passed on to the caller.
            return unsafe { self.sum(gpu, 0, Slice::empty(), output) };
        }
        gpu.fill_bytes(output, 0)?;
        let Self { terms, points, keys, sums, .. } = self;
        let (grid, count) = (Grid::covering(keys.len() * terms.vectors as usize, THREADS), keys.len() as u32);
        // SAFETY: passed on to the caller.
        unsafe { gpu.launch(&KERNELS, "scatter_sum_named", grid, &[terms, keys, &count, points, sums, &output]) }
    }

    /// Fills `output` with the totals of the points from `first` on, minus `less` unless that is empty.
    ///
    /// # Safety
    /// Those points exist, the slots are not sparse, and `less` is empty or as long as `output`.
    pub unsafe fn sum(&self, gpu: &Gpu, first: usize, less: Slice<T>, output: Slice<T>) -> Result<()> {
        let (cells, starts) =
            (output.len() / self.terms.per_vector::<T>(), self.starts.slice(first..self.starts.len()));
        let grid = Grid::covering(cells, THREADS);
        // SAFETY: passed on to the caller.
        unsafe {
            gpu.launch(
                &KERNELS,
                "scatter_sum_points",
                grid,
                &[&self.terms, &starts, &self.sums, &less, &(cells as u64), &output],
            )
        }
    }
}

/// `Tiles` in `kernels/scatter.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tiles {
    entries: u64,
    weights: u64,
    followers: u64,
    per_cloud: u32,
    k: u32,
}

fn by_tiles<T: Feature>(
    gpu: &Gpu,
    neighborhoods: &Neighborhoods,
    pass: Pass,
    weights: Slice<f32>,
    gradient: Slice<T>,
    output: Slice<T>,
) -> Result<()> {
    let shape = pass.shape;
    let (points, slots) = (shape.each(shape.points) as u32, shape.each(shape.slots) as u32);
    let per_cloud = slots.div_ceil(TILE as u32);
    let count = shape.clouds * per_cloud as usize;
    // One allocation holds the entries, then the followers, then any weights.
    let (followers, sorted_weights) = (count * TILE, count * (TILE + TILE_THREADS / 2));
    let scratch = gpu.alloc::<u32>(sorted_weights + if weights.is_empty() { 0 } else { count * TILE })?;
    let address = |word: usize| scratch.slice(word..word).address();
    let tiles = Tiles {
        entries: address(0),
        weights: if weights.is_empty() { 0 } else { address(sorted_weights) },
        followers: address(followers),
        per_cloud,
        k: pass.sharing as u32,
    };
    let (planes, shared) = divide_totals(gpu, pass, size_of::<T::Sum>());
    // SAFETY: the pass has checked the lengths, the sort checks each row, and shared memory holds a share's totals.
    unsafe {
        let grid = Grid::new(count, TILE_THREADS as u32);
        gpu.launch(
            &KERNELS,
            "scatter_sort_tiles",
            grid,
            &[&neighborhoods.rows.raw(), &points, &slots, &weights, &tiles],
        )?;
        let grid = Grid::new(planes.blocks(shape.clouds), TILE_THREADS as u32).shared(shared);
        gpu.launch(&KERNELS, "scatter_sum_tiles", grid, &[&tiles, &planes, &gradient, &T::TYPE, &output])
    }
}

/// Divides the totals among blocks, and gives the shared memory of each. Planes that do not fit are cut into parts,
/// whose blocks run side by side and so read the gradient from the cache.
fn divide_totals(gpu: &Gpu, pass: Pass, sum_bytes: usize) -> (Planes, usize) {
    /// The staged tile with its gaps, and the carries.
    const FIXED: usize = TILE + TILE / 32 + TILE_THREADS;
    const MOST_PLANES: usize = 64;
    let (shape, channels, limits) = (pass.shape, pass.channels.count(), gpu.limits());
    let sizes @ [_, points] = [shape.each(pass.sources), shape.each(shape.points)];
    let room = ((limits.shared_per_block - RESERVED_SHARED_BYTES) / sum_bytes - FIXED) / 32 * 32;
    let parts = points.div_ceil(room);
    let shared = |planes: &Planes| (FIXED + planes.per_group() * planes.per_part()) * sum_bytes;
    // Two blocks on a multiprocessor hide each other's barriers, and take about half as long again as one alone.
    let cost = |planes: &Planes| {
        let blocks = planes.blocks(shape.clouds).div_ceil(limits.multiprocessors as usize);
        let paired = 2 * shared(planes) + RESERVED_SHARED_BYTES <= limits.shared_per_block;
        let time = if paired { blocks / 2 * 3 + blocks % 2 * 2 } else { 2 * blocks };
        time * (2 * planes.per_group() + 1)
    };
    let groups = |per_group| Planes::new(channels, sizes, per_group, parts);
    let choices = (2..=(room / points).min(channels).min(MOST_PLANES)).map(groups);
    let planes = choices.fold(groups(1), |best, planes| std::cmp::min_by_key(best, planes, cost));
    (planes, shared(&planes))
}
