//! `pcproc stack`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::frame::console::{count, counted, plain};
use super::frame::{self, CloudInput, Exit, FileCommand, Globals, Joined, Kind, Output, Preview, Spec, Task};
use crate::cloud::Cloud;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::io;
use crate::render::preview;

/// Put clouds of one size into one array, for training
#[derive(Args)]
#[command(after_help = "\
An .npz gets points (B, N, C) as f32, names, fields, classes (the first folders) and labels.
An .npy gets the points alone.

Examples:
  pcproc stack shapes/ -o all.npz --preview
  pcproc stack shapes/*/train -o train.npz")]
pub struct Stack {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The .npz or .npy file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    clouds: CloudInput,
}

impl Stack {
    pub fn run(&self, globals: &Globals) -> Result<Exit> {
        let mut joined = Joined::find(std::iter::once(&self.inputs[..]), &self.clouds, &[], &self.output)?;
        let prefixes = distinguishing_parents(&self.inputs);
        for member in &mut joined.members {
            if let Some((_, prefix)) = prefixes.iter().find(|(folder, _)| member.path.starts_with(folder)) {
                member.name.insert_str(0, prefix);
            }
        }
        joined.members.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some([a, b]) = joined.members.windows(2).find(|pair| pair[0].name == pair[1].name) {
            let cause = format!("{} and {} have the same name", a.path.display(), b.path.display());
            return Err(Error::usage(cause, "give the folder that holds them both"));
        }
        frame::run(&Stacking { flags: self, joined }, globals, Default::default())
    }
}

/// Each folder with the part of its parent's path that the others lack, if two have the same name. Without it,
/// `chair/train` and `table/train` would be one class.
fn distinguishing_parents(inputs: &[PathBuf]) -> Vec<(&Path, String)> {
    let folders: Vec<_> = inputs.iter().filter(|input| input.is_dir()).collect();
    if folders.iter().map(|folder| folder.file_name()).collect::<HashSet<_>>().len() == folders.len() {
        return Vec::new();
    }
    let parent = |folder: &&PathBuf| -> Vec<String> {
        let path = std::path::absolute(folder).unwrap_or_default();
        path.parent().into_iter().flatten().map(|part| format!("{}/", part.to_string_lossy())).collect()
    };
    let parents: Vec<_> = folders.iter().map(parent).collect();
    let is_shared = |&depth: &usize| parents.iter().all(|parent| parent.get(depth) == parents[0].get(depth));
    let shared = (0..parents[0].len()).take_while(is_shared).count();
    folders.into_iter().zip(&parents).map(|(folder, parent)| (&**folder, parent[shared..].concat())).collect()
}

struct Stacking<'a> {
    flags: &'a Stack,
    joined: Joined,
}

impl FileCommand for Stacking<'_> {
    /// With the named clouds that a preview shows.
    type Data = (io::Stack, Vec<(String, Cloud)>);
    type Answer = ();

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.flags.inputs, &self.joined.files, Kind::Cloud, Output::OneOf(&["npz", "npy"]));
        Ok(spec.in_one_task().without_gpu().preview(&self.flags.preview))
    }

    fn read(&self, task: &mut Task) -> Result<Self::Data> {
        let (members, mut stack, mut shown) = (&self.joined.members, io::Stack::default(), Vec::new());
        let to_show = preview::on_sheet(if self.flags.preview.wanted { members.len() } else { 0 });
        self.joined.read(task, &self.flags.clouds, |index, cloud| {
            let name = &members[index].name;
            let warnings = stack.push(name, &cloud, members.len())?;
            shown.extend(to_show.contains(&index).then(|| (name.clone(), cloud)));
            Ok(warnings)
        })?;
        Ok((stack, shown))
    }

    fn compute(&self, _: &Device, _: &Self::Data) -> Result<()> {
        Ok(())
    }

    fn write(&self, task: &mut Task, (stack, shown): Self::Data, (): ()) -> Result<()> {
        task.write(|path| stack.write(path))?;
        self.flags.preview.write(task, |request| preview::sheet(request, &shown))?;
        let ([clouds, points, _], classes) = (stack.shape(), stack.classes());
        let loose = stack.labels().iter().filter(|&&label| label < 0).count();
        if loose > 0 && !classes.is_empty() && task.extension().eq_ignore_ascii_case("npz") {
            task.warn([format!("the label is -1 for {} outside the folders", counted(loose, "cloud"))]);
        }
        task.set("clouds", clouds);
        task.set("points", points);
        task.set("fields", json!(stack.fields()));
        task.set("classes", json!(classes));
        let in_classes = match classes.len() {
            0 => String::new(),
            1 => ", in 1 class".into(),
            many => format!(", in {} classes", count(many)),
        };
        let fields = plain(&stack.fields().join(","));
        task.summarize(format!("{} of {} ({fields}){in_classes}", counted(clouds, "cloud"), counted(points, "point")));
        Ok(())
    }
}
