//! PNG pictures.

use std::io;
use std::path::Path;

use png::{BitDepth, ColorType, Compression, Encoder};

use super::atomic;
use crate::error::Result;

pub fn write_rgb(path: &Path, size: [u32; 2], pixels: &[[u8; 3]]) -> Result<()> {
    write(path, size, ColorType::Rgb, BitDepth::Eight, pixels.as_flattened())
}

/// `pixels` are big-endian.
pub fn write_gray16(path: &Path, size: [u32; 2], pixels: &[[u8; 2]]) -> Result<()> {
    write(path, size, ColorType::Grayscale, BitDepth::Sixteen, pixels.as_flattened())
}

fn write(path: &Path, [width, height]: [u32; 2], color: ColorType, depth: BitDepth, bytes: &[u8]) -> Result<()> {
    let encode = |out: &mut dyn io::Write| {
        let mut encoder = Encoder::new(out, width, height);
        encoder.set_color(color);
        encoder.set_depth(depth);
        encoder.set_compression(Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(bytes)?;
        writer.finish()
    };
    atomic::write(path, |out| {
        encode(out).map_err(|error| match error {
            png::EncodingError::IoError(error) => error,
            other => io::Error::other(other),
        })
    })
}
