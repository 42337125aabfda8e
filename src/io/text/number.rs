//! Numbers from text, straight into the type of their column.

use crate::cloud::Values;

/// Appends the number at the start of `text`, and gives its length.
#[inline]
pub fn push(values: &mut Values, text: &[u8]) -> Option<usize> {
    fn integer_as<T: TryFrom<i128>>(numbers: &mut Vec<T>, text: &[u8]) -> Option<usize> {
        let (number, len) = integer(text)?;
        numbers.push(number.try_into().ok()?);
        Some(len)
    }
    #[inline]
    fn float_as<T: fast_float2::FastFloat>(numbers: &mut Vec<T>, text: &[u8]) -> Option<usize> {
        let (number, len) = fast_float2::parse_partial(text).ok()?;
        numbers.push(number);
        Some(len)
    }
    match values {
        Values::F32(numbers) => float_as(numbers, text),
        Values::F64(numbers) => float_as(numbers, text),
        Values::U8(numbers) => integer_as(numbers, text),
        Values::I8(numbers) => integer_as(numbers, text),
        Values::U16(numbers) => integer_as(numbers, text),
        Values::I16(numbers) => integer_as(numbers, text),
        Values::U32(numbers) => integer_as(numbers, text),
        Values::I32(numbers) => integer_as(numbers, text),
        Values::U64(numbers) => integer_as(numbers, text),
        Values::I64(numbers) => integer_as(numbers, text),
    }
}

/// Appends the number that fills `cell`, if the column's type holds it. `255.0` is an integer too.
pub fn push_cell(values: &mut Values, cell: &[u8]) -> Option<()> {
    let cell = respell_non_finite(cell);
    if values.scalar().is_float() || whole(cell).is_some() {
        return (push(values, cell)? == cell.len()).then_some(());
    }
    let number = fast_float2::parse::<f64, _>(cell).ok().filter(|number| number.fract() == 0.0)?;
    push(values, (number as i128).to_string().as_bytes()).map(drop)
}

/// Appends `cell` to a column of unknown type, which starts as `i64` and widens as its cells demand.
pub fn push_widening(values: &mut Values, cell: &[u8]) -> Option<()> {
    match (&*values, whole(cell)) {
        (Values::I64(_), Some(number)) if i64::try_from(number).is_ok() => {}
        (Values::I64(_) | Values::U64(_), Some(number)) if u64::try_from(number).is_ok() => widen(values, true),
        _ => widen(values, false),
    }
    push_cell(values, cell)
}

/// Makes a column `u64` if that is wanted and holds its numbers, and `f64` otherwise.
pub fn widen(values: &mut Values, to_u64: bool) {
    match &*values {
        Values::F64(_) => {}
        Values::U64(_) if to_u64 => {}
        Values::I64(numbers) if to_u64 && numbers.iter().all(|&number| number >= 0) => {
            *values = Values::U64(numbers.iter().map(|&number| number as u64).collect());
        }
        _ => *values = Values::F64(values.to_f64()),
    }
}

/// Appends a packed color of type `f32`, which programs print either as that float or as the integer of its bits.
pub fn push_packed(values: &mut Values, cell: &[u8]) -> Option<()> {
    match (values, whole(cell).and_then(|bits| u32::try_from(bits).ok())) {
        (Values::F32(numbers), Some(bits)) => numbers.push(f32::from_bits(bits)),
        (values, _) => push_cell(values, cell)?,
    }
    Some(())
}

/// Whether a cell stands for a missing number.
pub fn is_missing(cell: &[u8]) -> bool {
    ["", "na", "n/a", "#n/a", "null", "none"].iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell))
}

fn whole(cell: &[u8]) -> Option<i128> {
    integer(cell).filter(|&(_, len)| len == cell.len()).map(|(number, _)| number)
}

#[inline]
fn integer(text: &[u8]) -> Option<(i128, usize)> {
    let sign = usize::from(matches!(text.first()?, b'-' | b'+'));
    let (mut number, mut len) = (0u64, sign);
    while let Some(digit @ b'0'..=b'9') = text.get(len) {
        number = number.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        len += 1;
    }
    (len > sign).then_some((if text[0] == b'-' { -i128::from(number) } else { number.into() }, len))
}

/// Microsoft's C library prints `-nan(ind)`, and once printed `1.#QNAN` and `-1.#INF`.
fn respell_non_finite(cell: &[u8]) -> &[u8] {
    match cell.strip_prefix(b"-").unwrap_or(cell) {
        [b'1', b'.', b'#', b'I', b'N', b'F', ..] if cell[0] == b'-' => b"-inf",
        [b'1', b'.', b'#', b'I', b'N', b'F', ..] => b"inf",
        [b'1', b'.', b'#', ..] | [b'n', b'a', b'n', b'(', .., b')'] => b"nan",
        _ => cell,
    }
}
