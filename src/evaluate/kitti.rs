//! The KITTI object benchmark's average precision at 40 recalls (AP R40), in 3D and in the bird's-eye view.
//!
//! It differs from plain AP in three ways. Truths choose among the detections, in the order of their file. A truth that
//! is too hard for the difficulty or of a neighboring class is *ignored*: it need not be found, and a detection that it
//! takes is not false. So is a detection that is too small in the image. And precision is measured at up to 41 scores,
//! which a first round of matching picks so that their recalls are about 1/40 apart.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::curve::{Curve, RECALLS};
use super::matching::MinIou;
use crate::cloud::Boxes;
use crate::geom::BoxMode;
use crate::io::Appearance;
use crate::ops::iou::for_each_near;
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::cpu::BoxTree;

pub struct Class {
    pub name: &'static str,
    /// So like it that mistaking the two costs nothing.
    neighbor: Option<&'static str>,
    min_iou: f64,
}

pub const CLASSES: [Class; 3] = [
    Class { name: "Car", neighbor: Some("Van"), min_iou: 0.7 },
    Class { name: "Pedestrian", neighbor: Some("Person_sitting"), min_iou: 0.5 },
    Class { name: "Cyclist", neighbor: None, min_iou: 0.5 },
];

pub struct Difficulty {
    pub name: &'static str,
    /// In pixels. A truth must be taller, and a detection at least as tall.
    pub min_height: f64,
    max_occlusion: f64,
    max_truncation: f64,
}

pub const DIFFICULTIES: [Difficulty; 3] = [
    Difficulty { name: "easy", min_height: 40.0, max_occlusion: 0.0, max_truncation: 0.15 },
    Difficulty { name: "moderate", min_height: 25.0, max_occlusion: 1.0, max_truncation: 0.3 },
    Difficulty { name: "hard", min_height: 25.0, max_occlusion: 2.0, max_truncation: 0.5 },
];

/// Volumes, then footprints.
const MODES: [BoxMode; 2] = [BoxMode::Volume, BoxMode::Footprint];

impl Class {
    pub fn is_named(&self, label: &str) -> bool {
        self.name.eq_ignore_ascii_case(label)
    }

    /// A match must be above this.
    pub fn min_iou(&self, given: &MinIou) -> f64 {
        given.given(|label| self.is_named(label)).unwrap_or(self.min_iou)
    }

    /// The place in [`CLASSES`] of the class called `label`.
    fn place(label: &str) -> Option<usize> {
        CLASSES.iter().position(|class| class.is_named(label))
    }

    fn place_of_neighbor(label: &str) -> Option<usize> {
        CLASSES.iter().position(|class| class.neighbor.is_some_and(|name| name.eq_ignore_ascii_case(label)))
    }
}

impl Difficulty {
    fn admits(&self, truth: &Appearance) -> bool {
        truth.height > self.min_height
            && truth.occlusion <= self.max_occlusion
            && truth.truncation <= self.max_truncation
    }
}

/// The boxes of one of KITTI's files, and how each appears in the image.
#[derive(Default)]
pub struct Objects {
    pub boxes: Boxes,
    pub appearances: Vec<Appearance>,
}

/// What the protocol needs of any number of frames.
#[derive(Default)]
pub struct Benchmark {
    detections: Vec<Detection>,
    /// For each of [`CLASSES`], its truths and those of its neighbor.
    truths: [Vec<Truth>; 3],
    /// The number of detections with each label that is none of [`CLASSES`].
    pub other_labels: BTreeMap<String, usize>,
}

struct Detection {
    class: Option<usize>,
    score: f64,
    height: f64,
}

struct Truth {
    is_neighbor: bool,
    appearance: Appearance,
    /// For each of [`MODES`], the detections of any class that overlap it enough, in their order, with that IoU.
    candidates: [Vec<(usize, f32)>; 2],
}

/// One class at one difficulty.
pub struct Score {
    pub truths: usize,
    /// The detections that are not ignored.
    pub detections: usize,
    /// In 3D and in the bird's-eye view. `None` without truths.
    pub curves: Option<[Curve; 2]>,
}

impl Benchmark {
    pub fn of_frame(detections: &Objects, truths: &Objects, min_iou: &MinIou) -> Self {
        let mut frame = Self::default();
        for (row, appearance) in detections.appearances.iter().enumerate() {
            let label = detections.boxes.label(row).unwrap_or_default();
            let (class, score) = (Class::place(label), detections.boxes.scores().map_or(0.0, |scores| scores[row]));
            frame.detections.push(Detection { class, score, height: appearance.height.abs() });
            if class.is_none() {
                *frame.other_labels.entry(label.to_owned()).or_default() += 1;
            }
        }
        let searches =
            MODES.map(|mode| (BoxList::new(&truths.boxes, mode), BoxTree::new(&BoxList::new(&detections.boxes, mode))));
        let mut slots = Vec::new();
        for (row, &appearance) in truths.appearances.iter().enumerate() {
            let label = truths.boxes.label(row).unwrap_or_default();
            let own = Class::place(label);
            let Some(class) = own.or_else(|| Class::place_of_neighbor(label)) else { continue };
            let min_iou = CLASSES[class].min_iou(min_iou) as f32;
            let candidates = searches.each_ref().map(|(list, tree)| {
                let mut found = Vec::new();
                for_each_near(list, row, tree, &mut slots, |detection, iou| {
                    found.extend((iou > min_iou).then_some((detection as usize, iou)));
                });
                found.sort_unstable_by_key(|&(detection, _)| detection);
                found
            });
            frame.truths[class].push(Truth { is_neighbor: own.is_none(), appearance, candidates });
        }
        frame
    }

