//! Non-maximum suppression on the CPU. Only kept boxes search the tree, and they clip only undecided ones.

use rayon::prelude::*;

use super::Rule;
use crate::geom::clip::for_each_iou;
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::cpu::BoxTree;

pub fn suppress(boxes: &BoxList, scores: &[f64], rule: &Rule) -> Vec<u32> {
    let order = by_falling_score(scores, rule.considered);
    if !rule.can_suppress() {
        return order.into_iter().take(rule.most).collect();
    }
    let tree = BoxTree::over(boxes, order.clone());
    let row_of = |slot: u32| tree.rows[slot as usize] as usize;

    let (mut kept, mut slots) = (Vec::new(), Vec::new());
    let mut undecided = vec![true; boxes.len()];
    for row in order {
        if kept.len() == rule.most {
            break;
        }
        if !std::mem::take(&mut undecided[row as usize]) {
            continue;
        }
        kept.push(row);
        let (solid, region) = boxes.probe(row as usize);
        tree.find(&region, &mut slots);
        slots.retain(|&slot| undecided[row_of(slot)]);
        for_each_iou(&solid, &tree.solids, &slots, |slot, iou| undecided[row_of(slot)] = iou <= rule.threshold);
    }
    kept
}

/// The `count` best rows, the lowest first among equals.
fn by_falling_score(scores: &[f64], count: usize) -> Vec<u32> {
    let falling = |score: f64| {
        // Adding zero turns -0 into 0.
        let bits = (score + 0.0).to_bits();
        if score < 0.0 { bits } else { bits ^ (u64::MAX >> 1) }
    };
    let mut keyed: Vec<u128> =
        scores.iter().zip(0..).map(|(&score, row)| u128::from(falling(score)) << 32 | row).collect();
    if count < keyed.len() {
        keyed.select_nth_unstable(count);
        keyed.truncate(count);
    }
    keyed.par_sort_unstable();
    keyed.into_iter().map(|key| key as u32).collect()
}
