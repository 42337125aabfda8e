//! The `--with` flag: fields that come in files of their own.

use std::path::{Path, PathBuf};

use crate::cli::folders::stamp::FileId;
use crate::cloud::{Cloud, Field};
use crate::error::{Error, Result};
use crate::io::Labels;

const INSTANCE: &str = "instance";

/// One `NAME=PATH`.
#[derive(Clone)]
pub struct Attached {
    pub name: String,
    /// A file, or a folder that is paired with the inputs.
    pub path: PathBuf,
}

impl Attached {
    pub fn parse(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').map(|(name, path)| (name.trim(), path));
        match parts.filter(|(name, path)| !name.is_empty() && !path.is_empty()) {
            None => Err("give a field's name and a file or folder, as in label=labels/".into()),
            Some(("x" | "y" | "z" | "X" | "Y" | "Z", _)) => Err("name a field that is no coordinate".into()),
            Some((name, path)) => Ok(Self { name: name.into(), path: path.into() }),
        }
    }
}

/// The fields that `attached` gives the cloud at `input`, and warnings about their files. `find` pairs an argument
/// with that cloud, and `read` reads the file.
pub fn read_fields(
    attached: &[Attached],
    input: &Path,
    find: impl Fn(&Path) -> Result<PathBuf>,
    read: impl Fn(&Path) -> Result<Labels>,
) -> Result<(Vec<Field>, Vec<String>)> {
    let (mut fields, mut warnings) = (Vec::<Field>::new(), Vec::new());
    for Attached { name, path } in attached {
        let file = find(path).map_err(|error| error.in_file(input))?;
        if FileId::of(&file).is_some_and(|id| Some(id) == FileId::of(input)) {
            let hint = "give --with another file, or a folder that has one of the same stem";
            return Err(Error::input(format!("would be its own {name}"), hint).in_file(input));
        }
        let mut labels = read(&file)?;
        warnings.extend(labels.warnings.drain(..).map(|warning| format!("{}: {warning}", file.display())));
        let instances = labels.instances.take();
        fields.push(labels.into_field(name));
        let mut taken = fields.iter().map(Field::name).chain(attached.iter().map(|other| &*other.name));
        let name = if taken.any(|name| name == INSTANCE) { format!("{name}_{INSTANCE}") } else { INSTANCE.into() };
        fields.extend(instances.map(|instances| Field::new(name, instances)));
    }
    Ok((fields, warnings))
}

/// Gives `cloud` the `fields`, and returns a warning if it had any of them.
pub fn attach(cloud: &mut Cloud, fields: Vec<Field>) -> Result<Option<String>> {
    let mut replaced = Vec::new();
    for mut field in fields {
        if let Some(own) = cloud.attributes().find(|own| own.name.eq_ignore_ascii_case(&field.name)) {
            field.name.clone_from(&own.name);
            replaced.push(own.name.clone());
        }
        cloud.metadata.possible_labels.retain(|name| *name != field.name);
        cloud.set_field(field)?;
    }
    Ok((!replaced.is_empty()).then(|| format!("--with replaces its own {}", replaced.join(", "))))
}
