//! Files of several named arrays.

use super::POINTS;
use crate::error::{Error, Result};
use crate::io::source::Source;

/// What PointNet's HDF5 files call their points.
const DATA: &str = "data";
/// A longer list of arrays is cut short in a message.
const KEYS_SHOWN: usize = 20;

/// Deflate makes at most this many bytes of one, whatever size a damaged file declares.
pub const MAX_INFLATION: u64 = 1032;

/// An NPZ or HDF5 file.
pub trait Archive<'a> {
    fn has(&mut self, key: &str) -> bool;

    /// The name of each array, and its number of dimensions if that can be read.
    fn list(&mut self) -> Result<Vec<(String, Option<usize>)>>;

    /// The array as an NPY file.
    fn array(&mut self, key: &str) -> Result<Source<'a>>;

    /// `None` unless the array is `count` texts.
    fn words(&mut self, key: &str, count: usize) -> Result<Option<Vec<String>>>;

    /// `key`, or by default `points`, or else the only array of three dimensions, or `data` among several.
    fn choose(&mut self, key: Option<&str>) -> Result<String> {
        let wanted = key.unwrap_or(POINTS);
        if self.has(wanted) {
            return Ok(wanted.into());
        }
        let arrays = self.list()?;
        // A damaged array stays in the running, so that another is never taken in its place.
        let stacks = arrays.iter().filter(|(_, dimensions)| dimensions.is_none_or(|dimensions| dimensions == 3));
        let stacks: Vec<_> = stacks.map(|(key, _)| &**key).collect();
        match (key, &stacks[..]) {
            _ if stacks.contains(&wanted) => Ok(wanted.into()),
            (None, [only]) => Ok((*only).into()),
            (None, _) if stacks.contains(&DATA) => Ok(DATA.into()),
            _ if arrays.is_empty() => Err(Error::input("holds no arrays", "give an NPY, NPZ or HDF5 file that does")),
            _ => {
                let keys: Vec<_> = arrays.iter().take(KEYS_SHOWN).map(|(key, _)| &**key).collect();
                let more = if arrays.len() > KEYS_SHOWN { " and more" } else { "" };
                let hint = format!("choose one of shape (B, N, 3 or more) with `key`, from {}{more}", keys.join(", "));
                Err(Error::input(format_args!("has no array {wanted:?}"), hint))
            }
        }
    }
}
