//! Taking a stack apart.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use hdf5_reader::{BytesStorage, FileStorage, Storage};

use super::POINTS;
use super::archive::Archive;
use super::hdf5::Hdf5;
use super::npz::Npz;
use crate::cloud::Cloud;
use crate::error::{Error, Result};
use crate::io::Columns;
use crate::io::column::make_unique;
use crate::io::limits::damaged;
use crate::io::npy::{self, Header};
use crate::io::reading::{self, Reading};
use crate::io::source::Source;

/// A stack that was read.
pub struct Stacked {
    /// The rows of all clouds, one cloud after the other.
    rows: Cloud,
    clouds: usize,
    /// As the file has them, so not to be trusted as paths.
    pub names: Option<Vec<String>>,
    /// Whether it came from a file of several arrays.
    pub is_archive: bool,
    /// What was skipped or guessed.
    pub warnings: Vec<String>,
}

impl Stacked {
    /// Reads an NPY, or the array `key` of an NPZ or HDF5 file.
    pub fn read(path: &Path, key: Option<&str>, columns: Option<&Columns>) -> Result<Self> {
        let file = || File::open(path).map_err(|error| Error::reading(path, error));
        let storage = || FileStorage::from_file(file()?).map_err(damaged);
        Self::of_source(Source::open(path)?, BufReader::new(file()?), storage, path, key, columns)
            .map_err(|error| error.in_file(path))
    }

    /// Reads `bytes` as if they were the file at `path`.
    pub fn read_from(bytes: &[u8], path: &Path) -> Result<Self> {
        let (source, storage) = (Source::in_memory(path, bytes.to_vec()), || Ok(BytesStorage::new(bytes.to_vec())));
        Self::of_source(source, Cursor::new(bytes), storage, path, None, None).map_err(|error| error.in_file(path))
    }

    /// `source`, `file` and `storage` are the same bytes, as each format's reader takes them.
    fn of_source<S: Storage + 'static>(
        source: Source,
        file: impl Read + Seek,
        storage: impl FnOnce() -> Result<S>,
        path: &Path,
        key: Option<&str>,
        columns: Option<&Columns>,
    ) -> Result<Self> {
        match source.bytes(0, npy::MAGIC.len(), &mut Vec::new())? {
            npy::MAGIC => Self::of_array(&source, columns),
            [b'P', b'K', ..] => Self::of_archive(&mut Npz::open(file, path, source.len())?, key, columns),
            [0x89, b'H', b'D', b'F', ..] => {
                Self::of_archive(&mut Hdf5::open(Arc::new(storage()?), path)?, key, columns)
            }
            _ => Err(Error::input("is not NPY, NPZ or HDF5", "give an array of shape (B, N, 3 or more)")),
        }
    }

    fn of_archive(archive: &mut dyn Archive, key: Option<&str>, columns: Option<&Columns>) -> Result<Self> {
        let key = archive.choose(key)?;
        let array = archive.array(&key)?;
        let width = Header::read(&array)?.shape.last().map_or(0, |&width| width as u16);
        let has_fields = key == POINTS && columns.is_none() && archive.has("fields");
        let stored = if has_fields { archive.words("fields", width.into())? } else { None };
        let stored = stored.map(Columns::Names).filter(|names| names.validate().is_ok());
        let mut stacked = Self::of_array(&array, columns.or(stored.as_ref()))?;
        let guessed = "its fields are not a name for each column with x, y and z among them, so the names are guessed";
        stacked.warnings.extend((has_fields && stored.is_none()).then(|| guessed.into()));
        if archive.has("names") {
            stacked.names = archive.words("names", stacked.clouds)?;
            let numbered = "its names are not one plain text for each cloud, so the clouds are numbered";
            stacked.warnings.extend(stacked.names.is_none().then(|| numbered.into()));
        }
        Ok(Self { is_archive: true, ..stacked })
    }

    fn of_array(source: &Source, columns: Option<&Columns>) -> Result<Self> {
        let header = Header::read(source)?;
        let (&[clouds @ (1..), rows @ (1..), width @ (3..)], false) = (&header.shape[..], header.structured) else {
            let cause = format!("is an array of shape {:?}", header.shape);
            return Err(Error::input(cause, "give a plain one of shape (B, N, 3 or more)"));
        };
        let is_interleaved = header.fortran_order;
        let table = Header { shape: vec![clouds.saturating_mul(rows), width], ..header };
        let npy::Array { mut fields, mut warnings, .. } = npy::read_table(source, table)?;
        if columns.is_none() && npy::could_be_transposed(rows, width) {
            warnings.push(format!(
                "was read as clouds of {rows} points and {width} columns; if it is (B, C, N), swap its last two axes"
            ));
        }
        Reading::of_unnamed(&mut fields, columns, &mut warnings)?;
        let mut fields = reading::with_axes(fields, &mut warnings);
        make_unique(fields.iter_mut().map(|field| &mut field.name), &mut warnings);
        let mut all = Cloud::new(fields)?;
        // In Fortran's order the clouds take turns.
        if is_interleaved {
            let places = (0..clouds * rows).map(|place| (place % rows * clouds + place / rows) as u32);
            all = all.select(&places.collect::<Vec<_>>())?;
        }
        Ok(Self { rows: all, clouds: clouds as usize, names: None, is_archive: false, warnings })
    }

    /// How many clouds there are, and how many points in each. Neither is zero.
    pub fn shape(&self) -> [usize; 2] {
        [self.clouds, self.rows.len() / self.clouds]
    }

    /// The cloud at `index`.
    pub fn cloud(&self, index: usize) -> Result<Cloud> {
        let [_, rows] = self.shape();
        self.rows.select(&(index * rows..(index + 1) * rows).map(|row| row as u32).collect::<Vec<_>>())
    }

    /// The rows of all clouds in turn, for adding fields.
    pub(crate) fn rows_mut(&mut self) -> &mut Cloud {
        &mut self.rows
    }
}
