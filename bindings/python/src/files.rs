//! Files of clouds and of boxes. Columns cross as bytes, in this machine's order.

use std::path::PathBuf;

use pcproc::{BoxReadOptions, Calibration, Cloud, Field, ReadOptions, Scalar, Values, WriteOptions, internal};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyByteArray;

use crate::errors::{Result, invalid, reworded};
use crate::metadata::Metadata;
use crate::threads;

/// A field's name, its type such as `f32`, its numbers per row, its bytes, and whether the user has set it.
#[derive(FromPyObject)]
struct Column(String, String, usize, PyBackedBytes, bool);

/// A cloud's columns, and its metadata if it was read from a file.
#[derive(FromPyObject)]
pub struct Parts(Vec<Column>, Option<Metadata>);

impl Parts {
    pub fn into_cloud(self) -> Result<Cloud> {
        let (mut fields, mut assigned) = (Vec::new(), Vec::new());
        for Column(name, scalar, count, bytes, is_assigned) in self.0 {
            let field = Field::with_count(name, count, values_of(&scalar, &bytes)?);
            assigned.extend(is_assigned.then(|| field.clone()));
            fields.push(field);
        }
        let mut cloud = Cloud::new(fields)?;
        if let Some(metadata) = self.1 {
            *internal::metadata(&mut cloud) = metadata.into_library()?;
            // Setting a field may void some of the metadata.
            assigned.into_iter().try_for_each(|field| cloud.set_field(field))?;
        }
        Ok(cloud)
    }
}

fn values_of(scalar: &str, bytes: &[u8]) -> Result<Values> {
    macro_rules! one_of {
        ($($number:ident)*) => {
            match scalar {
                $(stringify!($number) => Ok(bytemuck::pod_collect_to_vec::<u8, $number>(bytes).into()),)*
                _ => Err(invalid(format!("{scalar} is no type of field"))),
            }
        };
    }
    one_of!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64)
}

fn all_reworded(warnings: &[String]) -> Vec<String> {
    warnings.iter().map(|warning| reworded(warning)).collect()
}

/// A field's name, type, numbers per row, and bytes.
type ReadColumn<'py> = (String, &'static str, usize, Bound<'py, PyByteArray>);

/// Returns the columns, the metadata and the warnings.
#[pyfunction]
pub fn read_cloud<'py>(
    py: Python<'py>,
    threads: usize,
    path: PathBuf,
    columns: Option<&str>,
    decimal: Option<&str>,
) -> Result<(Vec<ReadColumn<'py>>, Metadata, Vec<String>)> {
    let mut options = ReadOptions::default();
    (options.columns, options.decimal) = (columns.map(str::parse).transpose()?, decimal.map(str::parse).transpose()?);
    let mut loaded = threads::run(py, threads, usize::MAX, || Ok(pcproc::read_cloud(path, &options)?))?;
    let metadata = std::mem::take(internal::metadata(&mut loaded.cloud));
    let column = |field: &Field| {
        let (values, name) = (field.values(), field.name().to_owned());
        let bytes = PyByteArray::new_with(py, values.as_bytes().len(), |bytes| {
            bytes.copy_from_slice(values.as_bytes());
            Ok(())
        });
        Ok((name, values.scalar().name(), field.count(), bytes?))
    };
    let columns = loaded.cloud.fields().iter().map(column).collect::<PyResult<_>>()?;
    Ok((columns, metadata.into(), all_reworded(&loaded.warnings)))
}

/// Returns the warnings.
#[pyfunction]
pub fn write_cloud(
    py: Python,
    threads: usize,
    path: PathBuf,
    cloud: Parts,
    encoding: &str,
    columns: Option<&str>,
    double: Option<bool>,
) -> Result<Vec<String>> {
    let mut options = WriteOptions::default();
    (options.encoding, options.columns) = (encoding.parse()?, columns.map(str::parse).transpose()?);
    options.dtype = double.map(|double| if double { Scalar::F64 } else { Scalar::F32 });
    threads::run(py, threads, usize::MAX, || {
        Ok(all_reworded(&pcproc::write_cloud(path, &cloud.into_cloud()?, &options)?))
    })
}

/// Shapes, scores, labels and warnings.
type ReadBoxes = (Vec<[f64; 7]>, Option<Vec<f64>>, Option<Vec<String>>, Vec<String>);

#[pyfunction]
pub fn read_boxes(
    py: Python,
    threads: usize,
    path: PathBuf,
    calib: Option<PathBuf>,
    box_columns: Option<Vec<String>>,
    decimal: Option<&str>,
) -> Result<ReadBoxes> {
    let mut options = BoxReadOptions::default();
    (options.box_columns, options.decimal) = (box_columns, decimal.map(str::parse).transpose()?);
    threads::run(py, threads, usize::MAX, || {
        options.calibration = calib.map(Calibration::read).transpose()?;
        let file = pcproc::read_boxes(path, &options)?;
        let boxes = file.boxes();
        let shapes = boxes.shapes().iter().map(|&shape| shape.into()).collect();
        let labels = (0..boxes.len()).map(|row| boxes.label(row).map(Into::into)).collect();
        Ok((shapes, boxes.scores().map(Into::into), labels, all_reworded(file.warnings())))
    })
}
