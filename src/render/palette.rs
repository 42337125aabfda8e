//! The colors that pictures use.

use super::picture::{Rgb, luminance};

pub const DARK: Rgb = [24, 27, 33];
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

/// A color for each index, far from those of nearby indices.
pub fn category(index: usize) -> Rgb {
    let cycle = colorous::TABLEAU10[..9].iter().chain(&colorous::SET3[..8]).chain(&colorous::DARK2[..6]);
    cycle.clone().nth(index % cycle.count()).map_or(GRAY, colorous::Color::as_array)
}

/// Colors for boxes, none of which height takes. Their order gives cars, pedestrians and cyclists the boldest.
const BOX_COLORS: [Rgb; 6] = [[224, 184, 152], [255, 176, 32], [200, 160, 255], [255, 112, 224], RED, [112, 208, 255]];

/// A color for each label of a box. It follows from the name, so that a class keeps it from frame to frame,
/// unless another label has it and one is still free.
pub fn label_colors(names: &[String]) -> Vec<Rgb> {
    let count = BOX_COLORS.len();
    let mut in_order: Vec<usize> = (0..names.len()).collect();
    in_order.sort_by_key(|&index| &names[index]);
    let (mut colors, mut taken) = (vec![GRAY; names.len()], BOX_COLORS.map(|_| false));
    for index in in_order {
        let own = names[index].bytes().map(|byte| usize::from(byte.to_ascii_lowercase())).sum::<usize>() % count;
        let slot = (own..own + count).map(|slot| slot % count).find(|&slot| !taken[slot]).unwrap_or(own);
        (colors[index], taken[slot]) = (BOX_COLORS[slot], true);
    }
    colors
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_keeps_its_color_among_others_and_shares_it_with_none() {
        let colors = |names: &[&str]| label_colors(&names.iter().map(|name| name.to_string()).collect::<Vec<_>>());
        assert_eq!(colors(&["Truck", "Pedestrian", "Car"])[2], colors(&["Car"])[0]);
        let anagrams = colors(&["tram", "mart"]);
        assert_ne!(anagrams[0], anagrams[1]);
    }
}
