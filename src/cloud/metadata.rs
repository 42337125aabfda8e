//! What a file says about a cloud besides its rows.

/// Facts that are kept, never applied, and written back where the format has room for them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// A PCD's sensor pose: translation, then a quaternion with w first.
    pub viewpoint: Option<[f64; 7]>,
    /// The width and height of an organized cloud.
    pub grid: Option<[usize; 2]>,
}

impl Metadata {
    /// What still holds once rows are dropped, reordered or merged.
    pub fn for_other_rows(&self) -> Self {
        Self { grid: None, ..self.clone() }
    }
}
