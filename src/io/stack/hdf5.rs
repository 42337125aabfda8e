//! The datasets of an HDF5 file. Links to other files are never followed.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use hdf5_reader::error::Error as Fault;
use hdf5_reader::storage::DynStorage;
use hdf5_reader::{ByteOrder, Datatype, FilterRegistry, Hdf5File, OpenOptions};

use super::archive::{Archive, MAX_INFLATION};
use crate::error::{Error, Result};
use crate::io::codec::contained;
use crate::io::limits::{MAX_HEADER, damaged, require_memory};
use crate::io::npy;
use crate::io::source::Source;

/// The filter that h5py calls `lzf`.
const LZF: u16 = 32000;
/// The search for an array ends after so many groups.
const MAX_GROUPS: usize = 64;

pub struct Hdf5<'a> {
    file: Hdf5File,
    path: &'a Path,
    /// The most bytes that a dataset of this file can hold.
    limit: usize,
}

impl<'a> Hdf5<'a> {
    pub fn open(storage: DynStorage, path: &'a Path) -> Result<Self> {
        let limit = usize::try_from(storage.len().saturating_mul(MAX_INFLATION)).unwrap_or(usize::MAX);
        let mut filters = FilterRegistry::new();
        filters.register(
            LZF,
            Box::new(|filter, bytes, _| {
                let chunk = filter.client_data.get(2).map_or(0, |&size| size as usize);
                let unpacked = lzf::decompress(bytes, chunk.min(bytes.len() * MAX_INFLATION as usize));
                unpacked.map_err(|_| Fault::InvalidData("a chunk is not LZF".into()))
            }),
        );
        let options = OpenOptions::default().with_filter_registry(filters).with_chunk_cache_bytes(0);
        let options = options.with_max_chunk_bytes(limit).with_max_read_bytes(limit);
        let options = options.with_max_object_header_bytes(MAX_HEADER);
        Ok(Self { file: guarded(|| Hdf5File::from_storage_with_options(storage, options))?, path, limit })
    }
}

impl<'a> Archive<'a> for Hdf5<'a> {
    fn has(&mut self, key: &str) -> bool {
        guarded(|| self.file.dataset(key)).is_ok()
    }

    fn list(&mut self) -> Result<Vec<(String, Option<usize>)>> {
        guarded(|| {
            let (mut arrays, mut seen) = (Vec::new(), HashSet::new());
            let mut waiting = VecDeque::from([(String::new(), self.file.root_group()?)]);
            while let Some((prefix, group)) = waiting.pop_front().filter(|_| seen.len() < MAX_GROUPS) {
                if seen.insert(group.address()) {
                    let (groups, datasets) = group.member_names()?;
                    let dimensions = |name: &str| group.dataset(name).ok().map(|dataset| dataset.ndim());
                    arrays.extend(datasets.iter().map(|name| (format!("{prefix}{name}"), dimensions(name))));
                    for name in groups.iter().take(MAX_GROUPS) {
                        waiting.push_back((format!("{prefix}{name}/"), group.group(name)?));
                    }
                }
            }
            // With groups unseen, no array is known to be the only one.
            arrays.iter_mut().filter(|_| seen.len() >= MAX_GROUPS).for_each(|(_, dimensions)| *dimensions = Some(0));
            Ok(arrays)
        })
    }

    fn array(&mut self, key: &str) -> Result<Source<'a>> {
        let dataset = guarded(|| self.file.dataset(key))?;
        let (letter, size, order) = match *dataset.dtype() {
            Datatype::FloatingPoint { size, byte_order } => ('f', size, byte_order),
            Datatype::FixedPoint { size, signed, byte_order } => (if signed { 'i' } else { 'u' }, size, byte_order),
            _ => return Err(Error::input(format_args!("its array {key:?} holds no plain numbers"), "choose another")),
        };
        let len = guarded(|| dataset.raw_byte_len())?;
        if len > self.limit {
            return Err(damaged(format_args!("its array {key:?} of shape {:?} is mostly missing", dataset.shape())));
        }
        require_memory(len as u64, 2)?;
        let order = if order == ByteOrder::BigEndian { '>' } else { '<' };
        let shape: Vec<_> = dataset.shape().iter().map(|&side| side as usize).collect();
        let mut bytes = npy::header_bytes(&format!("'{order}{letter}{size}'"), &shape);
        let start = bytes.len();
        bytes.resize(start + len, 0);
        guarded(|| dataset.read_raw_bytes_into(&mut bytes[start..]))?;
        Ok(Source::in_memory(self.path, bytes))
    }

    fn words(&mut self, key: &str, count: usize) -> Result<Option<Vec<String>>> {
        let dataset = guarded(|| self.file.dataset(key))?;
        let is_text = matches!(dataset.dtype(), Datatype::String { .. } | Datatype::VarLen { .. });
        Ok((is_text && dataset.shape() == [count as u64]).then(|| guarded(|| dataset.read_strings()).ok()).flatten())
    }
}

/// Calls the decoder, and takes its panic for damage too.
fn guarded<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
    let outcome = contained(|| Some(work())).unwrap_or(Err(Fault::InvalidData("its structure is broken".into())));
    outcome.map_err(|fault| {
        let hint = "copy it again; if h5py reads it, save the array there as .npy";
        Error::input(format_args!("cannot be read as HDF5: {fault}"), hint)
    })
}
