//! `pcproc evaluate boxes`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::pairs::{Frame, Pairs};
use super::scores::{Cell, Scores, listed};
use super::{Files, Measure, kitti};
use crate::cli::frame::console::counted;
use crate::cli::frame::{BoxNames, FileWarnings, Kind, Task, box_names};
use crate::cloud::ClassNames;
use crate::error::{Error, Result};
use crate::evaluate::kitti::{Benchmark, Objects};
use crate::evaluate::{self, Detections, MinIou};
use crate::io::{self, BoxFile, BoxReadOptions, Calibration};
use crate::render::chart::{Chart, Line, Plot};

/// Score detections: the average precision (AP) of each class, and their mean
#[derive(Args)]
#[command(after_help = "\
A box is x,y,z,dx,dy,dz,heading[,score[,label]]. Detections need scores.
A frame with no prediction counts as empty, with a warning. --preview draws precision against recall.

Examples:
  pcproc evaluate boxes kept.csv truth.csv --preview
  pcproc evaluate boxes predicted/ truth/ --iou Car=0.7,Pedestrian=0.5 --bev -o scores.csv
  pcproc evaluate boxes results/ label_2/ --protocol kitti --frames val.txt")]
pub struct Boxes {
    #[command(flatten)]
    files: Files,

    /// The rules of scoring
    #[arg(long, value_enum, default_value = "plain", ignore_case = true)]
    protocol: Protocol,

    /// The IoU that a match needs: one number, or such as Car=0.7,Pedestrian=0.5 [default: 0.5, or KITTI's own]
    #[arg(long, value_name = "T")]
    iou: Option<MinIou>,

    /// Compare footprints (the bird's-eye view), not volumes
    #[arg(long)]
    bev: bool,

    /// The KITTI calibration, or a folder of them, where only one side is in KITTI's format
    #[arg(long, value_name = "FILE")]
    calib: Option<PathBuf>,

    /// The columns of a box file, such as x,y,z,dx,dy,dz,heading,_,_,score,label
    #[arg(long, value_name = "NAMES", value_parser = box_names)]
    box_columns: Option<BoxNames>,

    /// The columns of the truth, if they are others, such as x,y,z,dx,dy,dz,heading,label
    #[arg(long, value_name = "NAMES", value_parser = box_names)]
    truth_columns: Option<BoxNames>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Protocol {
    /// Every truth counts, and AP is from 0 to 1
    Plain,
    /// The KITTI benchmark's 3D and bird's-eye AP for easy, moderate and hard, in percent
    Kitti,
}

impl Measure for Boxes {
    fn files(&self) -> &Files {
        &self.files
    }

    fn kinds(&self) -> [&[Kind]; 2] {
        [&[Kind::Boxes]; 2]
    }

    fn calibration(&self) -> Option<&Path> {
        // The benchmark stays in the camera's frame, whose tilt against the lidar would change the overlaps.
        self.calib.as_deref().filter(|_| self.protocol == Protocol::Plain)
    }

