//! Writing arrays in C order.

use std::io::{self, Write};

use super::header;
use crate::cloud::{Field, NO_ROW, Number, Scalar, Values};
use crate::io::column::Column;
use crate::io::records;

/// Writes only the header. The caller follows it with the little-endian bytes of the whole `shape`.
pub fn write_header(out: &mut dyn Write, scalar: Scalar, shape: &[usize]) -> io::Result<()> {
    header::write(out, &header::descr(scalar), shape)
}

pub fn write_array<T: Number>(out: &mut dyn Write, shape: &[usize], numbers: &[T]) -> io::Result<()>
where
    Vec<T>: Into<Values>,
{
    debug_assert_eq!(shape.iter().product::<usize>(), numbers.len());
    write_header(out, Vec::<T>::new().into().scalar(), shape)?;
    out.write_all(bytemuck::cast_slice(numbers))
}

/// Writes row numbers as `int64`, with -1 for [`NO_ROW`].
pub fn write_indices(out: &mut dyn Write, shape: &[usize], rows: &[u32]) -> io::Result<()> {
    debug_assert_eq!(shape.iter().product::<usize>(), rows.len());
    write_header(out, Scalar::I64, shape)?;
    rows.chunks(1 << 15).try_for_each(|rows| {
        let wide: Vec<i64> = rows.iter().map(|&row| if row == NO_ROW { -1 } else { row.into() }).collect();
        out.write_all(bytemuck::cast_slice(&wide))
    })
}

/// Writes a structured array with one member for each field.
pub fn write_structured(out: &mut dyn Write, fields: &[Field]) -> io::Result<()> {
    let columns: Vec<_> = fields.iter().map(Column::from).collect();
    let member = |column: &Column| {
        let name = column.name.replace('\\', "\\\\").replace('\'', "\\'").replace(char::is_control, " ");
        let shape = if column.count == 1 { String::new() } else { format!(", ({},)", column.count) };
        format!("('{name}', {}{shape})", header::descr(column.stored))
    };
    let descr = format!("[{}]", columns.iter().map(member).collect::<Vec<_>>().join(", "));
    header::write(out, &descr, &[columns.first().map_or(0, Column::rows)])?;
    records::write(out, &columns)
}
