//! Making a field's new rows from several old ones each, according to what the field means.

use rayon::prelude::*;

use crate::cloud::{Cloud, Field, Number, Values, with_values};
use crate::error::Result;

/// One number of each old row.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub values: &'a Values,
    count: usize,
    first: usize,
}

impl Channel<'_> {
    pub fn index(&self, row: u32) -> usize {
        row as usize * self.count + self.first
    }

    pub fn at(&self, row: u32) -> f64 {
        self.values.f64_at(self.index(row))
    }
}

/// How old rows make up each new one.
pub trait Mixer: Sync {
    /// The number of new rows.
    fn rows(&self) -> usize;
    /// A measurement of new row `row`.
    fn average(&self, row: usize, channel: Channel) -> f64;
    /// The old row whose category new row `row` takes, if there is one.
    fn representative(&self, row: usize, channel: Channel) -> Option<u32>;
}

/// The fields of `cloud` that `labels` names as categories.
pub fn labeled<'a>(cloud: &'a Cloud, labels: &[String]) -> Result<Vec<&'a Field>> {
    labels.iter().map(|name| cloud.require_field(name)).collect()
}

/// The field's new rows, in its own type. A row made of nothing is NaN, or 0 in an integer.
pub fn mix(field: &Field, labeled: &[&Field], mixer: &dyn Mixer) -> Field {
    let values = if field.is_category() || labeled.iter().any(|label| std::ptr::eq(*label, field)) {
        choose(&field.values, field.count, mixer)
    } else if field.is_packed_color() {
        let mut packed = Values::zeros(field.values.scalar(), mixer.rows());
        let bytes = average(&field.values.as_bytes().to_vec().into(), 4, mixer);
        packed.as_bytes_mut().copy_from_slice(bytes.as_bytes());
        packed
    } else {
        average(&field.values, field.count, mixer)
    };
    Field::with_count(&field.name, field.count, values)
}

/// A number of every new row's every channel.
fn each<T: Send>(values: &Values, count: usize, rows: usize, make: impl Fn(usize, Channel) -> T + Sync) -> Vec<T> {
    let numbers = (0..rows * count).into_par_iter().with_min_len(1 << 10);
    numbers.map(|index| make(index / count, Channel { values, count, first: index % count })).collect()
}

fn average(values: &Values, count: usize, mixer: &dyn Mixer) -> Values {
    let means = each(values, count, mixer.rows(), |row, channel| mixer.average(row, channel));
    let mut mixed = Values::zeros(values.scalar(), 0);
    with_values!(&mut mixed, numbers => extend_rounded(numbers, &means));
    mixed
}

fn extend_rounded<T: Number>(numbers: &mut Vec<T>, means: &[f64]) {
    // Processors disagree on the bits of a NaN that they compute.
    numbers.extend(means.iter().map(|&mean| T::from_f64(if mean.is_nan() { f64::NAN } else { mean })));
}

fn choose(values: &Values, count: usize, mixer: &dyn Mixer) -> Values {
    fn copy<T: Number>(numbers: &[T], chosen: &[Option<usize>]) -> Vec<T> {
        chosen.iter().map(|index| index.map_or(T::from_f64(f64::NAN), |index| numbers[index])).collect()
    }
    let chosen =
        each(values, count, mixer.rows(), |row, channel| Some(channel.index(mixer.representative(row, channel)?)));
    with_values!(values, numbers => copy(numbers, &chosen).into())
}
