//! Making a field's new rows from several old ones each, according to what the field means.

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::cloud::{Cloud, Field, Number, Scalar, Values, with_values};
use crate::error::Result;

/// Normals are meant to have unit length if none is further from it. Two decimals stay within this.
const UNIT_TOLERANCE: f64 = 0.02;
/// A mean of unit normals that is shorter than this has no direction.
const CANCELED: f64 = 1e-6;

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

/// What a field cannot tell by itself about how to mix it.
pub struct Roles<'a> {
    /// More categories.
    labeled: Vec<&'a Field>,
    normals: Option<[&'a Field; 3]>,
    /// The new normals, if the old ones have unit length. They are made when the first of the three is asked for.
    unit_normals: OnceLock<Option<Vec<[f64; 3]>>>,
}

impl<'a> Roles<'a> {
    /// The roles of the fields of `cloud`, of which `labels` names more categories.
    pub fn of(cloud: &'a Cloud, labels: &[String]) -> Result<Self> {
        let labeled = labels.iter().map(|name| cloud.require_field(name)).collect::<Result<_>>()?;
        Ok(Self { labeled, normals: cloud.normals(), unit_normals: OnceLock::new() })
    }

    fn is_category(&self, field: &Field) -> bool {
        field.is_category() || self.labeled.iter().any(|label| std::ptr::eq(*label, field))
    }
}

/// The warning for whole numbers that are averaged, though nothing says that they are measurements.
pub fn blend_warning(cloud: &Cloud, labels: &[String]) -> Option<String> {
    let roles = Roles::of(cloud, labels).ok()?;
    let varies = |values: &Values| (1..values.len()).any(|index| (values.f64_at(index) - values.f64_at(0)).abs() > 0.0);
    let is_doubtful = |field: &&Field| {
        (field.is_unknown() || cloud.metadata.possible_labels.contains(&field.name))
            && !roles.is_category(field)
            && field.is_whole()
            && varies(&field.values)
    };
    let names: Vec<_> = cloud.attributes().filter(is_doubtful).map(Field::name).collect();
    let is_guessed = names.iter().any(|name| cloud.metadata.possible_labels.iter().any(|guessed| guessed == name));
    let (list, option) = (names.join(", "), names.join(","));
    let other = if is_guessed { ", and otherwise confirm the guessed names with `columns`" } else { "" };
    (!names.is_empty()).then(|| {
        format!("the whole numbers in {list} were averaged; if they are classes, give `labels={option}`{other}")
    })
}

/// The field's new rows, in its own type. A row made of nothing is NaN, or 0 in an integer.
pub fn mix(field: &Field, roles: &Roles, mixer: &dyn Mixer) -> Field {
    let axis = roles.normals.and_then(|normals| normals.iter().position(|normal| std::ptr::eq(*normal, field)));
    let values = if roles.is_category(field) {
        choose(&field.values, field.count, mixer)
    } else if field.is_packed_color() {
        let mut packed = Values::zeros(field.values.scalar(), mixer.rows());
        let bytes = rounded(Scalar::U8, &average(&field.values.as_bytes().to_vec().into(), 4, mixer));
        packed.as_bytes_mut().copy_from_slice(bytes.as_bytes());
        packed
    } else if let Some(axis) = axis
        && let Some(normals) = roles.unit_normals.get_or_init(|| unit_normals(roles.normals?, mixer))
    {
        // Normals along the axes can be integers, and those between them cannot.
        let scalar = Some(field.values.scalar()).filter(|scalar| scalar.is_float()).unwrap_or(Scalar::F32);
        rounded(scalar, &normals.iter().map(|normal| normal[axis]).collect::<Vec<_>>())
    } else {
        rounded(field.values.scalar(), &average(&field.values, field.count, mixer))
    };
    Field::with_count(&field.name, field.count, values)
}

/// The mean normals at unit length, if the old ones have it. Zero or NaN stands for a normal that is unknown.
fn unit_normals(fields: [&Field; 3], mixer: &dyn Mixer) -> Option<Vec<[f64; 3]>> {
    let old = |row: usize| fields.map(|field| field.values.f64_at(row));
    let length = |[x, y, z]: [f64; 3]| (x * x + y * y + z * z).sqrt();
    let lengths = (0..fields[0].values.len()).into_par_iter().with_min_len(1 << 14).map(|row| length(old(row)));
    let slack = lengths.filter(|&length| length > 0.0).map(|length| (length - 1.0).abs()).reduce(|| 0.0, f64::max);
    if slack > UNIT_TOLERANCE {
        return None;
    }
    let means = fields.map(|field| average(&field.values, 1, mixer));
    let unit = |row: usize| {
        let mean = [0, 1, 2].map(|axis| means[axis][row]);
        match length(mean) {
            // A normal that was only carried over keeps its digits.
            length if length.is_nan() || (length - 1.0).abs() <= slack => mean,
            length if length > CANCELED => mean.map(|part| part / length),
            // The two sides of a thin wall.
            _ => {
                let first = Channel { values: &fields[0].values, count: 1, first: 0 };
                mixer.representative(row, first).map_or(mean, |source| old(source as usize))
            }
        }
    };
    Some((0..mixer.rows()).into_par_iter().with_min_len(1 << 10).map(unit).collect())
}

/// A number of every new row's every channel.
fn each<T: Send>(values: &Values, count: usize, rows: usize, make: impl Fn(usize, Channel) -> T + Sync) -> Vec<T> {
    let numbers = (0..rows * count).into_par_iter().with_min_len(1 << 10);
    numbers.map(|index| make(index / count, Channel { values, count, first: index % count })).collect()
}

/// The means of the numbers that are there: NaN is no data.
fn average(values: &Values, count: usize, mixer: &dyn Mixer) -> Vec<f64> {
    let plain = |values: &Values| each(values, count, mixer.rows(), |row, channel| mixer.average(row, channel));
    let mut means = plain(values);
    if values.scalar().is_float() && means.iter().any(|mean| mean.is_nan()) {
        let mean_of = |number: fn(f64) -> f64| plain(&Vec::from_iter(values.to_f64().into_iter().map(number)).into());
        let sums = mean_of(|number| if number.is_nan() { 0.0 } else { number });
        let shares = mean_of(|number| if number.is_nan() { 0.0 } else { 1.0 });
        for ((mean, sum), share) in means.iter_mut().zip(sums).zip(shares).filter(|((mean, _), _)| mean.is_nan()) {
            *mean = sum / share;
        }
    }
    means
}

fn rounded(scalar: Scalar, means: &[f64]) -> Values {
    let mut mixed = Values::zeros(scalar, 0);
    with_values!(&mut mixed, numbers => extend_rounded(numbers, means));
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
