//! Which of the files in a folder a command reads.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::io::{self, Format};

const TEXT_EXTENSIONS: [&str; 3] = ["csv", "txt", "tsv"];
/// Beside NPY and text: bare integers, SemanticKITTI, and the text of Semantic3D and ShapeNetPart.
const LABEL_EXTENSIONS: [&str; 4] = ["bin", "label", "labels", "seg"];
const SNIFFED_BYTES: u64 = 4096;
/// A header is looked for among this many lines, because titles may come before it.
const HEADER_LINES: usize = 8;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cloud,
    Mesh,
    Boxes,
    /// A calibration or a pose.
    Camera,
    /// A value or a row for each point of a cloud.
    Labels,
    Photo,
    ClassNames,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Cloud => "point cloud",
            Self::Mesh => "mesh",
            Self::Boxes => "box",
            Self::Camera => "calibration or pose",
            Self::Labels => "label",
            Self::Photo => "PNG or JPEG",
            Self::ClassNames => "class name",
        }
    }

    /// Whether a file of this name could be of this kind.
    pub fn fits_name(self, path: &Path) -> bool {
        let (stem, extension) = io::split_name(path);
        let is_npy = extension.eq_ignore_ascii_case("npy");
        match self {
            _ if is_npy && stem.as_encoded_bytes().ends_with(b".indices") => false,
            Self::Cloud => Format::from_path(path).is_some(),
            Self::Mesh => Format::of_mesh(path).is_some(),
            Self::Boxes | Self::Camera => is_npy || is_text(path),
            Self::Photo => io::PHOTO_EXTENSIONS.contains(&&*extension.to_ascii_lowercase()),
            Self::ClassNames => is_text(path),
            Self::Labels => is_npy || is_text(path) || LABEL_EXTENSIONS.contains(&&*extension.to_ascii_lowercase()),
        }
    }

    /// Whether this is a read-me, a list of names or the like: text that has words, and no line that could be a
    /// row or a header.
    pub fn is_other_text(self, path: &Path) -> bool {
        if self == Self::ClassNames {
            return false;
        }
        let mut start = Vec::new();
        let read = |file: File| file.take(SNIFFED_BYTES).read_to_end(&mut start);
        let Some(Ok(bytes)) = is_text(path).then(|| File::open(path).and_then(read)) else { return false };
        // Leaves the ASCII of UTF-8 and of UTF-16 alike.
        start.retain(|byte| (1..128).contains(byte));
        let text = String::from_utf8_lossy(&start).replace('\r', "\n");
        let is_cut = bytes as u64 == SNIFFED_BYTES;
        let lines = text.rsplit_once('\n').filter(|_| is_cut).map_or(&*text, |(whole, _)| whole);
        // Comments may go on past what was read, with the rows after them.
        let ends_in_comment = is_cut && lines.lines().last().is_some_and(|line| line.starts_with(['#', '/', '%']));
        lines.contains(char::is_alphabetic)
            && !ends_in_comment
            && !lines.lines().any(|line| self.could_be_row(line))
            && !lines.lines().take(HEADER_LINES).any(|line| self.is_header(line, path))
    }

    /// Whether the reader takes `line` by itself for a table with no rows, and so knows the columns that it names.
    fn is_header(self, line: &str, path: &Path) -> bool {
        let line = line.trim();
        let is_comment = line.starts_with(['#', '/', '%']);
        if is_comment || line.split([' ', '\t', ',', ';', '|']).count() < 3 {
            return false;
        }
        let table = format!("{line}\n").into_bytes();
        match self {
            Self::Cloud => {
                io::read_cloud_from(&table, path, &Default::default()).is_ok_and(|read| read.cloud.is_empty())
            }
            Self::Boxes => {
                io::read_boxes_from(table, path, &Default::default()).is_ok_and(|read| read.boxes().is_empty())
            }
            Self::Mesh | Self::Camera | Self::Labels | Self::Photo | Self::ClassNames => false,
        }
    }

    fn could_be_row(self, line: &str) -> bool {
        let cells: Vec<_> =
            line.split([' ', '\t', ',', ';', '|', '"', '/', '#']).filter(|cell| !cell.is_empty()).collect();
        let is_number = |cell: &str| cell.parse::<f64>().is_ok();
        let numbers = cells.iter().filter(|cell| is_number(cell)).count();
        let is_header = ["x", "y", "z"].iter().all(|axis| cells.iter().any(|cell| cell.eq_ignore_ascii_case(axis)));
        // KITTI keeps its calibrations (`P0: ...`) and labels (`Car` and 14 or 15 numbers) in the tree of its sweeps.
        let name = cells.first().filter(|cell| !is_number(cell));
        let is_calibration = name.is_some_and(|name| name.ends_with(':'));
        let is_label = name.is_some() && (14..=15).contains(&numbers);
        let is_foreign = (is_calibration && self != Self::Camera) || (is_label && self == Self::Cloud);
        // Prose has numbers too, but not alone between separators.
        let whole_cells =
            line.split(['\t', ',', ';', '|']).filter(|cell| is_number(cell.trim_matches([' ', '"']))).count();
        let fewest = if self == Self::Labels { 1 } else { 2 };
        let is_numeric = whole_cells >= 3 || (numbers >= fewest && numbers * 2 >= cells.len());
        is_header || (is_numeric && !is_foreign)
    }
}

fn is_text(path: &Path) -> bool {
    path.extension().is_some_and(|extension| TEXT_EXTENSIONS.iter().any(|text| extension.eq_ignore_ascii_case(text)))
}
