//! Voxel-grid downsampling: the centroid of each occupied cell of a grid, found by sorting the cells' keys.

mod cells;
mod cpu;
pub mod cuda;
mod resident;

use rayon::prelude::*;

use super::chunks;
use super::mixing::{self, Channel, Mixer, Roles};
use crate::cloud::{Batch, Cloud, Field, NO_ROW, Number, Positions, Values, with_values};
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result, require_positive};
use crate::geom::Point;
use crate::parallel::with_spin_wait;
use crate::spatial::coordinates::Real;

/// Where the grid's cells begin.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum GridOrigin {
    /// At this point. Tiles that share it agree along their seams.
    At([f64; 3]),
    /// At the low corner of the finite points.
    Min,
}

/// What stands for a voxel's points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduce {
    /// Their mean, and the commonest value of a category (the smallest on a tie).
    Mean,
    /// The one nearest their mean.
    Nearest,
}

/// The options of [`voxelize`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct VoxelOptions {
    /// A cell's side.
    pub size: f64,
    /// Zero by default.
    pub origin: GridOrigin,
    /// [`Reduce::Mean`] by default.
    pub reduce: Reduce,
    /// For [`voxelize_cloud`], more fields to treat as categories.
    pub labels: Vec<String>,
}

impl VoxelOptions {
    /// The means of cells of this side.
    pub fn new(size: f64) -> Self {
        Self { size, origin: GridOrigin::At([0.0; 3]), reduce: Reduce::Mean, labels: Vec::new() }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if matches!(self.origin, GridOrigin::At(origin) if origin.iter().any(|value| !value.is_finite())) {
            return Err(Error::usage("the origin is not finite", "give three finite numbers"));
        }
        require_positive("voxel size", self.size)
    }
}

/// Which rows lie in which voxel. Voxels are ordered by z, then y, then x.
#[derive(Clone, Debug, PartialEq)]
pub struct Voxels {
    rows: Vec<u32>,
    /// Where each voxel's rows begin, and where the last one's end.
    starts: Vec<u32>,
    input_rows: usize,
}

impl Voxels {
    /// The finite input rows by voxel, then by row.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// How many rows each voxel has.
    pub fn counts(&self) -> Vec<u32> {
        self.starts.windows(2).map(|span| span[1] - span[0]).collect()
    }

    /// Each input row's voxel, or [`NO_ROW`] for a non-finite one.
    pub fn inverse(&self) -> Vec<u32> {
        let mut inverse = vec![NO_ROW; self.input_rows];
        for voxel in 0..self.len() {
            self.members(voxel).iter().for_each(|&row| inverse[row as usize] = voxel as u32);
        }
        inverse
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn members(&self, voxel: usize) -> &[u32] {
        &self.rows[self.starts[voxel] as usize..self.starts[voxel + 1] as usize]
    }
}

/// What each device computes. Of `centroids` and `nearest`, only the one that was asked for is filled.
struct Reduced<T> {
    voxels: Voxels,
    centroids: Vec<[T; 3]>,
    nearest: Vec<u32>,
}

impl Reduced<f32> {
    /// One point for each voxel of `points`.
    fn resolve(self, points: &[Point], reduce: Reduce) -> (Vec<Point>, Voxels) {
        match reduce {
            Reduce::Mean => (self.centroids, self.voxels),
            Reduce::Nearest => (self.nearest.iter().map(|&row| points[row as usize]).collect(), self.voxels),
        }
    }
}

/// Gives one point for each occupied cell `floor((p - origin) / size)`, and tells which rows made it.
///
/// ```
/// use pcproc::{Device, VoxelOptions};
///
/// let points = [[0.25, 0.0, 0.0], [5.0, 0.0, 0.0], [0.75, 0.0, 0.0]];
/// let (means, voxels) = pcproc::voxelize(&Device::Cpu, &points, &VoxelOptions::new(1.0))?;
/// assert_eq!(means, [[0.5, 0.0, 0.0], [5.0, 0.0, 0.0]]);
/// assert_eq!(voxels.inverse(), [0, 1, 0]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn voxelize(device: &Device, points: &[Point], options: &VoxelOptions) -> Result<(Vec<Point>, Voxels)> {
    Ok(reduce(device, points, options)?.resolve(points, options.reduce))
}

