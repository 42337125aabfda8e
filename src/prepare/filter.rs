//! Tests that each row passes or fails by itself. Each takes the rows that are left, and returns those that pass.
//!
//! A bound is rounded to the type of its field, as NumPy does, so that the `f32` written as 0.1 equals 0.1.

use std::cmp::Ordering;
use std::str::FromStr;

use rayon::prelude::*;

use crate::cloud::{Cloud, Scalar, Values};
use crate::error::{Error, Result};
use crate::geom::Camera;

/// The rows whose coordinates are finite.
pub fn finite(cloud: &Cloud) -> Vec<u32> {
    let all = Vec::from_iter(0..cloud.len() as u32);
    if cloud.finite_count() == cloud.len() { all } else { passing(&all, |row| cloud.is_finite(row)) }
}

/// The rows in the box between two corners, faces included.
pub fn in_range(cloud: &Cloud, rows: &[u32], corners: [[f64; 3]; 2]) -> Vec<u32> {
    let axes = cloud.coordinates().map(|field| &field.values);
    let spans = [0, 1, 2].map(|axis| rounded(corners[0][axis], axes[axis])..=rounded(corners[1][axis], axes[axis]));
    passing(rows, |row| spans.iter().zip(axes).all(|(span, values)| span.contains(&values.f64_at(row))))
}

/// The rows that land in the image of `camera`, nearer than `max_depth`.
pub fn in_camera(cloud: &Cloud, rows: &[u32], camera: &Camera, max_depth: f64) -> Vec<u32> {
    let [across, down] = camera.size().map(|side| 0.0..f64::from(side));
    passing(rows, |row| {
        let [u, v, depth] = camera.project(cloud.point(row));
        depth > 0.0 && depth < max_depth && across.contains(&u) && down.contains(&v)
    })
}

/// A comparison of a field with numbers, such as `intensity >= 0.2` or `classification = 2,6`.
#[derive(Clone, Debug)]
pub struct Condition {
    field: String,
    operator: Operator,
    bounds: Vec<Bound>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// The longer spellings come first.
const OPERATORS: [(&str, Operator); 7] = [
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

#[derive(Clone, Copy, Debug)]
struct Bound {
    number: f64,
    /// Times in nanoseconds have more digits than `f64`.
    whole: Option<i128>,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: String| {
            Error::usage(
                cause,
                "write FIELD OP VALUE in quotes, as in 'z < 2.5' or 'label = 2,6', with = != < <= > or >=",
            )
        };
        let (field, rest) = text.split_at(text.find(['=', '!', '<', '>']).unwrap_or(text.len()));
        let found = OPERATORS.iter().find_map(|&(sign, operator)| Some((operator, rest.strip_prefix(sign)?)));
        let Some((operator, list)) = found.filter(|_| !field.trim().is_empty()) else {
            return Err(refuse("it lacks a field or an operator".into()));
        };
        let bound = |word: &str| match word.parse() {
            Ok(number) => Ok(Bound { number, whole: word.parse().ok() }),
            Err(_) => Err(refuse(format!("{word:?} is not a number"))),
        };
        let bounds = list.split(',').map(str::trim).map(bound).collect::<Result<Vec<_>>>()?;
        if !matches!(operator, Operator::Equal | Operator::Unequal) && (bounds.len() > 1 || bounds[0].number.is_nan()) {
            return Err(refuse("only = and != take a list, or nan".into()));
        }
        Ok(Self { field: field.trim().to_owned(), operator, bounds })
    }
}

impl Condition {
    /// The name of the field.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// The rows that meet it. NaN equals `nan`, and is neither above nor below anything.
    pub fn rows(&self, cloud: &Cloud, rows: &[u32]) -> Result<Vec<u32>> {
        let field = cloud.require_field(&self.field)?;
        if field.count > 1 {
            let cause = format!("has {} numbers a row in {:?}", field.count, field.name);
            return Err(Error::input(cause, "compare a field that has one"));
        }
        let values = &field.values;
        let bounds: Vec<_> = self.bounds.iter().map(|bound| (rounded(bound.number, values), bound.whole)).collect();
        let compare = |row: usize, &(number, whole): &(f64, Option<i128>)| match (values, whole) {
            (Values::I64(own), Some(whole)) => Some(i128::from(own[row]).cmp(&whole)),
            (Values::U64(own), Some(whole)) => Some(i128::from(own[row]).cmp(&whole)),
            _ if number.is_nan() => values.f64_at(row).is_nan().then_some(Ordering::Equal),
            _ => values.f64_at(row).partial_cmp(&number),
        };
        let is = |row, test: fn(Ordering) -> bool| bounds.iter().any(|bound| compare(row, bound).is_some_and(test));
        Ok(passing(rows, |row| match self.operator {
            Operator::Equal => is(row, Ordering::is_eq),
            Operator::Unequal => !is(row, Ordering::is_eq),
            Operator::Less => is(row, Ordering::is_lt),
            Operator::AtMost => is(row, Ordering::is_le),
            Operator::Greater => is(row, Ordering::is_gt),
            Operator::AtLeast => is(row, Ordering::is_ge),
        }))
    }
}

fn rounded(bound: f64, values: &Values) -> f64 {
    if values.scalar() == Scalar::F32 { f64::from(bound as f32) } else { bound }
}

fn passing(rows: &[u32], test: impl Fn(usize) -> bool + Sync) -> Vec<u32> {
    rows.par_iter().copied().with_min_len(1 << 14).filter(|&row| test(row as usize)).collect()
}
