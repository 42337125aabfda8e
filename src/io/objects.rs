//! The table that lists the objects cut from a cloud, each in a file of its own.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::atomic;
use super::text::Dialect;
use crate::cloud::Boxes;
use crate::error::Result;

/// What the table's name ends in.
pub const OBJECT_TABLE: &str = "boxes.csv";
const HEADER: &str = "file,box,x,y,z,dx,dy,dz,heading,label,count";

/// Writes a line for each box, with the name of its file and its number of points.
pub fn write_object_table(path: &Path, files: &[String], boxes: &Boxes, counts: &[u32]) -> Result<()> {
    atomic::write(path, |out| {
        writeln!(out, "{HEADER}{}", if boxes.scores().is_some() { ",score" } else { "" })?;
        for (row, ((file, count), &shape)) in files.iter().zip(counts).zip(boxes.shapes()).enumerate() {
            let [file, label] = [file, boxes.label(row).unwrap_or_default()].map(|text| Dialect::CSV.quote(text));
            let shape = <[f64; 7]>::from(shape).map(|number| format!("{number:?}")).join(",");
            let score = boxes.scores().map_or(String::new(), |scores| format!(",{:?}", scores[row]));
            writeln!(out, "{file},{row},{shape},{label},{count}{score}")?;
        }
        Ok(())
    })
}

/// Whether `path` is such a table, which has an x, a y and a z but is no cloud.
pub fn is_object_table(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    path.as_os_str().as_encoded_bytes().ends_with(OBJECT_TABLE.as_bytes())
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == HEADER.as_bytes()
}