/// The centroids of `points` on the CPU, in their own precision.
pub fn voxelize_rows<T: Number + Real>(points: &[[T; 3]], options: &VoxelOptions) -> Result<(Vec<[T; 3]>, Voxels)> {
    reduce(&Device::Cpu, points, options).map(|reduced| (reduced.centroids, reduced.voxels))
}

/// [`voxelize`] for each cloud of a batch.
pub fn voxelize_batch(device: &Device, batch: &Batch, options: &VoxelOptions) -> Result<Vec<(Vec<Point>, Voxels)>> {
    options.validate()?;
    let Device::Cuda(gpu) = device else {
        let one = |cloud| voxelize(device, batch.cloud(cloud), options);
        return (0..batch.len()).into_par_iter().map(one).collect::<Vec<_>>().into_iter().collect();
    };
    let reduced = on_gpu(gpu, || {
        chunks::by_clouds(gpu, batch, 0, |clouds, range| {
            resident::reduce(gpu, clouds.points(), &batch.offsets_within(range), options)
        })
    })?;
    Ok(reduced
        .into_iter()
        .zip(batch.clouds())
        .map(|(reduced, points)| reduced.resolve(points, options.reduce))
        .collect())
}

/// [`voxelize`] on the coordinates as they are stored, with every field reduced in its own type.
pub fn voxelize_cloud(device: &Device, cloud: &Cloud, options: &VoxelOptions) -> Result<(Cloud, Voxels)> {
    if cloud.coordinates().iter().all(|field| matches!(field.values, Values::F32(_))) {
        return assemble(cloud, reduce(device, Positions::of(cloud).points(), options)?, options);
    }
    let points: Vec<_> = (0..cloud.len()).into_par_iter().map(|row| cloud.point(row)).collect();
    assemble(cloud, reduce(device, &points, options)?, options)
}

fn reduce<T: Number + Real>(device: &Device, points: &[[T; 3]], options: &VoxelOptions) -> Result<Reduced<T>> {
    options.validate()?;
    crate::cloud::require_row_limit(points.len() as u64)?;
    match device {
        Device::Cpu => with_spin_wait(points.len(), || cpu::reduce(points, options)),
        Device::Cuda(gpu) => on_gpu(gpu, || {
            Ok(resident::reduce(gpu, gpu.upload(points)?.as_slice(), &[0, points.len()], options)?.remove(0))
        }),
    }
}

fn assemble<T: Number>(cloud: &Cloud, reduced: Reduced<T>, options: &VoxelOptions) -> Result<(Cloud, Voxels)> {
    fn column<T: Number, U: Number>(_like: &[U], centroids: &[[T; 3]], axis: usize) -> Vec<U> {
        centroids.iter().map(|mean| U::from_f64(mean[axis].to_f64())).collect()
    }
    let (Reduced { voxels, centroids, nearest }, roles) = (reduced, Roles::of(cloud, &options.labels)?);
    if options.reduce == Reduce::Nearest {
        return Ok((cloud.select(&nearest)?, voxels));
    }
    let reduce = |field: &Field| match cloud.coordinates().iter().position(|&axis| std::ptr::eq(axis, field)) {
        Some(axis) => {
            with_values!(&field.values, numbers => Field::new(&field.name, column(numbers, &centroids, axis)))
        }
        None => mixing::mix(field, &roles, &voxels),
    };
    Ok((cloud.with_columns(cloud.fields().iter().map(reduce).collect()), voxels))
}

impl Mixer for Voxels {
    fn rows(&self) -> usize {
        self.len()
    }

    fn average(&self, voxel: usize, channel: Channel) -> f64 {
        let members = self.members(voxel);
        members.iter().map(|&row| channel.at(row)).sum::<f64>() / members.len() as f64
    }

    fn representative(&self, voxel: usize, channel: Channel) -> Option<u32> {
        // Exact for 64-bit integers too, which `f64` is not.
        let value = |&row: &u32| match channel.values {
            Values::U64(numbers) => i128::from(numbers[channel.index(row)]),
            Values::I64(numbers) => numbers[channel.index(row)].into(),
            _ => cells::ordered_bits(channel.at(row)).into(),
        };
        let members = self.members(voxel);
        if members.windows(2).all(|pair| value(&pair[0]) == value(&pair[1])) {
            return members.first().copied();
        }
        let mut sorted = members.to_vec();
        sorted.sort_by_key(value);
        sorted.chunk_by(|a, b| value(a) == value(b)).rev().max_by_key(|run| run.len()).map(|run| run[0])
    }
}