    pub fn add(&mut self, mut other: Self) {
        for truth in other.truths.iter_mut().flatten() {
            truth.candidates.iter_mut().flatten().for_each(|(detection, _)| *detection += self.detections.len());
        }
        self.detections.extend(other.detections);
        self.truths.iter_mut().zip(other.truths).for_each(|(ours, theirs)| ours.extend(theirs));
        other.other_labels.into_iter().for_each(|(label, count)| *self.other_labels.entry(label).or_default() += count);
    }

    pub fn detections(&self) -> usize {
        self.detections.len()
    }

    /// By class, then by difficulty.
    pub fn scores(&self) -> Vec<[Score; 3]> {
        let of_class = |class| DIFFICULTIES.each_ref().map(|difficulty| Case { all: self, class, difficulty }.score());
        (0..CLASSES.len()).into_par_iter().map(of_class).collect()
    }
}

/// The benchmark as one class at one difficulty sees it.
struct Case<'a> {
    all: &'a Benchmark,
    class: usize,
    difficulty: &'a Difficulty,
}

impl Case<'_> {
    fn score(&self) -> Score {
        let truths = self.all.truths[self.class].iter().filter(|truth| self.counts_truth(truth)).count();
        let counted = self.all.detections.iter().filter(|detection| self.counts(detection));
        let mut scores: Vec<f64> = counted.map(|detection| detection.score).collect();
        scores.sort_unstable_by(|a, b| b.total_cmp(a));
        let curve = |mode: usize| {
            let cutoffs = cutoffs(self.best_scores(mode), truths);
            // The first stands for a recall of zero.
            Curve::interpolate(cutoffs.into_iter().enumerate().map(|(reached, cutoff)| {
                let (hits, excused) = self.matches(mode, cutoff);
                let judged = scores.partition_point(|&score| score >= cutoff) - excused;
                (reached, hits as f64 / judged.max(1) as f64)
            }))
        };
        Score {
            truths,
            detections: scores.len(),
            curves: (truths > 0).then(|| rayon::join(|| curve(0), || curve(1)).into()),
        }
    }

    fn counts_truth(&self, truth: &Truth) -> bool {
        !truth.is_neighbor && self.difficulty.admits(&truth.appearance)
    }

    fn counts(&self, detection: &Detection) -> bool {
        detection.class == Some(self.class) && !self.is_too_small(detection)
    }

    fn is_too_small(&self, detection: &Detection) -> bool {
        detection.height < self.difficulty.min_height
    }

    /// The first round, in which truths choose by score. Returns the scores of the true positives.
    fn best_scores(&self, mode: usize) -> Vec<f64> {
        // A small detection can use up a truth whatever its class is.
        let rank = |detection: &Detection, _| {
            (self.counts(detection) || self.is_too_small(detection)).then_some(detection.score)
        };
        let pairs = self.assign(mode, rank);
        let hits = pairs.filter(|(truth, detection)| self.counts_truth(truth) && self.counts(detection));
        hits.map(|(_, detection)| detection.score).collect()
    }

    /// The second round, in which truths choose by IoU among the scores from `cutoff` up. Returns how many detections
    /// were taken by truths that count, and by ignored ones. Ignored detections would come last, and change neither.
    fn matches(&self, mode: usize, cutoff: f64) -> (usize, usize) {
        let rank = |detection: &Detection, iou: f32| {
            (detection.score >= cutoff && self.counts(detection)).then_some(iou.into())
        };
        self.assign(mode, rank).fold((0, 0), |(hits, excused), (truth, _)| {
            if self.counts_truth(truth) { (hits + 1, excused) } else { (hits, excused + 1) }
        })
    }

    /// Gives each truth in turn its free candidate of the highest `rank`, the first of equals. `None` is no candidate.
    fn assign(
        &self,
        mode: usize,
        rank: impl Fn(&Detection, f32) -> Option<f64>,
    ) -> impl Iterator<Item = (&Truth, &Detection)> {
        let detections = &self.all.detections;
        let mut is_taken = vec![false; detections.len()];
        self.all.truths[self.class].iter().filter_map(move |truth| {
            let free = truth.candidates[mode].iter().filter(|&&(index, _)| !is_taken[index]);
            let ranked = free.filter_map(|&(index, iou)| Some((index, rank(&detections[index], iou)?)));
            let (index, _) = ranked.reduce(|best, next| if next.1 > best.1 { next } else { best })?;
            is_taken[index] = true;
            Some((truth, &detections[index]))
        })
    }
}

/// For the recalls 0, 1/40 and so on, the score of the next true positive that comes nearest. None serves twice, so
/// with few truths the last recalls go without.
fn cutoffs(mut scores: Vec<f64>, truths: usize) -> Vec<f64> {
    scores.sort_unstable_by(|a, b| b.total_cmp(a));
    let recall = |hits: usize| hits as f64 / truths as f64;
    let (mut cutoffs, mut wanted) = (Vec::new(), 0.0);
    for (&score, hits) in scores.iter().zip(1..) {
        if hits == scores.len() || wanted - recall(hits) <= recall(hits + 1) - wanted {
            cutoffs.push(score);
            // A running sum, because in the benchmark its rounding decides a recall that is halfway between two.
            wanted += 1.0 / RECALLS as f64;
        }
    }
    cutoffs
}
