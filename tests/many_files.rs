//! Which files a run on folders finds, where it writes them, and how it goes on after a failure.

use serde_json::json;

use crate::support::command::{Run, Scratch, scatter};

#[test]
fn the_output_folder_mirrors_the_tree_with_the_bytes_of_single_runs() {
    let scratch = Scratch::with_clouds(&["data/scans/a.ply", "data/scans/deep/er/b.v2.PCD", "data/scans/c.pcd.bin"]);
    let run = scratch.run("sample data/scans/ -n 10 --indices --json").succeeds();
    let inputs = ["a.ply", "c.pcd.bin", "deep/er/b.v2.PCD"];
    assert_eq!(run.column("input"), json!(inputs.map(|name| format!("data/scans/{name}"))));
    assert_eq!(run.lines()[1]["outputs"], json!(["scans.sampled/c.pcd.bin", "scans.sampled/c.indices.npy"]));
    for name in inputs {
        scratch.run(&format!("sample data/scans/{name} -n 10 --indices -o single/{name}")).succeeds();
    }
    assert_eq!(scratch.files("scans.sampled"), scratch.files("single"));
    scratch.run("convert data/scans --format npy").succeeds();
    assert_eq!(scratch.names("scans.convert"), ["a.npy", "c.npy", "deep/er/b.v2.npy"]);
}

#[test]
fn files_keep_their_names_and_several_folders_theirs() {
    let scratch = Scratch::with_clouds(&["train/a.ply", "val/a.ply", "val/b.ply", "c.ply"]);
    scratch.run("sample train val c.ply -n 5 -o both").succeeds();
    assert_eq!(scratch.names("both"), ["c.ply", "train/a.ply", "val/a.ply", "val/b.ply"]);
    scratch.run("sample val/a.ply val/b.ply val/a.ply -n 5").succeeds();
    assert_eq!(scratch.names("val.sampled"), ["a.ply", "b.ply"]);
}

#[test]
fn one_bad_file_fails_alone_unless_told_otherwise() {
    let scratch = Scratch::with_clouds(&["in/a.ply", "in/c.ply"]);
    scratch.write("in/b.ply", "ply\nformat");
    let run =
        scratch.run("sample in gone.ply -n 5 -o out --json").exits(1, &["in/b.ply", "gone.ply", "2 ok, 2 failed"]);
    assert_eq!(run.column("status"), json!(["ok", "failed", "ok", "failed"]));
    assert_eq!(scratch.names("out"), ["a.ply", "c.ply"]);
    let run = scratch.run("sample in -n 5 -o fast --fail-fast --threads 1").exits(1, &["in/b.ply"]);
    assert!(run.stdout.contains("failed:\n  in/b.ply") && run.stdout.contains("1 left undone"), "{run:?}");
    assert_eq!(scratch.names("fast"), ["a.ply"]);
}

#[test]
fn inputs_that_would_share_an_output_are_refused_before_any_work() {
    let scratch = Scratch::with_clouds(&["in/0.ply", "in/a.ply", "in/a.pcd", "other/a.ply"]);
    for options in ["--format ply", "--indices", "--preview", "--format ply --shard 1/9"] {
        scratch.run(&format!("sample in -o out {options}")).exits(2, &["in/a.ply", "in/a.pcd", "both write"]);
    }
    scratch.run("sample in/a.ply other/a.ply -o out").exits(2, &["in/a.ply", "other/a.ply"]);
    assert!(!scratch.path("out").exists());
    scratch.run("sample in -o out").succeeds();
}

#[test]
fn an_output_folder_inside_the_input_is_not_input() {
    let scratch = Scratch::with_clouds(&["in/a.ply"]);
    for _ in 0..2 {
        assert_eq!(scratch.run("sample in -n 5 -o ./in/deep/out --json").succeeds().json()["input"], "in/a.ply");
    }
}

#[test]
fn other_files_are_passed_over() {
    let scratch = Scratch::with_clouds(&["in/a.ply", "in/.b.ply", "in/.cache/c.ply", "in/d.txt"]);
    scratch.write("in/photo.jpg", "?");
    scratch.write("in/a.indices.npy", "?");
    scratch.write("in/README.txt", "Scans of 2024, version 2.\nAsk in room 12 or 14 on floor 3.\n");
    scratch.write("in/calib/a.txt", "P0: 7 0 6 0 0 7 1 0 0 0 1 0\n");
    scratch.write("in/label/a.txt", "Car 0 0 1.8 387 181 423 203 1.6 1.8 3.6 -16 2.3 58 1.5\n".repeat(99));
    scratch.write("in/e.txt", "# a long story\n".repeat(999) + "1 2 3\n");
    let run = scratch.run("sample in -n 5 -o out --json").exits(0, &["README.txt", "2 other text files"]);
    assert_eq!(run.column("input"), json!(["in/a.ply", "in/d.txt", "in/e.txt"]));
    scratch.write("bare/photo.jpg", "?");
    scratch.run("sample bare").exits(1, &["bare", "no point cloud files"]);
}

