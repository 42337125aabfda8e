//! IoU, NMS and points in boxes.

use pcproc::cuda::{self, BoxSlice, Segments};
use pcproc::internal::cpu;
use pcproc::{CropOptions, IouOptions, NmsOptions};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::array::{Array, with_type};
use crate::errors::{Result, invalid};
use crate::layout::Layout;
use crate::place::Place;

fn on_device(boxes: &Array) -> Result<BoxSlice<'_>> {
    with_type!(boxes, T: f32 | f64 => Ok(boxes.device::<[T; 7]>()?.into()))
}

/// `sizes` is the number of lists and the length of each side's, or `None` to pair the boxes row by row.
#[pyfunction]
pub fn box_overlap(
    py: Python,
    place: Place,
    a: Array,
    b: Array,
    mut values: Array,
    sizes: Option<(usize, usize, usize)>,
    bev: bool,
    over_union: bool,
) -> Result<()> {
    let on_cpu = move || {
        with_type!(a, T: f32 | f64 => {
            let (a, b, values) = (a.host::<[T; 7]>()?, b.host()?, values.host_mut()?);
            let Some((lists, rows, columns)) = sizes else {
                return Ok(cpu::overlap_aligned([a, b], bev, over_union, values)?);
            };
            if [a.len(), b.len(), values.len()] != [lists * rows, lists * columns, lists * rows * columns] {
                return Err(invalid("the boxes are not (B, N, 7) and (B, M, 7)"));
            }
            let pairs = a.par_chunks(rows.max(1)).zip(b.par_chunks(columns.max(1)));
            let each = pairs.zip(values.par_chunks_mut((rows * columns).max(1)));
            Ok(each.try_for_each(|((a, b), matrix)| cpu::overlap_matrix([a, b], bev, over_union, matrix))?)
        })
    };
    place.run(py, values.len, on_cpu, move |gpu| {
        let (a, b, values, mut options) = (on_device(&a)?, on_device(&b)?, values.device()?, IouOptions::default());
        options.bev = bev;
        let Some((lists, rows, columns)) = sizes else {
            let measure = if over_union { cuda::iou_aligned } else { cuda::overlap_aligned };
            return Ok(measure(gpu, a, b, &options, values)?);
        };
        let measure = if over_union { cuda::iou_matrix } else { cuda::overlap_matrix };
        Ok(measure(gpu, a, b, [&Segments::equal(lists, rows)?, &Segments::equal(lists, columns)?], &options, values)?)
    })
}

#[pyfunction]
pub fn nms(
    py: Python,
    place: Place,
    boxes: Array,
    scores: Array,
    labels: Option<Array>,
    mut kept: Array,
    mut count: Array,
    threshold: f64,
    bev: bool,
) -> Result<()> {
    let mut options = NmsOptions::default();
    (options.threshold, options.bev, options.per_label) = (threshold, bev, labels.is_some());
    let options = &options;
    let on_cpu = move || {
        let scores = with_type!(scores, T: f32 | f64 => Ok(widened(scores.host::<T>()?)))?;
        let (labels, kept) = (labels.as_ref().map(Array::host_integers).transpose()?, kept.host_rows_mut(false)?);
        let found = with_type!(boxes, T: f32 | f64 => {
            Ok(cpu::nms(boxes.host::<[T; 7]>()?, &scores, labels.as_deref(), options, kept)?)
        })?;
        count.host_mut()?.fill(found as u32);
        Ok(())
    };
    place.run(py, boxes.len, on_cpu, move |gpu| {
        let mut boxes = on_device(&boxes)?;
        if let Some(labels) = &labels {
            boxes = boxes.with_labels(with_type!(labels, T: i32 | i64 => Ok(labels.device::<T>()?.into()))?)?;
        }
        let scores = with_type!(scores, T: f32 | f64 => Ok(scores.device::<T>()?.into()))?;
        Ok(cuda::nms(gpu, boxes, scores, options, kept.device_rows(false)?, count.device()?)?)
    })
}

fn widened<T: Copy + Into<f64>>(numbers: &[T]) -> Vec<f64> {
    numbers.iter().map(|&number| number.into()).collect()
}

#[pyfunction]
pub fn points_in_boxes(
    py: Python,
    place: Place,
    points: Array,
    boxes: Array,
    mut owners: Array,
    layouts: [Layout; 2],
    margin: f64,
) -> Result<()> {
    let mut options = CropOptions::default();
    options.margin = margin;
    let ([clouds, lists], options) = (&layouts, &options);
    let on_cpu = move || {
        let offsets: [&[usize]; 2] = [&clouds.offsets()?, &lists.offsets()?];
        let owners = owners.host_rows_mut(clouds.is_packed())?;
        with_type!(points, P: f32 | f64 => with_type!(boxes, B: f32 | f64 => {
            Ok(cpu::points_in_boxes::<P, B>(points.host()?, boxes.host()?, offsets, options, owners)?)
        }))
    };
    place.run(py, points.len, on_cpu, move |gpu| {
        let (segments, owners) =
            ([&clouds.segments(gpu)?, &lists.segments(gpu)?], owners.device_rows(clouds.is_packed())?);
        Ok(cuda::points_in_boxes(gpu, points.coordinates()?, on_device(&boxes)?, segments, options, owners, None)?)
    })
}
