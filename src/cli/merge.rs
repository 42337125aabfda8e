//! `pcproc merge`.

use std::path::PathBuf;

use clap::Args;

use super::folders::{PairedInputs, without_extension};
use super::frame::console::counted;
use super::frame::{
    self, CloudFiles, Exit, FileCommand, Globals, Joined, Kind, Output, Preview, Spec, Task, moved_warning,
};
use crate::cloud::{Cloud, Field};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::io;
use crate::prepare::merge::Merger;
use crate::prepare::transform::Transform;
use crate::render::preview;

/// Join clouds into one, each moved by its pose
#[derive(Args)]
#[command(after_help = "\
Clouds come in the order of the arguments, and of their paths within a folder.

Examples:
  pcproc merge a.ply b.pcd -o both.ply --source --preview
  pcproc merge scans/ --poses poses.txt -o map.laz")]
pub struct Merge {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The file to write, whose extension picks the format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// A file with a 3x4 or 4x4 matrix on a line for each input, or a folder with a file for each
    #[arg(long, value_name = "PATH")]
    poses: Option<PathBuf>,

    /// Add the field "source": the number of each row's input, from 0
    #[arg(long)]
    source: bool,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    clouds: CloudFiles,
}

const SOURCE: &str = "source";

impl Merge {
    pub fn run(&self, globals: &Globals) -> Result<Exit> {
        let poses = self.poses.as_ref().map(|poses| PairedInputs::find(poses, Kind::Camera, &[])).transpose()?;
        let joined = Joined::find(self.inputs.chunks(1), &self.clouds.input, poses.as_slice(), &self.output)?;
        frame::run(&Merging { flags: self, joined, poses }, globals, Default::default())
    }
}

struct Merging<'a> {
    flags: &'a Merge,
    joined: Joined,
    poses: Option<PairedInputs>,
}

impl Merging<'_> {
    /// One for each input, or none.
    fn read_poses(&self, task: &mut Task) -> Result<Vec<Transform>> {
        let Some(poses) = &self.poses else { return Ok(Vec::new()) };
        let (path, members) = (&poses.argument, &self.joined.members);
        if path.is_dir() {
            let mut names = std::collections::HashSet::new();
            let paired = members.iter().map(|member| {
                if !names.insert(&member.name) {
                    let cause = "has the name of an earlier input, and so would get its pose";
                    return Err(Error::input(cause, "give the folder that holds them both").in_file(&member.path));
                }
                let (_, path) = poses.of(&member.name).map_err(|error| error.in_file(&member.path))?;
                Transform::from_pose(io::read_pose(&path)?).map_err(|error| error.in_file(&path))
            });
            return paired.collect();
        }
        let matrices = io::read_poses(path)?;
        if matrices.len() != members.len() {
            let cause = format!("has {} for {}", counted(matrices.len(), "pose"), counted(members.len(), "input"));
            return Err(Error::input(cause, "give a line for each input, in their order").in_file(path));
        }
        task.warn(members.windows(2).find_map(|pair| order_warning(&pair[0].name, &pair[1].name)));
        let checked = matrices.into_iter().zip(members).map(|(matrix, member)| {
            let blame = |error: Error| Error::input(format!("for {}, {}", member.name, error.cause()), error.hint());
            Transform::from_pose(matrix).map_err(|error| blame(error).in_file(path))
        });
        checked.collect()
    }
}

/// Names sort as text, so `10.ply` comes before `2.ply`, where a trajectory has them the other way round.
fn order_warning(earlier: &str, later: &str) -> Option<String> {
    let [(stem, first), (other_stem, second)] = [earlier, later].map(|name| {
        let name = without_extension(name);
        let (stem, digits) = name.split_at(name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
        (stem, digits.parse::<u64>().ok())
    });
    (stem == other_stem && earlier < later && first? > second?).then(|| {
        format!(
            "{earlier} takes its pose before {later}; if the poses go by number, pad the names with zeros, \
             or name the files in that order"
        )
    })
}

impl FileCommand for Merging<'_> {
    /// With each input's number of rows.
    type Data = (Cloud, Vec<usize>);
    type Answer = ();

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.flags.inputs, &self.joined.files, Kind::Cloud, Output::Cloud);
        Ok(spec.in_one_task().without_gpu().preview(&self.flags.preview))
    }

    fn read(&self, task: &mut Task) -> Result<Self::Data> {
        let (poses, mut merger, mut sizes) = (self.read_poses(task)?, Merger::default(), Vec::new());
        self.joined.read(task, &self.flags.clouds.input, |index, mut cloud| {
            poses.get(index).map(|pose| pose.apply(&mut cloud)).transpose()?;
            sizes.push(cloud.len());
            merger.push(cloud)
        })?;
        let (whole, warnings) = merger.finish()?;
        task.warn(warnings);
        task.warn(moved_warning(&whole).filter(|_| !poses.is_empty()));
        Ok((whole, sizes))
    }

    fn compute(&self, _: &Device, _: &Self::Data) -> Result<()> {
        Ok(())
    }

    fn write(&self, task: &mut Task, (mut whole, sizes): Self::Data, (): ()) -> Result<()> {
        let Merge { source, preview, clouds, .. } = self.flags;
        let sources = || {
            let numbers = (0u32..).zip(&sizes).flat_map(|(number, &size)| std::iter::repeat_n(number, size));
            Field::new(SOURCE, numbers.collect::<Vec<_>>())
        };
        if *source {
            task.require_memory(4 * whole.len() as u64)?;
            let is_taken = whole.fields().iter().any(|field| field.name() == SOURCE);
            task.warn(is_taken.then(|| format!("the inputs' own field {SOURCE:?} is replaced")));
            whole.set_field(sources())?;
        }
        clouds.write(task, &whole)?;
        task.set("clouds", sizes.len());
        task.set("points", whole.len());
        task.summarize(format!("{} from {}", counted(whole.len(), "point"), counted(sizes.len(), "cloud")));
        let name = self.flags.output.file_name().unwrap_or_default().to_string_lossy();
        preview.write(task, |_| {
            whole.set_field(sources())?;
            preview::merged(&preview.view.request(&name), &whole, SOURCE, &sizes)
        })
    }
}
