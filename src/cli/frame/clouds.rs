//! The flags for reading and writing clouds, and doing so on a task's behalf.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::attached::{self, Attached};
use super::spec::Spec;
use super::task::{MORE_MEMORY, Task};
use crate::cli::folders::Kind;
use crate::cli::placement::footprint;
use crate::cloud::{Cloud, Field, Mesh, Positions, Scalar};
use crate::error::Result;
use crate::io::{
    self, Columns, Decimal, Encoding, Format, LabelOptions, Loaded, ReadOptions, WriteOptions, atomic, npy,
};
use crate::memory;

const HEADING: &str = "Cloud files";

/// The flags of a command that reads clouds.
#[derive(Args)]
pub struct CloudInput {
    /// The columns of a .bin, text or plain .npy file: a count, or names such as x,y,z,r,g,b
    #[arg(long, value_name = "N|NAMES", help_heading = HEADING)]
    columns: Option<Columns>,

    /// The decimal mark of a text file whose numbers could be read either way
    #[arg(long, value_name = "point|comma", help_heading = HEADING)]
    pub decimal: Option<Decimal>,

    /// Give the input a field from a file with a row for each point (NPY, text, .label, or a .bin of integers), or
    /// from a folder of them. Repeatable
    #[arg(id = "with", long, value_name = "NAME=PATH", value_parser = Attached::parse, help_heading = HEADING)]
    pub(super) attached: Vec<Attached>,
}

impl<'a> Spec<'a> {
    /// The command reads its input through `clouds`, whose `--with` names more second files.
    pub fn attaching(self, clouds: &'a CloudInput) -> Self {
        clouds.attached.iter().fold(self, |spec, Attached { name, path }| {
            spec.paired(Some(path), Kind::Labels).adding(Field::new(name, Vec::<u8>::new()))
        })
    }
}

impl CloudInput {
    /// Reads the task's input.
    pub fn read(&self, task: &mut Task) -> Result<Cloud> {
        Ok(self.load_input(task)?.cloud)
    }

    /// Reads the task's input, and tells how.
    pub fn load_input(&self, task: &mut Task) -> Result<Loaded> {
        self.load_input_with(task, self.options())
    }

    fn load_input_with(&self, task: &mut Task, options: ReadOptions) -> Result<Loaded> {
        let path = task.input().to_owned();
        let mut loaded = self.load_with(task, &path, options)?;
        let fields = self.read_attached(task, loaded.cloud.len())?;
        task.warn(attached::attach(&mut loaded.cloud, fields)?);
        Ok(loaded)
    }

    /// The fields that `--with` gives an input of so many `rows`.
    pub fn read_attached(&self, task: &mut Task, rows: usize) -> Result<Vec<Field>> {
        let options = LabelOptions { rows: Some(rows), decimal: self.decimal };
        let read = |path: &Path| match task.piped(path)? {
            Some(bytes) => io::read_labels_from(bytes, path, &options),
            None => io::read_labels(path, &options),
        };
        let find = |argument: &Path| Ok(task.paired(argument, Kind::Labels));
        let (fields, warnings) = attached::read_fields(&self.attached, task.input(), find, read)?;
        task.warn(warnings);
        Ok(fields)
    }

    /// Reads the task's second cloud for `argument`. Returns the positions of `first`, and that cloud with its own
    /// positions around the same origin.
    pub fn read_beside(
        &self,
        task: &mut Task,
        first: &Cloud,
        argument: &Path,
    ) -> Result<(Positions, (Cloud, Positions))> {
        let path = task.paired(argument, Kind::Cloud);
        let second = self.load(task, &path)?.cloud;
        let (ours, theirs) = Positions::of_pair(first, &second);
        task.warn_about(&path, theirs.warnings());
        Ok((ours, (second, theirs)))
    }

    /// Reads the task's input with its faces.
    pub fn read_mesh(&self, task: &mut Task) -> Result<Mesh> {
        let Loaded { cloud, faces, .. } = self.load_input_with(task, ReadOptions { faces: true, ..self.options() })?;
        Mesh::new(cloud, faces)
    }

    /// What the flags say about reading.
    pub fn options(&self) -> ReadOptions {
        ReadOptions { columns: self.columns.clone(), decimal: self.decimal, ..ReadOptions::default() }
    }

    /// Reads any other cloud, and tells how.
    pub fn load(&self, task: &mut Task, path: &Path) -> Result<Loaded> {
        self.load_with(task, path, self.options())
    }

