//! Colors as people write them.

use super::options::Coloring;
use super::picture::Rgb;

/// What a picture is drawn on.
#[derive(Clone, Copy, PartialEq)]
pub enum Background {
    /// Red, green and blue.
    Color(Rgb),
    /// Nothing.
    Transparent,
}

/// From `auto`, `rgb`, `height`, `#RRGGBB` or a field's name.
pub fn parse_coloring(text: &str) -> Result<Coloring, &'static str> {
    Ok(match text {
        "auto" => Coloring::Auto,
        "rgb" => Coloring::Rgb,
        "height" => Coloring::Height,
        hex if hex.starts_with('#') => Coloring::Uniform(color(hex).ok_or("give a color as #RRGGBB")?),
        field => Coloring::Field(field.into()),
    })
}

/// From a name, `#RRGGBB` or `R,G,B`.
pub fn parse_background(text: &str) -> Result<Background, &'static str> {
    let transparent = text.eq_ignore_ascii_case("transparent").then_some(Background::Transparent);
    let background = transparent.or(color(text).map(Background::Color));
    background.ok_or("give black, white, gray, transparent, #RRGGBB, or R,G,B from 0 to 255")
}

fn color(text: &str) -> Option<Rgb> {
    let from_hex = |digits: &str| {
        let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
        (digits.len() == 6).then_some([red, green, blue])
    };
    let from_bytes =
        || text.split(',').map(|byte| byte.trim().parse::<u8>().ok()).collect::<Option<Vec<u8>>>()?.try_into().ok();
    match text.to_ascii_lowercase().as_str() {
        "black" => Some([0; 3]),
        "white" => Some([255; 3]),
        "gray" | "grey" => Some([128; 3]),
        other => from_hex(other.trim_start_matches('#')).or_else(from_bytes),
    }
}
