//! NumPy's archive of arrays: a ZIP file, stored without compression and streamed to disk.

use std::io::{self, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::atomic::{self, Output};
use crate::error::Result;

pub struct Archive<'a>(ZipWriter<&'a mut dyn Output>);

impl Archive<'_> {
    /// Starts the array `name`, and gives what one of the `npy::write_*` functions should write it to.
    pub fn array(&mut self, name: &str) -> io::Result<&mut dyn Write> {
        // Always ZIP64, as NumPy does, because the size is not known yet. The default time keeps the bytes repeatable.
        let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored).large_file(true);
        self.0.start_file(format!("{name}.npy"), options.system(zip::System::Unix))?;
        Ok(&mut self.0)
    }
}

/// Writes the arrays that `fill` adds, whole or not at all.
pub fn write(path: &Path, fill: impl FnOnce(&mut Archive) -> io::Result<()>) -> Result<()> {
    atomic::write(path, |out| {
        let mut archive = Archive(ZipWriter::new(out));
        fill(&mut archive)?;
        archive.0.finish()?;
        Ok(())
    })
}
