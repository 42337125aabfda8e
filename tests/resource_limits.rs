//! Runs that meet a limit on memory, disk or cores.

use serde_json::json;

use crate::support::command::{Run, Scratch, scatter};

#[test]
fn an_input_too_large_for_the_memory_fails_alone_with_what_it_needs() {
    let scratch = Scratch::with_clouds(&["in/a.ply", "in/z.ply"]);
    // Twenty million points at the origin, which take no room on the disk.
    std::fs::File::create(scratch.path("in/large.bin")).unwrap().set_len(20_000_000 * 16).unwrap();
    for command in
        ["sample in", "group in -k 8", "compare in in/a.ply", "voxel in --size 1", "interpolate in --onto in"]
    {
        let run = scratch.run_after("ulimit -v 700000", &format!("{command} --threads 2 --device cpu --json"));
        let run = run.exits(1, &["large.bin: working on it would take", "ulimit -v"]);
        assert_eq!(run.column("status"), json!(["ok", "failed", "ok"]), "{command}");
    }
}

/// Holds the estimates to what the operators take: the least memory that is accepted must be enough.
#[test]
fn work_that_is_accepted_fits() {
    let scratch = Scratch::with_clouds(&["small.ply"]);
    scratch.write_points("large.ply", &scatter(3_000_000, 0));
    for command in ["sample large.ply -n 9", "compare large.ply small.ply", "voxel large.ply --size 0.001"] {
        let is_done = |megabytes: u32| {
            let run =
                scratch.run_after(&format!("ulimit -v {megabytes}000"), &format!("{command} --threads 2 --device cpu"));
            run.status == Some(0) || run.exits(1, &["would take"]).status == Some(0)
        };
        // At the lowest of these, it is the reading that does not fit.
        assert!(!(70..140).step_by(10).any(is_done), "{command}");
        assert!((140..600).step_by(20).any(is_done), "{command}");
    }
}

#[test]
fn a_full_disk_is_named_whatever_the_format() {
    let scratch = Scratch::new();
    scratch.write_points("in.ply", &scatter(20_000, 0));
    let converts = pcproc::Format::ALL.iter().map(|format| format!("convert in.ply -o out.{}", format.extension()));
    for command in converts.chain(["group in.ply -k 8 --all", "group in.ply -k 1", "render in.ply"].map(String::from)) {
        let run = scratch.run_after("ulimit -f 6", &format!("{command} -q")).exits(1, &["free some space"]);
        assert!(
            run.stderr.starts_with("error: ") && run.stderr.contains("cannot be written: File too large"),
            "{run:?}"
        );
    }
    assert_eq!(scratch.names(""), ["in.ply"]);
}

#[test]
fn threads_follow_what_slurm_granted() {
    let scratch = Scratch::new();
    let threads = |variables: &[(&str, &str)]| {
        let mut command = scratch.command("doctor --json");
        Run::of(command.env("CUDA_VISIBLE_DEVICES", "").envs(variables.iter().copied())).json()["threads"].take()
    };
    assert_eq!(threads(&[("SLURM_CPUS_ON_NODE", "1")]), 1);
    assert_eq!(threads(&[("SLURM_CPUS_ON_NODE", "1"), ("SLURM_CPUS_PER_TASK", "9999")]), threads(&[]));
}

#[test]
fn the_report_job_runs_under_the_arrays_account() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    scratch.write("bin/sbatch", "#!/bin/sh\ncat > /dev/null\necho \"$*\" >> submitted\necho 7\n");
    std::fs::set_permissions(scratch.path("bin/sbatch"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut submit = std::process::Command::new(std::path::absolute("scripts/slurm/submit.sh").unwrap());
    submit.args("4 out --account lab -pshort --qos=low --gpus=1 -- sample in".split(' ')).current_dir(scratch.path(""));
    submit.env("PATH", format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap()));
    Run::of(submit.env("PCPROC", crate::support::command::binary())).succeeds();
    let submitted = scratch.text("submitted");
    let [array, report] = submitted.lines().collect::<Vec<_>>()[..] else { panic!("{submitted}") };
    assert!(array.contains("--account lab -pshort --qos=low --gpus=1"), "{array}");
    assert!(report.ends_with("report.log --account lab -pshort --qos=low"), "{report}");
}
