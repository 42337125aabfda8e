//! Binary rows of one size, to and from columns, a block at a time.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::column::{self, Column};
use super::limits::{cut_short, require_columns, require_memory, shortfall};
use super::source::{BLOCK, Source};
use crate::cloud::{Field, Scalar, Values, require_row_limit};
use crate::error::{Error, Result};

const _: () = assert!(cfg!(target_endian = "little"), "columns are copied to and from little-endian files");

/// Where each field lies in a row.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub slots: Vec<Slot>,
    /// Bytes per row, padding included.
    pub size: usize,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub name: String,
    pub scalar: Scalar,
    pub count: usize,
    pub offset: usize,
    pub big_endian: bool,
}

impl Slot {
    pub fn size(&self) -> usize {
        self.scalar.size() * self.count
    }
}

impl Layout {
    /// Adds a field at the end of the row.
    pub fn push(&mut self, name: &str, scalar: Scalar, count: usize, big_endian: bool) {
        self.slots.push(Slot { name: name.to_owned(), scalar, count, offset: self.size, big_endian });
        self.size += scalar.size() * count;
    }

    /// Reads `rows` rows from `offset` on, once it is sure that the file holds them.
    pub fn read(&self, source: &Source, offset: u64, rows: u64) -> Result<Vec<Field>> {
        require_row_limit(rows)?;
        let complete = source.after(offset).checked_div(self.size as u64).unwrap_or(rows);
        if complete < rows {
            return Err(shortfall(rows, complete, "rows"));
        }
        let mut fields = self.allocate(rows)?;
        let block_rows = (BLOCK / self.size.max(1)).max(1);
        let lengths = (0..rows as usize).step_by(block_rows).map(|first| block_rows.min(rows as usize - first));
        let blocks = self.split(&mut fields, lengths);
        let read_block = |buffer: &mut Vec<u8>, mut block: Block| {
            let start = offset + block.rows.start as u64 * self.size as u64;
            let bytes = source.bytes(start, block.rows.len() * self.size, buffer)?;
            self.scatter(bytes, &mut block, 0);
            source.advance(bytes.len());
            Ok(())
        };
        blocks.into_par_iter().with_min_len(4).try_for_each_init(Vec::new, read_block)?;
        Ok(fields)
    }

    /// Like [`Self::read`], for a file that holds each column whole before the next.
    pub fn read_by_column(&self, source: &Source, mut offset: u64, rows: u64) -> Result<Vec<Field>> {
        let (needed, present) =
            (rows * self.slots.iter().map(|slot| slot.size() as u64).sum::<u64>(), source.after(offset));
        if present < needed {
            return Err(cut_short(format_args!("it declares {needed} bytes of numbers and holds only {present}")));
        }
        let mut fields = self.allocate(rows)?;
        for (slot, field) in self.slots.iter().zip(&mut fields) {
            let column = field.values.as_bytes_mut();
            let read_block = |(index, block): (usize, &mut [u8])| {
                source.fill(offset + (index * BLOCK) as u64, block)?;
                if slot.big_endian {
                    swap_bytes(block, slot.scalar);
                }
                source.advance(block.len());
                Ok::<_, Error>(())
            };
            column.par_chunks_mut(BLOCK).enumerate().try_for_each(read_block)?;
            offset += column.len() as u64;
        }
        Ok(fields)
    }

    /// Zeroed fields for `rows` rows, if those are within the limits.
    pub fn allocate(&self, rows: u64) -> Result<Vec<Field>> {
        require_row_limit(rows)?;
        require_columns(self.slots.iter().map(|slot| slot.count as u64).sum())?;
        require_memory(rows, self.slots.iter().map(Slot::size).sum())?;
        let zeros = |slot: &Slot| Values::zeros(slot.scalar, rows as usize * slot.count);
        Ok(self.slots.iter().map(|slot| Field::with_count(&slot.name, slot.count, zeros(slot))).collect())
    }

    /// Cuts `fields` into runs of rows that threads can fill apart.
    pub fn split<'a>(&self, fields: &'a mut [Field], lengths: impl Iterator<Item = usize>) -> Vec<Block<'a>> {
        let mut rests: Vec<_> = fields.iter_mut().map(|field| field.values.as_bytes_mut()).collect();
        let mut end = 0;
        let block = |len: usize| {
            let cut = |(rest, slot): (&mut &'a mut [u8], &Slot)| rest.split_off_mut(..len * slot.size());
            end += len;
            Block { rows: end - len..end, columns: rests.iter_mut().zip(&self.slots).filter_map(cut).collect() }
        };
        lengths.map(block).collect()
    }

    /// Copies whole `rows` into `block`, from its row `first` on.
    pub fn scatter(&self, rows: &[u8], block: &mut Block, first: usize) {
        for (slot, column) in self.slots.iter().zip(&mut block.columns) {
            let column = &mut column[first * slot.size()..][..rows.len() / self.size * slot.size()];
            with_known_size(
                slot.size(),
                #[inline(always)]
                |size| {
                    for (item, row) in column.chunks_exact_mut(size).zip(rows.chunks_exact(self.size)) {
                        item.copy_from_slice(&row[slot.offset..][..size]);
                    }
                },
            );
            if slot.big_endian {
                swap_bytes(column, slot.scalar);
            }
        }
    }
}

/// Some rows of every field.
pub struct Block<'a> {
    pub rows: Range<usize>,
    columns: Vec<&'a mut [u8]>,
}

pub fn swap_bytes(numbers: &mut [u8], scalar: Scalar) {
    numbers.chunks_exact_mut(scalar.size()).for_each(<[u8]>::reverse);
}

/// Writes the columns row by row, little-endian and without padding.
pub fn write(out: &mut dyn Write, columns: &[Column]) -> io::Result<()> {
    let block_rows = BLOCK / columns.iter().map(Column::size).sum::<usize>().max(1);
    column::write_blocks(out, columns.first().map_or(0, Column::rows), block_rows, &|rows| interleave(columns, rows))
}

/// The bytes of `rows`.
pub fn interleave(columns: &[Column], rows: Range<usize>) -> Vec<u8> {
    let row_size = columns.iter().map(Column::size).sum();
    let (mut bytes, mut offset) = (vec![0; row_size * rows.len()], 0);
    for column in columns {
        let items = column.bytes(rows.clone());
        with_known_size(
            column.size(),
            #[inline(always)]
            |size| {
                for (row, item) in bytes.chunks_exact_mut(row_size).zip(items.chunks_exact(size)) {
                    row[offset..][..size].copy_from_slice(item);
                }
            },
        );
        offset += column.size();
    }
    bytes
}

/// Inlines `copy` for each usual size, where copying an item is then one move and not a call.
#[inline(always)]
fn with_known_size(size: usize, mut copy: impl FnMut(usize)) {
    match size {
        1 => copy(1),
        2 => copy(2),
        4 => copy(4),
        8 => copy(8),
        _ => copy(size),
    }
}
