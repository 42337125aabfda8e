//! Taking a stack apart.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use zip::ZipArchive;

use super::POINTS;
use crate::cloud::Cloud;
use crate::error::{Error, Result};
use crate::io::Columns;
use crate::io::column::make_unique;
use crate::io::limits::{damaged, require_memory};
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
    /// Whether it came from an NPZ.
    pub is_archive: bool,
    /// What was skipped or guessed.
    pub warnings: Vec<String>,
}

impl Stacked {
    /// Reads an NPY, or the array `key` of an NPZ: by default `points`, or else its only one of three dimensions.
    pub fn read(path: &Path, key: Option<&str>, columns: Option<&Columns>) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::reading(path, error))?;
        Self::of_source(Source::open(path)?, BufReader::new(file), path, key, columns)
            .map_err(|error| error.in_file(path))
    }

    /// Reads `bytes` as if they were the file at `path`.
    pub fn read_from(bytes: &[u8], path: &Path) -> Result<Self> {
        let source = Source::in_memory(path, bytes.to_vec());
        Self::of_source(source, Cursor::new(bytes), path, None, None).map_err(|error| error.in_file(path))
    }

    fn of_source<R: Read + Seek>(
        source: Source,
        file: R,
        path: &Path,
        key: Option<&str>,
        columns: Option<&Columns>,
    ) -> Result<Self> {
        match source.bytes(0, npy::MAGIC.len(), &mut Vec::new())? {
            npy::MAGIC => Self::of_array(&source, columns),
            [b'P', b'K', ..] => {
                let zip = ZipArchive::new(file).map_err(bad_archive)?;
                Self::of_archive(Archive { zip, path, len: source.len() }, key, columns)
            }
            [0x89, b'H', b'D', b'F', ..] => Err(Error::input("is an HDF5 file", "save its array as .npy, with h5py")),
            _ => Err(Error::input("is neither NPY nor NPZ", "give an array of shape (B, N, 3 or more)")),
        }
    }

    fn of_archive<R: Read + Seek>(
        mut archive: Archive<R>,
        key: Option<&str>,
        columns: Option<&Columns>,
    ) -> Result<Self> {
        let key = archive.choose(key)?;
        let array = archive.array(&key)?;
        let width = Header::read(&array)?.shape.last().map_or(0, |&width| width as u16);
        let stored = if key == POINTS && columns.is_none() { archive.words("fields", width.into())? } else { None };
        let stored = stored.map(Columns::Names).filter(|names| names.validate().is_ok());
        let mut stacked = Self::of_array(&array, columns.or(stored.as_ref()))?;
        stacked.names = archive.words("names", stacked.clouds)?;
        if stacked.names.is_none() && archive.has("names") {
            stacked.warnings.push("its names are not one plain text for each cloud, so the clouds are numbered".into());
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

/// Deflate makes at most this many bytes of one, whatever size a damaged archive declares.
const MAX_INFLATION: u64 = 1032;

/// An NPZ file of `len` bytes.
struct Archive<'a, R> {
    zip: ZipArchive<R>,
    path: &'a Path,
    len: u64,
}

impl<'a, R: Read + Seek> Archive<'a, R> {
    fn has(&self, key: &str) -> bool {
        self.zip.index_for_name(&format!("{key}.npy")).is_some()
    }

    fn choose(&mut self, key: Option<&str>) -> Result<String> {
        let wanted = key.unwrap_or(POINTS);
        if self.has(wanted) {
            return Ok(wanted.into());
        }
        let keys = self.zip.file_names().flatten().filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned()));
        let keys: Vec<_> = keys.collect();
        let mut is_stack = |key: &&String| {
            let header = self.start(key, 1 << 12).and_then(|start| Header::read(&start));
            header.is_ok_and(|header| header.shape.len() == 3)
        };
        match (key, &keys.iter().filter(&mut is_stack).collect::<Vec<_>>()[..]) {
            (None, [only]) => Ok(only.to_string()),
            _ if keys.is_empty() => Err(Error::input("is a ZIP archive with no arrays", "give an NPZ file")),
            _ => {
                let hint = format!("choose one of shape (B, N, 3 or more) with `key`, from {}", keys.join(", "));
                Err(Error::input(format_args!("has no array {wanted:?}"), hint))
            }
        }
    }

    fn array(&mut self, key: &str) -> Result<Source<'a>> {
        self.start(key, u64::MAX)
    }

    /// The first bytes of an array, up to `limit`.
    fn start(&mut self, key: &str, limit: u64) -> Result<Source<'a>> {
        let member = self.zip.by_name(&format!("{key}.npy")).map_err(bad_archive)?;
        let (size, mut bytes) = (member.size().min(limit).min(self.len * MAX_INFLATION), Vec::new());
        require_memory(size, 2)?;
        // The checksum is tested by the read that meets the end.
        member.take(size + 1).read_to_end(&mut bytes).map_err(bad_archive)?;
        Ok(Source::in_memory(self.path, bytes))
    }

    fn words(&mut self, key: &str, count: usize) -> Result<Option<Vec<String>>> {
        if self.has(key) { npy::read_words(&self.array(key)?, count) } else { Ok(None) }
    }
}

fn bad_archive(error: impl std::fmt::Display) -> Error {
    damaged(format_args!("is a damaged NPZ archive: {error}"))
}
