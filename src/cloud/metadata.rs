//! What a file says about a cloud besides its rows.

/// Facts that are kept, never applied, and written back where the format has room for them.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// A PCD's sensor pose, unless it is the identity: translation, then a quaternion with w first.
    pub viewpoint: Option<[f64; 7]>,
    /// The width and height of an organized cloud.
    pub grid: Option<[usize; 2]>,
    /// A PLY's comments, where some programs note a map offset.
    pub comments: Vec<String>,
    /// The name of the format that was read. Writing to it again respells no field.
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
