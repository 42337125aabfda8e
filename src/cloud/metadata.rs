//! What a file says about a cloud besides its rows.

use std::sync::Arc;

/// Facts that are kept, never applied, and written back where the format has room for them.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// A PCD's sensor pose, unless it is the identity: translation, then a quaternion with w first.
    pub viewpoint: Option<[f64; 7]>,
    /// The width and height of an organized cloud.
    pub grid: Option<[usize; 2]>,
    /// A PLY's comments, where some programs note a map offset.
    pub comments: Vec<String>,
    /// Whether the rows of a PLY or PCD file were text.
    pub is_ascii: bool,
    /// Whether the file had faces or edges, which no cloud keeps.
    pub has_faces: bool,
    /// Fields that were named as measurements by a guess, and could be classes.
    pub possible_labels: Vec<String>,
    /// What a LAS or LAZ file said.
    pub las: Option<Arc<LasMetadata>>,
    /// The name of the format that was read. Writing to it again renames no field.
    pub source: Option<&'static str>,
}

impl Metadata {
    /// What still holds once rows are dropped, reordered or merged.
    pub fn for_other_rows(&self) -> Self {
        Self { grid: None, ..self.clone() }
    }
}

/// Clouds that differ only in where they came from are equal.
impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.viewpoint == other.viewpoint && self.grid == other.grid
    }
}

/// What a LAS file needs in order to be written again with the same grid and coordinate system.
#[derive(Clone, Debug)]
pub struct LasMetadata {
    /// The header's first bytes as they were: source, encoding flags, project, version, system and date.
    pub identity: [u8; 94],
    /// From 0 to 10.
    pub point_format: u8,
    /// The step of the grid that coordinates are stored on.
    pub scale: [f64; 3],
    /// That grid's origin.
    pub offset: [f64; 3],
    /// In the file's order.
    pub records: Vec<LasRecord>,
}

/// A variable-length record, such as the coordinate system.
#[derive(Clone, Debug)]
pub struct LasRecord {
    /// Who defined this kind of record.
    pub user: [u8; 16],
    /// Its kind, among theirs.
    pub id: u16,
    /// Text, padded with zeros.
    pub description: [u8; 32],
    /// The payload.
    pub data: Vec<u8>,
    /// Whether it follows the points.
    pub extended: bool,
}
