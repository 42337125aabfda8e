//! Times pcproc's operators on the workloads that `benches/compare.py` writes, and prints a JSON line for each.
//!
//! A family file holds one function per operator. It loads its inputs from the [`Case`], puts them on the device,
//! hands the call to [`Case::time`], and gives the result to [`Case::save`].

mod boxes;
mod case;
mod features;
mod meshes;
mod pictures;
mod points;
mod reading;
mod timing;
mod voxels;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use pcproc::Device;

use case::Case;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Operator = fn(&mut Case) -> Result<()>;

/// Each operator, by the name that a workload's description gives it.
#[rustfmt::skip]
const OPERATORS: &[(&str, Operator)] = &[
    ("fps", points::fps),
    ("neighbors", points::neighbors),
    ("knn-all", points::knn_all),
    ("chamfer", points::chamfer),
    ("normals", points::normals),
    ("outliers", points::outliers),
    ("isolated", points::isolated),
    ("surface", meshes::surface),
    ("emd", points::emd),
    ("cut-off-auction", points::cut_off_auction),
    ("voxel", voxels::voxel),
    ("gather", features::gather),
    ("gather-backward", features::gather_backward),
    ("interpolate", features::interpolate),
    ("interpolate-backward", features::interpolate_backward),
    ("chamfer-backward", features::chamfer_backward),
    ("iou", boxes::iou),
    ("nms", boxes::nms),
    ("inbox", boxes::inbox),
    ("render", pictures::render),
    ("project", pictures::project),
    ("read", reading::read),
];

#[derive(Parser)]
struct Arguments {
    /// Workloads to time, such as fps-room
    workloads: Vec<String>,
    /// The folder that `benches/compare.py inputs` filled
    #[arg(long, env = "PCPROC_BENCH_INPUTS", default_value = "target/workloads")]
    inputs: PathBuf,
    /// Where the operators run
    #[arg(long, default_value = "cpu", value_parser = ["cpu", "cuda"])]
    device: String,
    /// CPU threads; by default one per core
    #[arg(long)]
    threads: Option<usize>,
    /// How long to repeat each workload
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// Write each result to WORKLOAD.bin in this folder
    #[arg(long)]
    answers: Option<PathBuf>,
    /// Also print the time of each kernel, on standard error
    #[arg(long)]
    profile: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Returns whether every workload ran. One that fails does not stop the rest.
fn run(arguments: &Arguments) -> Result<bool> {
    if arguments.workloads.is_empty() {
        eprintln!("Name the workloads to time, or run them all with `python benches/compare.py table`.");
        return Ok(true);
    }
    rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.unwrap_or(0)).build_global()?;
    let device = if arguments.device == "cuda" { Device::cuda(0)? } else { Device::Cpu };
    let mut all_ran = true;
    for workload in &arguments.workloads {
        match measure(workload, &device, arguments) {
            Ok(report) => println!("{report}"),
            Err(error) => {
                eprintln!("error: {workload}: {error}");
                all_ran = false;
            }
        }
    }
    Ok(all_ran)
}

fn measure(workload: &str, device: &Device, arguments: &Arguments) -> Result<serde_json::Value> {
    let mut case = Case::open(workload, device, arguments)?;
    let (_, operator) = OPERATORS.iter().find(|(name, _)| *name == case.operator()).ok_or("unknown operator")?;
    operator(&mut case)?;
    case.report()
}
