//! A wide bounding volume hierarchy (BVH) over boxes: the broad phase, which finds the pairs that may overlap.
//!
//! Each box is a region in four dimensions: x, y, z and its label. Each node bounds a run of consecutive children, so
//! the tree needs no pointers, and any order of the boxes gives a correct one. Unlike a grid, it has no cell size for
//! one huge box to spoil.

pub mod cpu;
pub mod cuda;
pub mod slice;

use std::borrow::Cow;

use rayon::prelude::*;

use crate::cloud::{Boxes, box_number_fault};
use crate::error::{Error, Result};
use crate::geom::{BoxMode, OrientedBox, Solid, angle};

/// Boxes as an operator sees them.
#[derive(Clone, Debug)]
pub struct BoxList<'a> {
    shapes: Cow<'a, [OrientedBox]>,
    /// If present, boxes meet only where these are equal.
    labels: Option<Cow<'a, [u32]>>,
    mode: BoxMode,
}

/// A list without its exact copies, which would all meet the same boxes and points.
pub struct Distinct {
    pub boxes: BoxList<'static>,
    /// For each distinct box, the lowest row that has it, ascending.
    pub rows: Vec<u32>,
    /// For each row, its place among the distinct boxes.
    pub places: Vec<u32>,
}

impl<'a> BoxList<'a> {
    /// `boxes`, whatever their labels.
    pub fn new(boxes: &'a Boxes, mode: BoxMode) -> Self {
        Self { shapes: boxes.shapes().into(), labels: None, mode }
    }

    /// `boxes`, each of which meets only those of its own label. `what` names them in the error.
    pub(crate) fn per_label(boxes: &'a Boxes, mode: BoxMode, what: &str) -> Result<Self> {
        let labels = match boxes.labels() {
            Some(labels) => labels.ids.as_slice(),
            None if boxes.is_empty() => &[],
            None => {
                return Err(Error::input(format!("{what} have no labels"), "add a label column, or drop `per_label`"));
            }
        };
        Ok(Self { labels: Some(labels.into()), ..Self::new(boxes, mode) })
    }

    /// Rows that nobody has checked, as a GPU takes them. An invalid one gets no size, and so overlaps nothing.
    pub(crate) fn unchecked<T: Copy + Into<f64>>(rows: &[[T; 7]], mode: BoxMode) -> Self {
        let shapes = rows.iter().map(|row| valid_shape(row).unwrap_or([0.0; 7].into())).collect();
        Self { shapes, labels: None, mode }
    }

    /// The same boxes, each of which meets only those of its own label. Any values will do.
    pub(crate) fn with_labels(self, labels: &[i64]) -> Self {
        let mut distinct = labels.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let id = |label: &i64| distinct.partition_point(|other| other < label) as u32;
        Self { labels: Some(labels.iter().map(id).collect()), ..self }
    }

    /// Replaces each label by its entry in `new_labels`.
    pub(crate) fn relabel(&mut self, new_labels: &[u32]) {
        self.labels.iter_mut().flat_map(Cow::to_mut).for_each(|label| *label = new_labels[*label as usize]);
    }

    pub(crate) fn len(&self) -> usize {
        self.shapes.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    #[inline]
    pub(crate) fn solid(&self, row: usize) -> Solid {
        Solid::new(&self.shapes[row], self.mode)
    }

    #[inline]
    pub(crate) fn label(&self, row: usize) -> u32 {
        self.labels.as_ref().map_or(0, |labels| labels[row])
    }

    fn select(&self, rows: &[u32]) -> BoxList<'static> {
        let labels = self.labels.as_ref().map(|labels| rows.iter().map(|&row| labels[row as usize]).collect());
        BoxList { shapes: rows.iter().map(|&row| self.shapes[row as usize]).collect(), labels, mode: self.mode }
    }

    pub(crate) fn distinct(&self) -> Distinct {
        let key = |row: u32| (bytemuck::cast::<_, [u64; 7]>(self.shapes[row as usize]), self.label(row as usize));
        // The bits of x settle nearly every comparison without a look at the box.
        let mut sorted: Vec<_> = self.shapes.iter().map(|shape| shape.center[0].to_bits()).zip(0u32..).collect();
        sorted.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| (key(a.1), a.1).cmp(&(key(b.1), b.1))));

        let mut places = vec![0; self.len()];
        for copies in sorted.chunk_by(|a, b| a.0 == b.0 && key(a.1) == key(b.1)) {
            copies.iter().for_each(|&(_, row)| places[row as usize] = copies[0].1);
        }
        let mut rows = Vec::new();
        for row in 0..self.len() {
            let lowest = places[row] as usize;
            places[row] = if lowest == row { rows.len() as u32 } else { places[lowest] };
            rows.extend((lowest == row).then_some(row as u32));
        }
        Distinct { boxes: self.select(&rows), rows, places }
    }
}

/// A row as a box, unless `is_valid` in `kernels/boxes.cuh` refuses it.
pub fn valid_shape<T: Copy + Into<f64>>(row: &[T; 7]) -> Option<OrientedBox> {
    let numbers = row.map(Into::into);
    let is_sound = numbers.iter().enumerate().all(|(column, &value)| box_number_fault(column, value).is_none());
    (is_sound && angle::within_range(numbers[6]) == numbers[6]).then(|| numbers.into())
}

impl Distinct {
    /// One value per row, from one per distinct box.
    pub fn spread<T: Copy>(&self, values: &[T]) -> impl Iterator<Item = T> {
        self.places.iter().map(|&place| values[place as usize])
    }
}
