//! Looking at a column's numbers, and changing their type.

use std::ops::Range;

use crate::cloud::{Number, Scalar, Values, with_values};

/// Rounding matters from here on: a millimeter, in meters.
pub const NOTICEABLE: f64 = 1e-3;

/// Every number as the nearest `f64`.
pub fn numbers(values: &Values) -> impl Iterator<Item = f64> + Clone {
    (0..values.len()).map(|index| values.f64_at(index))
}

/// The numbers in `range` as the nearest ones of another type.
pub fn convert(values: &Values, range: Range<usize>, scalar: Scalar) -> Values {
    collect(scalar, range.len(), &|index| values.f64_at(range.start + index))
}

/// `len` numbers of type `scalar`, each the nearest to what `number` gives for its index.
pub fn collect(scalar: Scalar, len: usize, number: &dyn Fn(usize) -> f64) -> Values {
    let mut values = Values::zeros(scalar, len);
    with_values!(&mut values, numbers => {
        numbers.iter_mut().enumerate().for_each(|(index, out)| *out = Number::from_f64(number(index)));
    });
    values
}

/// `values` in the narrowest integer type that holds them, if they are integers and 32 bits are enough.
pub fn narrowed(values: &Values) -> Option<Values> {
    let (low, high) = numbers(values).fold((0.0, 0.0), |(low, high), n| (n.min(low), n.max(high)));
    let types = [
        (Scalar::U8, 0.0, 255.0),
        (Scalar::U16, 0.0, 65535.0),
        (Scalar::I16, -32768.0, 32767.0),
        (Scalar::I32, i32::MIN.into(), i32::MAX.into()),
        (Scalar::U32, 0.0, u32::MAX.into()),
    ];
    let (scalar, ..) = types.into_iter().find(|&(_, min, max)| min <= low && high <= max)?;
    Some(convert(values, 0..values.len(), scalar))
}

/// The type with this letter (`f`, `i` or `u`, in either case) and this size in bytes.
pub fn scalar_of(letter: char, size: usize) -> Option<Scalar> {
    use Scalar::*;
    let is_it = |scalar: &Scalar| scalar.name().starts_with(letter.to_ascii_lowercase()) && scalar.size() == size;
    [F32, F64, U8, I8, U16, I16, U32, I32, U64, I64].into_iter().find(is_it)
}

/// Whether every number is a whole one from `min` to `max`.
pub fn is_whole_within(values: &Values, min: f64, max: f64) -> bool {
    numbers(values).all(|number| (min..=max).contains(&number) && number == number as i64 as f64)
}

/// Whether the nearest `f32`, printed with as many digits as `number` has, shows the same digits.
pub fn survives_f32(number: f64) -> bool {
    let rounded = f64::from(number as f32);
    if rounded == number || !number.is_finite() {
        return true;
    }
    // From six significant digits to fifteen.
    let first = libm::exp10(5.0 - libm::log10(number.abs()).floor());
    let mut scales = std::iter::successors(Some(first), |scale| Some(scale * 10.0)).take(10);
    let is_whole = |scaled: f64| (scaled - scaled.round()).abs() <= 8.0 * f64::EPSILON * scaled.abs();
    scales.find(|scale| is_whole(number * scale)).is_some_and(|scale| (rounded - number).abs() * scale <= 0.500_001)
}
