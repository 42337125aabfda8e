//! The figures of `--protocol kitti`, in percent as the benchmark gives them.

use serde_json::{Value, json};

use super::scores::{Cell, Scores, listed};
use crate::cli::frame::Task;
use crate::cli::frame::console::counted;
use crate::cloud::ClassNames;
use crate::error::{Error, Result};
use crate::evaluate::kitti::{Benchmark, CLASSES, DIFFICULTIES, Score};
use crate::evaluate::{self, MinIou, RECALLS};
use crate::render::chart::{Chart, Line, Plot};

const PERCENT: f64 = 100.0;
/// The places in [`Score::curves`].
const VOLUME: usize = 0;
const FOOTPRINT: usize = 1;
/// The place in [`DIFFICULTIES`] of the one by which the benchmark ranks.
const MODERATE: usize = 1;

const HEADER: [&str; 8] =
    ["class", "min_IoU", "3D_easy", "3D_moderate", "3D_hard", "BEV_easy", "BEV_moderate", "BEV_hard"];

pub fn scores(task: &mut Task, benchmark: &Benchmark, min_iou: &MinIou, frames: usize) -> Result<Scores> {
    let scores = benchmark.scores();
    if scores.iter().flatten().all(|score| score.truths == 0) {
        let cause = "has no Car, Pedestrian or Cyclist that the benchmark counts at any difficulty";
        return Err(Error::input(cause, "check the path, or leave out --protocol kitti to count every box"));
    }
    task.warn(warnings(benchmark, &scores, min_iou));

    let ap = |score: &Score, view: usize| Some(PERCENT * score.curves?[view].average_precision());
    let mean = |view: usize, level: usize| evaluate::mean(scores.iter().filter_map(|class| ap(&class[level], view)));
    let (mut classes, mut rows) = (json!({}), Vec::new());
    for (class, levels) in CLASSES.iter().zip(&scores) {
        let (iou, own) = (class.min_iou(min_iou), |view: usize, level: usize| ap(&levels[level], view));
        classes[class.name] = by_view(own);
        classes[class.name]["truths"] = by_difficulty(|level| levels[level].truths.into());
        classes[class.name]["iou"] = iou.into();
        rows.push([Cell::text(class.name), Cell::Text(iou.to_string())].into_iter().chain(cells(own)).collect());
    }
    rows.push([Cell::text("mean"), Cell::text("")].into_iter().chain(cells(mean)).collect());

    let plot = |(view, level): (usize, usize)| {
        let line = |(class, levels): (usize, &[Score; 3])| {
            Some(Line::new(CLASSES[class].name, &ClassNames::default(), levels[level].curves?[view], PERCENT))
        };
        let title = format!("{}, {}", if view == VOLUME { "3D" } else { "bird's-eye" }, DIFFICULTIES[level].name);
        Plot { title, lines: scores.iter().enumerate().filter_map(line).collect() }
    };
    let main = Cell::Percent(mean(VOLUME, MODERATE)).shown();
    Ok(Scores {
        headline: format!(
            "{}, KITTI's AP at {RECALLS} recalls in percent, moderate 3D mAP {main}",
            counted(frames, "frame")
        ),
        json: json!({"map": by_view(mean), "classes": classes, "only_predicted": benchmark.other_labels}),
        header: &HEADER,
        rows,
        chart: Chart::Curves { columns: DIFFICULTIES.len(), plots: cases().map(plot).collect() },
    })
}

/// Each view with each difficulty.
fn cases() -> impl Iterator<Item = (usize, usize)> {
    [VOLUME, FOOTPRINT].into_iter().flat_map(|view| (0..DIFFICULTIES.len()).map(move |level| (view, level)))
}

fn cells(ap: impl Fn(usize, usize) -> Option<f64>) -> impl Iterator<Item = Cell> {
    cases().map(move |(view, level)| Cell::Percent(ap(view, level)))
}

fn by_view(ap: impl Fn(usize, usize) -> Option<f64>) -> Value {
    let [volume, footprint] = [VOLUME, FOOTPRINT].map(|view| by_difficulty(|level| ap(view, level).into()));
    json!({"3d": volume, "bev": footprint})
}

fn by_difficulty(value: impl Fn(usize) -> Value) -> Value {
    DIFFICULTIES.iter().enumerate().map(|(level, difficulty)| (difficulty.name, value(level))).collect()
}

fn warnings(benchmark: &Benchmark, scores: &[[Score; 3]], min_iou: &MinIou) -> Vec<String> {
    let classes_with = |test: fn(&Score) -> bool| {
        let classes = CLASSES.iter().zip(scores).filter(|(_, levels)| levels.iter().any(test));
        listed(classes.map(|(class, _)| class.name))
    };
    let absent = classes_with(|score| score.truths == 0).map(|classes| {
        format!("at some difficulty the truth has no {classes}, so there is no AP, and the mean leaves it out")
    });
    let scarce = classes_with(|score| (1..=RECALLS).contains(&score.truths)).map(|classes| {
        format!("at some difficulty there are at most {RECALLS} truths of {classes}; with N of them, KITTI's AP is at most 2.5 (N - 1)")
    });
    let others = listed(benchmark.other_labels.keys())
        .map(|labels| format!("the benchmark scores Car, Pedestrian and Cyclist, and not the detections of {labels}"));
    let has_detections = benchmark.detections() > benchmark.other_labels.values().sum();
    let all_small = (has_detections && scores.iter().flatten().all(|score| score.detections == 0)).then(|| {
        let height = DIFFICULTIES[MODERATE].min_height;
        format!(
            "every detection is ignored, because its box in the image (columns 5 to 8) is under {height} pixels tall"
        )
    });
    let unknown = listed(min_iou.labels().filter(|label| !CLASSES.iter().any(|class| class.is_named(label))))
        .map(|labels| format!("--iou names {labels}, which the benchmark does not score"));
    [absent, scarce, others, all_small, unknown].into_iter().flatten().collect()
}
