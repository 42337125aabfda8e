//! Choosing a color for every point, and the legend that explains it.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::options::{Coloring, RenderOptions};
use super::overlay::Legend;
use super::palette::{self, Ramp, Scale, class_color};
use super::picture::{Rgb, luminance};
use super::splat::{Paint, Splat};
use super::view::{Stage, extremes, percentiles, spread_rows};
use crate::cloud::{Cloud, Field};
use crate::error::{Error, Result};

/// A field with more distinct values than this is shown as a number, whatever its type.
const MAX_CATEGORIES: usize = 256;

/// Colors for the points of one cloud.
pub struct Painting {
    pub paint: Paint,
    pub legend: Legend,
    /// The background on which these colors show best.
    pub background: Rgb,
}

impl Painting {
    pub fn new(cloud: &Cloud, coloring: &Coloring, stage: &Stage) -> Result<Self> {
        Ok(Self::alike(&[cloud], coloring, stage)?.remove(0))
    }

    /// A painting of each of `clouds`, all with one legend and one background. A cloud that lacks what the others are
    /// colored by is gray.
    pub fn alike(clouds: &[&Cloud], coloring: &Coloring, stage: &Stage) -> Result<Vec<Self>> {
        let colors = || clouds.iter().map(|cloud| cloud.colors()).collect::<Vec<_>>();
        let by_height = |ramp| Self::by_height(clouds, stage, ramp);
        Ok(match coloring {
            Coloring::Auto => {
                let colors = colors();
                let are_telling = colors.iter().all(Option::is_some) && colors.iter().flatten().any(|own| varies(own));
                if are_telling && stage.options.color_range.is_none() {
                    Self::by_own_colors(&colors)?
                } else if stage.has_boxes {
                    let is_light = stage.options.paper().is_some_and(|paper| palette::ink_on(paper) == palette::DARK);
                    by_height(if is_light { Ramp::Graphite } else { Ramp::Slate })
                } else {
                    by_height(Ramp::Viridis)
                }
            }
            Coloring::Rgb => Self::by_own_colors(&colors())?,
            Coloring::Height => by_height(Ramp::Viridis),
            Coloring::Uniform(color) => {
                let background = background_for(&[*color]);
                clouds.iter().map(|_| Self { background, ..Self::uniform(*color, Legend::None) }).collect()
            }
            Coloring::Field(name) => {
                let owner = clouds.iter().find(|cloud| cloud.field(name).is_some()).unwrap_or(&clouds[0]);
                match owner.require_field(name)? {
                    field if field.is_packed_color() => Self::by_own_colors(&colors())?,
                    field => Self::by_field(clouds, (owner, field), &stage.options),
                }
            }
        })
    }

    /// A color and a size of the caller's choice for each row.
    pub fn by_row(splats: Vec<Splat>, legend: Legend) -> Self {
        Self { paint: Paint::Rows(splats), legend, background: palette::DARK }
    }

    pub fn by_number(title: &str, numbers: &[f64], scale: Scale) -> Self {
        let color = scale.colors();
        let splats = numbers.par_iter().map(|&number| Splat::new(color(number))).collect();
        Self::by_row(splats, Legend::Bar { title: title.into(), scale })
    }

    fn uniform(color: Rgb, legend: Legend) -> Self {
        let paint = Paint::Height { axis: 0, bottom: 0.0, steps_per_unit: 0.0, palette: vec![Splat::new(color); 256] };
        Self { paint, legend, background: palette::DARK }
    }

    fn by_own_colors(clouds: &[Option<Vec<Rgb>>]) -> Result<Vec<Self>> {
        if clouds.iter().all(Option::is_none) {
            return Err(Error::input("has no colors", "color it by height or by one of its fields"));
        }
        let sample = clouds.iter().flatten().flat_map(|colors| spread_rows(colors.len()).map(|row| colors[row]));
        let background = background_for(&sample.collect::<Vec<_>>());
        let paint = |colors: &Option<Vec<Rgb>>| match colors {
            Some(colors) => Self::by_row(colors.par_iter().map(|&color| Splat::new(color)).collect(), Legend::None),
            None => Self::uniform(palette::GRAY, Legend::None),
        };
        Ok(clouds.iter().map(|colors| Self { background, ..paint(colors) }).collect())
    }