    fn load_with(&self, task: &mut Task, path: &Path, options: ReadOptions) -> Result<Loaded> {
        let options = ReadOptions { progress: task.gauge(), ..options };
        let mut loaded = match task.piped(path)? {
            Some(bytes) => io::read_cloud_from(bytes, path, &options)?,
            None => io::read_cloud(path, &options)?,
        };
        task.reserve_for_points(path, loaded.cloud.len())?;
        self.note_use(task, &loaded);
        task.warn_about(path, std::mem::take(&mut loaded.warnings));
        Ok(loaded)
    }

    /// Tells `task` which of the flags had an effect on a file.
    pub(super) fn note_use(&self, task: &mut Task, loaded: &Loaded) {
        let format = loaded.format;
        let is_text = format.is_text() || loaded.cloud.metadata.is_ascii || !self.attached.is_empty();
        task.note_flag("--columns", loaded.reading.is_some(), || {
            format!("on a .{} file, which names its own", format.extension())
        });
        task.note_flag("--decimal", is_text, || format!("on a .{} file", format.extension()));
    }
}

/// The flags of a command that reads and writes clouds.
#[derive(Args)]
pub struct CloudFiles {
    #[command(flatten)]
    pub input: CloudInput,

    /// How a PLY or PCD output stores its rows
    #[arg(long, default_value = "binary", help_heading = HEADING, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["ascii", "binary", "compressed"]).try_map(|word| word.parse::<Encoding>()))]
    encoding: Encoding,

    /// The type of x, y and z in the output, and of a whole NPY [default: the input's]
    #[arg(long, help_heading = HEADING, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["f32", "f64"]).map(|word| if word.ends_with("32") { Scalar::F32 } else { Scalar::F64 }))]
    pub(super) dtype: Option<Scalar>,
}

impl CloudFiles {
    /// Writes the task's main output, if it has one.
    pub fn write(&self, task: &mut Task, cloud: &Cloud) -> Result<()> {
        Self::prepare(task, task.output().and_then(Format::from_path), cloud)?;
        let warnings = task.write(|path| self.save(path, cloud))?;
        task.warn(warnings);
        Ok(())
    }

    /// Writes `<output stem>.<tail>`, whose extension picks the format.
    pub fn write_beside(&self, task: &mut Task, tail: &str, cloud: &Cloud) -> Result<()> {
        self.write_at(task, task.beside(tail), cloud)
    }

    /// Writes one of many outputs that the command names itself. A warning that they share is said once.
    pub fn write_at(&self, task: &mut Task, path: PathBuf, cloud: &Cloud) -> Result<()> {
        Self::prepare(task, Format::from_path(&path), cloud)?;
        let warnings = task.write_at(path, |path| self.save(path, cloud))?;
        task.warn_once(warnings);
        Ok(())
    }

    /// Tells `task` which flags have an effect on `format`, and checks the memory for writing it.
    fn prepare(task: &mut Task, format: Option<Format>, cloud: &Cloud) -> Result<()> {
        let why = || format.map_or("without -o".into(), |format| format!("on a .{} output", format.extension()));
        task.note_flag("--encoding", matches!(format, Some(Format::Ply | Format::Pcd)), why);
        task.note_flag("--columns", matches!(format, Some(Format::Bin | Format::PcdBin)), why);
        task.note_flag("--dtype", format.is_some(), why);
        if matches!(format, Some(Format::Las | Format::Laz)) {
            memory::require(u128::from(footprint::LAS_OUTPUT) * cloud.len() as u128, "writing it", MORE_MEMORY)?;
        }
        Ok(())
    }

    fn save(&self, path: &Path, cloud: &Cloud) -> Result<Vec<String>> {
        io::write_cloud(
            path,
            cloud,
            &WriteOptions { encoding: self.encoding, columns: self.input.columns.clone(), dtype: self.dtype },
        )
    }
}

/// The tail of the file that `--indices` adds.
pub const INDICES: &str = "indices.npy";

/// Writes `rows` to `<output stem>.indices.npy`.
pub fn write_indices(task: &mut Task, rows: &[u32]) -> Result<()> {
    task.write_beside(INDICES, |path| atomic::write(path, |out| npy::write_indices(out, &[rows.len()], rows)))
}

/// The warning for a cloud whose points were moved, if it keeps the coordinate system of its file.
pub fn moved_warning(cloud: &Cloud) -> Option<String> {
    io::coordinate_system(cloud)
        .map(|_| "the points have moved, so the file's coordinate system may no longer describe them".into())
}
