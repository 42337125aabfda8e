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
    for (link, target) in links.into_iter().chain([("self.ply", "self.ply"), ("gone.jpg", "nowhere")]) {
        std::os::unix::fs::symlink(target, scratch.path("in").join(link)).unwrap();
    }
    assert!(std::process::Command::new("mkfifo").arg(scratch.path("in/pipe.ply")).status().unwrap().success());

    let run =
        scratch.run("sample in -n 5 -o out --json").exits(0, &["a folder that holds it", "gone.jpg: leads nowhere"]);
    let inputs = ["\u{fffd}", "\u{fffd}", "alias/a", "far/b", "sub/a"];
    assert_eq!(run.column("input"), json!(inputs.map(|name| format!("in/{name}.ply"))));
    assert_ne!(scratch.read(odd("out", 0xfe)), scratch.read(odd("out", 0xff)));
    assert_eq!(scratch.run("sample in -n 5 -o out --json --resume").column("status"), json!(vec!["skipped"; 5]));
    assert_eq!(scratch.run("report out --json").succeeds().json()["ok"], 5);

    std::os::unix::fs::symlink("nowhere.ply", scratch.path("in/lost.ply")).unwrap();
    std::os::unix::fs::symlink("../unmounted/day2", scratch.path("in/day2")).unwrap();
    scratch.run("sample in -n 5 -o out").exits(1, &["error: in/lost.ply", "error: in/day2"]);
}

#[test]
#[cfg(unix)]
fn every_link_to_a_folder_is_followed() {
    let scratch = Scratch::with_clouds(&["store/one/a.ply", "store/b.ply", "in/.cache/scans/c.ply"]);
    let links = [("part", "../store/one"), ("train", "../store"), ("val", "../store"), ("cached", ".cache/scans")];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, scratch.path("in").join(link)).unwrap();
    }
    assert_eq!(scratch.run("convert in -o out").succeeds().stderr, "");
    let names = ["cached/c", "part/a", "train/b", "train/one/a", "val/b", "val/one/a"];
    assert_eq!(scratch.names("out"), names.map(|name| format!("{name}.ply")));
}

#[test]
fn a_table_with_no_rows_or_many_words_is_an_input() {
    let scratch = Scratch::new();
    let tables = [
        ("boxes", "nms", "center_x,center_y,center_z,length,width,height,yaw,score", "1,2,3,4,5,6,0,0.5"),
        ("clouds", "convert", "easting,northing,elevation", "1,2,3"),
    ];
    for (folder, command, header, row) in tables {
        scratch.write(format!("{folder}/bare.csv"), format!("{header}\n"));
        let words = "token,scene,split,sensor,kind,who,attribute,state,note";
        scratch.write(format!("{folder}/wordy.csv"), format!("{words},{header}\n{words},{row}\n"));
        scratch.write(format!("{folder}/notes.txt"), "# The scans of May\nThese are the scans\nAsk in room 12.\n");
        let run = scratch.run(&format!("{command} {folder} --json")).exits(0, &["notes.txt: is not a"]);
        assert_eq!(run.column("input"), json!(["bare", "wordy"].map(|name| format!("{folder}/{name}.csv"))));
    }
}

#[test]
#[cfg(unix)]
fn a_piped_second_file_serves_every_input() {
    use std::io::Write;
    let scratch = Scratch::with_clouds(&["in/a.ply", "in/b.ply", "in/c.ply"]);
    let piped = |arguments: &str, text: &str| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(text.as_bytes()).unwrap();
        drop(writer);
        Run::of(scratch.command(&format!("{arguments} --resume --json")).stdin(reader)).succeeds()
    };
    let crop = "crop in --boxes /dev/stdin";
    assert_eq!(piped(crop, "0,0,0,9,9,9,0\n").column("kept"), json!(vec![200; 3]));
    assert_eq!(piped(crop, "0,0,0,9,9,9,0\n").column("status"), json!(vec!["skipped"; 3]));
    assert_eq!(piped(crop, "7,0,0,9,9,9,0\n").column("kept"), json!(vec![0; 3]));
    let truth = "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\nend_header\n0 0 0\n";
    assert_eq!(piped("compare in /dev/stdin --threshold 9", truth).column("fscore"), json!(vec![1.0; 3]));
    let project = "project in --size 4x4 --intrinsics 1,1,2,2 --pose /dev/stdin";
    assert_eq!(piped(project, "1 0 0 0 0 1 0 0 0 0 1 99").column("filled_pixels"), json!(vec![1; 3]));
}

#[test]
fn a_truth_with_no_prediction_is_named() {
    let scratch = Scratch::with_clouds(&["in/a.ply", "truth/a.pcd", "truth/b.ply", "truth/sub/a.ply"]);
    scratch.run("compare in truth -o out").exits(0, &["truth: has 2 files that no input", "b.ply"]);
    assert_eq!(scratch.run("report out --json").succeeds().json()["unmatched"], json!(["b.ply", "sub/a.ply"]));
    assert!(scratch.run("report out").stdout.contains("not measured:\n  b.ply\n"));
    ["found/0.csv", "labels/0.csv"].iter().for_each(|name| scratch.write(name, "0,0,0,1,1,1,0\n"));
    assert_eq!(scratch.run("iou found labels").succeeds().stderr, "");
    scratch.write("labels/1.csv", "0,0,0,1,1,1,0\n");
    scratch.run("iou found labels").exits(0, &["labels: has 1 file that no input", "1.csv"]);
}

#[test]
fn a_repeated_warning_is_said_once_with_a_count() {
    let scratch = Scratch::new();
    (1..=30).for_each(|points| scratch.write_points(format!("in/{points:02}.ply"), &scatter(points, 0)));
    scratch.write_points("in/nan.ply", &[scatter(99, 0), vec![[f32::NAN; 3]]].concat());
    let run = scratch.run("sample in -n 50").succeeds();
    let mut lines: Vec<_> = run.stderr.lines().filter(|line| line.starts_with("warning")).collect();
    lines.sort();
    let [short, not_finite] = lines[..] else { panic!("{run:?}") };
    assert!(short.starts_with("warning: in/01.ply: has 1 finite") && short.ends_with("(likewise 29 other files)"));
    assert!(not_finite.starts_with("warning: in/nan.ply") && !not_finite.contains("likewise"));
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
