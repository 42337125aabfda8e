//! Intersection over union (IoU) of oriented boxes: of all pairs, of aligned pairs, or of each box's best match.

pub mod cpu;
pub mod cuda;

use std::collections::{HashMap, HashSet};

pub use cpu::for_each_near;

use crate::cloud::{Boxes, NO_ROW};
use crate::device::{Device, on_gpu};
use crate::error::{Error, Result};
use crate::geom::BoxMode;
use crate::gpu::{Gpu, Segments};
use crate::memory;
use crate::spatial::boxes::BoxList;
use crate::spatial::boxes::slice::DeviceBoxes;

/// The most cells of a matrix that a GPU holds at a time.
const CELLS_PER_LAUNCH: usize = 1 << 27;

/// What [`iou_matrix`], [`iou_aligned`] and [`iou_best`] measure. By default: volumes, whatever the labels.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct IouOptions {
    /// Compare footprints (the bird's-eye view) and ignore heights.
    pub bev: bool,
    /// Boxes with different labels have an IoU of 0.
    pub per_label: bool,
}

/// The box that overlaps another the most.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// Its row, the lowest among equals, or `None` if nothing overlaps.
    pub row: Option<u32>,
    /// Their IoU, or 0.
    pub iou: f32,
}

impl Match {
    /// The largest key is the best match.
    pub(crate) fn key(iou: f32, row: u32) -> u64 {
        u64::from(iou.to_bits()) << 32 | u64::from(!row)
    }

    pub(crate) fn from_key(key: u64) -> Self {
        let iou = f32::from_bits((key >> 32) as u32);
        Self { row: (iou > 0.0).then_some(!(key as u32)), iou }
    }
}

/// The IoU of every box of `a` with every box of `b`: `a.len()` rows of `b.len()` values.
///
/// Each is within 1e-6 of the true value, in [0, 1], and 0 if the union is empty. A matrix that does not fit in memory
/// is refused; [`iou_best`] needs none.
///
/// ```
/// use pcproc::{Boxes, Device, IouOptions, iou_matrix};
///
/// let a = Boxes::new([[0.0, 0.0, 0.0, 4.0, 2.0, 2.0, 0.0]])?;
/// let b = Boxes::new([[0.0, 0.0, 0.0, 2.0, 2.0, 2.0, 0.0], [9.0, 0.0, 0.0, 4.0, 2.0, 2.0, 0.0]])?;
/// assert_eq!(iou_matrix(&Device::Cpu, &a, &b, &IouOptions::default())?, [0.5, 0.0]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn iou_matrix(device: &Device, a: &Boxes, b: &Boxes, options: &IouOptions) -> Result<Vec<f32>> {
    let (a, b) = lists(a, b, options)?;
    require_matrix_fits(a.len(), b.len())?;
    if a.is_empty() || b.is_empty() {
        return Ok(Vec::new());
    }
    let Device::Cuda(gpu) = device else { return Ok(cpu::matrix(&a, &b)) };
    on_gpu(gpu, || matrix_on_gpu(gpu, &a, &b, options))
}

fn matrix_on_gpu(gpu: &Gpu, a: &BoxList, b: &BoxList, options: &IouOptions) -> Result<Vec<f32>> {
    let (width, mut matrix) = (b.len(), memory::zeroed(a.len() * b.len()));
    let (a, b) = (DeviceBoxes::upload(gpu, a)?, DeviceBoxes::upload(gpu, b)?);
    let rows_per_launch = CELLS_PER_LAUNCH.div_ceil(width);
    for (cells, first) in matrix.chunks_mut(rows_per_launch * width).zip((0..).step_by(rows_per_launch)) {
        let (rows, chunk) = (a.slice(first..first + cells.len() / width), gpu.alloc(cells.len())?);
        let lists = [&Segments::equal(1, rows.len())?, &Segments::equal(1, width)?];
        cuda::iou_matrix(gpu, rows, b.as_slice(), lists, options, chunk.as_slice())?;
        gpu.download_into(chunk.as_slice(), cells)?;
    }
    Ok(matrix)
}

/// The IoU of each box of `a` with the box in the same row of `b`.
///
/// ```
/// use pcproc::{Boxes, Device, IouOptions, iou_aligned};
///
/// let boxes = Boxes::new([[612345.6, 5432109.8, 231.5, 3.9, 1.6, 1.5, 0.87]])?;
/// assert_eq!(iou_aligned(&Device::Cpu, &boxes, &boxes, &IouOptions::default())?, [1.0]);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn iou_aligned(device: &Device, a: &Boxes, b: &Boxes, options: &IouOptions) -> Result<Vec<f32>> {
    let (a, b) = lists(a, b, options)?;
    if a.len() != b.len() {
        let cause = format!("the lists have {} and {} boxes, so their rows do not pair up", a.len(), b.len());
        return Err(Error::input(cause, "give lists of one length, or do without `iou_aligned`"));
    }
    let Device::Cuda(gpu) = device else { return Ok(cpu::aligned(&a, &b)) };
    on_gpu(gpu, || {
        let values = gpu.alloc(a.len())?;
        let (a, b) = (DeviceBoxes::upload(gpu, &a)?, DeviceBoxes::upload(gpu, &b)?);
        cuda::iou_aligned(gpu, a.as_slice(), b.as_slice(), options, values.as_slice())?;
        values.download()
    })
}

