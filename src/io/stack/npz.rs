//! The arrays of an NPZ file.

use std::io::{Read, Seek};
use std::path::Path;

use zip::ZipArchive;

use super::archive::{Archive, MAX_INFLATION};
use crate::error::{Error, Result};
use crate::io::limits::{damaged, require_memory};
use crate::io::npy::{self, Header};
use crate::io::source::Source;

pub struct Npz<'a, R> {
    zip: ZipArchive<R>,
    path: &'a Path,
    len: u64,
}

impl<'a, R: Read + Seek> Npz<'a, R> {
    /// `file` has `len` bytes.
    pub fn open(file: R, path: &'a Path, len: u64) -> Result<Self> {
        Ok(Self { zip: ZipArchive::new(file).map_err(bad_archive)?, path, len })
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
}

impl<'a, R: Read + Seek> Archive<'a> for Npz<'a, R> {
    fn has(&mut self, key: &str) -> bool {
        self.zip.index_for_name(&format!("{key}.npy")).is_some()
    }

    fn list(&mut self) -> Result<Vec<(String, Option<usize>)>> {
        let keys = self.zip.file_names().flatten().filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned()));
        let described = keys.collect::<Vec<_>>().into_iter().map(|key| {
            let header = self.start(&key, 1 << 12).and_then(|start| Header::read(&start));
            (key, header.ok().map(|header| header.shape.len()))
        });
        Ok(described.collect())
    }

    fn array(&mut self, key: &str) -> Result<Source<'a>> {
        self.start(key, u64::MAX)
    }

    fn words(&mut self, key: &str, count: usize) -> Result<Option<Vec<String>>> {
        npy::read_words(&self.array(key)?, count)
    }
}

fn bad_archive(error: impl std::fmt::Display) -> Error {
    damaged(format_args!("is a damaged NPZ archive: {error}"))
}
