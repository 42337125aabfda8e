//! Telling a file's format: by content first, and by extension second.

use std::path::Path;

use super::decode;
use super::limits::{MAX_HEADER, compressed_splats, require_memory};
use super::reader::Reader;
use super::source::Source;
use super::text::Dialect;
use super::{Format, mesh, npy};
use crate::error::{Error, Result};

const PEEK: usize = 4096;
const VTK_HINT: &str = "save it as PLY or CSV, for example from ParaView";

/// What people mistake for a cloud that can be read, and what to do about each.
const OTHERS: [(&[u8], &str, &str); 13] = [
    (b"version https://git-lfs", "a Git LFS pointer, not the data", "run `git lfs pull`"),
    (b"\x1f\x8b\x08", "a gzip archive", "unpack it first"),
    (
        b"PK\x03\x04",
        "a ZIP archive, such as an .npz or .xlsx",
        "run `pcproc unstack` on a batch of clouds; otherwise unpack it, or save the points as .npy or .csv",
    ),
    (b"ASTM-E57", "an E57 file", "convert it to LAS or PLY, for example with PDAL"),
    (b"\x89HDF\r\n", "an HDF5 file", "run `pcproc unstack` on a batch of clouds; otherwise save the points as .npy"),
    (b"# vtk DataFile", "a VTK file", VTK_HINT),
    (b"<VTKFile", "a VTK file", VTK_HINT),
    (b"DRACO", "a Draco file", "decode it to PLY"),
    (b"glTF\x02\0", "a glTF scene", "export its points as PLY"),
    (b"#ROSBAG", "a ROS bag", "export its sweeps as PCD"),
    (b"\x89MCAP0", "an MCAP recording", "export its sweeps as PCD"),
    (b"\x89PNG\r\n", "a picture", "name a cloud"),
    (b"<!DOCTYPE ", "a web page", "download the file again"),
];

/// The format of `source`, and its bytes as that format's reader wants them: UTF-16 text becomes UTF-8.
pub fn identify<'a>(source: Source<'a>, path: &'a Path) -> Result<(Format, Source<'a>)> {
    let mut buffer = Vec::new();
    let named = Format::from_path(path).or_else(|| Format::of_mesh(path));
    if named == Some(Format::Stl) && mesh::is_binary_stl(&source) {
        return Ok((Format::Stl, source));
    }
    let is_raw = matches!(named, Some(Format::Bin | Format::PcdBin));
    let source = if is_raw { source } else { in_utf8(source, path)? };
    if let Some("splat" | "ksplat" | "spz" | "sog") = path.extension().unwrap_or_default().to_ascii_lowercase().to_str()
        && by_signature(source.bytes(0, PEEK, &mut buffer)?).is_none()
    {
        return Err(compressed_splats());
    }
    let format = match judge(source.bytes(0, PEEK, &mut buffer)?, named)? {
        // An OBJ of nothing but vertices is a table of points, whose other columns `columns` can name.
        Format::Obj if has_only_vertices(&source)? => Format::Txt,
        format => format,
    };
    Ok((format, source))
}

/// `source`, as UTF-8 if it is UTF-16.
pub fn in_utf8<'a>(source: Source<'a>, path: &'a Path) -> Result<Source<'a>> {
    let mut buffer = Vec::new();
    if decode::utf16(source.bytes(0, PEEK, &mut buffer)?).is_none() {
        return Ok(source);
    }
    require_memory(source.len(), 2)?;
    let text = decode::to_string(source.bytes(0, source.len() as usize, &mut buffer)?).into_owned();
    Ok(Source::in_memory(path, text.into_bytes()))
}

/// Refuses, where labels belong, a cloud and what people mistake for one. Bare numbers are `is_raw`.
pub fn refuse_other_files(source: &Source, is_raw: bool) -> Result<()> {
    let mut buffer = Vec::new();
    let head = source.bytes(0, PEEK, &mut buffer)?;
    let what = match by_signature(head).filter(|_| !is_raw) {
        None | Some(Format::Npy) => other_file(head, is_raw).map(|(what, _)| what.to_owned()),
        Some(format) => Some(format!("a .{} file", format.extension())),
    };
    let hint = "give numbers alone, as .npy, text, .label or a .bin of integers";
    what.map_or(Ok(()), |what| Err(Error::input(format_args!("is {what}"), hint)))
}

