//! The inputs of a run, each with the relative path that names it in the output folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::kind::Kind;
use super::names::{self, without_extension};
use super::stamp::{self, FileId};
use super::walk::{PassedOver, walk};
use crate::error::{Error, Result};
use crate::io::split_name;

/// A usual row of a binary file: a position, and perhaps a color or an intensity.
pub const BYTES_PER_ROW: u64 = 14;

/// Every input of every shard, sorted by name. It stays small, because there may be millions.
pub struct Dataset {
    roots: Vec<Root>,
    pub inputs: Vec<Input>,
    /// One for each reason to leave files out, with the first such file.
    pub warnings: Vec<(PathBuf, String)>,
}

/// A file or folder from the command line.
struct Root {
    path: PathBuf,
    is_folder: bool,
    /// What the names of the folder's files begin with.
    prefix: String,
}

pub struct Input {
    /// The relative path, as [`names::encode`] spells it.
    pub name: Box<str>,
    root: u32,
    /// A guess from the file's size and extension.
    pub rows: u32,
    /// Changes when the file is written, or another takes its name.
    pub version: u64,
    pub id: Option<FileId>,
}

impl Dataset {
    /// Files go by their own names, and the contents of one folder by their paths in it. Several folders each keep
    /// their name. Files and folders in `excluded` are passed over when they turn up inside a folder.
    pub fn find(arguments: &[PathBuf], kind: Kind, excluded: &[FileId]) -> Result<Self> {
        let mut roots: Vec<_> = arguments.iter().map(|path| Root::new(path)).collect();
        if let [only] = &mut roots.iter_mut().filter(|root| root.is_folder).collect::<Vec<_>>()[..] {
            only.prefix.clear();
        }
        let mut inputs = Vec::new();
        let mut passed_over = Vec::new();
        for (index, root) in roots.iter().enumerate() {
            let first = inputs.len();
            let mut add = |path: &Path| inputs.push(Input::named(root.prefix.clone() + &names::encode(path), index));
            if root.is_folder {
                passed_over.extend(walk(&root.path, kind, excluded, &mut add)?)
            } else {
                add(root.path.file_name().unwrap_or_default().as_ref())
            }
            let place = root.path.canonicalize().map_or(0, |path| names::hash(path.as_os_str().as_encoded_bytes()));
            inputs[first..].par_iter_mut().for_each(|input| input.measure(&root.locate(&input.name), place));
        }
        let is_found = |input: &Input| roots[input.root as usize].is_folder;
        let path = |input: &Input| roots[input.root as usize].locate(&input.name);
        inputs.retain(|input| !(is_found(input) && input.id.is_some_and(|id| excluded.contains(&id))));
        let verdicts = inputs.par_iter().map(|input| is_found(input) && kind.is_other_text(&path(input)));
        let mut verdicts = verdicts.collect::<Vec<_>>().into_iter();
        let foreign_files = inputs.extract_if(.., |_| verdicts.next() == Some(true));
        passed_over.extend(foreign_files.map(|input| (PassedOver::ForeignFile, path(&input))));
        inputs.sort_unstable_by(|a, b| (&a.name, a.root).cmp(&(&b.name, b.root)));
        inputs.dedup_by(|a, b| a.name == b.name && a.id.is_some() && a.id == b.id);
        if inputs.is_empty() {
            let cause = format!("holds no {} files", kind.noun());
            let hint = if kind == Kind::Cloud && has_meshes(&arguments[0]) {
                "it has meshes, which `pcproc sample --surface` turns into clouds"
            } else {
                "check the folder, or name the files themselves"
            };
            return Err(Error::input(cause, hint).in_file(&arguments[0]));
        }
        Ok(Self { roots, inputs, warnings: PassedOver::warnings(passed_over, kind) })
    }

    /// Where clouds share one of the folders among `arguments` with second files of `kind`, as `a.bin` does with
    /// `a.txt`, those are not more clouds.
    pub fn drop_second_files(&mut self, arguments: &[PathBuf], folder: &Path, kind: Kind) {
        if !arguments.iter().any(|argument| argument.is_dir() && FileId::of(argument) == FileId::of(folder)) {
            return;
        }
        // A `.bin` may be a cloud or its labels, so that is settled among the files of each stem.
        let group = |input: &Input| if kind == Kind::Labels { without_extension(&input.name) } else { "" }.to_owned();
        let fits = |input: &Input, kind: Kind| kind.fits_name(Path::new(&*input.name));
        // What goes must leave a cloud: all files that could be of `kind`, or else only text and NPY.
        let mut to_drop = HashMap::new();
        for kind in [kind, Kind::Boxes] {
            for cloud in self.inputs.iter().filter(|input| !fits(input, kind)) {
                to_drop.entry(group(cloud)).or_insert(kind);
            }
        }
        self.inputs.retain(|input| !to_drop.get(&group(input)).is_some_and(|&kind| fits(input, kind)));
    }

    /// Where `input` is.
    pub fn path(&self, input: &Input) -> PathBuf {
        self.roots[input.root as usize].locate(&input.name)
    }
}

/// Whether a file under `folder` is a mesh and is not named like a cloud, as a PLY is.
fn has_meshes(folder: &Path) -> bool {
    let mut is_found = false;
    walk(folder, Kind::Mesh, &[], &mut |path| is_found |= !Kind::Cloud.fits_name(path)).is_ok() && is_found
}

impl Root {
    fn new(path: &Path) -> Self {
        let is_folder = path.is_dir();
        let name = is_folder.then(|| names::folder_name(path)).flatten();
        let prefix = name.map_or(String::new(), |name| names::encode(name.as_ref()) + "/");
        Self { path: path.to_owned(), is_folder, prefix }
    }

    fn locate(&self, name: &str) -> PathBuf {
        if self.is_folder { self.path.join(names::decode(&name[self.prefix.len()..])) } else { self.path.clone() }
    }
}

impl Input {
    /// One file by itself.
    pub fn single(path: &Path) -> Self {
        let mut input = Self::named(names::encode(path.file_name().unwrap_or_default().as_ref()), 0);
        input.measure(path, 0);
        input
    }

    fn named(name: String, root: usize) -> Self {
        Self { name: name.into(), root: root as u32, rows: 0, version: 0, id: None }
    }

    /// A file that cannot be measured stays in the run, and fails when it is read.
    fn measure(&mut self, path: &Path, place: u64) {
        let Ok(metadata) = path.metadata() else { return };
        let bytes_per_row = match split_name(path).1.to_ascii_lowercase().as_str() {
            "laz" => 4,
            "las" | "xyz" | "txt" | "csv" | "pts" => 2 * BYTES_PER_ROW,
            _ => BYTES_PER_ROW,
        };
        self.rows = u32::try_from(metadata.len() / bytes_per_row).unwrap_or(u32::MAX);
        let identity = stamp::combine(place, names::hash(self.name.as_bytes()));
        self.version = stamp::combine(identity, stamp::version(&metadata));
        self.id = FileId::with_metadata(path, &metadata);
    }
}