/// For each box of `a`, the box of `b` that overlaps it the most. Time follows the number of overlapping pairs.
///
/// ```
/// use pcproc::{Boxes, Device, IouOptions, iou_best};
///
/// let proposals = Boxes::new([[0.0, 0.0, 0.0, 2.0, 2.0, 2.0, 0.0]; 2])?.with_labels(["car", "bus"])?;
/// let truth = Boxes::new([[0.0, 0.0, 0.0, 4.0, 2.0, 2.0, 0.0]])?.with_labels(["car"])?;
/// let mut options = IouOptions::default();
/// options.per_label = true;
/// let matches = iou_best(&Device::Cpu, &proposals, &truth, &options)?;
/// assert_eq!((matches[0].row, matches[0].iou), (Some(0), 0.5));
/// assert_eq!(matches[1].row, None);
/// # Ok::<(), pcproc::Error>(())
/// ```
pub fn iou_best(device: &Device, a: &Boxes, b: &Boxes, options: &IouOptions) -> Result<Vec<Match>> {
    let (a, b) = lists(a, b, options)?;
    if a.is_empty() || b.is_empty() {
        return Ok(vec![Match::default(); a.len()]);
    }
    let (a, b) = (a.distinct(), b.distinct());
    let matches = match device {
        Device::Cpu => cpu::best(&a.boxes, &b.boxes),
        Device::Cuda(gpu) => on_gpu(gpu, || best_on_gpu(gpu, &a.boxes, &b.boxes, options))?,
    };
    let in_all_rows = |found: Match| Match { row: found.row.map(|place| b.rows[place as usize]), ..found };
    Ok(a.spread(&matches).map(in_all_rows).collect())
}

fn best_on_gpu(gpu: &Gpu, a: &BoxList, b: &BoxList, options: &IouOptions) -> Result<Vec<Match>> {
    let lists = [&Segments::equal(1, a.len())?, &Segments::equal(1, b.len())?];
    let (rows, ious) = (gpu.alloc::<u32>(a.len())?, gpu.alloc(a.len())?);
    let (a, b) = (DeviceBoxes::upload(gpu, a)?, DeviceBoxes::upload(gpu, b)?);
    cuda::iou_best(gpu, a.as_slice(), b.as_slice(), lists, options, rows.as_slice().into(), ious.as_slice())?;
    let found = rows.download()?.into_iter().zip(ious.download()?);
    Ok(found.map(|(row, iou)| Match { row: (row != NO_ROW).then_some(row), iou }).collect())
}

/// Both lists, with one numbering of their labels.
fn lists<'a>(a: &'a Boxes, b: &'a Boxes, options: &IouOptions) -> Result<(BoxList<'a>, BoxList<'a>)> {
    let mode = BoxMode::for_iou(options.bev);
    if !options.per_label {
        return Ok((BoxList::new(a, mode), BoxList::new(b, mode)));
    }
    let first = BoxList::per_label(a, mode, "the first boxes")?;
    let mut second = BoxList::per_label(b, mode, "the second boxes")?;
    let ids: HashMap<&String, u32> = a.label_names().iter().zip(0..).collect();
    let unknown = ids.len() as u32;
    second.relabel(&b.label_names().iter().map(|name| ids.get(name).copied().unwrap_or(unknown)).collect::<Vec<_>>());
    Ok((first, second))
}

/// Says so if both lists have labels and no label is in both, as with `Car` in one and `car` in the other.
pub fn foreign_labels_warning(a: &Boxes, b: &Boxes) -> Option<String> {
    let (first, second) = (a.label_names().first()?, b.label_names().first()?);
    let known: HashSet<&String> = a.label_names().iter().collect();
    let shares_one = b.label_names().iter().any(|name| known.contains(name));
    (!shares_one).then(|| format!("the lists share no label (such as {first:?} and {second:?}), so nothing overlaps"))
}

/// Refuses a matrix that memory cannot hold.
pub fn require_matrix_fits(rows: usize, columns: usize) -> Result<()> {
    let what = format!("a matrix of {rows} by {columns} boxes");
    let hint = "use `iou_best`, which finds each box's best match without one";
    memory::require(rows as u128 * columns as u128 * size_of::<f32>() as u128, &what, hint)
}
