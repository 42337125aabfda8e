//! Which boxes a picture shows, and how: by class, or by how they fare against the truth.

use super::options::RenderOptions;
use super::overlay::{Style, Wireframe};
use super::palette;
use super::picture::Rgb;
use crate::cloud::{Boxes, ClassNames, reaches_score};
use crate::error::Result;
use crate::evaluate::match_boxes;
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
        let mut truths = options.truth.as_ref().map_or(Vec::new(), |truth| by_class(truth, names));
        let (mut wireframes, mut facts) = (Vec::new(), String::new());
        truths.iter_mut().for_each(|truth| truth.style = Style::Dashed);
        if let Some(boxes) = boxes {
            let (rows, mut all) = (shown_rows(boxes, options.min_score), by_class(boxes, names));
            if let Some(truth) = &options.truth {
                // Boxes choose by falling score, so those that are left out take nothing from the others.
                let (boxes, truth) = (boxes.clone().named(names)?, truth.clone().named(names)?);
                let taken = match_boxes(&boxes, &truth, &options.min_iou, options.bev);
                mark_outcomes(&mut all, &mut truths, rows.iter().map(|&row| (row, taken[row])));
            }
            wireframes.extend(rows.iter().map(|&row| all[row].clone()));
            let among = if rows.len() < boxes.len() { format!("{} of ", count(rows.len())) } else { String::new() };
            facts += &format!(", {among}{}", counted(boxes.len(), "box"));
        }
        if options.truth.is_some() {
            facts += &format!(", {} in the truth", count(truths.len()));
        }
        wireframes.extend(truths);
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
        rows.retain(|&row| min_score.is_none_or(|least| reaches_score(scores[row], least)));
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

/// Colors `detections` and `truths` by whether they match. `matches` has rows of the former, with the truth each takes.
fn mark_outcomes(
    detections: &mut [Wireframe],
    truths: &mut [Wireframe],
    matches: impl Iterator<Item = (usize, Option<u32>)>,
) {
    let mark_fault = |wireframe: &mut Wireframe, key: &str, color| {
        wireframe.tag = format!("{key} {}", wireframe.tag).trim_end().into();
        (wireframe.key, wireframe.color, wireframe.stands_out) = (key.into(), color, true);
    };
    truths.iter_mut().for_each(|truth| mark_fault(truth, "missed", MISSED));
    for (row, taken) in matches {
        let detection = &mut detections[row];
        let Some(truth) = taken.map(|taken| &mut truths[taken as usize]) else {
            mark_fault(detection, "false", FALSE);
            continue;
        };
        (detection.key, detection.color) = ("correct".into(), CORRECT);
        *truth =
            Wireframe { key: "truth found".into(), style: Style::Reference, ..Wireframe::new(truth.shape, CORRECT) };
    }
}
