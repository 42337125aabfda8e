//! Average precision of each class, with every truth counted.

use std::collections::BTreeMap;

use super::curve::{Curve, RECALLS};
use super::matching::{MinIou, UNLABELED, match_boxes};
use crate::cloud::Boxes;

/// What became of the detections of any number of frames, by label.
#[derive(Default)]
pub struct Detections(pub BTreeMap<String, Class>);

#[derive(Default)]
pub struct Class {
    pub truths: usize,
    /// Each detection's score, and whether it took a truth.
    outcomes: Vec<(f64, bool)>,
}

impl Detections {
    pub fn of_frame(detections: &Boxes, truths: &Boxes, min_iou: &MinIou, bev: bool) -> Self {
        let mut classes = BTreeMap::<&str, Class>::new();
        for row in 0..truths.len() {
            classes.entry(truths.label(row).unwrap_or(UNLABELED)).or_default().truths += 1;
        }
        for (row, taken) in match_boxes(detections, truths, min_iou, bev).into_iter().enumerate() {
            let outcome = (detections.scores().map_or(0.0, |scores| scores[row]), taken.is_some());
            classes.entry(detections.label(row).unwrap_or(UNLABELED)).or_default().outcomes.push(outcome);
        }
        Self(classes.into_iter().map(|(label, class)| (label.to_owned(), class)).collect())
    }

    pub fn add(&mut self, other: Self) {
        for (label, Class { truths, outcomes }) in other.0 {
            let class = self.0.entry(label).or_default();
            class.truths += truths;
            class.outcomes.extend(outcomes);
        }
    }
}

impl Class {
    pub fn detections(&self) -> usize {
        self.outcomes.len()
    }

    pub fn true_positives(&self) -> usize {
        self.outcomes.iter().filter(|(_, is_true)| *is_true).count()
    }

    /// `None` without truths. Detections of equal score count together, so the order of frames makes no difference.
    pub fn curve(&self) -> Option<Curve> {
        let mut outcomes = self.outcomes.clone();
        outcomes.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let (mut found, mut seen) = (0, 0);
        let points = outcomes.chunk_by(|a, b| a.0 == b.0).map(|equal| {
            found += equal.iter().filter(|(_, is_true)| *is_true).count();
            seen += equal.len();
            (found * RECALLS / self.truths, found as f64 / seen as f64)
        });
        (self.truths > 0).then(|| Curve::interpolate(points))
    }
}
