//! What every command promises: names of outputs, JSON, exit statuses, help, and the safety of files.

use serde_json::json;

use crate::support::command::{Run, Scratch, scatter};

fn with_scan() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_points("data/scan.ply", &scatter(3000, 1));
    scratch
}

#[test]
fn the_default_output_is_in_the_current_folder_and_in_the_inputs_format() {
    let scratch = with_scan();
    scratch.run("convert data/scan.ply -o data/sweep.1.pcd.bin").succeeds();
    scratch.write("data/bare", scratch.read("data/scan.ply"));
    for (arguments, output) in [
        ("data/scan.ply", "scan.sampled.ply"),
        ("data/sweep.1.pcd.bin", "sweep.1.sampled.pcd.bin"),
        ("data/bare", "bare.sampled.ply"),
        ("data/scan.ply --format .PCD", "scan.sampled.pcd"),
        ("data/scan.ply -o new/folders/few.csv", "new/folders/few.csv"),
        ("data/scan.ply -o folder/", "folder/scan.ply"),
    ] {
        assert_eq!(scratch.run(&format!("sample {arguments} --json")).succeeds().json()["outputs"], json!([output]));
        assert_eq!(scratch.cloud(output).len(), 2048);
    }
}

#[test]
fn json_has_the_same_keys_for_success_and_failure() {
    let scratch = with_scan();
    let ok = scratch.run("sample data/scan.ply --json").succeeds().json();
    let failed = scratch.run("--json sample gone.ply").exits(1, &["gone.ply"]).json();
    assert_eq!(
        json!([ok["input"], ok["status"], ok["error"], ok["warnings"]]),
        json!(["data/scan.ply", "ok", null, []])
    );
    assert_eq!(json!([failed["input"], failed["status"], failed["outputs"]]), json!(["gone.ply", "failed", []]));
    assert!(failed["error"].as_str().unwrap().contains("gone.ply"));
    for line in [ok, failed] {
        assert_eq!(line["device"], "cpu");
        assert_ne!(line["device_reason"].as_str().unwrap(), "");
        assert!(["read", "compute", "write"].iter().all(|stage| line["timings_ms"][stage].as_f64().unwrap() >= 0.0));
    }
}

#[test]
fn quiet_leaves_only_errors() {
    let scratch = with_scan();
    let usual = scratch.run("sample data/scan.ply -n 5000").exits(0, &["warning", "3,000", "5,000"]);
    assert!(usual.stdout.contains("scan.sampled.ply"));
    for arguments in ["data/scan.ply", "data"] {
        let quiet = scratch.run(&format!("sample {arguments} -n 5000 --quiet")).succeeds();
        assert_eq!(quiet.stdout + &quiet.stderr, "");
    }
    scratch.run("sample gone.ply --quiet").exits(1, &["gone.ply"]);
}

#[test]
fn wrong_usage_exits_2_and_writes_nothing() {
    let scratch = with_scan();
    for (arguments, hint) in [
        ("sample data/scan.ply --indicies", "--indices"),
        ("sample data/scan.ply --method randon", "random"),
        ("smaple data/scan.ply", "sample"),
        ("sample data/scan.ply --device gpu", "cuda:N"),
        ("sample data/scan.ply --threads 0", "--threads"),
        ("sample data/scan.ply -o out.obj", "ply, pcd"),
        ("sample data/scan.ply -o out", "no extension"),
        ("sample data/scan.ply -o out.ply --format pcd", "only one"),
        ("sample data -o out.ply", "folder"),
        ("sample data --format obj", "ply, pcd"),
        ("sample data --shard 4/4", "3/4"),
        ("sample data --shard 1", "0/4"),
        ("convert data/scan.ply", "-o"),
        ("sample data -o -", "not standard output"),
        ("convert data/scan.ply --format csv -o -", "not standard output"),
    ] {
        scratch.run(arguments).exits(2, &[hint]);
    }
    assert_eq!(scratch.names(""), ["data/scan.ply"]);
}

#[test]
fn no_spelling_of_an_output_replaces_an_input() {
    let scratch = with_scan();
    scratch.run("convert data/scan.ply -o out.indices.npy").succeeds();
    let mut commands = vec![
        "sample data/scan.ply -o data/scan.ply",
        "sample data/scan.ply -o ./data/../data/scan.ply",
        "sample data/scan.ply -o new/../data/scan.ply",
        "sample data/scan.ply -o data",
        "sample data -o data",
        "sample data -o data/new/..",
        "sample out.indices.npy -o out.ply --indices",
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("data/scan.ply", scratch.path("link.ply")).unwrap();
        commands.extend(["sample data/scan.ply -o link.ply", "sample link.ply -o data/scan.ply"]);
    }
    let before = scratch.files("");
    for arguments in commands {
        scratch.run(arguments).exits(2, &["would replace an input"]);
    }
    assert!(scratch.files("") == before);
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_spares_the_old_output() {
    let scratch = Scratch::with_cases(&["truncated.ply"]);
    let header = |count, names: &str| {
        let properties: String = names.split(' ').map(|name| format!("property float {name}\n")).collect();
        format!("ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{properties}end_header\n123456789012")
    };
    scratch.write("empty.ply", "");
    scratch.write("flat.ply", header(1, "x y w"));
    scratch.write("boast.ply", header(2_000_000_000, "x y z"));
    scratch.write("out.ply", "precious");
    for (name, cause) in [
        ("gone.ply", "check the path"),
        ("empty.ply", "is empty"),
        ("truncated.ply", "63"),
        ("flat.ply", "no x, y and z"),
        ("boast.ply", "2000000000"),
    ] {
        scratch.run(&format!("sample {name} -o out.ply")).exits(1, &[name, cause, "; "]);
    }
    assert_eq!(scratch.text("out.ply"), "precious");
    assert_eq!(scratch.names("").len(), 5);
}

#[test]
fn an_output_that_cannot_be_made_is_an_error() {
    let scratch = with_scan();
    scratch.run("sample data/scan.ply -o data/scan.ply/out.ply").exits(1, &["out.ply", "cannot be written"]);
    scratch.run("sample data -o data/scan.ply/out").exits(1, &["cannot be written"]);
}

#[test]
fn a_demanded_gpu_that_is_not_there_exits_3() {
    let scratch = with_scan();
    let run = |arguments| Run::of(scratch.command(arguments).env("PCPROC_DEVICE", "cuda:99"));
    run("sample data/scan.ply").exits(3, &["error"]);
    run("sample data").exits(3, &["error"]);
    assert!(!scratch.path("data.sampled").exists() && !scratch.path("scan.sampled.ply").exists());
    run("sample data/scan.ply --device cpu").succeeds();
    run("info data/scan.ply").succeeds();
}

#[test]
#[cfg(unix)]
fn a_name_cannot_command_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("data/\x1b[2J.ply", "");
    let run = scratch.run("sample data").exits(1, &["[2J.ply"]);
    assert!(!(run.stdout + &run.stderr).contains('\x1b'));
}

