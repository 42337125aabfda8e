//! Files: one module per format, over shared ways to read and write binary rows and text.

pub mod atomic;
mod bin;
mod boxes;
mod calibration;
mod class_names;
mod codec;
mod column;
mod decode;
pub mod depth;
mod detect;
mod format;
mod labels;
mod las;
mod limits;
mod list;
mod loss;
mod mesh;
pub mod npy;
pub mod npz;
pub mod numeric;
mod objects;
mod options;
mod pcd;
mod photo;
mod ply;
pub mod png;
mod pose;
mod reader;
mod reading;
mod records;
mod rename;
mod sink;
mod source;
#[cfg(feature = "cli")]
mod stack;
pub mod text;

use std::path::Path;

pub use boxes::{Appearance, BOX_EXTENSIONS, BoxFile, BoxReadOptions, read_boxes, read_boxes_from};
pub use calibration::Calibration;
pub use class_names::{parse_class_names, read_class_names};
pub use codec::is_inside_codec;
pub use format::{Format, is_named_copc, split_name};
pub use labels::{LABEL_EXTENSIONS, LabelOptions, Labels, PACKED_LABELS, read_labels, read_labels_from, write_labels};
pub use las::coordinate_system;
pub use list::read_list;
pub use objects::{OBJECT_TABLE, is_object_table, write_object_table};
pub use options::{Columns, Decimal, Encoding, Progress, ReadOptions, WriteOptions};
pub use photo::{PHOTO_EXTENSIONS, Photo};
pub use pose::{parse_pose, read_pose, read_poses};
pub use reading::{Basis, Reading, TextLayout, usual_name};
#[cfg(feature = "cli")]
pub use stack::{Stack, Stacked};

use crate::cloud::{Cloud, Faces, Mesh, Metadata};
use crate::error::Result;
use source::Source;

/// A cloud that was read, with what there is to know about its file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// Every row and field of the file.
    pub cloud: Cloud,
    /// The format, judged by content first and extension second.
    pub format: Format,
    /// What was skipped or guessed.
    pub warnings: Vec<String>,
    /// `None` if the file names and types its own fields.
    pub(crate) reading: Option<Reading>,
    /// Empty unless the options asked for them.
    pub(crate) faces: Faces,
}

/// Reads the cloud at `path`, in any [`Format`].
///
/// ```no_run
/// use pcproc::{ReadOptions, WriteOptions, read_cloud, write_cloud};
///
/// let loaded = read_cloud("scan.laz", &ReadOptions::default())?;
/// for warning in write_cloud("scan.ply", &loaded.cloud, &WriteOptions::default())? {
///     eprintln!("{warning}");
/// }
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn read_cloud(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Loaded> {
    let path = path.as_ref();
    read(Source::open(path)?, path, options).map_err(|error| error.in_file(path))
}

/// Reads `bytes` as if they were the file at `path`.
pub fn read_cloud_from(bytes: &[u8], path: &Path, options: &ReadOptions) -> Result<Loaded> {
    read(Source::in_memory(path, bytes.to_vec()), path, options).map_err(|error| error.in_file(path))
}

/// Reads `bytes` as if they were the mesh at `path`. A cloud is a mesh with no faces.
pub fn read_mesh_from(bytes: &[u8], path: &Path) -> Result<Mesh> {
    let Loaded { cloud, faces, .. } = read_cloud_from(bytes, path, &ReadOptions { faces: true, ..Default::default() })?;
    Mesh::new(cloud, faces).map_err(|error| error.in_file(path))
}

fn read(source: Source, path: &Path, options: &ReadOptions) -> Result<Loaded> {
    options.columns.as_ref().map_or(Ok(()), Columns::validate)?;
    let (format, source) = detect::identify(source, path)?;
    let source = source.with_progress(options.progress.clone());
    let (mut warnings, mut faces) = (Vec::new(), Faces::default());
    let described = |(fields, metadata)| (fields, metadata, None);
    let bare = |(fields, reading)| (fields, Metadata::default(), reading);
    let (fields, metadata, reading) = match format {
        Format::Ply => {
            described(ply::read(&source, options.decimal, options.faces.then_some(&mut faces), &mut warnings)?)
        }
        Format::Off | Format::Obj | Format::Stl => described(mesh::read(&source, format, &mut faces, &mut warnings)?),
        Format::Pcd => described(pcd::read(&source, options.decimal, &mut warnings)?),
        Format::Las | Format::Laz => described(las::read(&source, &mut warnings)?),
        Format::Npy => bare(npy::read_cloud(&source, options, &mut warnings)?),
        Format::Bin | Format::PcdBin => bare(bin::read(&source, format, options, &mut warnings)?),
        Format::Xyz | Format::Txt | Format::Csv | Format::Pts => {
            bare(text::read_cloud(&source, format, options, &mut warnings)?)
        }
    };
    let mut fields = reading::with_axes(fields, &mut warnings);
    column::make_unique(fields.iter_mut().map(|field| &mut field.name), &mut warnings);
    let mut cloud = Cloud::new(fields)?;
    let possible_labels = reading.as_ref().map_or(Vec::new(), |reading: &Reading| reading.possible_labels.clone());
    cloud.metadata = Metadata { source: Some(format.extension()), possible_labels, ..metadata };
    Ok(Loaded { cloud, format, warnings, reading, faces: if options.faces { faces } else { Faces::default() } })
}

/// Writes `cloud` in the format that the extension of `path` names, whole or not at all.
///
/// Returns warnings that name what the format could not hold.
pub fn write_cloud(path: impl AsRef<Path>, cloud: &Cloud, options: &WriteOptions) -> Result<Vec<String>> {
    let path = path.as_ref();
    let format = Format::of_output(path)?;
    options.validate()?;
    let mut warnings = Vec::new();
    let mut columns = rename::columns(cloud, format, &mut warnings);
    if let Some(dtype) = options.dtype {
        loss::apply_dtype(cloud, &mut columns, format, dtype, &mut warnings);
    }
    limits::require_columns(columns.iter().map(|column| column.count as u64).sum())
        .map_err(|error| error.in_file(path))?;
    warnings.extend(loss::metadata_warnings(cloud, format));
    atomic::write(path, |out| match format {
        Format::Ply => ply::write(out, cloud, columns, options.encoding, &mut warnings),
        Format::Pcd => pcd::write(out, cloud, columns, options, &mut warnings),
        Format::Las | Format::Laz => las::write(out, cloud, columns, format == Format::Laz, &mut warnings),
        Format::Npy => npy::write_cloud(out, cloud, columns, &mut warnings),
        Format::Bin | Format::PcdBin => bin::write(out, cloud, columns, format, options, &mut warnings),
        Format::Xyz | Format::Txt | Format::Csv | Format::Pts => {
            text::write_cloud(out, cloud, columns, format, &mut warnings)
        }
        Format::Off | Format::Obj | Format::Stl => unreachable!("no output's extension names a mesh format"),
    })?;
    Ok(warnings)
}
