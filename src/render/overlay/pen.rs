//! Text, in a size that suits the picture.

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use crate::render::palette::{self, ink_on};
use crate::render::picture::{Area, Picture, Rgb};

/// A size of text, and the colors of text and of what is behind it.
#[derive(Clone, Copy)]
pub struct Pen {
    font: RasterHeight,
    zoom: i64,
    pub ink: Rgb,
    pub paper: Rgb,
}

impl Pen {
    pub fn for_size([width, height]: [u32; 2]) -> Self {
        let (font, zoom) = match (width * height).isqrt().min(2 * width.min(height)) {
            ..800 => (RasterHeight::Size16, 1),
            800..1600 => (RasterHeight::Size20, 1),
            side => (RasterHeight::Size32, i64::from((side + 600) / 1600)),
        };
        Self { font, zoom, ink: palette::LIGHT, paper: palette::DARK }
    }

    /// Whether a picture of `size` gets a caption, a scale and a legend: if they are `wanted`, and leave room.
    pub fn annotates(wanted: bool, [width, height]: [u32; 2]) -> bool {
        wanted && width >= 300 && height >= 200
    }

    pub fn on(self, paper: Rgb) -> Self {
        Self { ink: ink_on(paper), paper, ..self }
    }

    pub fn in_ink(self, ink: Rgb) -> Self {
        Self { ink, ..self }
    }

    pub fn smaller(self) -> Self {
        let font = if matches!(self.font, RasterHeight::Size32) { RasterHeight::Size20 } else { RasterHeight::Size16 };
        Self { font, ..self }
    }

    /// The height of a line, which is also the unit of layout.
    pub fn line(self) -> i64 {
        self.font.val() as i64 * self.zoom
    }

    /// The width in pixels of a line that is `weight` wide in a picture of the default size.
    pub fn stroke(self, weight: f64) -> f64 {
        (weight * self.line() as f64 / 20.0).max(1.0)
    }

    /// The pixels that annotations take at the top and at the bottom.
    pub fn margins(self) -> [f64; 2] {
        [2.0, 3.0].map(|lines| lines * self.line() as f64)
    }

    pub fn width(self, text: &str) -> i64 {
        (text.chars().count() * get_raster_width(FontWeight::Regular, self.font)) as i64 * self.zoom
    }

    /// `text`, with its middle left out if it is wider than `width`.
    pub fn shorten(self, text: &str, width: i64) -> String {
        let (letters, room): (Vec<char>, _) = (text.chars().collect(), (width / self.width(" ")).max(4) as usize);
        if letters.len() <= room {
            return text.into();
        }
        let (head, tail) = ((room - 2) / 2, (room - 1) / 2);
        letters[..head].iter().chain(&['.'; 2]).chain(&letters[letters.len() - tail..]).collect()
    }

    /// Dims what is behind an annotation, and returns what it took.
    pub fn plate(self, picture: &mut Picture, corner: [i64; 2], size: [i64; 2]) -> Area {
        let area = Area::new(corner, size).grown(self.line() / 5);
        picture.tint(area, self.paper, 200);
        area
    }

    /// Writes from a top left corner. A letter that the font lacks is a question mark.
    pub fn write(self, picture: &mut Picture, [left, top]: [i64; 2], text: &str) {
        let glyph = |letter| get_raster(letter, FontWeight::Regular, self.font);
        let glyphs = text.chars().filter_map(|letter| glyph(letter).or_else(|| glyph('?')));
        for (glyph, left) in glyphs.zip((left..).step_by(self.width(" ") as usize)) {
            for (row, y) in glyph.rows().zip(0..) {
                for (&opacity, x) in row.iter().zip(0..).filter(|(opacity, _)| **opacity > 0) {
                    picture.rectangle([left + x * self.zoom, top + y * self.zoom], [self.zoom; 2], self.ink, opacity);
                }
            }
        }
    }
}

/// `value` with the digits that tell it from another number `span` away.
pub fn number(value: f64, span: f64) -> String {
    let span = if span == 0.0 { value.abs() } else { span.abs() };
    if value == 0.0 {
        return "0".into();
    }
    if value.abs() >= 1e12 || span < 1e-5 {
        return format!("{value:.2e}");
    }
    let decimals = (2.0 - libm::log10(span).floor()).max(0.0) as usize;
    let text = format!("{value:.decimals$}");
    let text = if decimals > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    if text == "-0" { "0".into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_matter() {
        let cases = [(1.23456, 2.0), (5403125.27, 3.0), (1200.0, 900.0), (-0.0001, 5.0), (3e-9, 1e-9), (7.5, 0.0)];
        let texts = cases.map(|(value, span)| number(value, span));
        assert_eq!(texts, ["1.23", "5403125.27", "1200", "0", "3.00e-9", "7.5"]);
    }

    #[test]
    fn a_long_name_keeps_both_ends() {
        let pen = Pen::for_size([1280, 960]);
        assert_eq!(pen.shorten("sweep-0000017.pcd.bin", pen.width("123456789012")), "sweep..d.bin");
    }
}
