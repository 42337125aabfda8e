//! What a file said about a cloud besides its rows, as a plain `dict` that pickles.
//!
//! Users keep pickles, so a key that is added here must be optional.

use std::sync::Arc;

use pcproc::{Format, internal};
use pyo3::prelude::*;

use crate::errors::{Result, invalid};

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Metadata {
    viewpoint: Option<[f64; 7]>,
    grid: Option<[usize; 2]>,
    comments: Vec<String>,
    is_ascii: bool,
    has_faces: bool,
    possible_labels: Vec<String>,
    las: Option<Las>,
    source: Option<String>,
}

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
struct Las {
    identity: [u8; 94],
    point_format: u8,
    scale: [f64; 3],
    offset: [f64; 3],
    /// User, id, description, data, and whether it follows the points.
    records: Vec<Record>,
}

type Record = ([u8; 16], u16, [u8; 32], Vec<u8>, bool);

impl From<internal::Metadata> for Metadata {
    fn from(metadata: internal::Metadata) -> Self {
        let internal::Metadata { viewpoint, grid, comments, is_ascii, has_faces, possible_labels, las, source } =
            metadata;
        let las = las.map(|las| {
            let internal::LasMetadata { identity, point_format, scale, offset, records } = Arc::unwrap_or_clone(las);
            let record = |own: internal::LasRecord| (own.user, own.id, own.description, own.data, own.extended);
            Las { identity, point_format, scale, offset, records: records.into_iter().map(record).collect() }
        });
        Self { viewpoint, grid, comments, is_ascii, has_faces, possible_labels, las, source: source.map(Into::into) }
    }
}

impl Metadata {
    pub fn into_library(self) -> Result<internal::Metadata> {
        let Self { viewpoint, grid, comments, is_ascii, has_faces, possible_labels, las, source } = self;
        let las = las.map(|Las { identity, point_format, scale, offset, records }| {
            let record =
                |(user, id, description, data, extended)| internal::LasRecord { user, id, description, data, extended };
            let records = records.into_iter().map(record).collect();
            Arc::new(internal::LasMetadata { identity, point_format, scale, offset, records })
        });
        let format =
            |name: String| Format::from_extension(&name).ok_or_else(|| invalid(format!("{name:?} is no format")));
        let source = source.map(format).transpose()?.map(Format::extension);
        Ok(internal::Metadata { viewpoint, grid, comments, is_ascii, has_faces, possible_labels, las, source })
    }
}

/// What still holds once rows are dropped or reordered.
#[pyfunction]
pub fn metadata_for_other_rows(metadata: Metadata) -> Result<Metadata> {
    Ok(metadata.into_library()?.for_other_rows().into())
}