    fn score(&self, task: &mut Task, pairs: &Pairs, names: Option<ClassNames>) -> Result<Scores> {
        let min_iou = self.iou.clone().unwrap_or_default();
        let hint = "they count as empty; to leave them out, list the others with --frames";
        task.warn(pairs.shortfall().map(|shortfall| format!("{shortfall}: {hint}")));
        let mut scores = match self.protocol {
            Protocol::Plain => self.score_plainly(task, pairs, &min_iou, &names.unwrap_or_default())?,
            Protocol::Kitti => self.score_as_kitti(task, pairs, &min_iou)?,
        };
        scores.json["frames"] = pairs.frames.len().into();
        scores.json["unmatched"] = pairs.unmatched().into();
        Ok(scores)
    }
}

impl Boxes {
    /// A frame's detections, if it has a file of them, and its truths.
    fn read<'a>(
        &self,
        pairs: &Pairs,
        frame: &'a Frame,
        warnings: &mut FileWarnings<'a>,
    ) -> Result<(Option<BoxFile>, BoxFile)> {
        let calibration = pairs.calibrations.as_ref().map(|files| {
            let (_, path) = files.of(&frame.truth.name).map_err(|error| error.in_file(&frame.truth.path))?;
            match files.piped().transpose()? {
                Some(bytes) => Calibration::parse(bytes, &path).map_err(|error| error.in_file(&path)),
                None => Calibration::read(&path),
            }
        });
        let calibration = calibration.transpose()?;
        let mut read = |path: &'a Path, columns: Option<&BoxNames>| {
            let (calibration, decimal, box_columns) = (calibration.clone(), self.files.decimal, columns.cloned());
            let file = io::read_boxes(path, &BoxReadOptions { calibration, decimal, box_columns, uncalibrated: true })?;
            warnings.extend(file.warnings().iter().map(|warning| (path, warning.clone())));
            Ok::<_, Error>(file)
        };
        let truths = read(&frame.truth.path, self.truth_columns.as_ref().or(self.box_columns.as_ref()))?;
        let Some(predicted) = &frame.predicted else { return Ok((None, truths)) };
        let detections = read(&predicted.path, self.box_columns.as_ref())?;
        detections.require_scores().map_err(|error| {
            let hint = format!("{}; the predictions come first, then the truth", error.hint());
            error.with_hint(hint).in_file(&predicted.path)
        })?;
        Ok((Some(detections), truths))
    }

    fn score_as_kitti(&self, task: &mut Task, pairs: &Pairs, min_iou: &MinIou) -> Result<Scores> {
        task.note_flag("--bev", false, || "with --protocol kitti, which gives both views".into());
        task.note_flag("--calib", false, || "with --protocol kitti, which stays in the camera's frame".into());
        task.note_flag("--class-names", false, || "with --protocol kitti, whose classes have names".into());
        let objects = |file: BoxFile, path: &Path| {
            let appearances = file.appearances().map_err(|error| error.in_file(path))?;
            Ok::<_, Error>(Objects { appearances, boxes: file.into_boxes() })
        };
        let mut benchmark = Benchmark::default();
        pairs.for_each(
            task,
            |frame, warnings| {
                let (detections, truths) = self.read(pairs, frame, warnings)?;
                let detections = detections.zip(frame.predicted.as_ref()).map(|(file, at)| objects(file, &at.path));
                let detections = detections.transpose()?.unwrap_or_default();
                Ok(Benchmark::of_frame(&detections, &objects(truths, &frame.truth.path)?, min_iou))
            },
            |_, frame| {
                benchmark.add(frame);
                Ok(())
            },
        )?;
        kitti::scores(task, &benchmark, min_iou, pairs.frames.len()).map_err(|error| error.in_file(&self.files.truth))
    }

    fn score_plainly(&self, task: &mut Task, pairs: &Pairs, min_iou: &MinIou, names: &ClassNames) -> Result<Scores> {
        let (mut all, mut labeled, mut unlabeled, mut has_kitti) = (Detections::default(), None, None, false);
        pairs.for_each(
            task,
            |frame, warnings| {
                let (detections, truths) = self.read(pairs, frame, warnings)?;
                let sides = detections.iter().zip(&frame.predicted).chain([(&truths, &frame.truth)]);
                let filled = sides.filter(|(file, _)| !file.boxes().is_empty());
                let styles: Vec<_> = filled.map(|(file, at)| Style::of(file, &at.path)).collect();
                if let ([a, b], None) = (&styles[..], &self.calib)
                    && a.is_kitti != b.is_kitti
                {
                    let (camera, lidar) = if a.is_kitti { (a.path, b.path) } else { (b.path, a.path) };
                    let cause =
                        format!("is in the camera's frame, as KITTI's files are, and {} is not", lidar.display());
                    return Err(Error::input(cause, "give the frame's calibration file with --calib").in_file(camera));
                }
                let detections = detections.map(BoxFile::into_boxes).unwrap_or_default().named(names)?;
                let truths = truths.into_boxes().named(names)?;
                Ok((Detections::of_frame(&detections, &truths, min_iou, self.bev), styles))
            },
            |_, (frame, styles)| {
                all.add(frame);
                for Style { path, has_labels, is_kitti } in styles {
                    if has_labels { &mut labeled } else { &mut unlabeled }.get_or_insert(path);
                    has_kitti |= is_kitti;
                }
                labeled.zip(unlabeled).map_or(Ok(()), |(labeled, unlabeled)| {
                    let cause = format!("has no labels, and {} has", labeled.display());
                    let hint = "add a column named label, or name the columns with --box-columns or --truth-columns";
                    Err(Error::input(cause, hint).in_file(unlabeled))
                })
            },
        )?;
        task.note_flag("--calib", has_kitti, || "on boxes that are not KITTI labels".into());
        self.plain_scores(task, &all, min_iou, names, pairs.frames.len())
    }

    fn plain_scores(
        &self,
        task: &mut Task,
        all: &Detections,
        min_iou: &MinIou,
        names: &ClassNames,
        frames: usize,
    ) -> Result<Scores> {
        let scored: Vec<_> = all.0.iter().map(|(label, class)| (label, class, class.curve())).collect();
        let lines = scored.iter().filter_map(|&(label, _, curve)| Some(Line::new(label, names, curve?, 1.0)));
        let lines: Vec<_> = lines.collect();
        let map = evaluate::mean(lines.iter().map(|line| line.curve.average_precision())).ok_or_else(|| {
            Error::input("has no boxes", "without a truth there is no AP, so check the path").in_file(&self.files.truth)
        })?;

        let (mut classes, mut only_predicted, mut rows) = (json!({}), json!({}), Vec::new());
        for &(label, class, curve) in &scored {
            let (ap, iou, hits) =
                (curve.map(|curve| curve.average_precision()), min_iou.of(label), class.true_positives());
            let false_ones = class.detections() - hits;
            if ap.is_some() {
                classes[label] = json!({
                    "ap": ap, "truths": class.truths, "true_positives": hits, "false_positives": false_ones, "iou": iou,
                });
            } else {
                only_predicted[label] = false_ones.into();
            }
            let counts = [class.truths, hits, false_ones].map(Cell::Count);
            rows.push(
                [Cell::text(label), Cell::Text(iou.to_string()), Cell::Share(ap)].into_iter().chain(counts).collect(),
            );
        }
        rows.push(vec![Cell::text("mean"), Cell::text(""), Cell::Share(Some(map))]);

        let keys = |object: &Value| listed(object.as_object()?.keys());
        task.warn(keys(&only_predicted).zip(keys(&classes)).map(|(ours, theirs)| {
            format!("the mean leaves out {ours}, which only the predictions have; the truth has {theirs}")
        }));
        let unseen = listed(all.0.iter().filter(|(_, class)| class.detections() == 0).map(|(label, _)| label));
        task.warn(unseen.map(|labels| format!("the AP is 0 for {labels}, which only the truth has")));
        let unknown = listed(min_iou.labels().filter(|label| !all.0.contains_key(*label)));
        task.warn(unknown.map(|labels| format!("--iou names {labels}, which no box is labeled")));
        let view = if self.bev { "bird's-eye" } else { "3D" };
        Ok(Scores {
            headline: format!("{}, {view} mAP {map:.4}", counted(frames, "frame")),
            json: json!({"map": map, "classes": classes, "only_predicted": only_predicted}),
            header: &["class", "min_IoU", "AP", "truths", "true_positives", "false_positives"],
            rows,
            chart: Chart::Curves { columns: 1, plots: vec![Plot { title: String::new(), lines }] },
        })
    }
}

/// What must be alike in two files for their boxes to be compared.
struct Style<'a> {
    path: &'a Path,
    has_labels: bool,
    is_kitti: bool,
}

impl<'a> Style<'a> {
    fn of(file: &BoxFile, path: &'a Path) -> Self {
        Self { path, has_labels: file.boxes().labels().is_some(), is_kitti: file.is_kitti() }
    }
}
