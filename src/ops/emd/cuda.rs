//! The earth mover's distance and the cut-off auction on the GPU. See `kernels/emd.cu`.

use super::{EmdBounds, require_cut_off, require_equal_counts, require_tolerance, require_within_limit};
use crate::error::{Error, Result};
use crate::gpu::{Argument, Gpu, Grid, Module, Rows, Slice, module};
use crate::spatial::cuda::Clouds;

static KERNELS: Module = module!("emd");

/// A point's share of `Scratch` in `kernels/auction.cuh`, and its term of the sums.
pub(super) const SCRATCH_BYTES_PER_POINT: usize = 328;
/// The size of `Choice` there.
const SHARED_BYTES_PER_THREAD: usize = 24;
/// A team has a warp for about this many bidders of the first round.
const BIDDERS_PER_WARP: usize = 4;

/// The earth mover's distance of each pair of clouds, which have equal sizes of at most
/// [`MAX_EMD_POINTS`](crate::MAX_EMD_POINTS). See [`emd`](crate::emd) for its meaning.
///
/// `partners` gets each point's row in the other cloud, for `a` and then for `b`, and `results` an element for each pair.
/// A pair whose clouds have no finite points, unequal numbers of them, or distances whose squares overflow gets NaN and
/// no partners. The backward pass is [`chamfer_backward`](crate::cuda::chamfer_backward) of `partners`, with
/// [`Norm::L1`](crate::cuda::Norm::L1).
pub fn emd(
    gpu: &Gpu,
    [a, b]: [&Clouds; 2],
    tolerance: f64,
    partners: [Rows; 2],
    results: Slice<EmdBounds>,
) -> Result<()> {
    require_tolerance(tolerance)?;
    require_pairs(a, b)?;
    partners.iter().try_for_each(|rows| rows.require_len("partners", a.points().len()).map(drop))?;
    results.require_len("results", a.segments().count())?;
    let terms = gpu.alloc::<[f64; 2]>(32 * a.leaves())?;
    // SAFETY: the lengths are checked, and there is a term for each slot.
    unsafe { launch(gpu, "emd_solve", [a, b], &[&terms, &tolerance, &partners[0].raw(), &partners[1].raw(), &results]) }
}

/// The auction with which PoinTr and other completion papers estimate the earth mover's distance: it has a fixed
/// `epsilon`, and after `rounds` each bidder that is still unmatched takes its favorite. So targets can repeat, and the
/// mean distance is usually below the true one.
///
/// The clouds of a pair have equal sizes of at most [`MAX_EMD_POINTS`](crate::MAX_EMD_POINTS). Each bidder gets its
/// target's row and the squared distance to it. It gets none and NaN if it is not finite, if no target is, or if the
/// pair has distances whose squares overflow.
pub fn cut_off_auction(
    gpu: &Gpu,
    [bidders, targets]: [&Clouds; 2],
    epsilon: f64,
    rounds: u32,
    partners: Rows,
    squared_distances: Slice<f32>,
) -> Result<()> {
    require_cut_off(epsilon, rounds)?;
    require_pairs(bidders, targets)?;
    partners.require_len("partners", bidders.points().len())?;
    squared_distances.require_len("squared_distances", bidders.points().len())?;
    // SAFETY: the lengths are checked.
    unsafe { launch(gpu, "emd_cut_off", [bidders, targets], &[&epsilon, &rounds, &partners.raw(), &squared_distances]) }
}

fn require_pairs(a: &Clouds, b: &Clouds) -> Result<()> {
    a.segments().require_pair("b", b.segments())?;
    a.segments().spans().zip(b.segments().spans()).try_for_each(|(a, b)| require_equal_counts(a.len(), b.len()))?;
    if u32::try_from(32 * a.leaves()).is_err() {
        return Err(Error::too_large("the batch has too many clouds", "split it"));
    }
    require_within_limit(a.segments().largest())
}

/// Enqueues a kernel that takes both batches, the scratch arrays, and then `rest`.
///
/// # Safety
/// The batches divide alike, and `rest` is as the kernel assumes.
unsafe fn launch(gpu: &Gpu, kernel: &'static str, [a, b]: [&Clouds; 2], rest: &[&dyn Argument]) -> Result<()> {
    let (pairs, slots) = (a.segments().count(), 32 * a.leaves());
    gpu.bound(|_| {
        Clouds::build_bvhs(gpu, &[a, b])?;
        // The arrays of `Scratch` in order. Each is a multiple of 16 bytes long, but for the floors, which come last.
        let sizes = [256 * slots, 8 * slots, 16 * slots, 8 * slots, 8 * slots, 8 * slots, 4 * slots, slots / 8];
        let (memory, counters) = (gpu.alloc::<u8>(sizes.iter().sum())?, gpu.zeros::<u32>(3 * pairs)?);
        let mut scratch = [counters.address(); 9];
        for (array, address) in scratch.iter_mut().enumerate().take(sizes.len()) {
            *address = memory.address() + sizes[..array].iter().sum::<usize>() as u64;
        }
        let (first, second) = (a.raw_with_bvh(gpu)?, b.raw_with_bvh(gpu)?);
        let arguments = [&[&first as &dyn Argument, &second, &scratch], rest].concat();
        // SAFETY: the scratch arrays are sized as their comments say, and the caller vouches for the rest.
        unsafe { gpu.launch_cooperative(&KERNELS, kernel, grid(gpu, pairs, a.segments().largest()), &arguments) }
    })
}

/// Large blocks shorten a pair's last rounds, and small ones let a multiprocessor work on several pairs.
fn grid(gpu: &Gpu, pairs: usize, largest: usize) -> Grid {
    let is_few_and_large = pairs <= gpu.limits().multiprocessors as usize && largest > 1024;
    let threads = [256, 1024, 512][gpu.forced_method().unwrap_or(is_few_and_large.into()) % 3];
    let team = Grid::warps(largest.div_ceil(BIDDERS_PER_WARP), threads).blocks().max(1);
    Grid::new(pairs * team, threads).resident_on(gpu).shared(SHARED_BYTES_PER_THREAD * threads as usize)
}
