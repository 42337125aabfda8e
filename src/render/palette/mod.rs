//! The colors that pictures use.

mod classes;

pub use classes::class_color;

use super::picture::{Rgb, luminance, mix};

pub const DARK: Rgb = [24, 27, 33];
pub const WHITE: Rgb = [255; 3];
pub const LIGHT: Rgb = [240, 241, 244];
/// The choices behind a cloud's own colors, in order of preference.
pub const BACKGROUNDS: [Rgb; 4] = [DARK, [72, 78, 90], LIGHT, [150, 156, 168]];
/// For what is only context, and for rows with no value.
pub const GRAY: Rgb = [112, 117, 128];
pub const GREEN: Rgb = [70, 225, 120];
pub const RED: Rgb = [255, 92, 80];

/// Text that can be read on `background`.
pub fn ink_on(background: Rgb) -> Rgb {
    if luminance(background) < 118 { LIGHT } else { DARK }
}

/// The share of [`Ramp::Error`] that lies below the threshold.
pub const THRESHOLD_SHARE: f64 = 0.25;

/// A run of colors for numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Ramp {
    Viridis,
    /// Grays on which colored boxes stand out, from near a dark background to far from it.
    Slate,
    /// The same for a light background.
    Graphite,
    /// Blue below a threshold, and from there on yellow to red.
    Error,
    /// Red when near and blue when far, by the logarithm, since most of what a camera sees is near.
    Depth,
}

impl Ramp {
    /// The color at `share` of the way, from 0 to 1.
    pub fn at(self, share: f64) -> Rgb {
        let share = share.clamp(0.0, 1.0);
        let part = |gradient: colorous::Gradient, from: f64, to: f64, share: f64| {
            gradient.eval_continuous(from + (to - from) * share).as_array()
        };
        // The darkest ends are left out: shaded, they would vanish into the background.
        match self {
            Self::Viridis => part(colorous::VIRIDIS, 0.22, 1.0, share),
            Self::Slate => mix([88, 96, 112], [204, 208, 216], (255.0 * share) as u8),
            Self::Graphite => mix([206, 210, 218], [84, 90, 104], (255.0 * share) as u8),
            Self::Error if share < THRESHOLD_SHARE => part(colorous::BLUES, 0.75, 0.35, share / THRESHOLD_SHARE),
            Self::Error => {
                part(colorous::YELLOW_ORANGE_RED, 0.27, 0.8, (share - THRESHOLD_SHARE) / (1.0 - THRESHOLD_SHARE))
            }
            Self::Depth => part(colorous::TURBO, 0.92, 0.08, share),
        }
    }

    /// 256 evenly spaced colors.
    pub fn table(self) -> Vec<Rgb> {
        (0..256).map(|step| self.at(f64::from(step) / 255.0)).collect()
    }
}

/// A ramp stretched over a range of numbers.
#[derive(Clone, Copy, PartialEq)]
pub struct Scale {
    pub ramp: Ramp,
    pub low: f64,
    pub high: f64,
    /// Whether there are numbers beyond `low`, and beyond `high`.
    pub clipped: [bool; 2],
}

impl Scale {
    pub fn new(ramp: Ramp, low: f64, high: f64) -> Self {
        Self { ramp, low, high, clipped: [false; 2] }
    }

    /// Notes the ends that any of `numbers` lies beyond.
    pub fn showing(mut self, numbers: impl IntoIterator<Item = f64>) -> Self {
        let sign = if self.low <= self.high { 1.0 } else { -1.0 };
        for number in numbers {
            self.clipped[0] |= sign * number < sign * self.low;
            self.clipped[1] |= sign * number > sign * self.high;
        }
        self
    }

    /// Gives the color of any number. NaN is gray, and a range of one number takes the middle color.
    pub fn colors(self) -> impl Fn(f64) -> Rgb + Sync {
        let (table, low, high) = (self.ramp.table(), self.stretch(self.low), self.stretch(self.high));
        move |value| match value.is_nan() {
            true => GRAY,
            false if low == high => table[128],
            false => table[usize::from(((self.stretch(value) - low) / (high - low) * 256.0) as u8)],
        }
    }

    /// The share of the way at which a color bar has a third number, and that number.
    pub fn tick(self) -> (f64, f64) {
        let share = if self.ramp == Ramp::Error { THRESHOLD_SHARE } else { 0.5 };
        let linear = self.low + (self.high - self.low) * share;
        (share, if self.is_logarithmic() { (self.low * self.high).sqrt() } else { linear })
    }

    fn is_logarithmic(self) -> bool {
        self.ramp == Ramp::Depth && self.low.min(self.high) > 0.0
    }

    fn stretch(self, value: f64) -> f64 {
        if self.is_logarithmic() { libm::log(value) } else { value }
    }
}
