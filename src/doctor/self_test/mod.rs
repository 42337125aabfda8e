//! What `doctor` runs on each GPU and compares with the CPU. Together these launch every kernel.

mod double;
mod emd;
mod features;
mod grids;
mod pooling;
mod surfaces;
mod synthetic;
mod voxel_query;

use crate::{
    Amount, Batch, Boxes, Camera, Centers, Cloud, Coloring, CompareOptions, CropOptions, Device, Field, GroupOptions,
    InterpolateOptions, IouOptions, NmsOptions, Order, ProjectOptions, RenderOptions, Result, SampleOptions,
    Visibility, VoxelOptions,
};

/// Runs an operator on small fixed inputs that reach each of its kernels, and returns the results' bytes.
pub type SelfTest = fn(&Device) -> Result<Vec<u8>>;

pub const SELF_TESTS: &[(&str, SelfTest)] = &[
    ("sample", sample),
    ("group", group),
    ("interpolate", interpolate),
    ("features", features::features),
    ("double", double::double),
    ("compare", compare),
    ("normals", surfaces::normals),
    ("outliers", surfaces::outliers),
    ("emd", emd::emd),
    ("voxel", voxel),
    ("voxel_query", voxel_query::voxel_query),
    ("regions", pooling::regions),
    ("edges", pooling::edges),
    ("gridding", grids::gridding),
    ("correlation", grids::correlation),
    ("z_buffer", grids::z_buffer),
    ("sort", sort),
    ("iou", iou),
    ("nms", nms),
    ("crop", crop),
    ("project", project),
    ("render", render),
];

/// Enough boxes for a GPU to sort them before it builds their tree.
const SORTED_BOXES: usize = 1074;

/// Joins what `test` gives with each of an operator's first `methods`. The CPU has one, and repeats it.
fn with_each_method(device: &Device, methods: usize, test: impl Fn(&Device) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let with = |method| match device {
        Device::Cuda(gpu) => test(&Device::Cuda(gpu.with_method(method))),
        Device::Cpu => test(device),
    };
    Ok((0..methods).map(with).collect::<Result<Vec<_>>>()?.concat())
}

fn sample(device: &Device) -> Result<Vec<u8>> {
    // More picks than there are different points.
    let clouds = [synthetic::points(600), synthetic::points(20).repeat(3)];
    let options = SampleOptions::new(Amount::Count(40));
    with_each_method(device, 3, |device| {
        let mut picks = crate::sample_batch(device, &Batch::pack(&clouds)?, &options)?;
        picks.push(crate::sample(device, &clouds[1], &options)?);
        Ok(bytemuck::cast_slice(&picks.concat()).to_vec())
    })
}

fn group(device: &Device) -> Result<Vec<u8>> {
    let (points, features) = (synthetic::points(200), [0.5; 200]);
    let ball = GroupOptions { radius: Some(0.3), order: Order::Row, gather: Some(&features), ..GroupOptions::new(5) };
    let searches = [1, 3, 8, 16, 24, 40].map(GroupOptions::new);
    with_each_method(device, 3, |device| {
        let mut bytes = Vec::new();
        let given = searches.iter().map(|options| (Centers::Given(&points[..8]), options));
        for (centers, options) in given.chain([(Centers::Sampled(8), &ball)]) {
            let groups = crate::group(device, &points, centers, options)?;
            bytes.extend_from_slice(bytemuck::cast_slice(&groups.neighbors));
            bytes.extend_from_slice(bytemuck::cast_slice(&[groups.distances, groups.grouped].concat()));
        }
        Ok(bytes)
    })
}

fn interpolate(device: &Device) -> Result<Vec<u8>> {
    let (source, target) = (synthetic::points(50), synthetic::points(20));
    let blended = crate::interpolate(device, &source, source.as_flattened(), &target, &InterpolateOptions::default())?;
    Ok(bytemuck::cast_slice(&blended).to_vec())
}

fn compare(device: &Device) -> Result<Vec<u8>> {
    // Too large for a block's BVH, with a far outlier to refine around and many copies of each point.
    let (prediction, truth) = (synthetic::clusters(4200), synthetic::points(50));
    with_each_method(device, 2, |device| {
        let result = crate::compare(device, &prediction, &truth, &CompareOptions::default())?;
        Ok(bytemuck::cast_slice(&[result.chamfer_l1, result.chamfer_l2, result.hausdorff, result.fscore]).to_vec())
    })
}

