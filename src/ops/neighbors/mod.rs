//! The exact neighbor search behind grouping, interpolation and comparison.

pub mod cpu;
pub mod cuda;
mod method;
mod nearby;
pub mod out_of_core;
mod packets;
mod resident;
mod sets;
pub mod slices;
mod traversal;

pub use resident::ResidentNeighbors;

use super::chunks::split;
use crate::error::{Error, Result, require_positive};
use crate::memory::zeroed;

/// The most neighbors that a search may ask for.
pub const MAX_K: usize = 1024;

/// Which of the points within a radius are kept, and in what order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// The nearest, nearest first.
    Nearest,
    /// The lowest rows, ascending, as in PointNet++.
    Row,
}

/// What to find around each query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Search {
    /// The most neighbors to keep, from 1 to 1,024.
    pub k: usize,
    /// Only points closer than this count.
    pub radius: Option<f32>,
    /// Which of them are kept.
    pub order: Order,
    /// Whether a short list is filled with its first member.
    pub pad: bool,
}

impl Search {
    /// kNN: the `k` nearest points.
    pub fn nearest(k: usize) -> Self {
        Self { k, radius: None, order: Order::Nearest, pad: false }
    }

    /// PointNet++'s ball query: the `k` lowest rows within `radius`, padded with the first.
    pub fn ball(k: usize, radius: f32) -> Self {
        Self { k, radius: Some(radius), order: Order::Row, pad: true }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if !(1..=MAX_K).contains(&self.k) {
            return Err(Error::usage(format!("k is {}", self.k), format!("ask for 1 to {MAX_K} neighbors")));
        }
        match (self.radius, self.order) {
            (Some(radius), _) => require_positive("radius", radius.into()),
            (None, Order::Row) => Err(Error::usage("row order has no meaning without a radius", "give one")),
            (None, Order::Nearest) => Ok(()),
        }
    }

    /// The two halves of the key that every real neighbor's is below, where a half is at most `largest`.
    fn limit(&self, largest: u32) -> (u32, u32) {
        match (self.order, self.radius) {
            (Order::Row, _) => (largest, 0),
            (Order::Nearest, Some(_)) => (self.radius_squared().to_bits(), 0),
            (Order::Nearest, None) => (f32::INFINITY.to_bits(), largest),
        }
    }

    fn radius_squared(&self) -> f32 {
        self.radius.map_or(f32::INFINITY, |radius| radius * radius)
    }
}

/// `k` rows and distances for each query, and how many of them are real.
pub struct Neighbors {
    pub rows: Vec<u32>,
    pub distances: Vec<f32>,
    pub counts: Vec<u32>,
}

impl Neighbors {
    pub fn bytes_per_query(k: usize) -> usize {
        8 * k + 4
    }

    /// Unpacks a batch's results into each cloud's own.
    pub fn split(self, offsets: &[usize], k: usize) -> impl Iterator<Item = Self> {
        let parts = split(self.rows, offsets, k).into_iter().zip(split(self.distances, offsets, k));
        parts.zip(split(self.counts, offsets, 1)).map(|((rows, distances), counts)| Self { rows, distances, counts })
    }

    pub fn zeros(queries: usize, k: usize) -> Self {
        Self { rows: zeroed(queries * k), distances: zeroed(queries * k), counts: zeroed(queries) }
    }
}
