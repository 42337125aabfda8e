//! IoU on the CPU.

use rayon::prelude::*;

use super::Match;
use crate::error::Result;
use crate::geom::BoxMode;
use crate::geom::clip::{for_each_iou, overlap};
use crate::gpu::require_len;
use crate::memory;
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::cpu::BoxTree;

const ROWS_PER_TASK: usize = 64;

/// As [`cuda::iou_matrix`](crate::cuda::iou_matrix) of one pair of lists or, without `over_union`, as
/// [`cuda::overlap_matrix`](crate::cuda::overlap_matrix).
pub fn overlap_matrix<T: Copy + Into<f64>>(
    lists: [&[[T; 7]]; 2],
    bev: bool,
    over_union: bool,
    matrix: &mut [f32],
) -> Result<()> {
    require_len("matrix", matrix.len(), lists[0].len().saturating_mul(lists[1].len()))?;
    let [a, b] = lists.map(|rows| BoxList::unchecked(rows, BoxMode::for_iou(bev)));
    matrix.par_chunks_mut(1 << 16).for_each(|cells| cells.fill(0.0));
    fill_matrix(&a, &b, over_union, matrix);
    Ok(())
}

/// Likewise for [`cuda::iou_aligned`](crate::cuda::iou_aligned).
pub fn overlap_aligned<T: Copy + Into<f64>>(
    lists: [&[[T; 7]]; 2],
    bev: bool,
    over_union: bool,
    values: &mut [f32],
) -> Result<()> {
    lists.iter().try_for_each(|rows| require_len("boxes", rows.len(), values.len()))?;
    let [a, b] = lists.map(|rows| BoxList::unchecked(rows, BoxMode::for_iou(bev)));
    fill_aligned(&a, &b, over_union, values);
    Ok(())
}

pub(super) fn matrix(a: &BoxList, b: &BoxList) -> Vec<f32> {
    let mut matrix = memory::zeroed(a.len() * b.len());
    fill_matrix(a, b, true, &mut matrix);
    matrix
}

/// Fills the cells that may not be zero.
fn fill_matrix(a: &BoxList, b: &BoxList, over_union: bool, matrix: &mut [f32]) {
    let tree = BoxTree::new(b);
    let rows = matrix.par_chunks_mut(b.len().max(1)).enumerate().with_min_len(ROWS_PER_TASK);
    rows.for_each_init(Vec::new, |slots, (row, cells)| {
        if over_union {
            return for_each_near(a, row, &tree, slots, |column, iou| cells[column as usize] = iou);
        }
        let solid = a.solid(row);
        tree.find(&a.region(&solid, row), slots);
        for &slot in slots.iter() {
            cells[tree.rows[slot as usize] as usize] = overlap(&solid, &tree.solids[slot as usize], false);
        }
    });
}

pub(super) fn aligned(a: &BoxList, b: &BoxList) -> Vec<f32> {
    let mut values = memory::zeroed(a.len());
    fill_aligned(a, b, true, &mut values);
    values
}

fn fill_aligned(a: &BoxList, b: &BoxList, over_union: bool, values: &mut [f32]) {
    values.par_iter_mut().enumerate().with_min_len(ROWS_PER_TASK * 64).for_each(|(row, value)| {
        *value = if a.label(row) == b.label(row) { overlap(&a.solid(row), &b.solid(row), over_union) } else { 0.0 };
    });
}

/// For each row of `a`, its best match.
pub(super) fn best(a: &BoxList, b: &BoxList) -> Vec<Match> {
    // In spatial order, each search finds most of its nodes in the cache.
    let (tree, rows) = rayon::join(|| BoxTree::new(b), || a.spatial_order((0..a.len() as u32).collect()));
    let found = rows.par_iter().with_min_len(ROWS_PER_TASK).map_init(Vec::new, |slots, &row| {
        let mut best = 0;
        for_each_near(a, row as usize, &tree, slots, |column, iou| best = best.max(Match::key(iou, column)));
        Match::from_key(best)
    });
    let mut matches = vec![Match::default(); a.len()];
    found.collect::<Vec<_>>().into_iter().zip(&rows).for_each(|(best, &row)| matches[row as usize] = best);
    matches
}

/// Calls `found` with the row of each box of `tree` that may overlap `row` of `a`, and with their IoU.
pub fn for_each_near(a: &BoxList, row: usize, tree: &BoxTree, slots: &mut Vec<u32>, mut found: impl FnMut(u32, f32)) {
    let solid = a.solid(row);
    tree.find(&a.region(&solid, row), slots);
    for_each_iou(&solid, &tree.solids, slots, |slot, iou| found(tree.rows[slot as usize], iou));
}
