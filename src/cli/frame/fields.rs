//! The `--fields` flag.

use clap::Args;

use super::clouds::CloudFiles;
use super::spec::Spec;
use super::task::Task;
use crate::cloud::{Cloud, Field};
use crate::error::{Error, Result};
use crate::io::{self, LABEL_EXTENSIONS, PACKED_LABELS};

#[derive(Args)]
pub struct KeptFields {
    /// Keep only these fields beside x, y and z, in this order
    #[arg(id = "fields", long, value_name = "A,B", value_delimiter = ',', value_parser = name)]
    names: Vec<String>,
}

fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("give names with commas between")
}

impl KeptFields {
    /// `cloud` without the fields that are not wanted.
    pub fn select(&self, cloud: Cloud) -> Result<Cloud> {
        if self.names.is_empty() { Ok(cloud) } else { cloud.keep_fields(&self.names) }
    }

    /// Whether `field`, which is one of `cloud`'s, is wanted.
    pub fn keeps(&self, cloud: &Cloud, field: &Field) -> bool {
        let is_it = |name: &String| cloud.field(name).is_some_and(|named| named.name() == field.name());
        self.names.is_empty() || self.names.iter().any(is_it)
    }

    /// Writes the task's main output: one field by itself where the format allows that, and otherwise a cloud.
    /// Returns the cloud that is left.
    pub fn write(&self, task: &mut Task, clouds: &CloudFiles, cloud: Cloud) -> Result<Cloud> {
        let (cloud, extension) = (self.select(cloud)?, task.extension().to_ascii_lowercase());
        let (name, instances) = match &self.names[..] {
            [only] if LABEL_EXTENSIONS.contains(&&*extension) => (only, None),
            [class, instance] if extension == PACKED_LABELS => (class, Some(cloud.require_field(instance)?)),
            _ => return clouds.write(task, &cloud).map(|()| cloud),
        };
        let (field, why) = (cloud.require_field(name)?, || format!("on a .{extension} output"));
        task.note_flag("--encoding", false, why);
        task.note_flag("--dtype", extension == "npy", why);
        let warnings = task.write(|path| io::write_labels(path, field, instances, clouds.dtype))?;
        task.warn(warnings);
        Ok(cloud)
    }
}

impl Spec<'_> {
    /// The command writes through [`KeptFields::write`], so its output may be a `.label` too.
    pub fn or_one_field(mut self, fields: &KeptFields) -> Result<Self> {
        let of_output =
            self.files.output.as_deref().filter(|output| !output.is_dir()).map(|path| io::split_name(path).1);
        let wants_packed = self.files.format.as_deref().into_iter().chain(of_output);
        let wants_packed = wants_packed.into_iter().any(|extension| extension.eq_ignore_ascii_case(PACKED_LABELS));
        self.writes_labels = matches!(fields.names.len(), 1 | 2);
        if wants_packed && !self.writes_labels {
            let hint = "name it with --fields, as in --fields label, or --fields label,instance for both halves";
            return Err(Error::usage("a .label file holds one field", hint));
        }
        Ok(self)
    }
}
