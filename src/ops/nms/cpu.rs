//! Non-maximum suppression on the CPU.
//!
//! All threads work out what the next few undecided boxes would drop. One thread then applies that in order of rank,
//! which gives the sequential result. A box that has been dropped never searches, and is never clipped again.

use rayon::prelude::*;

use super::{Cutoffs, NmsOptions};
use crate::error::Result;
use crate::geom::BoxMode;
use crate::geom::clip::for_each_iou;
use crate::gpu::require_len;
use crate::ops::atomic_output::RowsOut;
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::cpu::BoxTree;

const BOXES_PER_TASK: usize = 16;
const LARGEST_BATCH: usize = 2048;

/// A box with more boxes near it is searched only once it is known to be kept. That bounds a batch's time and memory.
const MOST_AHEAD: usize = 2048;

/// As [`cuda::nms`](crate::cuda::nms). Returns the number of kept rows.
pub fn nms<T: Copy + Into<f64>>(
    boxes: &[[T; 7]],
    scores: &[f64],
    labels: Option<&[i64]>,
    options: &NmsOptions,
    kept: RowsOut,
) -> Result<usize> {
    options.validate()?;
    let cutoffs = Cutoffs::new(boxes.len(), options);
    require_len("scores", scores.len(), boxes.len())?;
    require_len("kept", kept.len(), cutoffs.most)?;
    let mut list = BoxList::unchecked(boxes, BoxMode::for_iou(options.bev));
    if options.per_label {
        require_len("labels", labels.map_or(0, <[_]>::len), boxes.len())?;
        list = list.with_labels(labels.unwrap_or_default());
    }
    let rows = suppress(&list, scores, &cutoffs);
    kept.store_padded(0..cutoffs.most, 0, &rows);
    Ok(rows.len())
}

pub(super) fn suppress(boxes: &BoxList, scores: &[f64], cutoffs: &Cutoffs) -> Vec<u32> {
    let order = by_falling_score(scores, cutoffs);
    if !cutoffs.can_suppress() {
        return order.into_iter().take(cutoffs.most).collect();
    }
    let tree = BoxTree::over(boxes, order.clone());
    let mut slot_of = vec![0; boxes.len()];
    tree.rows.iter().zip(0..).for_each(|(&row, slot)| slot_of[row as usize] = slot);
    let mut by_rank = order.iter().map(|&row| slot_of[row as usize]);

    // The undecided boxes that the one in `slot` would drop, or `None` if more than `limit` boxes are near it.
    let suppressed = |slot: u32, limit: usize, undecided: &[bool], near: &mut Vec<u32>| {
        let (solid, row) = (&tree.solids[slot as usize], tree.rows[slot as usize]);
        tree.find_at_most(limit, &boxes.region(solid, row as usize), near).then(|| {
            retain(near, |other| undecided[other as usize] & (other != slot));
            let mut suppressed = Vec::new();
            for_each_iou(solid, &tree.solids, near, |other, iou| {
                suppressed.extend((iou > cutoffs.threshold).then_some(other))
            });
            suppressed
        })
    };

    let (mut kept, mut undecided, mut batch_size) = (Vec::new(), vec![true; order.len()], 1);
    while kept.len() < cutoffs.most {
        let batch: Vec<u32> = by_rank.by_ref().filter(|&slot| undecided[slot as usize]).take(batch_size).collect();
        if batch.is_empty() {
            break;
        }
        let searches = batch.par_iter().with_min_len(BOXES_PER_TASK);
        let ahead: Vec<_> =
            searches.map_init(Vec::new, |near, &slot| suppressed(slot, MOST_AHEAD, &undecided, near)).collect();

        let kept_before = kept.len();
        for (slot, ahead) in batch.into_iter().zip(ahead) {
            if std::mem::take(&mut undecided[slot as usize]) {
                kept.push(tree.rows[slot as usize]);
                let suppressed = ahead.or_else(|| suppressed(slot, usize::MAX, &undecided, &mut Vec::new()));
                suppressed.into_iter().flatten().for_each(|other| undecided[other as usize] = false);
            }
        }
        // The search for a box that its own batch drops is wasted, so batches grow only while that is rare.
        let wasted = batch_size - (kept.len() - kept_before);
        batch_size = if wasted * 8 <= batch_size { LARGEST_BATCH.min(batch_size * 2) } else { batch_size.div_ceil(2) };
    }
    kept.truncate(cutoffs.most);
    kept
}

/// Like [`Vec::retain`], without a branch that cannot be predicted.
fn retain(slots: &mut Vec<u32>, keep: impl Fn(u32) -> bool) {
    let mut count = 0;
    for index in 0..slots.len() {
        slots[count] = slots[index];
        count += usize::from(keep(slots[count]));
    }
    slots.truncate(count);
}

/// The rows that take part, best first and the lowest first among equals.
fn by_falling_score(scores: &[f64], cutoffs: &Cutoffs) -> Vec<u32> {
    let falling = |score: f64| {
        // Adding zero turns -0 into 0.
        let bits = (score + 0.0).to_bits();
        if score < 0.0 { bits } else { bits ^ (u64::MAX >> 1) }
    };
    let mut keyed: Vec<u128> =
        scores.iter().zip(0..).map(|(&score, row)| u128::from(falling(score)) << 32 | row).collect();
    keyed.retain(|&key| cutoffs.admits(scores[key as u32 as usize]));
    if cutoffs.considered < keyed.len() {
        keyed.select_nth_unstable(cutoffs.considered);
        keyed.truncate(cutoffs.considered);
    }
    keyed.par_sort_unstable();
    keyed.into_iter().map(|key| key as u32).collect()
}
