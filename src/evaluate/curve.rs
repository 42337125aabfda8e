//! Interpolated precision against recall, whose mean is the average precision (AP).

/// Precision is sampled at the recalls 1/40, 2/40 and so on to 1.
pub const RECALLS: usize = 40;

/// For each sampled recall, the best precision at that recall or more.
#[derive(Clone, Copy, Debug)]
pub struct Curve(pub [f64; RECALLS]);

impl Curve {
    /// From precisions, each with how many of the sampled recalls it reaches.
    pub fn interpolate(points: impl Iterator<Item = (usize, f64)>) -> Self {
        let mut best = [0.0; RECALLS + 1];
        for (reached, precision) in points {
            let slot = &mut best[reached.min(RECALLS)];
            *slot = precision.max(*slot);
        }
        Self(std::array::from_fn(|recall| best[recall + 1..].iter().copied().fold(0.0, f64::max)))
    }

    /// From 0 to 1.
    pub fn average_precision(&self) -> f64 {
        self.0.iter().sum::<f64>() / RECALLS as f64
    }
}
