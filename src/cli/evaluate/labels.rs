//! `pcproc evaluate labels`.

use std::path::Path;

use clap::Args;
use serde_json::json;

use super::pairs::{Frame, Pairs};
use super::scores::{Cell, Scores, listed};
use super::{Files, Measure};
use crate::cli::frame::console::{count, counted};
use crate::cli::frame::{FileWarnings, Kind, Task};
use crate::cloud::ClassNames;
use crate::error::{Error, Result};
use crate::evaluate::{self, Confusion, Segmentation};
use crate::io::{self, Columns, Format, LabelOptions, ReadOptions};
use crate::render::chart::Chart;

/// Score a segmentation: each class's IoU, their mean (mIoU) and the accuracy
#[derive(Args)]
#[command(after_help = "\
A label file has a whole number for each point: NPY, text, SemanticKITTI's .label, or a .bin of integers.
Counts are summed over all files. --preview draws the confusion matrix.

Examples:
  pcproc evaluate labels predictions/ labels/ --ignore 0 --preview
  pcproc evaluate labels predicted.ply truth.ply --field label
  pcproc evaluate labels tiles/ tiles/ --field pred --truth-field classification -o scores.csv")]
pub struct Labels {
    #[command(flatten)]
    files: Files,

    /// Leave out the points whose truth is one of these, such as 0,255
    #[arg(long, value_name = "LABELS", value_delimiter = ',', allow_hyphen_values = true)]
    ignore: Vec<i64>,

    /// Read clouds, whose labels are this field
    #[arg(long, value_name = "NAME")]
    field: Option<String>,

    /// The truth's field, if it is another, or if only the truth is clouds
    #[arg(long, value_name = "NAME")]
    truth_field: Option<String>,

    /// The columns of a cloud in .bin, text or plain .npy: a count, or names such as x,y,z,label
    #[arg(long, value_name = "N|NAMES")]
    columns: Option<Columns>,
}

/// What one file holds.
struct Side {
    labels: Segmentation,
    /// Those that its format gives the classes, as LAS does.
    names: ClassNames,
    warnings: Vec<String>,
}

impl Measure for Labels {
    fn files(&self) -> &Files {
        &self.files
    }

    fn kinds(&self) -> [&[Kind]; 2] {
        self.fields().map(|field| if field.is_some() { &[Kind::Cloud, Kind::Labels][..] } else { &[Kind::Labels] })
    }

    fn score(&self, task: &mut Task, pairs: &Pairs, mut names: Option<ClassNames>) -> Result<Scores> {
        if let Some(shortfall) = pairs.shortfall() {
            return Err(Error::input(shortfall, "predict every frame, or list those to score with --frames"));
        }
        task.note_flag("--columns", self.fields()[1].is_some(), || "without --field".into());
        let mut confusion = Confusion::default();
        pairs.for_each(
            task,
            |frame, warnings| self.count(frame, warnings),
            |frame, (counts, standard)| {
                names.get_or_insert(standard);
                confusion.add(counts).map_err(|error| error.in_file(&frame.truth.path))
            },
        )?;
        let ignored = confusion.ignore(&self.ignore);
        self.scores(task, confusion, ignored, names.unwrap_or_default(), pairs.frames.len())
    }
}

impl Labels {
    /// The field of the predictions, and that of the truth.
    fn fields(&self) -> [Option<&str>; 2] {
        [self.field.as_deref(), self.truth_field.as_deref().or(self.field.as_deref())]
    }