#[test]
#[cfg(unix)]
fn a_closed_pipe_ends_the_run_without_a_word() {
    let scratch = with_scan();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Run::of(scratch.command("info data").stdout(writer)).exits(141, &[]).stderr, "");
}

#[test]
fn every_command_has_examples_that_parse() {
    let scratch = Scratch::new();
    let help = scratch.run("--help").succeeds().stdout;
    let listing = help.split_once("Sample and group:\n").unwrap().1.split_once("Options:").unwrap().0;
    let commands: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(["sample", "evaluate", "completions"].iter().all(|command| commands.contains(command)), "{help}");
    assert!(help.lines().all(|line| line.len() <= 100), "{help}");
    for command in commands {
        let help = scratch.run(&format!("{command} --help")).succeeds().stdout;
        let examples: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("  pcproc ")).collect();
        assert!(examples.iter().any(|example| example.starts_with(command)), "{command} has no example");
        for example in examples.into_iter().filter(|example| !example.starts_with("demo")) {
            let words = example.split(' ').take_while(|word| !["#", ">", "|"].contains(word));
            let run = scratch.run(&words.collect::<Vec<_>>().join(" ").replace('\'', ""));
            // Its files are missing, and so may its GPU be.
            assert!(matches!(run.status, Some(0 | 1 | 3)), "{example}: {run:?}");
        }
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Scratch::new().run(&format!("completions {shell}")).succeeds().stdout;
        assert!(script.contains("sample") && script.contains("fail-fast"));
    }
}

#[test]
fn a_flag_with_no_effect_gets_a_warning() {
    let scratch = Scratch::with_assets("");
    scratch.write_points("a.ply", &scatter(50, 0));
    scratch.write("a.xyz", "1 2 3\n");
    scratch.write("label.txt", "Car 0 0 1.8 387 181 423 203 1.6 1.8 3.6 -16 2.3 58 1.5 0.9\n");
    let project = "project a.ply --size 9x9 --preview --boxes street.boxes.csv";
    for (arguments, flag, is_idle) in [
        ("sample a.ply", "--seed 1", true),
        ("sample a.ply --method random", "--seed 1", false),
        ("sample a.ply --spacing 1", "--pad", true),
        ("sample a.ply --ratio 0.5", "--pad", true),
        ("sample a.ply", "--pad", false),
        ("voxel a.ply --size 1 --reduce nearest", "--labels x", true),
        ("convert a.ply -o out.las", "--encoding compressed", true),
        ("convert a.ply -o out.csv", "--encoding binary", true),
        ("convert a.ply -o out.pcd", "--encoding ascii", false),
        ("compare a.ply a.ply", "--encoding ascii", true),
        ("info a.ply", "--columns 4", true),
        ("convert a.ply -o out.bin", "--columns 3", false),
        ("compare a.ply a.xyz", "--columns 3", false),
        ("info a.ply", "--decimal point", true),
        ("crop a.ply --boxes street.boxes.csv", "--decimal point", false),
        ("nms street.proposals.csv", "--calib street.calib.txt", true),
        ("iou street.boxes.csv label.txt -o out.csv", "--calib street.calib.txt", false),
        (project, "--calib street.calib.txt", false),
    ] {
        let stderr = scratch.run(&format!("{arguments} {flag}")).succeeds().stderr;
        let warning = format!("{} has no effect", flag.split(' ').next().unwrap());
        assert_eq!(stderr.contains(&warning), is_idle, "{arguments} {flag}: {stderr}");
        assert_eq!(stderr.matches("no effect").count(), usize::from(is_idle), "{arguments} {flag}: {stderr}");
    }
}

#[test]
fn a_few_points_that_lose_precision_get_a_warning_and_strays_in_one_place_do_not() {
    let scratch = Scratch::new();
    let tile: String = (0..1000).map(|step| format!("{}.123 5400000.456 10\n", 500_000 + step)).collect();
    scratch.write("strays.xyz", tile.clone() + &"0 0 0\n".repeat(3));
    scratch.write("far.xyz", tile + "900000.001 5400000 10\n900000.012 5400000 10\n900000.023 5400000 10\n");
    assert_eq!(scratch.run("group strays.xyz -k 2").succeeds().stderr, "");
    scratch.run("group far.xyz -k 2").exits(0, &["single precision moves 3 of 1003 points"]);
}
