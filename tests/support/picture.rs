//! Looking at pictures by their content.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

pub type Rgb = [u8; 3];

/// A picture from the library or from a file.
#[derive(PartialEq)]
pub struct Image {
    pub size: [usize; 2],
    pub pixels: Vec<Rgb>,
}

impl From<pcproc::Picture> for Image {
    fn from(picture: pcproc::Picture) -> Self {
        Self { size: picture.size().map(|side| side as usize), pixels: picture.pixels().to_vec() }
    }
}

impl Image {
    pub fn read(path: &Path) -> Self {
        let (size, bytes) = decode(path, png::ColorType::Rgb, png::BitDepth::Eight);
        Self { size, pixels: bytes.as_chunks().0.to_vec() }
    }

    pub fn at(&self, [x, y]: [usize; 2]) -> Rgb {
        self.pixels[y * self.size[0] + x]
    }

    /// The part between these columns.
    pub fn columns(&self, columns: std::ops::Range<usize>) -> Self {
        let pixels = self.pixels.chunks(self.size[0]).flat_map(|row| &row[columns.clone()]).copied().collect();
        Self { size: [columns.len(), self.size[1]], pixels }
    }

    /// The column and row of every pixel that is not as in `other`.
    pub fn changes_from(&self, other: &Self) -> Vec<[usize; 2]> {
        assert_eq!(self.size, other.size);
        self.find(|_| true).into_iter().filter(|&pixel| self.at(pixel) != other.at(pixel)).collect()
    }

    /// The column and row of every pixel that passes `test`.
    pub fn find(&self, test: impl Fn(Rgb) -> bool) -> Vec<[usize; 2]> {
        let found = self.pixels.iter().enumerate().filter(|(_, pixel)| test(**pixel));
        found.map(|(index, _)| [index % self.size[0], index / self.size[0]]).collect()
    }

    /// The first and last column, and the first and last row, of the pixels that pass `test`.
    pub fn extent(&self, test: impl Fn(Rgb) -> bool) -> [[usize; 2]; 2] {
        let found = self.find(test);
        assert!(!found.is_empty(), "no such pixel");
        let along = |axis: usize| found.iter().map(move |pixel| pixel[axis]);
        [0, 1].map(|axis| [along(axis).min().unwrap(), along(axis).max().unwrap()])
    }

    /// The pixel in the middle of that extent.
    pub fn middle(&self, test: impl Fn(Rgb) -> bool) -> [usize; 2] {
        self.extent(test).map(|[first, last]| (first + last) / 2)
    }
}

/// A test for pixels in which red, green or blue (0, 1 or 2) outweighs both others, however they are shaded.
pub fn mostly(channel: usize) -> impl Fn(Rgb) -> bool + Copy {
    move |pixel| {
        let [own, next, last] = [0, 1, 2].map(|step| u32::from(pixel[(channel + step) % 3]));
        own > 60 && 2 * own > 3 * next.max(last)
    }
}

/// How far apart two colors look: their distance in CIELAB, where about 2 is just noticeable.
pub fn color_distance(a: Rgb, b: Rgb) -> f64 {
    let [a, b] = [a, b].map(|color| {
        let light = color.map(|channel| ((f64::from(channel) / 255.0 + 0.055) / 1.055).powf(2.4));
        let weights = [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]];
        let [x, y, z] = weights.map(|row| (0..3).map(|channel| row[channel] * light[channel]).sum::<f64>().cbrt());
        [116.0 * y, 500.0 * (x - y), 200.0 * (y - z)]
    });
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

/// Red, green, blue and alpha of every pixel of a PNG.
pub fn read_rgba(path: &Path) -> Vec<[u8; 4]> {
    decode(path, png::ColorType::Rgba, png::BitDepth::Eight).1.as_chunks().0.to_vec()
}

/// The size and the values of a 16-bit gray PNG.
pub fn read_gray16(path: &Path) -> ([usize; 2], Vec<u16>) {
    let (size, bytes) = decode(path, png::ColorType::Grayscale, png::BitDepth::Sixteen);
    (size, bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect())
}

fn decode(path: &Path, color: png::ColorType, depth: png::BitDepth) -> ([usize; 2], Vec<u8>) {
    let mut reader = png::Decoder::new(BufReader::new(File::open(path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    assert_eq!((frame.color_type, frame.bit_depth), (color, depth));
    ([frame.width as usize, frame.height as usize], bytes)
}
