//! `pcproc info`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::frame::console::{self, count, counted};
use super::frame::{CloudInput, FileCommand, FileOptions, Kind, Output, Spec, Task, Unnamed};
use crate::cloud::{Cloud, Field, Summary, non_finite_warning};
use crate::device::Device;
use crate::error::Result;
use crate::io::{Basis, Decimal, Format, Loaded, Reading, TextLayout, atomic};

/// Show a cloud's format, size, fields and extent
#[derive(Args)]
#[command(after_help = "\
For text, .bin and plain .npy files it also shows how the columns were read.
With -o, the same facts are also saved as JSON.

Examples:
  pcproc info scan.ply
  pcproc info scans/ --json")]
pub struct Info {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudInput,
}

impl FileCommand for Info {
    type Data = Loaded;
    type Answer = Option<Summary>;

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::OneOf(&["json"]));
        let spec = spec.attaching(&self.clouds);
        Ok(spec.unnamed(Unnamed::Describes).without_gpu())
    }

    fn read(&self, task: &mut Task) -> Result<Self::Data> {
        self.clouds.load_input(task)
    }

    fn compute(&self, _: &Device, Loaded { cloud, .. }: &Self::Data) -> Result<Self::Answer> {
        Ok(Summary::of(cloud))
    }

    fn write(
        &self,
        task: &mut Task,
        Loaded { cloud, format, reading, .. }: Self::Data,
        summary: Self::Answer,
    ) -> Result<()> {
        let finite = summary.map_or(0, |summary| summary.finite);
        let field = |field: &Field| json!({"name": field.name(), "type": field.values().scalar().name(), "count": field.count()});
        let mut facts = json!({
            "format": format.extension(),
            "points": cloud.len(),
            "finite_points": finite,
            "fields": cloud.fields().iter().map(field).collect::<Value>(),
            "min": summary.map(|summary| summary.min),
            "max": summary.map(|summary| summary.max),
            "mean": summary.map(|summary| summary.mean),
        });
        if let Some(reading) = &reading {
            facts["reading"] = reading_json(reading);
        }
        task.write(|path| atomic::write(path, |out| writeln!(out, "{facts:#}")))?;
        facts.as_object().into_iter().flatten().for_each(|(key, value)| task.set(key, value.clone()));
        task.warn(non_finite_warning(finite, cloud.len()));
        task.summarize(describe(&cloud, format, reading.as_ref(), summary));
        Ok(())
    }
}

fn describe(cloud: &Cloud, format: Format, reading: Option<&Reading>, summary: Option<Summary>) -> String {
    let mut text = format!("{}, {}", format.extension(), counted(cloud.len(), "point"));
    let finite = summary.map_or(0, |summary| summary.finite);
    if finite < cloud.len() {
        text += &format!(", {} of them finite", count(finite));
    }
    let field = |field: &Field| {
        let times = if field.count() > 1 { format!(" x {}", field.count()) } else { String::new() };
        format!("{} ({}{times})", console::plain(field.name()), field.values().scalar().name())
    };
    let mut rows = vec![("fields", cloud.fields().iter().map(field).collect::<Vec<_>>().join(", "))];
    rows.extend(reading.into_iter().flat_map(reading_rows));
    if let Some(Summary { min, max, mean, .. }) = summary {
        // Enough decimals to tell points a hundred thousandth of the extent apart, wherever the cloud lies.
        let extent = (0..3).map(|axis| max[axis] - min[axis]).fold(0.0, f64::max);
        let decimals = if extent > 0.0 { (5.0 - extent.log10()).clamp(3.0, 12.0) as usize } else { 6 };
        let spelled = [min, max, mean].map(|point| point.map(|value| format!("{value:.decimals$}")));
        let width = spelled.as_flattened().iter().map(String::len).max().unwrap_or(0);
        let lines = spelled.map(|[x, y, z]| format!("{x:>width$}  {y:>width$}  {z:>width$}"));
        rows.extend(["min", "max", "mean"].into_iter().zip(lines));
    }
    text + &console::table(rows)
}

fn reading_json(Reading { basis, columns, text, .. }: &Reading) -> Value {
    let named_by = match basis {
        Basis::Caller => "flag",
        Basis::Header => "header",
        Basis::Format => "format",
        Basis::Guess => "guess",
    };
    let mut facts = json!({"columns": columns, "named_by": named_by});
    if let Some(TextLayout { separator, decimal, first_line }) = text {
        facts["separator"] = json!(separator.unwrap_or(' '));
        facts["decimal"] = json!(decimal_name(*decimal));
        facts["first_line"] = json!(first_line);
    }
    facts
}

fn reading_rows(Reading { basis, columns, text, .. }: &Reading) -> Vec<(&'static str, String)> {
    let basis = match basis {
        Basis::Caller => "from --columns",
        Basis::Header => "from the header",
        Basis::Format => "as usual in this format; --columns changes that",
        Basis::Guess => "guessed; --columns changes that",
    };
    let mut rows = vec![("columns", format!("{} ({basis})", console::plain(&columns.join(","))))];
    if let Some(TextLayout { separator, decimal, first_line }) = *text {
        let separator = separator.map_or("white space".into(), |separator| format!("{separator:?}"));
        rows.push((
            "rows",
            format!("from line {first_line}, split at {separator}, with a decimal {}", decimal_name(decimal)),
        ));
    }
    rows
}

fn decimal_name(decimal: Decimal) -> &'static str {
    if decimal == Decimal::Comma { "comma" } else { "point" }
}