    /// A frame's counts, and the names that come with its truth.
    fn count<'a>(&self, frame: &'a Frame, warnings: &mut FileWarnings<'a>) -> Result<(Confusion, ClassNames)> {
        let Some(predicted) = &frame.predicted else { return Ok(Default::default()) };
        let (paths, fields) = ([&*predicted.path, &*frame.truth.path], self.fields());
        let is_bare = |side: usize| fields[side].is_none() && is_bin(paths[side]);
        // The width of bare integers follows from the other file's count.
        let (first, second) = if is_bare(0) { (1, 0) } else { (0, 1) };
        let mut read = |side: usize, rows: Option<usize>| {
            let mut file = self.read(paths[side], fields[side], rows).map_err(|error| error.in_file(paths[side]))?;
            warnings.extend(file.warnings.drain(..).map(|warning| (paths[side], warning)));
            Ok::<_, Error>(file)
        };
        let earlier = read(first, None)?;
        let later = read(second, is_bare(second).then_some(earlier.labels.len()))?;
        let (Side { labels: ours, .. }, Side { labels: theirs, names, .. }) =
            if first == 0 { (earlier, later) } else { (later, earlier) };
        if ours.len() != theirs.len() {
            let cause =
                format!("has {}, and {} has {}", counted(ours.len(), "label"), paths[1].display(), count(theirs.len()));
            let hint =
                "give a label for each point, in the same order; `pcproc interpolate` carries a sample's to all points";
            return Err(Error::input(cause, hint).in_file(paths[0]));
        }
        Ok((Confusion::of(&ours, &theirs).map_err(|error| error.in_file(paths[0]))?, names))
    }

    /// With a `field`, the file is a cloud if it can be one.
    fn read(&self, path: &Path, field: Option<&str>, rows: Option<usize>) -> Result<Side> {
        let alone = || {
            let labels = io::read_labels(path, &LabelOptions { rows, decimal: self.files.decimal })?;
            Ok(Side {
                labels: Segmentation::of(&labels.field)?,
                names: ClassNames::default(),
                warnings: labels.warnings,
            })
        };
        match field {
            // Any bytes would pass for bare integers.
            Some(name) if is_bin(path) => self.read_field(path, name),
            Some(name) => self.read_field(path, name).or_else(|error| alone().map_err(|_| error)),
            None if matches!(Format::from_path(path), Some(Format::Ply | Format::Pcd | Format::Las | Format::Laz)) => {
                Err(Error::input("is a cloud", "name the field that holds its labels with --field"))
            }
            None => alone(),
        }
    }

    fn read_field(&self, path: &Path, name: &str) -> Result<Side> {
        let options = ReadOptions { columns: self.columns.clone(), decimal: self.files.decimal, ..Default::default() };
        let loaded = io::read_cloud(path, &options)?;
        let field = loaded.cloud.field(name).ok_or_else(|| {
            let names: Vec<_> = loaded.cloud.fields().iter().map(|field| field.name()).collect();
            Error::input(
                format!("has no field {name:?}"),
                format!("give --field or --truth-field one of {}", names.join(", ")),
            )
        })?;
        let names = ClassNames::default().or_standard(&loaded.cloud, field);
        Ok(Side { labels: Segmentation::of(field)?, names, warnings: loaded.warnings })
    }

    fn scores(
        &self,
        task: &mut Task,
        confusion: Confusion,
        ignored: usize,
        names: ClassNames,
        frames: usize,
    ) -> Result<Scores> {
        let all = confusion.classes();
        let miou = evaluate::mean(all.values().filter_map(|class| class.iou())).ok_or_else(|| {
            let cause = if ignored > 0 { "has only labels that --ignore leaves out" } else { "has no labels" };
            Error::input(cause, "there is nothing to score, so check the path").in_file(&self.files.truth)
        })?;
        let points: usize = all.values().map(|class| class.in_truth).sum();
        let accuracy = all.values().map(|class| class.in_both).sum::<usize>() as f64 / points as f64;

        let (mut classes, mut only_predicted, mut rows) = (json!({}), json!({}), Vec::new());
        for (&label, class) in &all {
            let key = label.to_string();
            if let Some(iou) = class.iou() {
                classes[&key] = json!({"iou": iou, "points": class.in_truth, "predicted": class.predicted});
                names.name(label).inspect(|&name| classes[&key]["name"] = name.into());
            } else {
                only_predicted[&key] = class.predicted.into();
            }
            let counts = [class.in_truth, class.predicted, class.in_both].map(Cell::Count);
            rows.push([Cell::Text(names.text(label)), Cell::Share(class.iou())].into_iter().chain(counts).collect());
        }
        rows.push(vec![Cell::text("mean"), Cell::Share(Some(miou))]);
        let strays = listed(all.iter().filter(|(_, class)| class.in_truth == 0).map(|(&label, _)| names.text(label)));
        task.warn(strays.map(|labels| {
            format!("the mean leaves out {labels}, which only the predictions have; those points count as wrong")
        }));

        let left_out = if ignored > 0 { format!(" ({} ignored)", count(ignored)) } else { String::new() };
        let scored = format!("{}, {}{left_out}", counted(frames, "frame"), counted(points, "point"));
        Ok(Scores {
            headline: format!("{scored}, mIoU {miou:.4}, accuracy {accuracy:.4}"),
            json: json!({
                "accuracy": accuracy, "miou": miou, "classes": classes, "only_predicted": only_predicted,
                "points": points, "ignored": ignored, "frames": frames,
            }),
            header: &["class", "IoU", "points", "predicted", "correct"],
            rows,
            chart: Chart::Confusion(confusion, names),
        })
    }
}

fn is_bin(path: &Path) -> bool {
    matches!(Format::from_path(path), Some(Format::Bin | Format::PcdBin))
}
