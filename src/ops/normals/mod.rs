//! Surface normals and curvature, by principal component analysis (PCA) of each point's neighbors.

pub mod cpu;
pub mod cuda;
mod plane;

use super::chunks;
use super::neighbors::MAX_K;
use crate::cloud::Batch;
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result, require_positive};
use crate::geom::{Point, is_finite};
use crate::memory::zeroed;

/// Which of its two directions a normal takes. Where that leaves a tie, it is as for [`Toward::Up`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Toward {
    /// The one that faces this point, such as the scanner's place.
    Viewpoint([f64; 3]),
    /// The one with positive z; failing that, positive y, and then positive x.
    Up,
    /// The one that faces away from the centroid of its cloud's finite points.
    Outward,
}

/// The options of [`normals`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NormalsOptions {
    /// How many of the nearest points to fit, the point itself included: from 3 to 1,024, and 30 by default.
    pub k: usize,
    /// Only points closer than this count.
    pub radius: Option<f32>,
    /// A viewpoint at zero by default.
    pub toward: Toward,
}

impl Default for NormalsOptions {
    fn default() -> Self {
        Self { k: 30, radius: None, toward: Toward::Viewpoint([0.0; 3]) }
    }
}

impl NormalsOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        if !(FEWEST..=MAX_K).contains(&self.k) {
            return Err(Error::usage(format!("k is {}", self.k), format!("ask for {FEWEST} to {MAX_K} neighbors")));
        }
        if matches!(self.toward, Toward::Viewpoint(viewpoint) if !is_finite(viewpoint)) {
            return Err(Error::usage("the viewpoint is not finite", "give three finite numbers"));
        }
        self.radius.map_or(Ok(()), |radius| require_positive("radius", radius.into()))
    }

    /// The bits of every neighbor's squared distance are below this. One that overflows is no neighbor.
    fn limit(&self) -> u32 {
        self.radius.map_or(f32::INFINITY, |radius| radius * radius).to_bits()
    }
}

/// The fewest points that span a plane.
const FEWEST: usize = 3;

/// A normal and a curvature for each row. Both are NaN for a non-finite point, and for one with fewer than three
/// neighbors or all of them in one place.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Normals {
    /// The least principal axis of the neighbors, as a unit vector.
    pub vectors: Vec<Point>,
    /// The least eigenvalue of their covariance over the sum of all three: from 0 on a plane to 1/3.
    pub curvature: Vec<f32>,
}

/// Fits a plane to the nearest neighbors of each point. Ties between neighbors go to the lowest row.
///
/// ```
/// use pcproc::{Device, NormalsOptions};
///
/// let ceiling = [[0.0, 0.0, 2.0], [1.0, 0.0, 2.0], [0.0, 1.0, 2.0], [1.0, 1.0, 2.0]];
/// let normals = pcproc::normals(&Device::Cpu, &ceiling, &NormalsOptions::default())?;
/// assert_eq!((normals.vectors[0], normals.curvature[0]), ([0.0, 0.0, -1.0], 0.0));
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn normals(device: &Device, points: &[Point], options: &NormalsOptions) -> Result<Normals> {
    Ok(normals_batch(device, &Batch::single(points)?, options)?.remove(0))
}

/// [`normals`] for each cloud.
pub fn normals_batch(device: &Device, batch: &Batch, options: &NormalsOptions) -> Result<Vec<Normals>> {
    options.validate()?;
    let split = |vectors, curvature, offsets: &[usize]| {
        let clouds = chunks::split(vectors, offsets, 1).into_iter().zip(chunks::split(curvature, offsets, 1));
        clouds.map(|(vectors, curvature)| Normals { vectors, curvature }).collect()
    };
    match device {
        Device::Cpu => {
            let (mut vectors, mut curvature) = (zeroed(batch.points().len()), zeroed(batch.points().len()));
            cpu::normals(batch.points(), batch.offsets(), options, &mut vectors, Some(&mut curvature))?;
            Ok(split(vectors, curvature, batch.offsets()))
        }
        Device::Cuda(gpu) => on_gpu(gpu, || {
            chunks::by_clouds(gpu, batch, size_of::<Point>() + size_of::<f32>(), |clouds, range| {
                let (vectors, curvature) = (gpu.alloc(clouds.points().len())?, gpu.alloc(clouds.points().len())?);
                cuda::normals(gpu, clouds, options, vectors.as_slice(), Some(curvature.as_slice()))?;
                Ok(split(vectors.download()?, curvature.download()?, &batch.offsets_within(range)))
            })
        }),
    }
}
