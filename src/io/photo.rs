//! A camera's photo, as PNG or JPEG.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::{ImageError, ImageReader, RgbImage};

use super::source::read_small;
use crate::error::{Error, Result};
use crate::geom::require_image_size;
use crate::memory;

pub const PHOTO_EXTENSIONS: [&str; 3] = ["png", "jpg", "jpeg"];
const LARGEST_FILE: u64 = 1 << 30;
const HINT: &str = "give the camera's photo as PNG or JPEG";

/// A photo whose pixels are decoded only if they are wanted. They count as stored, as in a calibration: an EXIF
/// orientation does not turn them.
pub struct Photo {
    pub size: [u32; 2],
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Photo {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(read_small(path, LARGEST_FILE, "a photo", HINT)?, path)
    }

    /// Reads `bytes` as if they were the file at `path`.
    pub fn parse(bytes: Vec<u8>, path: &Path) -> Result<Self> {
        let size = reader(&bytes).and_then(ImageReader::into_dimensions).map_err(|error| refusal(&error, path))?.into();
        require_image_size(size).map_err(|error| Error::input(error.cause(), error.hint()).in_file(path))?;
        Ok(Self { size, path: path.to_owned(), bytes })
    }

    pub fn decode(&self) -> Result<RgbImage> {
        // Up to four channels of 16 bits, and then their copy in three of 8.
        memory::require(11 * u128::from(self.size[0] * self.size[1]), "the photo", "use a smaller one")?;
        let image = reader(&self.bytes).and_then(ImageReader::decode).map_err(|error| refusal(&error, &self.path))?;
        Ok(image.into_rgb8())
    }
}

fn reader(bytes: &[u8]) -> Result<ImageReader<Cursor<&[u8]>>, ImageError> {
    Ok(ImageReader::new(Cursor::new(bytes)).with_guessed_format()?)
}

fn refusal(error: &ImageError, path: &Path) -> Error {
    Error::input(format!("cannot be read as a photo: {}", error.to_string().trim_end()), HINT).in_file(path)
}
