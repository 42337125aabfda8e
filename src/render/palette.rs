//! The colors that pictures use.

use super::picture::{Rgb, luminance};

pub const DARK: Rgb = [24, 27, 33];
pub const LIGHT: Rgb = [240, 241, 244];
/// Behind a cloud's own colors, which may be black or white.
pub const SLATE: Rgb = [72, 78, 90];
/// For what is only context, and for rows with no value.
pub const GRAY: Rgb = [112, 117, 128];
pub const GREEN: Rgb = [70, 225, 120];
pub const RED: Rgb = [235, 85, 85];

/// Text that can be read on `background`.
pub fn ink_on(background: Rgb) -> Rgb {
    if luminance(background) < 128 { LIGHT } else { DARK }
}

/// A color for each index, far from those of nearby indices.
pub fn category(index: usize) -> Rgb {
    let cycle = colorous::TABLEAU10[..9].iter().chain(&colorous::SET3[..8]).chain(&colorous::DARK2[..6]);
    cycle.clone().nth(index % cycle.count()).map_or(GRAY, colorous::Color::as_array)
}

/// A color for each kind of box, none of which height takes.
pub fn box_kind(index: usize) -> Rgb {
    const COLORS: [Rgb; 6] =
        [[255, 96, 80], [255, 176, 32], [255, 112, 224], [112, 208, 255], [200, 160, 255], [224, 184, 152]];
    COLORS[index % COLORS.len()]
}

/// A run of colors for numbers.
#[derive(Clone, Copy)]
pub enum Ramp {
    Viridis,
    Heat,
    /// Red when near and blue when far, by the logarithm, since most of what a camera sees is near.
    Depth,
}

impl Ramp {
    /// The color at `share` of the way, from 0 to 1.
    pub fn at(self, share: f64) -> Rgb {
        // The darkest ends are left out: shaded, they would vanish into the background.
        let (gradient, from, to) = match self {
            Self::Viridis => (colorous::VIRIDIS, 0.22, 1.0),
            Self::Heat => (colorous::INFERNO, 0.22, 0.97),
            Self::Depth => (colorous::TURBO, 0.92, 0.08),
        };
        gradient.eval_continuous(from + (to - from) * share.clamp(0.0, 1.0)).as_array()
    }

    /// 256 evenly spaced colors.
    pub fn table(self) -> Vec<Rgb> {
        (0..256).map(|step| self.at(f64::from(step) / 255.0)).collect()
    }
}

/// A ramp stretched over a range of numbers.
#[derive(Clone, Copy)]
pub struct Scale {
    pub ramp: Ramp,
    pub low: f64,
    pub high: f64,
}

impl Scale {
    /// Gives the color of any number. NaN is gray, and a range of one number takes the middle color.
    pub fn colors(self) -> impl Fn(f64) -> Rgb + Sync {
        let (table, low, high) = (self.ramp.table(), self.stretch(self.low), self.stretch(self.high));
        move |value| match value.is_nan() {
            true => GRAY,
            false if low == high => table[128],
            false => table[usize::from(((self.stretch(value) - low) / (high - low) * 256.0) as u8)],
        }
    }

    /// The number whose color is halfway along the ramp.
    pub fn middle(self) -> f64 {
        match self.ramp {
            Ramp::Depth => (self.low * self.high).sqrt(),
            _ => self.low + (self.high - self.low) / 2.0,
        }
    }

    fn stretch(self, value: f64) -> f64 {
        if matches!(self.ramp, Ramp::Depth) { libm::log(value) } else { value }
    }
}