#[test]
#[cfg(target_os = "linux")]
fn links_pipes_and_names_that_are_not_utf8_do_no_harm() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::with_clouds(&["in/sub/a.ply", "far/b.ply", "neighbor/c.ply"]);
    let odd =
        |folder: &str, byte| scratch.path(folder).join(std::ffi::OsStr::from_bytes(&[byte, b'.', b'p', b'l', b'y']));
    scratch.write_points(odd("in", 0xfe), &scatter(9, 1));
    scratch.write_points(odd("in", 0xff), &scatter(9, 2));
    let links = [("sub/up", ".."), ("top", ".."), ("alias", "sub"), ("far", "../far"), ("far/back", "../in")];
    for (link, target) in links.into_iter().chain([("self.ply", "self.ply"), ("gone", "nowhere")]) {
        std::os::unix::fs::symlink(target, scratch.path("in").join(link)).unwrap();
    }
    assert!(std::process::Command::new("mkfifo").arg(scratch.path("in/pipe.ply")).status().unwrap().success());

    let run = scratch.run("sample in -n 5 -o out --json").succeeds();
    assert_eq!(run.column("input"), json!(["in/\u{fffd}.ply", "in/\u{fffd}.ply", "in/far/b.ply", "in/sub/a.ply"]));
    assert_ne!(scratch.read(odd("out", 0xfe)), scratch.read(odd("out", 0xff)));
    assert_eq!(scratch.run("sample in -n 5 -o out --json --resume").column("status"), json!(vec!["skipped"; 4]));
    assert_eq!(scratch.run("report out --json").succeeds().json()["ok"], 4);

    std::os::unix::fs::symlink("nowhere.ply", scratch.path("in/lost.ply")).unwrap();
    scratch.run("sample in -n 5 -o out").exits(1, &["lost.ply"]);
}

#[test]
fn lines_come_in_the_order_of_the_inputs_on_any_number_of_threads() {
    let scratch = Scratch::with_dataset(90);
    scratch.write_points("in/0/0.ply", &scatter(100_000, 0));
    let run = |threads| scratch.run(&format!("sample in -n 50 -o {threads} --threads {threads} --json")).succeeds();
    assert_eq!(run(1).column("input"), run(16).column("input"));
    assert!(scratch.files("1") == scratch.files("16"));
}

#[test]
#[cfg(unix)]
fn a_full_disk_stops_the_run_with_one_error() {
    let scratch = Scratch::with_dataset(30);
    // The limit on file sizes stands in for the disk: it has room for the journal, and not for a cloud.
    let run = scratch.run_after("ulimit -f 6", "convert in -o out --threads 2").exits(1, &["free some space"]);
    assert_eq!(run.stderr.lines().count(), 1, "{run:?}");
    assert_eq!(scratch.names("out"), [""; 0]);
    scratch.run("convert in -o out --resume").succeeds();
    assert!(scratch.files("out") == scratch.files("in"));
}

#[test]
#[cfg(target_os = "linux")]
fn idle_gpus_take_turns() {
    let scratch = Scratch::with_dataset(3);
    let mut command = scratch.simulated("sample in -n 2 --device cuda --threads 1 --fail-fast --json");
    let run = Run::of(command.env("SIM_GPUS", "7.5,8.0,9.0")).succeeds();
    assert_eq!(run.column("device"), json!(["cuda:0", "cuda:1", "cuda:2"]));
}

#[test]
#[cfg(target_os = "linux")]
fn small_clouds_share_launches_on_every_gpu_and_a_bad_one_still_fails_alone() {
    let scratch = Scratch::with_dataset(60);
    let on_gpus = |arguments: &str| {
        let mut command = scratch.simulated(&format!("{arguments} --device cuda --threads 2 --json"));
        Run::of(command.env("SIM_GPUS", "7.5,9.0").env("SIM_LOG", scratch.path("calls")))
    };
    let devices = on_gpus("sample in -n 8 -o cuda").succeeds().column("device");
    assert!(["cuda:0", "cuda:1"].iter().all(|device| devices.as_array().unwrap().contains(&json!(device))));
    let calls = |name| scratch.text("calls").lines().filter(|line| line.starts_with(name)).count();
    assert_eq!(calls("cuInit"), 1);
    assert!((1..20).contains(&calls("cuLaunch")), "{} launches", calls("cuLaunch"));
    scratch.run("sample in -n 8 -o cpu --device cpu").succeeds();
    assert!(scratch.files("cuda") == scratch.files("cpu"));

    scratch.write_points("in/0/0003.ply", &scatter(9, 0));
    on_gpus("sample in -n 8 --start 20 -o late").exits(1, &["0003.ply", "59 ok, 1 failed"]);
}
