//! Searching one folder to any depth.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::kind::Kind;
use super::report;
use super::stamp::FileId;
use crate::error::{Error, Result};
use crate::io;
use crate::words::counted;

/// Why something that might have held inputs was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassedOver {
    /// Text of another kind, such as a read-me.
    ForeignFile,
    /// A link to a folder that holds it.
    Loop,
    /// A link to nothing, named like a file of another kind.
    DeadLink,
}

impl PassedOver {
    /// A warning for each reason, with the first file that it holds for. The search was for files of `kind`.
    pub fn warnings(mut files: Vec<(Self, PathBuf)>, kind: Kind) -> Vec<(PathBuf, String)> {
        files.sort();
        let warning = |alike: &[(Self, PathBuf)]| {
            let (why, first) = &alike[0];
            let (what, noun) = match why {
                Self::ForeignFile => (format!("is not a {} file", kind.noun()), "other text file"),
                Self::Loop => ("leads to a folder that holds it".into(), "other link"),
                Self::DeadLink => ("leads nowhere".into(), "other link"),
            };
            let others =
                if alike.len() > 1 { format!(", like {}", counted(alike.len() - 1, noun)) } else { String::new() };
            (first.clone(), format!("{what} and is passed over{others}"))
        };
        files.chunk_by(|a, b| a.0 == b.0).map(warning).collect()
    }
}

/// Calls `found` with the relative path of each file under `root` whose name fits `kind`, and returns the links that
/// were not followed.
///
/// Hidden entries and the `excluded` folders are left out. What cannot be opened is passed on, so that it fails in
/// plain sight when it is read.
pub fn walk(
    root: &Path,
    kind: Kind,
    excluded: &[FileId],
    found: &mut dyn FnMut(&Path),
) -> Result<Vec<(PassedOver, PathBuf)>> {
    let real_root = root.read_dir().and_then(|_| root.canonicalize()).map_err(|error| Error::reading(root, error))?;
    let is_excluded = |folder: &Path| FileId::of(folder).is_some_and(|id| excluded.contains(&id));
    let mut links_up = Vec::new();
    let wanted = |entry: &DirEntry| {
        let path = entry.path();
        if is_hidden(path) {
            return false;
        }
        if !entry.file_type().is_dir() {
            let is_own_table = || report::is_metrics_table(path) || (kind != Kind::Boxes && io::is_object_table(path));
            return entry.file_type().is_file() && kind.fits_name(path) && !is_own_table();
        }
        let Some(target) = entry.path_is_symlink().then(|| path.canonicalize().ok()).flatten() else {
            return !is_excluded(path);
        };
        // walkdir sees a link to a folder on its own way down, but not to one above that.
        let mut way_down = path.ancestors().skip(1).take(entry.depth()).flat_map(Path::canonicalize);
        if way_down.any(|folder| folder.starts_with(&target)) {
            links_up.push((PassedOver::Loop, path.to_owned()));
            return false;
        }
        !target.ancestors().take_while(|folder| !real_root.starts_with(folder)).any(is_excluded)
    };
    let mut add = |path: &Path| path.strip_prefix(root).into_iter().for_each(&mut *found);
    let mut passed_over = Vec::new();
    for entry in WalkDir::new(root).min_depth(1).follow_links(true).into_iter().filter_entry(wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => add(entry.path()),
            Ok(_) => {}
            Err(error) => match error.path().filter(|path| !is_hidden(path) && !path.ends_with("lost+found")) {
                Some(path) if error.loop_ancestor().is_some() => passed_over.push((PassedOver::Loop, path.to_owned())),
                Some(path) if may_be_input(path, kind) => add(path),
                Some(path) => passed_over.push((PassedOver::DeadLink, path.to_owned())),
                None => {}
            },
        }
    }
    Ok([passed_over, links_up].concat())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// A locked folder, or a link to an input or a folder that is out of reach. A link to itself never was either.
fn may_be_input(path: &Path, kind: Kind) -> bool {
    use std::io::ErrorKind::{NotFound, PermissionDenied};
    let is_out_of_reach = || path.metadata().is_err_and(|error| matches!(error.kind(), NotFound | PermissionDenied));
    path.is_dir() || ((kind.fits_name(path) || path.extension().is_none()) && is_out_of_reach())
}
