//! Recognizes, by its path, a library that the Python package can stand in for.

use std::path::{self, Path};

/// A module on each line, and `NAME.*` for all of a package. A Python test keeps it equal to `pcproc.compat`'s table.
const MODULES: &str = include_str!("stand_ins.txt");

/// The module or package that the library at `path` is part of, if `pcproc.compat` replaces that.
pub fn stand_in_for(path: &Path) -> Option<&'static str> {
    let path = path::absolute(path).ok()?;
    let path = path.to_string_lossy();
    // An environment's own folders say nothing about the packages in it.
    let installed = path.rsplit("-packages/").next()?;
    let (folders, file) = installed.rsplit_once('/').unwrap_or(("", installed));
    // Python drops the tags of a name such as `_ext.cpython-311-x86_64-linux-gnu.so`.
    let module = format!("/{folders}/{}", file.split('.').next()?);
    MODULES.lines().find_map(|line| match line.strip_suffix(".*") {
        Some(package) => module.contains(&format!("/{package}/")).then_some(package),
        None => module.ends_with(&format!("/{}", line.replace('.', "/"))).then_some(line),
    })
}