    fn by_height(clouds: &[&Cloud], stage: &Stage, ramp: Ramp) -> Vec<Self> {
        let axis = stage.up.axis();
        let origin = stage.stats.origin[axis];
        let ([bottom, top], scale) = match stage.options.color_range {
            Some([low, high]) => {
                let heights = clouds.iter().flat_map(|cloud| cloud.coordinates()[axis].values.to_f64());
                ([low - origin, high - origin], Scale::new(ramp, low, high).showing(heights))
            }
            None => {
                let [bottom, top] = stage.heights();
                let heights = stage.shown().map(|point| point[axis] + origin);
                ([bottom, top], Scale::new(ramp, bottom + origin, top + origin).showing(heights))
            }
        };
        let is_level = scale.low == scale.high;
        let colors = if is_level { vec![scale.colors()(scale.low); 256] } else { ramp.table() };
        let steps_per_unit = if is_level { 0.0 } else { (256.0 / (top - bottom)) as f32 };
        let painting = |_| {
            let palette = colors.iter().copied().map(Splat::new).collect();
            Self {
                paint: Paint::Height { axis, bottom: bottom as f32, steps_per_unit, palette },
                legend: Legend::Bar { title: format!("height ({})", ["x", "y", "z"][axis]), scale },
                background: palette::DARK,
            }
        };
        clouds.iter().map(painting).collect()
    }

    /// By the fields that are named like `field` of `owner`.
    fn by_field(clouds: &[&Cloud], (owner, field): (&Cloud, &Field), options: &RenderOptions) -> Vec<Self> {
        let title = if field.count == 1 { field.name.clone() } else { format!("length of {}", field.name) };
        let columns: Vec<_> = clouds.iter().map(|cloud| cloud.field(&field.name).map(numbers)).collect();
        let present: Vec<&[f64]> = columns.iter().flatten().map(Vec::as_slice).collect();
        let is_category = field.is_category() && field.count == 1 && options.color_range.is_none();
        let (legend, color): (_, Box<dyn Fn(f64) -> Rgb + Sync>) =
            match is_category.then(|| categories(&present)).flatten() {
                Some(values) => {
                    let names = options.class_names.or_standard(owner, field);
                    let keys = values.into_iter().map(|value| (names.text(value), class_color(value))).collect();
                    let color =
                        |number: f64| if number.is_finite() { class_color(number as i64) } else { palette::GRAY };
                    (Legend::Keys { title, keys }, Box::new(color))
                }
                None => {
                    let scale = scale_over(&present, Ramp::Viridis, options.color_range);
                    (Legend::Bar { title, scale }, Box::new(scale.colors()))
                }
            };
        let paint = |numbers: &Option<Vec<f64>>| match numbers {
            Some(numbers) => {
                Self::by_row(numbers.par_iter().map(|&number| Splat::new(color(number))).collect(), legend.clone())
            }
            None => Self::uniform(palette::GRAY, legend.clone()),
        };
        columns.iter().map(paint).collect()
    }
}

/// The background into which the fewest of `colors` would fade, once shading has dimmed them.
fn background_for(colors: &[Rgb]) -> Rgb {
    let fades = |color: Rgb, paper: Rgb| (luminance(color) * 7 / 8).abs_diff(luminance(paper)) < 32;
    let faded = |paper: &Rgb| 20 * colors.iter().filter(|&&color| fades(color, *paper)).count() / colors.len().max(1);
    palette::BACKGROUNDS.into_iter().min_by_key(faded).unwrap_or(palette::DARK)
}

/// A scale over `range`; without one, over the bulk of `columns`, or over all of them if the bulk is one value.
pub fn scale_over(columns: &[&[f64]], ramp: Ramp, range: Option<[f64; 2]>) -> Scale {
    let all = || columns.iter().flat_map(|numbers| numbers.iter().copied());
    let [low, high] = range.unwrap_or_else(|| {
        let sample = columns.iter().flat_map(|numbers| spread_rows(numbers.len()).map(|row| numbers[row]));
        match percentiles(&mut sample.filter(|number| number.is_finite()).collect::<Vec<_>>(), [0.01, 0.99]) {
            [low, high] if low == high => extremes(all().filter(|number| number.is_finite())),
            bulk => bulk,
        }
    });
    Scale::new(ramp, low, high).showing(all())
}

/// Whether the colors tell points apart. Many files fill theirs with one value.
pub fn varies(colors: &[Rgb]) -> bool {
    colors.iter().any(|color| *color != colors[0])
}

/// One number for each row: the value, or the length of a vector.
fn numbers(field: &Field) -> Vec<f64> {
    let numbers = field.values.to_f64();
    match field.count {
        1 => numbers,
        count => numbers.chunks_exact(count).map(|row| row.iter().map(|n| n * n).sum::<f64>().sqrt()).collect(),
    }
}

/// The distinct values, if they are few and whole.
fn categories(columns: &[&[f64]]) -> Option<BTreeSet<i64>> {
    let mut values = BTreeSet::new();
    for run in columns.iter().flat_map(|numbers| numbers.chunk_by(|a, b| a == b)).filter(|run| run[0].is_finite()) {
        values.insert(run[0] as i64);
        if run[0].fract() != 0.0 || values.len() > MAX_CATEGORIES {
            return None;
        }
    }
    Some(values)
}
