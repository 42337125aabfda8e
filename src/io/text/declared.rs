//! The rows of ASCII PLY and PCD, whose header declares their number and their types.

use super::blocks;
use super::dialect::Dialect;
use super::preamble::lines;
use super::rows::{Cell, Schema};
use crate::cloud::{Field, Scalar, Values, require_row_limit};
use crate::error::Result;
use crate::io::Decimal;
use crate::io::limits::{MAX_HEADER, cut_short, damaged, require_columns, require_memory, shortfall};
use crate::io::numeric::{NOTICEABLE, survives_f32};
use crate::io::reader::Reader;
use crate::io::records::Layout;
use crate::io::source::Source;

/// The decimal mark and the digits are judged on so many bytes.
const SAMPLE_BYTES: usize = 1 << 12;

/// Reads the `rows` lines that a header declares, and gives the offset after them. A field named `_` is padding.
pub fn read_declared(
    source: &Source,
    offset: u64,
    rows: u64,
    layout: &Layout,
    decimal: Option<Decimal>,
    warnings: &mut Vec<String>,
) -> Result<(Vec<Field>, u64)> {
    require_row_limit(rows)?;
    require_columns(layout.slots.iter().map(|slot| slot.count as u64).sum())?;
    let (mut cells, mut fields) = (Vec::new(), Vec::new());
    for slot in &layout.slots {
        let field = Field::with_count(&slot.name, slot.count, Values::zeros(slot.scalar, 0));
        let cell = if field.is_packed_color() && slot.scalar == Scalar::F32 { Cell::PackedColor } else { Cell::Typed };
        cells.extend(std::iter::repeat_n(cell(fields.len()), slot.count));
        fields.push(field);
    }
    // A number takes at least a digit and a separator.
    let room = (source.after(offset) + 1) / (2 * cells.len().max(1) as u64);
    if rows > room {
        // A first row of too few values tells more than the count does.
        let first =
            Reader::new(source, offset).line(MAX_HEADER)?.map(|line| (line.len(), Dialect::BLANK.cells(line).count()));
        return Err(match first {
            Some((len, values)) if (1..cells.len()).contains(&values) && source.after(offset) > len as u64 => {
                damaged(format_args!("its first row has {values} values where its header declares {}", cells.len()))
            }
            _ => cut_short(format_args!("it declares {rows} rows and has room for at most {room}")),
        });
    }
    require_memory(rows, layout.size)?;
    let mut buffer = Vec::new();
    let sample = source.bytes(offset, SAMPLE_BYTES, &mut buffer)?;
    // Some exporters print numbers as their user's language does.
    let decimal = match (sample.contains(&b'.'), sample.contains(&b',')) {
        (true, false) => Decimal::Point,
        (false, true) => decimal.unwrap_or(Decimal::Comma),
        _ => decimal.unwrap_or(Decimal::Point),
    };
    let dialect = Dialect { decimal, ..Dialect::BLANK };
    let schema = Schema::plain(dialect, cells, fields);
    let body = blocks::read(source, offset, &schema, Some(rows))?;
    if body.rows < rows {
        return Err(shortfall(rows, body.rows, "rows"));
    }
    warnings.extend(rounding_warning(&sample[..sample.len().min((body.end - offset) as usize)], &schema));
    Ok((body.fields, body.end))
}

/// Exporters declare map coordinates and times as `float`, and then print more digits than that holds.
fn rounding_warning(sample: &[u8], Schema { dialect, cells, fields, .. }: &Schema) -> Option<String> {
    let whole_lines = &sample[..memchr::memrchr2(b'\n', b'\r', sample).unwrap_or(sample.len())];
    lines(whole_lines).flat_map(|(_, line)| dialect.cells(line).zip(cells)).find_map(|(text, cell)| {
        let Cell::Typed(field) = *cell else { return None };
        let Field { name, values, .. } = &fields[field];
        let number = dialect.number(text).filter(|_| values.scalar() == Scalar::F32)?;
        let rounded = f64::from(number as f32);
        ((rounded - number).abs() > NOTICEABLE && !survives_f32(number)).then(|| {
            format!("its header declares {name} as f32, which rounds {number:?} to {rounded:?}; declare it as double")
        })
    })
}
