//! A failure of each driver call in turn ends in the right output or in none, and never in a panic or a hang.

use crate::support::command::scatter;
use crate::support::node::{Node, assert_mentions};

/// Codes for a passing fault, for one that spoils the context, and one that no driver has today.
const CODES: [u32; 3] = [2, 700, 31337];

/// Calls `check` with a node on which one of the calls that `run` makes fails, for each call, and with that call.
fn at_each_call(run: impl Fn(&Node), codes: &[u32], check: impl Fn(&Node, &str)) {
    let mut node = Node::new("SIM_GPUS=8.6");
    run(&node);
    let calls = node.calls();
    assert!(!node.launched(0).is_empty());
    for (number, call) in (1..).zip(&calls) {
        for code in codes {
            node.settings = format!("SIM_GPUS=8.6 SIM_FAIL={number} SIM_CODE={code}");
            check(&node, call.split(' ').next().unwrap());
        }
    }
}

#[test]
fn auto_ends_with_the_right_output_and_one_warning() {
    let sample = |node: &Node| node.sample("auto").succeeds().json();
    at_each_call(
        |node| drop(sample(node)),
        &CODES,
        |node, function| {
            let report = sample(node);
            assert_eq!(report["device"], "cpu", "{}: {function}", node.settings);
            assert_mentions(&report["device_reason"], function);
            assert_eq!(report["warnings"].as_array().unwrap().len(), 1, "{report}");
        },
    );
}

#[test]
fn cuda_exits_3_and_writes_nothing() {
    at_each_call(
        |node| drop(node.sample("cuda").succeeds()),
        &CODES,
        |node, function| {
            assert_mentions(&node.sample("cuda").exits(3, &[]).json()["error"], function);
        },
    );
}

#[test]
fn a_folder_is_finished_whichever_call_fails() {
    let sample = |node: &Node| node.run("sample scans -n 8 -o out --json").succeeds().lines();
    let prepare = |node: &Node| {
        (0..4).for_each(|seed| node.scratch.write_points(format!("scans/{seed}.ply"), &scatter(100, seed)));
        node.scratch.run("sample scans -n 8 -o cpu --device cpu").succeeds();
        sample(node);
    };
    at_each_call(prepare, &[700], |node, _| {
        assert_eq!(sample(node).len(), 4);
        assert!(node.scratch.files("out") == node.scratch.files("cpu"), "{}", node.settings);
    });
}

#[test]
fn every_command_survives_the_failure_of_each_launch_and_download() {
    let mut node = Node::new("SIM_GPUS=8.6");
    node.scratch.write_points("other.ply", &scatter(50, 2));
    node.scratch.write("boxes.csv", "0.5,0.5,0.5,0.6,0.4,1,0.3,0.9\n0.6,0.5,0.5,0.6,0.4,1,0.2,0.8\n");
    for command in [
        "voxel in.ply --size 0.3 --indices -o out/a.ply",
        "normals in.ply -k 8 --toward outward -o out/a.ply",
        "group in.ply -n 8 -k 4 -o out/a.npz",
        "interpolate other.ply --onto in.ply -o out/a.ply",
        "compare other.ply in.ply -o out/a.ply",
        "iou boxes.csv boxes.csv -o out/a.csv",
        "nms boxes.csv -o out/a.csv",
        "crop in.ply --boxes boxes.csv -o out/a.ply",
        "render in.ply --size 64x64 -o out/a.png",
        "project in.ply --size 16x16 --intrinsics 8,8,0,0 --visibility -o out/a.png",
    ] {
        node.settings = "SIM_GPUS=8.6".into();
        node.run_against_cpu(command, "auto").succeeds();
        assert!(!node.launched(0).is_empty(), "{command}");
        let is_work = |call: &str| call.starts_with("cuLaunch") || call.starts_with("cuMemcpyDtoH");
        for (number, _) in (1..).zip(node.calls()).filter(|(_, call)| is_work(call)) {
            node.settings = format!("SIM_GPUS=8.6 SIM_FAIL={number} SIM_CODE=700");
            let run = node.run_against_cpu(command, "auto").succeeds();
            assert_eq!(run.stderr.matches("continued on the CPU").count(), 1, "{command}: {run:#?}");
            node.run_against_cpu(command, "cuda").exits(3, &["returned 700"]);
        }
    }
}

#[test]
fn doctor_reports_a_failure_of_each_function() {
    let functions = [
        "cuDriverGetVersion",
        "cuInit",
        "cuDeviceGetCount",
        "cuDeviceGet",
        "cuDeviceGetName",
        "cuDeviceGetAttribute",
        "cuDevicePrimaryCtxRetain",
        "cuCtxGetCurrent",
        "cuCtxSetCurrent",
        "cuStreamCreate",
        "cuModuleLoadData",
        "cuModuleGetFunction",
        "cuMemAlloc_v2",
        "cuMemcpyHtoDAsync_v2",
        "cuLaunchKernel",
        "cuMemcpyDtoHAsync_v2",
    ];
    for function in functions {
        let node = Node::new(&format!("SIM_GPUS=8.6 SIM_FAIL={function}"));
        assert_mentions(&node.run("doctor --json").succeeds().json()["reason"], function);
        node.run("doctor --device cuda").exits(3, &[function]);
    }
}
