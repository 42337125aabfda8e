//! Pose files: a 4x4 matrix as text or NPY.

use std::path::Path;

use super::source::{Source, read_small};
use super::text::Table;
use super::{decode, npy};
use crate::error::{Error, Result};

/// A pose takes a few hundred bytes.
const LARGEST_FILE: u64 = 1 << 16;
/// About a million poses.
const LARGEST_TRAJECTORY: u64 = 1 << 28;
const HINT: &str = "give one 4x4 matrix, or its top three rows, as four numbers to a line or all on one line";

/// Reads the rows of a matrix for [`Camera::with_pose`](crate::Camera::with_pose).
///
/// The file is NPY or text, and holds 4x4 or 3x4 numbers, in rows or on one line as in KITTI's odometry set.
pub fn read_pose(path: impl AsRef<Path>) -> Result<[[f64; 4]; 4]> {
    let path = path.as_ref();
    parse_pose(&read_small(path, LARGEST_FILE, "one pose", HINT)?, path)
}

/// Reads `bytes` as if they were the pose file at `path`.
pub fn parse_pose(bytes: &[u8], path: &Path) -> Result<[[f64; 4]; 4]> {
    rows(bytes, path).and_then(|rows| matrix(&rows)).map_err(|error| error.in_file(path))
}

/// Reads a trajectory: a pose on each line of a text, or along the first axis of an NPY. A file of one pose is one too.
pub fn read_poses(path: &Path) -> Result<Vec<[[f64; 4]; 4]>> {
    let hint = "give the 12 or 16 numbers of one matrix on each line, row after row";
    let read = || {
        let rows = rows(&read_small(path, LARGEST_TRAJECTORY, "a file of poses", hint)?, path)?;
        if let Ok(only) = matrix(&rows) {
            return Ok(vec![only]);
        }
        let pose = |(index, row): (usize, &[Vec<f64>])| {
            matrix(row).map_err(|_| Error::input(format!("pose {} has {} numbers", index + 1, row[0].len()), hint))
        };
        rows.chunks(1).enumerate().map(pose).collect::<Result<_>>()
    };
    read().map_err(|error| error.in_file(path))
}

fn rows(bytes: &[u8], path: &Path) -> Result<Vec<Vec<f64>>> {
    if bytes.starts_with(npy::MAGIC) { array_rows(bytes, path) } else { text_rows(bytes) }
}

fn matrix(rows: &[Vec<f64>]) -> Result<[[f64; 4]; 4]> {
    let numbers = rows.concat();
    let is_regular = rows.len() == 1 || [1, 4].iter().any(|&width| rows.iter().all(|row| row.len() == width));
    if !is_regular || !matches!(numbers.len(), 12 | 16) {
        return Err(Error::input(format!("holds {} numbers on {} lines", numbers.len(), rows.len()), HINT));
    }
    let mut matrix = [[0.0, 0.0, 0.0, 1.0]; 4];
    matrix.as_flattened_mut()[..numbers.len()].copy_from_slice(&numbers);
    Ok(matrix)
}

fn array_rows(bytes: &[u8], path: &Path) -> Result<Vec<Vec<f64>>> {
    let source = Source::in_memory(path, bytes.to_vec());
    let mut header = npy::Header::read(&source)?;
    if let [poses, rows @ (3 | 4), 4] = header.shape[..]
        && !header.fortran_order
    {
        header.shape = vec![poses, 4 * rows];
    }
    let array = npy::read_table(&source, header)?;
    if array.structured {
        return Err(Error::input("is a structured array", HINT));
    }
    let columns: Vec<Vec<f64>> = array.fields.iter().map(|field| field.values.to_f64()).collect();
    let rows = 0..columns.first().map_or(0, Vec::len);
    Ok(rows.map(|row| columns.iter().map(|column| column[row]).collect()).collect())
}

fn text_rows(bytes: &[u8]) -> Result<Vec<Vec<f64>>> {
    // Brackets come with a matrix that NumPy printed or that was saved as JSON.
    let text = decode::to_string(bytes).replace(['[', ']'], " ");
    let table = Table::parse(&text, None, &|_| false)?;
    let mut rows = Vec::new();
    for row in table.rows() {
        let cells = table.dialect.cells(row.text.as_bytes()).filter(|cell| !cell.is_empty());
        let numbers = cells.map(|cell| {
            let cause = || format!("line {}: {:?} is not a finite number", row.line, String::from_utf8_lossy(cell));
            table.dialect.number(cell).filter(|number| number.is_finite()).ok_or_else(|| Error::input(cause(), HINT))
        });
        rows.push(numbers.collect::<Result<_>>()?);
    }
    Ok(rows)
}
