//! Box files: text tables, KITTI labels and results, and NPY arrays.

mod array;
mod columns;
mod kitti;
mod table;
mod write;

use std::path::Path;

use super::decode;
use super::source::Source;
use super::{Calibration, Decimal, npy, split_name};
use crate::cloud::Boxes;
use crate::error::{Error, Result};
use crate::memory;
use array::ArrayRows;
use columns::BoxColumns;
pub use kitti::Appearance;
use table::TextRows;

/// The extensions that [`BoxFile::write_rows`] knows.
pub const BOX_EXTENSIONS: &[&str] = &["csv", "txt", "tsv", "npy"];

/// How to read boxes. The default suits everything but KITTI files.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BoxReadOptions {
    /// Takes KITTI labels and results from the camera's frame to the lidar's. Other files ignore it.
    pub calibration: Option<Calibration>,
    /// The decimal mark of a text file whose numbers could be read either way.
    pub decimal: Option<Decimal>,
    /// A name for each column, as a header would give it. A column named `_` is only carried along.
    pub box_columns: Option<Vec<String>>,
    /// Without a calibration, KITTI's boxes keep their camera's origin, which is enough to compare them with each other.
    pub(crate) uncalibrated: bool,
}

impl BoxReadOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        self.box_columns.as_deref().map_or(Ok(()), |names| BoxColumns::given(names).map(drop))
    }
}

/// The boxes of a file, with its rows as they were written, so that some of them can be written again.
#[derive(Debug)]
pub struct BoxFile {
    boxes: Boxes,
    warnings: Vec<String>,
    columns: BoxColumns,
    /// The place of the first score that is missing, for which the boxes have none.
    missing_score: Option<String>,
    rows: Rows,
}

#[derive(Debug)]
enum Rows {
    Text(TextRows),
    Array(ArrayRows),
}

/// Reads CSV or other text, NPY, or KITTI labels. The content decides which. `DontCare` rows are skipped.
///
/// ```no_run
/// use pcproc::{BoxReadOptions, Device, NmsOptions, nms, read_boxes};
///
/// let file = read_boxes("proposals.csv", &BoxReadOptions::default())?;
/// let kept = nms(&Device::Cpu, file.boxes(), &NmsOptions::default())?;
/// file.write_rows("kept.csv", &kept)?;
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn read_boxes(path: impl AsRef<Path>, options: &BoxReadOptions) -> Result<BoxFile> {
    let path = path.as_ref();
    let source = Source::open(path)?;
    let fits = memory::require(2 * u128::from(source.len()), "its boxes", "split the file");
    let bytes = fits.and_then(|()| source.exactly(0, source.len() as usize, "its boxes"));
    read_boxes_from(bytes.map_err(|error| error.in_file(path))?, path, options)
}

/// Reads `bytes` as if they were the file at `path`.
pub fn read_boxes_from(bytes: Vec<u8>, path: &Path, options: &BoxReadOptions) -> Result<BoxFile> {
    options.validate()?;
    let extension = extension_of(path);
    let file = if bytes.starts_with(npy::MAGIC) || extension == "npy" {
        npy::read_from(&bytes, path).and_then(|array| array::read(array, options))
    } else {
        into_text(bytes).and_then(|text| table::read(text, extension, options))
    };
    let mut file = file.map_err(|error| error.in_file(path))?;
    let left_out = |place| format!("{place}: the score is missing, so all scores were left out");
    file.warnings.extend(file.missing_score.as_ref().map(left_out));
    file.warnings.extend(degrees_warning(&file.boxes));
    Ok(file)
}

impl BoxFile {
    pub(crate) fn is_text(&self) -> bool {
        matches!(self.rows, Rows::Text(_))
    }

    pub(crate) fn is_kitti(&self) -> bool {
        matches!(&self.rows, Rows::Text(rows) if rows.is_kitti)
    }

    /// The boxes. Those of a KITTI file are in the lidar's frame.
    pub fn boxes(&self) -> &Boxes {
        &self.boxes
    }

    /// The boxes, without the memory that the file's rows take.
    pub fn into_boxes(self) -> Boxes {
        self.boxes
    }

    /// What was skipped or guessed.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How each box appears in the image, which only KITTI's files say.
    pub(crate) fn appearances(&self) -> Result<Vec<Appearance>> {
        match &self.rows {
            Rows::Text(rows) if rows.is_kitti => rows.appearances(&self.columns),
            _ if self.boxes.is_empty() => Ok(Vec::new()),
            _ => Err(Error::input(
                "is not in KITTI's format, so its boxes have no difficulty",
                "give KITTI's 15 columns, with the score as the 16th in results, or use `protocol=plain`",
            )),
        }
    }

    /// Says where the scores should have been, if there are none.
    pub(crate) fn require_scores(&self) -> Result<()> {
        if self.boxes.scores().is_some() || self.boxes.is_empty() {
            return Ok(());
        }
        if let Some(place) = &self.missing_score {
            let hint = "correct or remove that box, or name the columns with `box_columns`";
            return Err(Error::input(format!("{place}: the score is missing"), hint));
        }
        let place = match &self.rows {
            Rows::Text(text) => format!("line {}", text.first_line),
            Rows::Array(_) => "row 0".to_owned(),
        };
        let cause = format!("{place}, column {} (score): the boxes have no score", self.columns.names.len() + 1);
        Err(Error::input(cause, "add a column named score, or without a header put it after the box's numbers"))
    }
}

fn extension_of(path: &Path) -> String {
    split_name(path).1.to_ascii_lowercase()
}

/// Takes over the memory of plain UTF-8, which may be most of what a command needs.
fn into_text(bytes: Vec<u8>) -> Result<String> {
    let is_plain = decode::utf16(&bytes).is_none() && decode::without_bom(&bytes).len() == bytes.len();
    let text = match is_plain {
        true => String::from_utf8(bytes).unwrap_or_else(|error| decode::to_string(error.as_bytes()).into_owned()),
        false => decode::to_string(&bytes).into_owned(),
    };
    if text.contains('\0') {
        return Err(Error::input("is neither text nor NPY", "save the boxes as CSV or NPY"));
    }
    Ok(text)
}

fn degrees_warning(boxes: &Boxes) -> Option<String> {
    let largest = boxes.shapes().iter().map(|shape| shape.heading.abs()).fold(0.0, f64::max);
    (25.0..=360.0).contains(&largest).then(|| {
        format!("headings reach {largest} and were read as radians; if they are degrees, name the column heading_deg")
    })
}

/// The one spelling of a label that is a number, so that `1` in a table is `1.0` in an array.
fn numeric_label(number: f64) -> Option<String> {
    // Past 2⁵³, different whole numbers can round to one.
    (number.abs() < (1u64 << 53) as f64).then(|| (number + 0.0).to_string())
}
