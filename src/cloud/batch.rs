//! Clouds of different sizes, packed so that they can share a launch.

use std::borrow::Cow;
use std::ops::Range;

use super::require_row_limit;
use crate::error::{Error, Result};
use crate::geom::Point;

/// Several clouds' points end to end, with the offset at which each begins. One cloud is a batch of one.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    points: Cow<'a, [Point]>,
    offsets: Vec<usize>,
}

impl<'a> Batch<'a> {
    /// Borrows packed points. Cloud `i` is `points[offsets[i]..offsets[i + 1]]`.
    pub fn new(points: &'a [Point], offsets: &[usize]) -> Result<Self> {
        require_row_limit(points.len() as u64)?;
        if offsets.first() != Some(&0) || offsets.last() != Some(&points.len()) || !offsets.is_sorted() {
            let hint = format!("give offsets that rise from 0 to {}", points.len());
            return Err(Error::input("the offsets do not cover the points", hint));
        }
        Ok(Self { points: points.into(), offsets: offsets.to_vec() })
    }

    /// Borrows one cloud.
    pub fn single(points: &'a [Point]) -> Result<Self> {
        Self::new(points, &[0, points.len()])
    }

    /// Copies separate clouds into one batch.
    pub fn pack(clouds: &[impl AsRef<[Point]>]) -> Result<Self> {
        let mut offsets = vec![0];
        for cloud in clouds {
            offsets.push(offsets[offsets.len() - 1] + cloud.as_ref().len());
        }
        require_row_limit(offsets[clouds.len()] as u64)?;
        Ok(Self {
            points: crate::parallel::concat(&clouds.iter().map(AsRef::as_ref).collect::<Vec<_>>()).into(),
            offsets,
        })
    }

    /// The number of clouds.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no clouds.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every point of every cloud.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// Where each cloud begins, and where the last one ends.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// Each cloud's points.
    pub fn clouds(&self) -> impl ExactSizeIterator<Item = &[Point]> {
        (0..self.len()).map(|index| self.cloud(index))
    }

    /// Refuses a second batch that does not have a cloud for each of these.
    pub(crate) fn require_pair(&self, other: &Batch) -> Result<()> {
        if self.len() == other.len() {
            return Ok(());
        }
        let cause = format!("one batch has {} clouds and the other {}", self.len(), other.len());
        Err(Error::input(cause, "give both the same number"))
    }

    /// The offsets that these clouds would have as a batch of their own.
    pub(crate) fn offsets_within(&self, clouds: Range<usize>) -> Vec<usize> {
        self.offsets[clouds.start..=clouds.end].iter().map(|offset| offset - self.offsets[clouds.start]).collect()
    }

    /// The points of several clouds, as a range of all points.
    pub(crate) fn span_of(&self, clouds: &Range<usize>) -> Range<usize> {
        self.offsets[clouds.start]..self.offsets[clouds.end]
    }

    pub(crate) fn cloud(&self, index: usize) -> &[Point] {
        &self.points[self.span(index)]
    }

    pub(crate) fn span(&self, index: usize) -> Range<usize> {
        self.offsets[index]..self.offsets[index + 1]
    }
}

/// The last of a batch's offsets, if they are valid.
pub fn total_of(offsets: &[usize]) -> Result<usize> {
    match offsets {
        [0, ..] if offsets.is_sorted() => Ok(offsets[offsets.len() - 1]),
        _ => Err(Error::input("the offsets do not rise from 0", "give each cloud's start, and then the total")),
    }
}
