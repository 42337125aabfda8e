//! Which points lie in which boxes.

pub mod cpu;
pub mod cuda;

use rayon::prelude::*;

use crate::cloud::{Boxes, Cloud, LARGEST_BOX_NUMBER, NO_ROW};
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result};
use crate::geom::BoxMode;
use crate::gpu::{Gpu, Segments};
use crate::memory;
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::slice::DeviceBoxes;
use crate::spatial::coordinates::DeviceCoordinates;

/// How [`crop`] sees its boxes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CropOptions {
    /// Moves each of a box's six faces outward by this much. Zero by default.
    pub margin: f64,
}

impl CropOptions {
    /// Refuses options that are wrong whatever the data.
    pub(crate) fn validate(&self) -> Result<()> {
        if (0.0..=LARGEST_BOX_NUMBER).contains(&self.margin) {
            return Ok(());
        }
        Err(Error::usage(format!("the margin is {}", self.margin), "give a finite distance of zero or more"))
    }
}

/// Which points lie in which boxes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cropped {
    /// For each point, the lowest row of a box that holds it, or [`NO_ROW`].
    pub owners: Vec<u32>,
    /// For each box, how many points it holds. A point in two boxes counts for both.
    pub counts: Vec<u32>,
}

impl Cropped {
    /// The rows of the points inside any box, ascending.
    pub fn inside(&self) -> Vec<u32> {
        self.rows_where(|_, owner| owner != NO_ROW)
    }

    /// The rows of the finite points of `cloud`, which was cropped, that lie in no box, ascending.
    pub fn outside(&self, cloud: &Cloud) -> Vec<u32> {
        let is_finite = |row: usize| row < cloud.len() && cloud.is_finite(row);
        self.rows_where(|row, owner| owner == NO_ROW && is_finite(row))
    }

    fn rows_where(&self, keep: impl Fn(usize, u32) -> bool + Sync) -> Vec<u32> {
        let rows = self.owners.par_iter().enumerate().with_min_len(1 << 16);
        rows.filter(|&(row, &owner)| keep(row, owner)).map(|(row, _)| row as u32).collect()
    }
}

/// Finds the points of `cloud` inside `boxes`, faces included. Coordinates are used as they were stored.
///
/// ```
/// use pcproc::{Boxes, Cloud, CropOptions, Device, NO_ROW, crop};
///
/// let cloud = Cloud::from_points(&[[9.0, 0.0, 0.0], [2.0, 1.0, 0.0], [0.0, 0.0, 0.0]])?;
/// let boxes = Boxes::new([[0.0, 0.0, 0.0, 4.0, 2.0, 2.0, 0.0]])?;
/// let cropped = crop(&Device::Cpu, &cloud, &boxes, &CropOptions::default())?;
/// assert_eq!(cropped.owners, [NO_ROW, 0, 0]);
/// assert_eq!(cloud.select(&cropped.inside())?.len(), 2);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn crop(device: &Device, cloud: &Cloud, boxes: &Boxes, options: &CropOptions) -> Result<Cropped> {
    options.validate()?;
    if cloud.is_empty() || boxes.is_empty() {
        return Ok(Cropped { owners: vec![NO_ROW; cloud.len()], counts: vec![0; boxes.len()] });
    }
    let distinct = BoxList::new(boxes, BoxMode::Grown(options.margin)).distinct();
    let (mut owners, counts) = match device {
        Device::Cpu => cpu::assign(cloud, &distinct.boxes),
        Device::Cuda(gpu) => on_gpu(gpu, || assign_on_gpu(gpu, cloud, &distinct.boxes, options))?,
    };
    if distinct.rows.len() < boxes.len() {
        let owned = owners.iter_mut().filter(|owner| **owner != NO_ROW);
        owned.for_each(|owner| *owner = distinct.rows[*owner as usize]);
    }
    Ok(Cropped { owners, counts: distinct.spread(&counts).collect() })
}

fn assign_on_gpu(gpu: &Gpu, cloud: &Cloud, list: &BoxList, options: &CropOptions) -> Result<(Vec<u32>, Vec<u32>)> {
    let (points, boxes) = (DeviceCoordinates::upload(gpu, cloud)?, DeviceBoxes::upload(gpu, list)?);
    let segments = [&Segments::equal(1, cloud.len())?, &Segments::equal(1, list.len())?];
    let (owners, counts) = (gpu.alloc::<u32>(cloud.len())?, gpu.alloc(list.len())?);
    let (points, rows) = (points.coordinates()?, owners.as_slice().into());
    cuda::points_in_boxes(gpu, points, boxes.as_slice(), segments, options, rows, Some(counts.as_slice()))?;
    Ok((owners.download()?, counts.download()?))
}

/// For each box, the rows of all the points that it holds, ascending. `cropped` is the result for the same arguments.
pub fn members(cloud: &Cloud, boxes: &Boxes, options: &CropOptions, cropped: &Cropped) -> Result<Vec<Vec<u32>>> {
    let pairs: u128 = cropped.counts.iter().map(|&count| u128::from(count)).sum();
    memory::require(pairs * size_of::<u32>() as u128, "the points of every box", "split by fewer boxes at a time")?;
    Ok(cpu::members(cloud, &BoxList::new(boxes, BoxMode::Grown(options.margin)), &cropped.counts))
}
