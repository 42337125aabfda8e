//! IoU on the CPU.

use rayon::prelude::*;

use super::Match;
use crate::geom::clip::{for_each_iou, iou};
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::cpu::BoxTree;

const ROWS_PER_TASK: usize = 64;

pub fn matrix(a: &BoxList, b: &BoxList) -> Vec<f32> {
    let tree = BoxTree::new(b);
    let mut matrix = vec![0.0; a.len() * b.len()];
    let rows = matrix.par_chunks_mut(b.len()).enumerate().with_min_len(ROWS_PER_TASK);
    rows.for_each_init(Vec::new, |slots, (row, overlaps)| {
        let (solid, region) = a.probe(row);
        tree.find(&region, slots);
        for_each_iou(&solid, &tree.solids, slots, |slot, iou| overlaps[tree.rows[slot as usize] as usize] = iou);
    });
    matrix
}

pub fn aligned(a: &BoxList, b: &BoxList) -> Vec<f32> {
    let overlap = |row| if a.label(row) == b.label(row) { iou(&a.solid(row), &b.solid(row)) } else { 0.0 };
    (0..a.len()).into_par_iter().with_min_len(ROWS_PER_TASK * 64).map(overlap).collect()
}

/// For each row of `a`, the key of its best match.
pub fn best(a: &BoxList, b: &BoxList) -> Vec<u64> {
    let tree = BoxTree::new(b);
    let rows = (0..a.len()).into_par_iter().with_min_len(ROWS_PER_TASK);
    let keys = rows.map_init(Vec::new, |slots, row| {
        let (solid, region) = a.probe(row);
        tree.find(&region, slots);
        let mut best = 0;
        for_each_iou(&solid, &tree.solids, slots, |slot, iou| {
            best = best.max(Match::key(iou, tree.rows[slot as usize]))
        });
        best
    });
    keys.collect()
}
