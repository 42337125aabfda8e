//! The confusion matrix of a segmentation, and each class's intersection over union (IoU).

use std::collections::BTreeMap;

use crate::cloud::{Field, Number, with_values};
use crate::error::{Error, Result};
use crate::memory;
use crate::words::count;

/// Enough that the pairs of a few dozen classes seldom meet in a slot.
const CACHE_SLOTS: usize = 4096;
/// A full matrix of 1,000 classes. More pairs than that come from numbers that are not classes.
const MAX_PAIRS: usize = 1_000_000;
/// Up to here `f64` tells all whole numbers apart.
const LARGEST_LABEL: f64 = ((1u64 << 53) - 1) as f64;

/// A label for each point.
pub struct Segmentation(Vec<i64>);

impl Segmentation {
    pub fn of(field: &Field) -> Result<Self> {
        if field.count() != 1 {
            let hint = "give one label for each point: the argmax of scores, or a cloud's `field`";
            return Err(Error::input(format!("has {} numbers for each point", field.count()), hint));
        }
        memory::require(field.values().len() as u128 * size_of::<i64>() as u128, "its labels", "split the file")?;
        let is_label = |number: f64| number.abs() <= LARGEST_LABEL && number == number as i64 as f64;
        with_values!(field.values(), numbers => match numbers.iter().position(|number| !is_label(number.to_f64())) {
            None => Ok(Self(numbers.iter().map(|number| number.to_f64() as i64).collect())),
            Some(row) => Err(Error::input(
                format!("row {row} has {}, which is no label", numbers[row]),
                "give whole numbers below 2^53, and points without a class a number to `ignore`",
            )),
        })
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// How many points have each true and predicted label, in that order. Labels may be any numbers, so it is sparse.
#[derive(Default)]
pub struct Confusion(BTreeMap<[i64; 2], usize>);

/// The points of one label.
#[derive(Clone, Copy, Default)]
pub struct ClassIou {
    pub in_truth: usize,
    pub predicted: usize,
    pub in_both: usize,
}

impl ClassIou {
    /// `None` for a label that is only predicted.
    pub fn iou(&self) -> Option<f64> {
        (self.in_truth > 0).then(|| self.in_both as f64 / (self.in_truth + self.predicted - self.in_both) as f64)
    }
}

impl Confusion {
    /// For two segmentations of the same points.
    pub fn of(predicted: &Segmentation, truth: &Segmentation) -> Result<Self> {
        // A direct-mapped cache spares nearly every point a search of the map.
        let (mut confusion, mut cache) = (Self::default(), vec![([0; 2], 0); CACHE_SLOTS]);
        for (&truth, &predicted) in truth.0.iter().zip(&predicted.0) {
            let slot = &mut cache[(truth * 67 + predicted) as usize % CACHE_SLOTS];
            if slot.0 != [truth, predicted] {
                confusion.count(std::mem::replace(slot, ([truth, predicted], 0)))?;
            }
            slot.1 += 1;
        }
        cache.into_iter().try_for_each(|entry| confusion.count(entry))?;
        Ok(confusion)
    }

    fn count(&mut self, (pair, points): ([i64; 2], usize)) -> Result<()> {
        if points > 0 {
            *self.0.entry(pair).or_default() += points;
        }
        if self.0.len() > MAX_PAIRS {
            let cause = format!("has over {} different pairs of a true and a predicted label", count(MAX_PAIRS));
            return Err(Error::input(cause, "check that both sides hold classes, and not instances or measurements"));
        }
        Ok(())
    }

    pub fn add(&mut self, other: Self) -> Result<()> {
        other.0.into_iter().try_for_each(|entry| self.count(entry))
    }

    /// Leaves out the points whose truth is one of `labels`, and returns their number.
    pub fn ignore(&mut self, labels: &[i64]) -> usize {
        let before: usize = self.0.values().sum();
        self.0.retain(|[truth, _], _| !labels.contains(truth));
        before - self.0.values().sum::<usize>()
    }

    pub fn points(&self, truth: i64, predicted: i64) -> usize {
        self.0.get(&[truth, predicted]).copied().unwrap_or(0)
    }

    /// Every label on either side.
    pub fn classes(&self) -> BTreeMap<i64, ClassIou> {
        let mut classes = BTreeMap::<_, ClassIou>::new();
        for (&[truth, predicted], &points) in &self.0 {
            classes.entry(predicted).or_default().predicted += points;
            let class = classes.entry(truth).or_default();
            class.in_truth += points;
            class.in_both += if truth == predicted { points } else { 0 };
        }
        classes
    }
}
