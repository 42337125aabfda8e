//! Greedy matching of one frame's detections to its truths, as in COCO's evaluation.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::cloud::Boxes;
use crate::geom::BoxMode;
use crate::ops::iou::{Match, for_each_near};
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::cpu::BoxTree;

const USUAL_MIN_IOU: f64 = 0.5;
/// The one class of boxes that have no labels.
pub(super) const UNLABELED: &str = "all";

/// The IoU that a box needs to match a true one, by its label. 0.5 by default.
///
/// ```
/// use pcproc::MinIou;
///
/// assert_eq!("0.25,Car=0.7".parse(), Ok(MinIou::from(0.25).with_label("Car", 0.7)));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MinIou {
    by_label: BTreeMap<String, f64>,
    otherwise: Option<f64>,
}

impl MinIou {
    /// Gives `label` a value of its own.
    pub fn with_label(mut self, label: impl Into<String>, iou: f64) -> Self {
        self.by_label.insert(label.into(), iou);
        self
    }

    pub(crate) fn of(&self, label: &str) -> f64 {
        self.by_label.get(label).copied().or(self.otherwise).unwrap_or(USUAL_MIN_IOU)
    }

    /// What was given for a label that passes `test`, or else for all.
    pub(crate) fn given(&self, test: impl Fn(&str) -> bool) -> Option<f64> {
        self.by_label.iter().find(|(name, _)| test(name)).map(|(_, &iou)| iou).or(self.otherwise)
    }

    /// The labels that have a value of their own.
    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        self.by_label.keys().map(String::as_str)
    }

    /// A value that is not above 0 and at most 1.
    pub(crate) fn out_of_range(&self) -> Option<f64> {
        self.by_label.values().copied().chain(self.otherwise).find(|&iou| !(iou > 0.0 && iou <= 1.0))
    }
}

/// For every label.
impl From<f64> for MinIou {
    fn from(iou: f64) -> Self {
        Self { by_label: BTreeMap::new(), otherwise: Some(iou) }
    }
}

/// From `0.5`, `Car=0.7,Pedestrian=0.5` or `0.25,Car=0.7`.
impl FromStr for MinIou {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const HINT: &str = "give a number above 0 and at most 1, or such as Car=0.7,Pedestrian=0.5";
        let mut min_iou = Self::default();
        for part in text.split(',') {
            let (label, number) = part.rsplit_once('=').map_or((None, part), |(label, iou)| (Some(label.trim()), iou));
            let iou = number.trim().parse().map_err(|_| HINT)?;
            let earlier = match label {
                None => min_iou.otherwise.replace(iou),
                Some(label) => min_iou.by_label.insert(label.into(), iou),
            };
            if earlier.is_some() {
                return Err("give each class one number".into());
            }
        }
        min_iou.out_of_range().map_or(Ok(min_iou), |_| Err(HINT.into()))
    }
}

/// For each detection, the truth that it takes: by falling score, the free one of its label with the highest IoU, if
/// that is enough. Lower rows win ties. Labels count only if both lists have them.
pub fn match_boxes(detections: &Boxes, truths: &Boxes, min_iou: &MinIou, bev: bool) -> Vec<Option<u32>> {
    let mut order: Vec<usize> = (0..detections.len()).collect();
    if let Some(scores) = detections.scores() {
        // Adding zero makes -0 equal to 0.
        order.sort_by(|&a, &b| (scores[b] + 0.0).total_cmp(&(scores[a] + 0.0)));
    }
    let mode = BoxMode::for_iou(bev);
    let (list, tree) = (BoxList::new(detections, mode), BoxTree::new(&BoxList::new(truths, mode)));
    let (mut taken, mut is_free, mut slots) = (vec![None; detections.len()], vec![true; truths.len()], Vec::new());
    for row in order {
        let label = detections.label(row);
        // Rounded as the IoU is, so that one which is shown as 0.7 reaches 0.7.
        let enough = min_iou.of(label.unwrap_or(UNLABELED)) as f32;
        let mut best = 0;
        for_each_near(&list, row, &tree, &mut slots, |truth, iou| {
            let is_alike = label.zip(truths.label(truth as usize)).is_none_or(|(ours, theirs)| ours == theirs);
            if iou >= enough && is_free[truth as usize] && is_alike {
                best = best.max(Match::key(iou, truth));
            }
        });
        taken[row] = Match::from_key(best).row;
        taken[row].into_iter().for_each(|truth| is_free[truth as usize] = false);
    }
    taken
}
