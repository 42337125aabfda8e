//! Names for the values of a category.

use std::collections::BTreeMap;

use super::{Cloud, Field, plain_name};

/// The standard classes of ASPRS LAS 1.4, from 0. 8 and 12 are as versions before 1.4 had them.
const LAS_CLASSES: [&str; 23] = [
    "never classified",
    "unclassified",
    "ground",
    "low vegetation",
    "medium vegetation",
    "high vegetation",
    "building",
    "low noise",
    "key point",
    "water",
    "rail",
    "road surface",
    "overlap",
    "wire guard",
    "wire conductor",
    "transmission tower",
    "wire connector",
    "bridge deck",
    "high noise",
    "overhead structure",
    "ignored ground",
    "snow",
    "temporal exclusion",
];

/// What the numbers of a category, or the numeric labels of boxes, stand for.
///
/// ```
/// let names = pcproc::ClassNames::new([(10, "car"), (40, "road")]);
/// assert_eq!((names.name(40), names.name(41)), (Some("road"), None));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClassNames(BTreeMap<i64, String>);

impl ClassNames {
    /// Of two names for one value, the later counts.
    pub fn new(names: impl IntoIterator<Item = (i64, impl Into<String>)>) -> Self {
        Self(names.into_iter().map(|(value, name)| (value, name.into())).collect())
    }

    /// The name of `value`, if it has one.
    pub fn name(&self, value: i64) -> Option<&str> {
        self.0.get(&value).map(String::as_str)
    }

    /// The name of `value`, or else its digits.
    pub(crate) fn text(&self, value: i64) -> String {
        self.name(value).map_or_else(|| value.to_string(), String::from)
    }

    /// `label`, or its name if it is a number that has one.
    pub(crate) fn spell<'a>(&'a self, label: &'a str) -> &'a str {
        Self::number_in(label).and_then(|value| self.name(value)).unwrap_or(label)
    }

    /// The lowest value with this name, whatever its letter case and punctuation.
    pub(crate) fn value(&self, name: &str) -> Option<i64> {
        let name = plain_name(name);
        self.0.iter().find(|(_, known)| plain_name(known) == name).map(|(&value, _)| value)
    }

    /// The whole number that `label` is, also as `3.0`.
    pub(crate) fn number_in(label: &str) -> Option<i64> {
        label.trim().parse().ok().or_else(|| {
            let number: f64 = label.trim().parse().ok()?;
            (number.fract() == 0.0).then_some(number as i64)
        })
    }

    /// These names, or if there are none, those that `field` of `cloud` has by a standard.
    pub(crate) fn or_standard(&self, cloud: &Cloud, field: &Field) -> Self {
        // The fields of a LAS file keep their names in any other format.
        let is_from_las = cloud.metadata.las.is_some() || cloud.named(&["numberofreturns"]).is_some();
        if self.0.is_empty() && is_from_las && plain_name(&field.name) == "classification" {
            Self::new((0..).zip(LAS_CLASSES))
        } else {
            self.clone()
        }
    }
}
