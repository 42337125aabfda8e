//! Projection and the occlusion filter on a GPU. See `kernels/project.cu`.

use super::{ProjectOptions, Visibility};
use crate::cloud::require_row_limit;
use crate::error::Result;
use crate::geom::{Camera, require_image_size};
use crate::gpu::{Gpu, Grid, Module, Slice, module};
use crate::spatial::coordinates::Coordinates;

static KERNELS: Module = module!("project");

const THREADS: u32 = 256;

/// The depth image that `camera` takes of `points`.
///
/// - `depths`: the camera's height by its width, from the top row down. Each pixel gets the depth of its nearest point,
///   or 0 if it has none or if `options.visibility` clears it.
pub fn project(
    gpu: &Gpu,
    points: Coordinates,
    camera: &Camera,
    options: &ProjectOptions,
    depths: Slice<f32>,
) -> Result<()> {
    options.validate()?;
    require_row_limit(points.len() as u64)?;
    let (pinhole, [width, height]) = (&camera.0, camera.size());
    let pixels = depths.require_len("depths", width as usize * height as usize)?.len();

    // The result serves as the z-buffer.
    gpu.fill_bytes(depths, 0xff)?;
    let (grid, count) = (Grid::covering(points.len(), THREADS), points.len() as u32);
    let limit = options.depth_limit();
    // SAFETY: there are `count` points, and `depths` is of the camera's size.
    unsafe { gpu.launch(&KERNELS, "project_z_buffer", grid, &[&points.raw(), &count, pinhole, &limit, &depths])? };

    if let Some(visibility) = options.visibility {
        return filter(gpu, depths, [width, height], Intrinsics::Host(pinhole.intrinsics()), visibility, depths);
    }
    let grid = Grid::covering(pixels, THREADS);
    // SAFETY: `depths` has this many pixels.
    unsafe { gpu.launch(&KERNELS, "project_clear_empty", grid, &[&depths, &(pixels as u32)]) }
}

/// The occlusion filter of [`project`], for a depth image from elsewhere.
///
/// - `depths`: `size` is its width and height. A pixel that is not above 0 is empty.
/// - `intrinsics`: fx, fy, cx and cy.
/// - `filtered`: each pixel's depth, or 0 if it is empty or `visibility` clears it.
pub fn occlusion_filter(
    gpu: &Gpu,
    depths: Slice<f32>,
    size: [u32; 2],
    intrinsics: Slice<f32>,
    visibility: Visibility,
    filtered: Slice<f32>,
) -> Result<()> {
    visibility.validate()?;
    require_image_size(size)?;
    let depths = depths.require_len("depths", (size[0] * size[1]) as usize)?;
    let intrinsics = Intrinsics::Device(intrinsics.require_len("intrinsics", 4)?);
    filter(gpu, depths, size, intrinsics, visibility, filtered.require_len("filtered", depths.len())?)
}

enum Intrinsics<'a> {
    Host([f32; 4]),
    Device(Slice<'a, f32>),
}

/// Both images are of this size, and may be the same.
fn filter(
    gpu: &Gpu,
    depths: Slice<f32>,
    [width, height]: [u32; 2],
    intrinsics: Intrinsics,
    Visibility { radius, threshold }: Visibility,
    filtered: Slice<f32>,
) -> Result<()> {
    let (by_value, address) = match intrinsics {
        Intrinsics::Host(numbers) => (numbers, 0),
        Intrinsics::Device(numbers) => ([0.0; 4], numbers.address()),
    };
    let (grid, shown) = (Grid::covering(depths.len(), THREADS), gpu.alloc::<[f32; 4]>(depths.len())?);
    // SAFETY: the three arrays are of the image's size, and the address is null or that of four numbers.
    unsafe {
        gpu.launch(&KERNELS, "project_back", grid, &[&depths, &width, &height, &by_value, &address, &shown])?;
        gpu.launch(&KERNELS, "project_filter", grid, &[&shown, &width, &height, &radius, &threshold, &filtered])
    }
}
