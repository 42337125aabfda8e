//! The bytes of an input, read in blocks from any thread, so that a large file is never in memory whole.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use super::limits::{MAX_HEADER, cut_short};
use super::options::Progress;
use crate::error::{Error, Result};

/// Small enough to stay in a core's cache while it is decoded.
pub const BLOCK: usize = 1 << 18;

pub struct Source<'a> {
    path: &'a Path,
    backing: Backing,
    len: u64,
    done: AtomicU64,
    progress: Option<Progress>,
}

enum Backing {
    File(File),
    Memory(Vec<u8>),
}

impl<'a> Source<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let open = || {
            let mut file = File::open(path)?;
            let metadata = file.metadata()?;
            if metadata.is_file() && metadata.len() > BLOCK as u64 {
                return Ok(Self::new(path, Backing::File(file), metadata.len()));
            }
            // A small file takes one call, and a pipe can be read only once.
            let mut bytes = Vec::with_capacity(metadata.len().min(BLOCK as u64) as usize + 1);
            file.by_ref().take(MAX_HEADER as u64).read_to_end(&mut bytes)?;
            // An endless device of zeros has shown by now that it is no cloud.
            if bytes.len() == MAX_HEADER && bytes.iter().any(|&byte| byte != 0) {
                file.read_to_end(&mut bytes)?;
            }
            Ok(Self::in_memory(path, bytes))
        };
        open().map_err(|error| Error::reading(path, error))
    }

    pub fn in_memory(path: &'a Path, bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self::new(path, Backing::Memory(bytes), len)
    }

    fn new(path: &'a Path, backing: Backing, len: u64) -> Self {
        Self { path, backing, len, done: AtomicU64::new(0), progress: None }
    }

    pub fn with_progress(self, progress: Option<Progress>) -> Self {
        Self { progress, ..self }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// How many bytes follow `offset`.
    pub fn after(&self, offset: u64) -> u64 {
        self.len.saturating_sub(offset)
    }

    /// The `len` bytes at `offset`, or those that the file has. `buffer` is scratch space worth reusing.
    pub fn bytes<'b>(&'b self, offset: u64, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let len = self.after(offset).min(len as u64) as usize;
        match &self.backing {
            Backing::Memory(bytes) => Ok(&bytes[offset.min(self.len) as usize..][..len]),
            Backing::File(_) => {
                if buffer.len() < len {
                    *buffer = vec![0; len];
                }
                self.fill(offset, &mut buffer[..len])?;
                Ok(&buffer[..len])
            }
        }
    }

    /// Fills `out` from `offset` on. The caller has made sure that the file is long enough.
    pub fn fill(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        match &self.backing {
            Backing::Memory(bytes) => out.copy_from_slice(&bytes[offset as usize..][..out.len()]),
            Backing::File(file) => read_at(file, offset, out).map_err(|error| Error::reading(self.path, error))?,
        }
        Ok(())
    }

    /// A copy of exactly `len` bytes, which belong to `part` of the file.
    pub fn exactly(&self, offset: u64, len: usize, part: &str) -> Result<Vec<u8>> {
        if self.after(offset) < len as u64 {
            return Err(cut_short(format_args!("it ends inside {part}")));
        }
        Ok(self.bytes(offset, len, &mut Vec::new())?.to_vec())
    }

    /// Reports that `bytes` more have been decoded.
    pub fn advance(&self, bytes: usize) {
        if let Some(progress) = &self.progress {
            progress((self.done.fetch_add(bytes as u64, Ordering::Relaxed) + bytes as u64).min(self.len), self.len);
        }
    }

    /// The number, from 1, of the line that holds `offset`. It reads the file again, so it is for messages.
    pub fn line_at(&self, offset: u64) -> Result<u64> {
        let (mut line, mut previous, mut buffer) = (1, 0, Vec::new());
        for start in (0..offset).step_by(BLOCK) {
            for &byte in self.bytes(start, (offset - start).min(BLOCK as u64) as usize, &mut buffer)? {
                line += u64::from(byte == b'\r' || (byte == b'\n' && previous != b'\r'));
                previous = byte;
            }
        }
        Ok(line)
    }

    /// The warning for data that follows `end`, where the rows that the header declares stop.
    pub fn surplus_warning(&self, end: u64) -> Result<Option<String>> {
        let is_padding = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1a);
        let has_surplus = !self.bytes(end, BLOCK, &mut Vec::new())?.iter().all(is_padding);
        let warning =
            || format!("{} bytes follow the rows that the header declares, and were left out", self.after(end));
        Ok(has_surplus.then(warning))
    }
}

/// All of a file that is small if it is what it should be. From `limit` bytes on, it is too large for `what`.
pub fn read_small(path: &Path, limit: u64, what: &str, hint: &str) -> Result<Vec<u8>> {
    let source = Source::open(path)?;
    if source.len >= limit {
        return Err(Error::input(format_args!("is too large for {what}"), hint).in_file(path));
    }
    source.exactly(0, source.len as usize, "its text").map_err(|error| error.in_file(path))
}

#[cfg(unix)]
fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}