/// What a file of [`OTHERS`] is, and what to do about it.
fn other_file(head: &[u8], is_raw: bool) -> Option<(&'static str, &'static str)> {
    // The first number of a raw file can match a short signature by chance.
    let matches = |signature: &[u8]| head.starts_with(signature) && !(is_raw && signature.len() < 6);
    OTHERS.iter().find(|(signature, ..)| matches(signature)).map(|&(_, what, hint)| (what, hint))
}

fn has_only_vertices(obj: &Source) -> Result<bool> {
    let mut reader = Reader::new(obj, 0);
    while let Some(line) = reader.line(MAX_HEADER)? {
        if !matches!(decode::without_bom(line).trim_ascii(), [] | [b'#', ..] | [b'v', b' ' | b'\t', ..]) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn judge(head: &[u8], named: Option<Format>) -> Result<Format> {
    use Format::*;
    let is_raw = matches!(named, Some(Bin | PcdBin));
    if head.is_empty() {
        return named.filter(|_| is_raw).ok_or_else(|| Error::input("is empty", "copy or export the file again"));
    }
    if let Some(format) = by_signature(head) {
        return Ok(format);
    }
    if let Some((what, hint)) = other_file(head, is_raw) {
        return Err(Error::input(format_args!("is {what}"), hint));
    }
    if head.starts_with(b"<?xml") && memchr::memmem::find(head, b"<VTKFile").is_some() {
        return Err(Error::input("is a VTK file", VTK_HINT));
    }
    if is_ptx(head) {
        let hint = "convert it to PTS, LAS or PLY, for example with CloudCompare, which applies each scan's pose";
        return Err(Error::input("is a PTX file", hint));
    }
    let is_text = !head.iter().any(|&byte| byte < b' ' && !byte.is_ascii_whitespace() && byte != 0x1a);
    let is_table = is_text && head.is_ascii() && head.len() > 32 && head.contains(&b'\n');
    match named {
        Some(format @ (Bin | PcdBin)) if !is_table => Ok(format),
        Some(format @ (Xyz | Txt | Csv | Pts | Obj)) if is_text => Ok(format),
        Some(format @ (Off | Stl)) => Ok(format),
        // Comments can push the keywords of a PCD header far down.
        Some(Pcd) if head.starts_with(b"#") => Ok(Pcd),
        Some(format @ (Ply | Pcd | Las | Laz | Npy)) if !is_table => Err(Error::input(
            format_args!("does not begin as a .{} file does", format.extension()),
            "check that it is whole, and that its extension is right",
        )),
        _ if is_text => Ok(Txt),
        _ => Err(Error::input(
            "is in no known format",
            format_args!("use one of {}; rows of f32 need the extension .bin", Format::list()),
        )),
    }
}

/// A scan begins with its two sides, the scanner's position and axes, and a 4x4 matrix.
fn is_ptx(head: &[u8]) -> bool {
    let lines = decode::without_bom(head).split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    lines.map(|line| Dialect::BLANK.cells(line).count()).take(10).eq([1, 1, 3, 3, 3, 3, 4, 4, 4, 4])
}

fn by_signature(head: &[u8]) -> Option<Format> {
    if head.starts_with(npy::MAGIC) {
        return Some(Format::Npy);
    }
    if head.starts_with(b"LASF") {
        // The top bit of the point format marks compression.
        return Some(if head.get(104).is_some_and(|format| format & 0x80 != 0) { Format::Laz } else { Format::Las });
    }
    let lines = decode::without_bom(head).split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).take(3).peekable();
    if lines.peek()?.eq_ignore_ascii_case(b"ply") {
        return Some(Format::Ply);
    }
    if mesh::is_off(lines.peek()?) {
        return Some(Format::Off);
    }
    let keywords = ["VERSION", "FIELDS", "COLUMNS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "POINTS", "DATA"];
    let is_keyword = |word: &[u8]| keywords.iter().any(|keyword| keyword.as_bytes().eq_ignore_ascii_case(word));
    let known = lines.filter(|line| line.split(u8::is_ascii_whitespace).next().is_some_and(is_keyword));
    (known.count() == 3).then_some(Format::Pcd)
}
