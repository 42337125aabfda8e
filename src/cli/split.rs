//! `pcproc split`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::frame::console::{count, counted};
use super::frame::{CloudFiles, FileCommand, FileOptions, Kind, Output, Preview, Spec, Task, parse};
use crate::cloud::{Cloud, non_finite_warning};
use crate::device::Device;
use crate::error::Result;
use crate::prepare::blocks::Blocks;
use crate::render::preview;

/// Cut a scene into square columns, each in a file of its own
#[derive(Args)]
#[command(mut_arg("output", |flag| flag.value_name("FOLDER").help("The folder to write to [default: <input>.blocks]")))]
#[command(after_help = "\
Column (i, j) covers [i T, i T + S) x [j T, j T + S) from the cloud's lowest x and y, and goes to <stem>.<i>_<j>.<ext>.

Examples:
  pcproc split room.ply --block 1 --preview    # to room.blocks/
  pcproc split rooms/ --block 1 --stride 0.5 --min-points 100 -o blocks/")]
pub struct Split {
    /// Cloud files, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// A column's side
    #[arg(long, value_name = "S", value_parser = parse::positive)]
    block: f64,

    /// The step from one column to the next. Below S, they overlap [default: S]
    #[arg(long, value_name = "T", value_parser = parse::positive)]
    stride: Option<f64>,

    /// Leave out columns with fewer points
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse::count)]
    min_points: usize,

    #[command(flatten)]
    preview: Preview,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    clouds: CloudFiles,
}

impl FileCommand for Split {
    type Data = Cloud;
    type Answer = Blocks;

    fn spec(&self) -> Result<Spec<'_>> {
        let spec = Spec::new(&self.inputs, &self.files, Kind::Cloud, Output::Cloud).suffix("blocks").in_parts();
        Ok(spec.attaching(&self.clouds.input).without_gpu().preview_without_color_bar(&self.preview))
    }

    fn read(&self, task: &mut Task) -> Result<Cloud> {
        self.clouds.input.read(task)
    }

    fn compute(&self, _: &Device, cloud: &Cloud) -> Result<Blocks> {
        Blocks::of(cloud, self.block, self.stride.unwrap_or(self.block))
    }

    fn write(&self, task: &mut Task, cloud: Cloud, Blocks { origin, mut members }: Blocks) -> Result<()> {
        task.warn(non_finite_warning(cloud.finite_count(), cloud.len()));
        let fullest = members.values().map(Vec::len).max().unwrap_or(0);
        members.retain(|_, rows| rows.len() >= self.min_points);
        task.warn(members.is_empty().then(|| {
            format!(
                "no block is written: the fullest has {}, and --min-points is {}",
                counted(fullest, "point"),
                self.min_points
            )
        }));
        let mut is_kept = vec![false; cloud.len()];
        for ([i, j], rows) in &members {
            let tail = format!("{i}_{j}.{}", task.extension());
            self.clouds.write_beside(task, &tail, &cloud.select(rows)?)?;
            rows.iter().for_each(|&row| is_kept[row as usize] = true);
        }
        task.remove_earlier_parts(|part| {
            part.split_once('_').is_some_and(|(i, j)| [i, j].iter().all(|index| index.parse::<u32>().is_ok()))
        })?;
        self.preview.write(task, |request| preview::blocks(request, &cloud, members.iter()))?;

        let kept = is_kept.into_iter().filter(|&is_kept| is_kept).count();
        task.set("points", cloud.len());
        task.set("kept", kept);
        task.set("blocks", members.len());
        task.set("origin", json!(origin));
        let blocks = counted(members.len(), "block");
        task.summarize(format!("{} of {} in {blocks}", count(kept), counted(cloud.len(), "point")));
        Ok(())
    }
}
