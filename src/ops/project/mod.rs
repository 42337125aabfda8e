//! A camera's depth image of a cloud: pinhole projection into a z-buffer.

mod cpu;
pub mod cuda;
pub mod occlusion;

use std::path::Path;

use crate::cloud::Cloud;
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result};
use crate::geom::Camera;
use crate::parallel::with_spin_wait;
use crate::spatial::coordinates::DeviceCoordinates;
use crate::{io, memory};

/// An empty pixel while an image is being made. It is above every depth's bits, and a NaN as a float.
const EMPTY: u32 = u32::MAX;
const MAX_OCCLUSION_RADIUS: u32 = 100;

/// What [`project`] keeps.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ProjectOptions {
    /// Points at this depth or beyond are left out. The default is 100.
    pub max_depth: f64,
    /// Removes points that show through gaps in nearer surfaces. Off by default.
    pub visibility: Option<Visibility>,
}

impl Default for ProjectOptions {
    fn default() -> Self {
        Self { max_depth: 100.0, visibility: None }
    }
}

/// The occlusion test that CMRNet uses.
///
/// In each quadrant of a window around a pixel, it finds the largest cosine between the way to the camera and the
/// way to another pixel's point, or -1 if there is none. A point that is hemmed in has four cosines near 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Visibility {
    /// How far the window reaches, from 1 to 100 pixels. The default is 5.
    pub radius: u32,
    /// A pixel is cleared if its four cosines sum to this or more. The default is 3.
    pub threshold: f32,
}

impl Default for Visibility {
    fn default() -> Self {
        Self { radius: 5, threshold: 3.0 }
    }
}

impl Visibility {
    fn validate(self) -> Result<()> {
        let Self { radius, threshold } = self;
        if !(1..=MAX_OCCLUSION_RADIUS).contains(&radius) {
            let hint = format!("give 1 to {MAX_OCCLUSION_RADIUS} pixels");
            return Err(Error::usage(format_args!("the occlusion radius is {radius}"), hint));
        }
        if !threshold.is_finite() {
            return Err(Error::usage(
                format_args!("the occlusion threshold is {threshold}"),
                "give a number such as 3",
            ));
        }
        Ok(())
    }
}

impl ProjectOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        if self.max_depth.is_nan() || self.max_depth <= 0.0 {
            return Err(Error::usage(format_args!("the largest depth is {}", self.max_depth), "give one above zero"));
        }
        self.visibility.map_or(Ok(()), Visibility::validate)
    }

    /// The limit on depth, which also keeps every depth finite in `f32`.
    fn depth_limit(&self) -> f64 {
        self.max_depth.min(f32::MAX.into())
    }
}

/// The depth of the nearest point in each pixel, or 0 where there is none.
#[derive(Clone, Debug, PartialEq)]
pub struct DepthImage {
    size: [u32; 2],
    depths: Vec<f32>,
}

impl DepthImage {
    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Every pixel, row after row from the top.
    pub fn depths(&self) -> &[f32] {
        &self.depths
    }

    /// How many pixels hold a point.
    pub fn filled(&self) -> usize {
        self.depths.iter().filter(|&&depth| depth > 0.0).count()
    }

    /// Writes a `.npy` file of `f32`, or a 16-bit `.png` file of `round(256 * depth)` as in KITTI.
    ///
    /// A depth of 256 or more does not fit in a PNG file, and is an error.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        io::depth::write(path.as_ref(), self.size, &self.depths)
    }
}

/// The depth image that `camera` takes of `cloud`. Coordinates are read as stored and projected in `f64`.
///
/// ```
/// use pcproc::{Camera, Cloud, Device, ProjectOptions, project};
///
/// let cloud = Cloud::from_points(&[[0.0, 0.0, 9.0], [0.0, 0.0, 4.0], [1.0, 0.0, 2.0]])?;
/// let camera = Camera::new([3, 1], [2.0, 2.0, 1.5, 0.5])?;
/// let image = project(&Device::Cpu, &cloud, &camera, &ProjectOptions::default())?;
/// assert_eq!(image.depths(), [0.0, 4.0, 2.0]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn project(device: &Device, cloud: &Cloud, camera: &Camera, options: &ProjectOptions) -> Result<DepthImage> {
    options.validate()?;
    let size = camera.size();
    memory::require(8 * u128::from(size[0] * size[1]), "the depth image", "choose a smaller size")?;
    let depths = match device {
        Device::Cpu => with_spin_wait(cloud.len(), || cpu::project(cloud, camera, options)),
        Device::Cuda(gpu) => on_gpu(gpu, || {
            let (points, depths) = (DeviceCoordinates::upload(gpu, cloud)?, gpu.alloc((size[0] * size[1]) as usize)?);
            cuda::project(gpu, points.coordinates()?, camera, options, depths.as_slice())?;
            depths.download()
        })?,
    };
    Ok(DepthImage { size, depths })
}