fn voxel(device: &Device) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // The second grid has too many cells for one key.
    for size in [0.3, 1e-9] {
        let (means, voxels) = crate::voxelize(device, &synthetic::points(200), &VoxelOptions::new(size))?;
        bytes.extend_from_slice(bytemuck::cast_slice(&means));
        bytes.extend_from_slice(bytemuck::cast_slice(voxels.rows()));
    }
    Ok(bytes)
}

/// The radix sort, which other operators reach only with large inputs.
fn sort(device: &Device) -> Result<Vec<u8>> {
    let mut keys: Vec<u64> = (0..4200).map(|step| step * 389 % 4201).collect();
    match device {
        Device::Cuda(gpu) => keys = gpu.sort_pairs(gpu.upload(&keys)?, gpu.alloc(0)?, 13)?.0.download()?,
        Device::Cpu => keys.sort_unstable(),
    }
    Ok(bytemuck::cast_slice(&keys).to_vec())
}

fn iou(device: &Device) -> Result<Vec<u8>> {
    let (few, many) = (synthetic::boxes(40)?, synthetic::boxes(SORTED_BOXES)?);
    let options = IouOptions::default();
    let mut values = crate::iou_matrix(device, &few, &few, &options)?;
    values.extend(crate::iou_aligned(device, &few, &Boxes::new(many.shapes()[7..47].iter().copied())?, &options)?);
    let matches = crate::iou_best(device, &few, &many, &IouOptions { bev: true, per_label: true })?;
    values.extend(matches.iter().flat_map(|found| [found.iou, found.row.map_or(-1.0, |row| row as f32)]));
    Ok(bytemuck::cast_slice(&values).to_vec())
}

fn nms(device: &Device) -> Result<Vec<u8>> {
    let kept = crate::nms(device, &synthetic::boxes(100)?, &NmsOptions { threshold: 0.3, ..NmsOptions::default() })?;
    Ok(bytemuck::cast_slice(&kept).to_vec())
}

fn crop(device: &Device) -> Result<Vec<u8>> {
    let lattice: Vec<_> = (0..200u8).map(|step| [f32::from(step % 20), f32::from(step / 20), 0.0]).collect();
    let cropped =
        crate::crop(device, &Cloud::from_points(&lattice)?, &synthetic::boxes(40)?, &CropOptions { margin: 0.1 })?;
    Ok(bytemuck::cast_slice(&[cropped.owners, cropped.counts].concat()).to_vec())
}

/// Projects a comb in front of a wall, in both precisions and with and without the filter, and returns the depths.
fn project(device: &Device) -> Result<Vec<u8>> {
    let point = |index: u16| {
        let depth = if index.is_multiple_of(3) { 9.0 } else { 2.0 };
        [f32::from(index % 20) * 0.051 * depth, f32::from(index / 20) * 0.051 * depth, depth]
    };
    let mut cloud = Cloud::from_points(&Vec::from_iter((0..300).map(point)))?;
    let camera = Camera::new([20, 15], [20.0, 20.0, 0.0, 0.0])?;
    let mut depths = crate::project(device, &cloud, &camera, &ProjectOptions::default())?.depths().to_vec();
    cloud.set_field(Field::new("z", cloud.coordinates()[2].values.to_f64()))?;
    let filtered = ProjectOptions { visibility: Some(Visibility::default()), ..ProjectOptions::default() };
    depths.extend(crate::project(device, &cloud, &camera, &filtered)?.depths());
    Ok(bytemuck::cast_slice(&depths).to_vec())
}

/// Draws a small spiral in both ways of coloring, and returns the pixels.
fn render(device: &Device) -> Result<Vec<u8>> {
    let turn = |step: u16| (libm::sincosf(f32::from(step) / 8.0), f32::from(step) / 100.0);
    let cloud = Cloud::from_points(&Vec::from_iter((0..200).map(turn).map(|((sin, cos), rise)| [cos, sin, rise])))?;
    let mut pixels = Vec::new();
    for color in [Coloring::Height, Coloring::Field("x".into())] {
        let options = RenderOptions { size: [40, 30], color, point_size: Some(5.0), ..RenderOptions::default() };
        pixels.extend(crate::render(device, &cloud, None, &options)?.pixels().as_flattened());
    }
    Ok(pixels)
}
