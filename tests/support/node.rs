//! The real binary on a simulated machine, with a log of what it asked of the driver.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::command::{Run, Scratch, scatter};
use super::simulator;

/// Small enough for a simulated GPU, which `auto` would not choose for it unless told to prefer GPUs.
const SAMPLE: &str = "sample in.ply -n 24 --indices -o out/sample.ply --json";

/// Variables for the simulated driver, as `NAME=value NAME=value`, and a folder that holds `in.ply`.
pub struct Node {
    pub scratch: Scratch,
    pub settings: String,
}

impl Node {
    pub fn new(settings: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write_points("in.ply", &scatter(300, 1));
        Self { scratch, settings: settings.into() }
    }

    /// Starts with no log and no `out` folder.
    pub fn run(&self, arguments: &str) -> Run {
        self.scratch.write("log", "");
        let _ = fs::remove_dir_all(self.scratch.path("out"));
        let mut command = self.scratch.simulated(arguments);
        command.env_remove("PCPROC_CUDA_IMAGE").env("SIM_LOG", "log").env("PCPROC_PREFER_GPU", "1");
        Run::of(command.envs(self.settings.split_whitespace().map(|setting| setting.split_once('=').unwrap())))
    }

    #[track_caller]
    pub fn sample(&self, device: &str) -> Run {
        self.run_against_cpu(SAMPLE, device)
    }

    /// Checks that the outputs in `out` are the CPU's, or that there are none after a failure.
    #[track_caller]
    pub fn run_against_cpu(&self, command: &str, device: &str) -> Run {
        let reference = format!("cpu-{}", simulator::hash(command));
        if !self.scratch.path(&reference).exists() {
            self.scratch.run(&format!("{} --device cpu", command.replace("out/", &format!("{reference}/")))).succeeds();
        }
        let run = self.run(&format!("{command} --device {device}"));
        let expected = if run.status == Some(0) { self.scratch.files(&reference) } else { Default::default() };
        assert!(self.scratch.files("out") == expected, "{}: {:?}, {run:#?}", self.settings, self.scratch.names("out"));
        run
    }

    /// The last run's calls of the driver.
    pub fn calls(&self) -> Vec<String> {
        self.scratch.text("log").lines().map(String::from).collect()
    }

    /// The words logged in place `index` after each launch: 0 is the kernel, and 1 the GPU.
    pub fn launched(&self, index: usize) -> BTreeSet<String> {
        let launches = self.calls().into_iter().filter(|call| call.starts_with("cuLaunch"));
        launches.map(|call| call.split(' ').nth(index + 1).unwrap().into()).collect()
    }
}

#[track_caller]
pub fn assert_mentions(value: &Value, words: &str) {
    assert!(value.as_str().is_some_and(|text| text.contains(words)), "no {words:?} in {value}");
}
