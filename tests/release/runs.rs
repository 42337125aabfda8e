//! The folder runs that `record.sh` recorded.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use crate::support::command::{Run, Scratch};

const RECORDED_IN: &str = "/tmp/pcproc-release-runs";

fn unpack(folder: &Path) {
    zip::ZipArchive::new(File::open("tests/release/runs.zip").unwrap()).unwrap().extract(folder).unwrap();
    for line in fs::read_to_string(folder.join("times.txt")).unwrap().lines() {
        let [seconds, nanoseconds, name] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let time = UNIX_EPOCH + Duration::new(seconds.parse().unwrap(), nanoseconds.parse().unwrap());
        File::open(folder.join(name)).unwrap().set_modified(time).unwrap();
    }
}

fn commands() -> impl Iterator<Item = (&'static str, String)> {
    include_str!("commands.txt").lines().zip((0..).map(|number| format!("out/{number}")))
}

#[test]
fn its_journals_are_reported_and_resumed_with_no_work_redone() {
    // Other checkouts on this machine need the same folder.
    let lock = format!("{RECORDED_IN}.lock");
    let lock = File::open(&lock).or_else(|_| File::create(&lock)).unwrap();
    lock.lock().unwrap();
    let _ = fs::remove_dir_all(RECORDED_IN);
    unpack(RECORDED_IN.as_ref());

    let scratch = Scratch::new();
    let run = |arguments: String| Run::of(scratch.command(&arguments).current_dir(RECORDED_IN));
    for (command, out) in commands() {
        assert_eq!(run(format!("report {out} --json")).succeeds().json()["ok"], 2, "{command}");
        let resumed = run(format!("{command} -o {out} --resume --json")).succeeds();
        assert_eq!(resumed.column("status"), json!(["skipped", "skipped"]), "{command}");
        assert_eq!(run(format!("report {out} --json")).succeeds().json()["ok"], 2, "{command}");
    }
    fs::remove_dir_all(RECORDED_IN).unwrap();
}

#[test]
fn its_comparisons_get_means_by_folder_and_claim_nothing_about_unmatched_truths() {
    let scratch = Scratch::new();
    unpack(&scratch.path(""));
    let (_, out) = commands().find(|(command, _)| command.starts_with("compare")).unwrap();
    let line = scratch.run(&format!("report {out} --json")).succeeds().json();
    assert!(line["mean_of_folders"]["fscore"].is_number() && line["means_by_folder"]["."].is_object(), "{line}");
    assert!(line["unmatched"].is_null());
}

#[test]
fn an_emptied_output_is_missing_though_its_journal_has_no_sizes() {
    let scratch = Scratch::new();
    unpack(&scratch.path(""));
    scratch.write("out/1/a.pcd", "");
    assert_eq!(scratch.run("report out/1 --json").exits(1, &[]).json()["missing_inputs"], json!(["a.xyz"]));
}

#[test]
fn its_pictures_are_written_with_the_same_bytes() {
    let scratch = Scratch::new();
    unpack(&scratch.path(""));
    for (command, out) in
        commands().filter(|(command, _)| command.starts_with("render") || command.starts_with("project"))
    {
        scratch.run(&format!("{command} -o again/{out}")).succeeds();
        assert!(scratch.files(&format!("again/{out}")) == scratch.files(&out), "{command}");
    }
}
