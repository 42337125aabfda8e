//! Gathering clouds into a stack.

use std::collections::BTreeSet;
use std::path::Path;

use super::POINTS;
use crate::cloud::{Cloud, Scalar};
use crate::error::{Error, Result};
use crate::io::loss::two_digits;
use crate::io::numeric::NOTICEABLE;
use crate::io::reading::usual_name;
use crate::io::{Format, atomic, npy, npz, rename, split_name};
use crate::memory;
use crate::words::{count, counted};

/// Clouds on their way into an array of `f32`.
#[derive(Default)]
pub struct Stack {
    numbers: Vec<f32>,
    rows: usize,
    names: Vec<String>,
    fields: Vec<String>,
}

impl Stack {
    /// Adds one of `total` clouds, whose `name` is a relative path with `/`. Returns warnings about it.
    pub fn push(&mut self, name: &str, cloud: &Cloud, total: usize) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let mut columns = rename::columns(cloud, Format::Npy, &mut warnings);
        rename::coordinates_first(cloud, &mut columns);
        let fields: Vec<_> = columns.iter().flat_map(|column| column.names()).collect();
        match self.names.first() {
            Some(first) => self.require_alike(first, cloud.len(), &fields)?,
            None if cloud.is_empty() => return Err(Error::input("has no points", "leave it out")),
            None => {
                let numbers = total as u128 * cloud.len() as u128 * fields.len() as u128;
                memory::require(4 * numbers, "the stack", "stack fewer or smaller clouds")?;
                self.numbers.reserve_exact(numbers as usize);
                (self.rows, self.fields) = (cloud.len(), fields);
            }
        }
        for column in &mut columns {
            column.stored = Scalar::F32;
            let error = column.rounding();
            warnings.extend((error > NOTICEABLE).then(|| {
                format!(
                    "f32 rounds {} by up to {}; bring such numbers nearer zero first",
                    column.name,
                    two_digits(error)
                )
            }));
        }
        let lost = cloud.len() - cloud.finite_count();
        warnings.extend((lost > 0).then(|| format!("{lost} of {} points are not finite, and are kept", cloud.len())));
        for row in 0..self.rows {
            for column in &columns {
                let places = row * column.count..(row + 1) * column.count;
                self.numbers.extend(places.map(|place| column.values.f64_at(place) as f32));
            }
        }
        self.names.push(name.to_owned());
        Ok(warnings)
    }

    fn require_alike(&self, first: &str, rows: usize, fields: &[String]) -> Result<()> {
        if rows != self.rows {
            let cause = format!("has {}, and {first} has {}", counted(rows, "point"), count(self.rows));
            return Err(Error::input(cause, "sample every cloud to one size first, with padding for the smaller ones"));
        }
        if !fields.iter().map(|name| usual_name(name)).eq(self.fields.iter().map(|name| usual_name(name))) {
            let cause = format!("has the fields {}, and {first} has {}", fields.join(","), self.fields.join(","));
            return Err(Error::input(
                cause,
                "stack clouds of one kind; `columns` names the fields of files that do not",
            ));
        }
        Ok(())
    }

    /// Clouds, points and columns.
    pub fn shape(&self) -> [usize; 3] {
        [self.names.len(), self.rows, self.fields.len()]
    }

    /// A name for each column.
    pub fn fields(&self) -> &[String] {
        &self.fields
    }

    /// The first folders of the names, sorted.
    pub fn classes(&self) -> Vec<&str> {
        self.names.iter().filter_map(|name| class_of(name)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Each cloud's place among the classes, or -1 if it is in no folder.
    pub fn labels(&self) -> Vec<i64> {
        let classes = self.classes();
        let place = |name: &String| classes.binary_search(&class_of(name)?).ok();
        self.names.iter().map(|name| place(name).map_or(-1, |place| place as i64)).collect()
    }

    /// Writes the points alone to `.npy`, and every array to any other name.
    pub fn write(&self, path: &Path) -> Result<()> {
        if split_name(path).1.eq_ignore_ascii_case("npy") {
            return atomic::write(path, |out| npy::write_array(out, &self.shape(), &self.numbers));
        }
        npz::write(path, |archive| {
            npy::write_array(archive.array(POINTS)?, &self.shape(), &self.numbers)?;
            npy::write_words(archive.array("names")?, &self.names)?;
            npy::write_words(archive.array("classes")?, &self.classes())?;
            npy::write_array(archive.array("labels")?, &[self.names.len()], &self.labels())?;
            npy::write_words(archive.array("fields")?, &self.fields)
        })
    }
}

fn class_of(name: &str) -> Option<&str> {
    Some(name.split_once('/')?.0)
}
