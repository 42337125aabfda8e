//! Greedy non-maximum suppression (NMS) of oriented boxes.

pub mod cpu;
pub mod cuda;

use crate::cloud::{Boxes, NO_ROW, reaches_score};
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result};
use crate::geom::BoxMode;
use crate::gpu::Gpu;
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::slice::DeviceBoxes;

/// Which boxes [`nms`] drops. The limits take effect in the order of the fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NmsOptions {
    /// Leave out boxes that score less. A score that is this value in `f32` stays.
    pub min_score: Option<f64>,
    /// Consider only this many of the best boxes.
    pub pre_max: Option<usize>,
    /// Drop a box whose IoU with a kept one is above this: 0 to 1, by default 0.5.
    pub threshold: f64,
    /// Compare footprints (the bird's-eye view) and ignore heights.
    pub bev: bool,
    /// A box drops only boxes of its own label.
    pub per_label: bool,
    /// Keep at most this many boxes.
    pub max: Option<usize>,
}

impl Default for NmsOptions {
    fn default() -> Self {
        Self { min_score: None, pre_max: None, threshold: 0.5, bev: false, per_label: false, max: None }
    }
}

impl NmsOptions {
    /// Refuses options that are wrong whatever the boxes.
    pub(crate) fn validate(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.threshold) {
            return Err(Error::usage(format!("the threshold is {}", self.threshold), "give an IoU from 0 to 1"));
        }
        if self.min_score.is_some_and(f64::is_nan) {
            return Err(Error::usage("the lowest score is NaN", "give a number"));
        }
        Ok(())
    }
}

/// The options, worked out for one list of boxes.
struct Cutoffs {
    min_score: f64,
    /// The most boxes that take part.
    considered: usize,
    /// In the type that IoU is reported in, so that an IoU that reads as the threshold is not above it.
    threshold: f32,
    most: usize,
}

impl Cutoffs {
    /// `options` must be valid.
    fn new(boxes: usize, options: &NmsOptions) -> Self {
        let min_score = options.min_score.unwrap_or(f64::NEG_INFINITY);
        let considered = boxes.min(options.pre_max.unwrap_or(usize::MAX));
        let highest = if options.threshold < 1.0 { 1f32.next_down() } else { 1.0 };
        let threshold = (options.threshold as f32).min(highest);
        Self { min_score, considered, threshold, most: considered.min(options.max.unwrap_or(usize::MAX)) }
    }

    fn admits(&self, score: f64) -> bool {
        reaches_score(score, self.min_score)
    }

    fn can_suppress(&self) -> bool {
        self.threshold < 1.0
    }
}

/// The rows that greedy suppression keeps, by falling score, with the lowest row first among equal scores.
///
/// Memory follows the number of boxes, and time the number of overlapping pairs.
///
/// ```
/// use pcproc::{Boxes, Device, NmsOptions, nms};
///
/// let car_at = |x| [x, 0.0, 0.8, 3.9, 1.6, 1.6, 0.0];
/// let boxes = Boxes::new([car_at(0.0), car_at(0.2), car_at(9.0)])?.with_scores(vec![0.8, 0.9, 0.3])?;
/// assert_eq!(nms(&Device::Cpu, &boxes, &NmsOptions::default())?, [1, 2]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn nms(device: &Device, boxes: &Boxes, options: &NmsOptions) -> Result<Vec<u32>> {
    options.validate()?;
    let scores = boxes.scores().or(boxes.is_empty().then_some(&[]));
    let scores = scores.ok_or_else(|| Error::input("the boxes have no scores", "give each box a score"))?;
    let mode = BoxMode::for_iou(options.bev);
    let list =
        if options.per_label { BoxList::per_label(boxes, mode, "the boxes")? } else { BoxList::new(boxes, mode) };
    let cutoffs = Cutoffs::new(scores.len(), options);
    if cutoffs.most == 0 {
        return Ok(Vec::new());
    }
    let Device::Cuda(gpu) = device else { return Ok(cpu::suppress(&list, scores, &cutoffs)) };
    on_gpu(gpu, || suppress_on_gpu(gpu, &list, scores, options, cutoffs.most))
}

fn suppress_on_gpu(gpu: &Gpu, list: &BoxList, scores: &[f64], options: &NmsOptions, most: usize) -> Result<Vec<u32>> {
    let (boxes, kept, count) = (DeviceBoxes::upload(gpu, list)?, gpu.alloc::<u32>(most)?, gpu.alloc(1)?);
    let suppress = |scores: cuda::Scores| {
        cuda::nms(gpu, boxes.as_slice(), scores, options, kept.as_slice().into(), count.as_slice())
    };
    // A detector's scores are `f32`, which sort faster.
    let narrow: Option<Vec<f32>> =
        scores.iter().map(|&score| (f64::from(score as f32) == score).then_some(score as f32)).collect();
    match narrow {
        Some(narrow) => suppress(gpu.upload(&narrow)?.as_slice().into())?,
        None => suppress(gpu.upload(scores)?.as_slice().into())?,
    }
    Ok(kept.download()?.into_iter().take_while(|&row| row != NO_ROW).collect())
}
