//! Choosing rows of a cloud: exact farthest point sampling, or a seeded random draw.

pub mod cpu;
pub mod cuda;
mod min_distances;
mod resident;
mod rounds;
mod schedule;

use rayon::prelude::*;
pub use resident::ResidentPicks;

use super::chunks;
use crate::cloud::Batch;
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result, require_positive};
use crate::geom::{Point, count_finite, finite_rows, is_finite};
use crate::memory;
use crate::random::Random;

/// How many points to pick.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Amount {
    /// This many, or all finite points if there are fewer.
    Count(usize),
    /// This share of the finite points, rounded up.
    Ratio(f64),
    /// As many as bring every point within this distance of a pick.
    Spacing(f32),
}

/// How to choose the picks after the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Always the point farthest from all picks so far; the lowest row on a tie.
    Farthest,
    /// Uniformly, without repeats, from this seed.
    Random(u64),
}

/// The options of [`sample`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SampleOptions {
    /// How many points to pick.
    pub amount: Amount,
    /// [`Method::Farthest`] by default.
    pub method: Method,
    /// The first pick. By default the first finite row, or a random one for [`Method::Random`].
    pub start: Option<u32>,
    /// Whether a cloud with fewer points than an [`Amount::Count`] repeats its picks in turn up to that count.
    pub pad: bool,
}

impl SampleOptions {
    /// Farthest point sampling of this amount.
    pub fn new(amount: Amount) -> Self {
        Self { amount, method: Method::Farthest, start: None, pad: false }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        match (self.amount, self.method) {
            (Amount::Count(0), _) => Err(Error::usage("the number of samples is 0", "ask for at least 1")),
            (Amount::Ratio(ratio), _) if !(ratio > 0.0 && ratio <= 1.0) => {
                Err(Error::usage(format!("the ratio is {ratio}"), "give a share above 0 and at most 1"))
            }
            (Amount::Spacing(_), Method::Random(_)) => {
                Err(Error::usage("a random sample has no spacing", "give a count or a ratio"))
            }
            (Amount::Spacing(spacing), _) => require_positive("spacing", spacing.into()),
            _ => Ok(()),
        }
    }
}

/// Picks rows of a cloud, in an order that makes every prefix a sample too. No row is picked twice, and no point with
/// a non-finite coordinate at all.
///
/// ```
/// use pcproc::{Amount, Device, SampleOptions};
///
/// let points = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [4.0, 0.0, 0.0], [9.0, 0.0, 0.0]];
/// let rows = pcproc::sample(&Device::Cpu, &points, &SampleOptions::new(Amount::Count(3)))?;
/// assert_eq!(rows, [0, 3, 2]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn sample(device: &Device, points: &[Point], options: &SampleOptions) -> Result<Vec<u32>> {
    Ok(sample_batch(device, &Batch::single(points)?, options)?.remove(0))
}

/// [`sample`] for each cloud of a batch. Rows count from the start of their own cloud.
pub fn sample_batch(device: &Device, batch: &Batch, options: &SampleOptions) -> Result<Vec<Vec<u32>>> {
    let plans = Plan::for_batch(batch, options)?;
    let each_cloud = plans.par_iter().enumerate().with_max_len(1);
    let mut samples: Vec<Vec<u32>> = match (options.method, device) {
        (Method::Random(seed), _) => {
            each_cloud.map(|(cloud, plan)| draw(batch.cloud(cloud), plan.count, options.start, seed)).collect()
        }
        (Method::Farthest, Device::Cpu) => {
            each_cloud.map(|(cloud, &plan)| cpu::sample_cloud(batch, cloud, plan)).collect()
        }
        (Method::Farthest, Device::Cuda(gpu)) => on_gpu(gpu, || {
            chunks::by_clouds(gpu, batch, 0, |clouds, range| {
                ResidentPicks::sample(gpu, clouds, &plans[range])?.download(gpu)
            })
        })?,
    };
    if let (true, Amount::Count(count)) = (options.pad, options.amount) {
        memory::require(count as u128 * 4 * batch.len() as u128, "the padded rows", "ask for fewer samples")?;
        samples.iter_mut().for_each(|rows| *rows = rows.iter().copied().cycle().take(count).collect());
    }
    Ok(samples)
}

/// What farthest point sampling does with one cloud.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The row of the first pick.
    pub start: u32,
    /// At most the number of finite points.
    pub count: usize,
    /// Stop once no point is farther than this from a pick.
    pub spacing: Option<f32>,
}

impl Plan {
    /// Validates the options, and works them out for each cloud.
    pub fn for_batch(batch: &Batch, options: &SampleOptions) -> Result<Vec<Self>> {
        options.validate()?;
        let plans: Vec<_> =
            (0..batch.len()).into_par_iter().map(|cloud| Self::new(batch.cloud(cloud), options)).collect();
        plans.into_iter().collect()
    }

    fn new(points: &[Point], options: &SampleOptions) -> Result<Self> {
        let start = match options.start.map(|row| (row, points.get(row as usize))) {
            None => points.iter().position(|&point| is_finite(point)).unwrap_or(0) as u32,
            Some((row, Some(&point))) if is_finite(point) => row,
            Some((row, Some(_))) => {
                return Err(Error::input(format!("the start, row {row}, is not a finite point"), "choose another row"));
            }
            Some((row, None)) => {
                let hint = format!("choose a row below {}", points.len());
                return Err(Error::input(format!("the start, row {row}, is past the end"), hint));
            }
        };
        let finite = count_finite(points);
        Ok(match options.amount {
            Amount::Count(count) => Self { start, count: count.min(finite), spacing: None },
            Amount::Ratio(ratio) => Self { start, count: share_of(finite, ratio), spacing: None },
            Amount::Spacing(spacing) => Self { start, count: finite, spacing: Some(spacing) },
        })
    }

    /// No point with a minimum squared distance up to this is picked for being far.
    fn stop_radius_squared(&self) -> f32 {
        self.spacing.map_or(0.0, |spacing| spacing * spacing)
    }
}

/// Rounds up, except where only the ratio's own rounding would: 0.07 × 100 is 7.000000000000001.
fn share_of(total: usize, ratio: f64) -> usize {
    let nearest = (ratio * total as f64).round();
    (nearest as usize + usize::from(nearest / (total as f64) < ratio)).min(total)
}

/// The first `count` steps of a Fisher-Yates shuffle of the finite rows.
fn draw(points: &[Point], count: usize, start: Option<u32>, seed: u64) -> Vec<u32> {
    let mut rows = finite_rows(points);
    let mut random = Random(seed);
    for place in 0..count {
        let given = start.filter(|_| place == 0).and_then(|row| rows.binary_search(&row).ok());
        let chosen = given.unwrap_or_else(|| place + random.below(rows.len() - place));
        rows.swap(place, chosen);
    }
    rows.truncate(count);
    rows
}
