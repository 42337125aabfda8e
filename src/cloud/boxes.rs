//! A checked list of boxes, with optional scores and labels.

use std::collections::HashMap;

use super::{ClassNames, MAX_ROWS};
use crate::error::{Error, Result};
use crate::geom::{OrientedBox, angle};

/// The names of a box's seven numbers.
pub const BOX_COLUMNS: [&str; 7] = ["x", "y", "z", "dx", "dy", "dz", "heading"];

/// Below this, volumes and their sums stay finite in `f64`.
pub const LARGEST_BOX_NUMBER: f64 = 1e100;

/// Boxes with finite numbers and no negative size, each with a score and a label if the list has those.
///
/// ```
/// let boxes = pcproc::Boxes::new([[0.0, 0.0, 0.8, 3.9, 1.6, 1.6, 0.3], [8.0, 1.0, 0.9, 0.6, 0.6, 1.8, 0.0]])?
///     .with_scores(vec![0.9, 0.4])?
///     .with_labels(["car", "pedestrian"])?;
/// assert_eq!(boxes.label(1), Some("pedestrian"));
/// # Ok::<(), pcproc::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Boxes {
    shapes: Vec<OrientedBox>,
    scores: Option<Vec<f64>>,
    labels: Option<Labels>,
}

/// A label for each row, as an index into the distinct names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    /// In order of first appearance.
    pub names: Vec<String>,
    pub ids: Vec<u32>,
}

impl Boxes {
    /// Checks `shapes`. A heading beyond a million radians is replaced by the same direction within ±π.
    pub fn new(shapes: impl IntoIterator<Item = impl Into<OrientedBox>>) -> Result<Self> {
        Self::checked(shapes.into_iter().map(Into::into).collect())
    }

    fn checked(mut shapes: Vec<OrientedBox>) -> Result<Self> {
        if shapes.len() > MAX_ROWS {
            let cause = format!("{} boxes are above the limit of {MAX_ROWS}", shapes.len());
            return Err(Error::input(cause, "split the list"));
        }
        for (row, shape) in shapes.iter_mut().enumerate() {
            for (column, value) in <[f64; 7]>::from(*shape).into_iter().enumerate() {
                if let Some((cause, hint)) = box_number_fault(column, value) {
                    return Err(Error::input(format!("row {row}, column {}: {cause}", BOX_COLUMNS[column]), hint));
                }
            }
            shape.heading = angle::within_range(shape.heading);
        }
        Ok(Self { shapes, scores: None, labels: None })
    }

    /// Gives each box a finite score.
    pub fn with_scores(self, scores: Vec<f64>) -> Result<Self> {
        self.require_one_each(scores.len(), "scores")?;
        if let Some(row) = scores.iter().position(|score| !score.is_finite()) {
            let cause = format!("row {row}, column score: {} is not finite", scores[row]);
            return Err(Error::input(cause, "correct or remove that box"));
        }
        Ok(Self { scores: Some(scores), ..self })
    }

    /// Gives each box a label. Two labels are the same if their text is.
    pub fn with_labels(self, labels: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let (mut names, mut known) = (Vec::new(), HashMap::<String, u32>::new());
        let mut id_of = |name: &str| {
            known.get(name).copied().unwrap_or_else(|| {
                let id = names.len() as u32;
                names.push(name.to_owned());
                known.insert(name.to_owned(), id);
                id
            })
        };
        let ids: Vec<u32> = labels.into_iter().map(|label| id_of(label.as_ref())).collect();
        self.require_one_each(ids.len(), "labels")?;
        Ok(Self { labels: Some(Labels { names, ids }), ..self })
    }

    /// With each label that is a number replaced by its name, if it has one.
    pub(crate) fn named(mut self, names: &ClassNames) -> Result<Self> {
        let Some(labels) = self.labels.take() else { return Ok(self) };
        let spelled: Vec<_> = labels.names.iter().map(|label| names.spell(label)).collect();
        self.with_labels(labels.ids.iter().map(|&id| spelled[id as usize]))
    }

    /// The number of boxes.
    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    /// Whether there are no boxes.
    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    /// The geometry, row by row.
    pub fn shapes(&self) -> &[OrientedBox] {
        &self.shapes
    }

    /// The scores, if the list has them.
    pub fn scores(&self) -> Option<&[f64]> {
        self.scores.as_deref()
    }

    /// The label of `row`, if the list has labels and that row.
    pub fn label(&self, row: usize) -> Option<&str> {
        let labels = self.labels.as_ref()?;
        Some(&labels.names[*labels.ids.get(row)? as usize])
    }

    pub(crate) fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// The distinct labels, in order of first appearance.
    pub(crate) fn label_names(&self) -> &[String] {
        self.labels.as_ref().map_or(&[], |labels| &labels.names)
    }

    fn require_one_each(&self, count: usize, what: &str) -> Result<()> {
        if count == self.len() {
            return Ok(());
        }
        Err(Error::input(format!("there are {count} {what} for {} boxes", self.len()), "give one for each box"))
    }
}

/// The cause and the hint, if `value` cannot stand in `column` of [`BOX_COLUMNS`].
#[inline]
pub fn box_number_fault(column: usize, value: f64) -> Option<(String, &'static str)> {
    if !value.is_finite() {
        Some((format!("{value} is not finite"), "correct or remove that box"))
    } else if value.abs() > LARGEST_BOX_NUMBER {
        Some((format!("{value:e} is beyond the limit of {LARGEST_BOX_NUMBER:e}"), "correct or remove that box"))
    } else if (3..6).contains(&column) && value < 0.0 {
        Some((format!("the size {value} is negative"), "sizes are full lengths, so correct or remove that box"))
    } else {
        None
    }
}

/// Whether `score` is at least `min_score`. One that is that number stored as `f32` is, however it was rounded.
pub fn reaches_score(score: f64, min_score: f64) -> bool {
    score >= min_score || score == f64::from(min_score as f32)
}
