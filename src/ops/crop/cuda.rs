//! Points in boxes on a GPU. See `kernels/crop.cu`.

use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Module, module};
use crate::spatial::boxes::cuda::{DeviceTree, ListView};
use crate::spatial::coordinates::DeviceCoordinates;

static KERNELS: Module = module!("crop");

/// For each point its lowest box, and for each box its count of points. There is at least one box.
/// The kernel's -1 for none has the bits of `NO_ROW`.
pub fn assign(gpu: &Gpu, points: &DeviceCoordinates, boxes: ListView) -> Result<(Buffer<u32>, Buffer<u32>)> {
    let (columns, wide, count) = match points {
        DeviceCoordinates::Single(columns) => (columns.each_ref().map(Buffer::address), 0u32, columns[0].len()),
        DeviceCoordinates::Double(columns) => (columns.each_ref().map(Buffer::address), 1, columns[0].len()),
    };
    let (owners, counts) = (gpu.alloc(count)?, gpu.alloc(boxes.count())?);
    let (tree, grid) = (DeviceTree::build(gpu, boxes, Some(&counts))?, Grid::covering(count, 128));
    // SAFETY: there is an owner for each point and a count for each box.
    unsafe {
        gpu.launch(&KERNELS, "crop_assign", grid, &[&columns, &wide, &(count as u32), &tree.raw(), &owners, &counts])?
    };
    Ok((owners, counts))
}
