//! Which boxes a picture shows, and how: by class, or by how they fare against the truth.

use super::options::RenderOptions;
use super::overlay::{Style, Wireframe};
use super::palette;
use super::picture::Rgb;
use crate::cloud::{Boxes, ClassNames};
use crate::device::Device;
use crate::error::Result;
use crate::ops::iou::{IouOptions, iou_matrix};
use crate::words::{count, counted};

/// These three stay apart for those who confuse red and green.
const CORRECT: Rgb = [24, 172, 232];
const FALSE: Rgb = [255, 60, 70];
const MISSED: Rgb = [250, 184, 0];

/// The boxes of a picture.
#[derive(Default)]
pub struct Detections {
    pub wireframes: Vec<Wireframe>,
    /// What the caption says of them.
    pub facts: String,
}

impl Detections {
    pub fn new(boxes: Option<&Boxes>, options: &RenderOptions) -> Result<Self> {
        let names = &options.class_names;
        let truths = options.truth.as_ref().map_or(Vec::new(), |truth| by_class(truth, names));
        let (mut wireframes, mut facts) = (Vec::new(), String::new());
        if let Some(boxes) = boxes {
            let (rows, all) = (shown_rows(boxes, options.min_score), by_class(boxes, names));
            wireframes.extend(rows.iter().map(|&row| all[row].clone()));
            let among = if rows.len() < boxes.len() { format!("{} of ", count(rows.len())) } else { String::new() };
            facts += &format!(", {among}{}", counted(boxes.len(), "box"));
        }
        if options.truth.is_some() {
            facts += &format!(", {} in the truth", count(truths.len()));
        }
        if boxes.is_some() && options.truth.is_some() {
            wireframes = by_outcome(wireframes, truths, options.min_iou)?;
        } else {
            wireframes.extend(truths.into_iter().map(|truth| Wireframe { style: Style::Dashed, ..truth }));
        }
        if !options.tags {
            wireframes.iter_mut().for_each(|wireframe| wireframe.tag.clear());
        }
        Ok(Self { wireframes, facts })
    }
}

/// The rows whose score is at least `min_score`, by falling score.
pub fn shown_rows(boxes: &Boxes, min_score: Option<f64>) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..boxes.len()).collect();
    if let Some(scores) = boxes.scores() {
        rows.retain(|&row| min_score.is_none_or(|least| scores[row] >= least));
        rows.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    }
    rows
}

/// Every box, in the color of its class and tagged with its label and score.
pub fn by_class(boxes: &Boxes, names: &ClassNames) -> Vec<Wireframe> {
    let colors: Vec<Rgb> = boxes.label_names().iter().map(|label| names.color(label)).collect();
    let wireframe = |(row, &shape)| {
        let label = boxes.label(row).map(|label| names.spell(label));
        let score = boxes.scores().map(|scores| format!("{:.2}", scores[row]));
        let color = boxes.labels().map_or(palette::RED, |labels| colors[labels.ids[row] as usize]);
        let tag = label.into_iter().chain(score.as_deref()).collect::<Vec<_>>().join(" ");
        Wireframe { tag, key: label.unwrap_or_default().into(), ..Wireframe::new(shape, color) }
    };
    boxes.shapes().iter().enumerate().map(wireframe).collect()
}

/// Colors `detections`, which come by falling score, and `truths` by whether they match.
fn by_outcome(detections: Vec<Wireframe>, truths: Vec<Wireframe>, min_iou: f64) -> Result<Vec<Wireframe>> {
    let shapes = |wireframes: &[Wireframe]| Boxes::new(wireframes.iter().map(|wireframe| wireframe.shape));
    let (truth, mut is_found, mut drawn) = (shapes(&truths)?, vec![false; truths.len()], Vec::new());
    let fault = |wireframe: Wireframe, key: &str, color, style| {
        let tag = format!("{key} {}", wireframe.tag).trim_end().into();
        Wireframe { color, tag, key: key.into(), style, stands_out: true, ..wireframe }
    };
    for chunk in detections.chunks(256) {
        let ious = iou_matrix(&Device::Cpu, &shapes(chunk)?, &truth, &IouOptions::default())?;
        for (row, detection) in chunk.iter().enumerate() {
            let ious = &ious[row * truths.len()..][..truths.len()];
            let is_alike = |key: &str| key == detection.key || key.is_empty() || detection.key.is_empty();
            let free = (0..truths.len()).filter(|&other| !is_found[other] && is_alike(&truths[other].key));
            let best = free.rev().max_by(|&a, &b| ious[a].total_cmp(&ious[b]));
            drawn.push(match best.filter(|&best| ious[best] >= min_iou as f32) {
                Some(best) => {
                    is_found[best] = true;
                    Wireframe { color: CORRECT, key: "correct".into(), ..detection.clone() }
                }
                None => fault(detection.clone(), "false", FALSE, Style::Solid),
            });
        }
    }
    drawn.extend(truths.into_iter().zip(is_found).map(|(truth, is_found)| {
        if is_found {
            Wireframe { key: "truth found".into(), tag: String::new(), style: Style::Reference, ..truth }
        } else {
            fault(truth, "missed", MISSED, Style::Dashed)
        }
    }));
    Ok(drawn)
}
