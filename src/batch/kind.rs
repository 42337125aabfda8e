//! Which of the files in a folder a command reads.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::io::{self, Format};

const TEXT_EXTENSIONS: [&str; 3] = ["csv", "txt", "tsv"];
const SNIFFED_BYTES: u64 = 4096;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cloud,
    Boxes,
    /// A calibration or a pose.
    Camera,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Cloud => "point cloud",
            Self::Boxes => "box",
            Self::Camera => "camera",
        }
    }

    /// Whether a file of this name could be of this kind.
    pub fn fits_name(self, path: &Path) -> bool {
        let (stem, extension) = io::split_name(path);
        let is_npy = extension.eq_ignore_ascii_case("npy");
        match self {
            _ if is_npy && stem.as_encoded_bytes().ends_with(b".indices") => false,
            Self::Cloud => Format::from_path(path).is_some(),
            Self::Boxes | Self::Camera => is_npy || is_text(path),
        }
    }
}

fn is_text(path: &Path) -> bool {
    path.extension().is_some_and(|extension| TEXT_EXTENSIONS.iter().any(|text| extension.eq_ignore_ascii_case(text)))
}

/// Whether this is a read-me, a list of names or the like: text that has words, and no line that could be a row.
pub fn is_prose(path: &Path) -> bool {
    let mut start = Vec::new();
    if !is_text(path) || File::open(path).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start)).is_err() {
        return false;
    }
    // Leaves the ASCII of UTF-8 and of UTF-16 alike.
    start.retain(|byte| (1..128).contains(byte));
    let text = String::from_utf8_lossy(&start);
    text.contains(char::is_alphabetic) && !text.lines().any(could_be_row)
}

fn could_be_row(line: &str) -> bool {
    let cells = || line.split([' ', '\t', ',', ';', '|', '"', '/', '#']).filter(|cell| !cell.is_empty());
    let numbers = cells().filter(|cell| cell.parse::<f64>().is_ok()).count();
    let is_header = ["x", "y", "z"].iter().all(|axis| cells().any(|cell| cell.eq_ignore_ascii_case(axis)));
    is_header || (numbers >= 2 && numbers * 2 >= cells().count())
}
