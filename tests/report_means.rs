//! The means by folder that `report` gives for a comparison.

use serde_json::json;

use crate::support::command::Scratch;

/// A comparison in `out`, in which each prediction is one point at this distance from its truth.
fn compared(gaps: &[(&str, f32)]) -> Scratch {
    let scratch = Scratch::new();
    for &(name, gap) in gaps {
        scratch.write_points(format!("ours/{name}.ply"), &[[gap, 0.0, 0.0]]);
        scratch.write_points(format!("truth/{name}.ply"), &[[0.0; 3]]);
    }
    scratch.run("compare ours truth -o out").succeeds();
    scratch
}

#[test]
fn each_folder_counts_once_in_the_mean_of_folders() {
    let scratch = compared(&[("chair/a", 1.0), ("chair/b", 2.0), ("chair/old/c", 6.0), ("=lamp/a", 9.0), ("top", 3.0)]);
    let line = scratch.run("report out --json").succeeds().json();
    let folders = line["means_by_folder"].as_object().unwrap().iter();
    let folders: Vec<_> = folders.map(|(name, means)| (name, &means["chamfer_l1"])).collect();
    assert_eq!(json!(folders), json!([[".", 3.0], ["=lamp", 9.0], ["chair", 3.0]]));
    assert_eq!((&line["mean_of_folders"]["chamfer_l1"], &line["means"]["chamfer_l1"]), (&json!(5.0), &json!(4.2)));
    assert_eq!(line["unmatched"], json!([]));

    let table = scratch.text("out/metrics.csv");
    let means: Vec<_> =
        table.lines().skip(6).map(|line| line.split(',').take(3).collect::<Vec<_>>().join(",")).collect();
    assert_eq!(means, ["\"./\",mean,3", "\"'=lamp/\",mean,9", "\"chair/\",mean,3", "mean of folders,,5", "mean,,4.2"]);
    let printed = scratch.run("report out").stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(["chair/ 3 3 ", "mean of folders 5 5 ", "mean of files 5 4.2 "].iter().all(|row| printed.contains(row)));
}

#[test]
fn what_was_not_measured_is_in_no_mean_and_is_named() {
    let scratch = compared(&[("chair/a", 1.0), ("lamp/a", 9.0), ("sofa/a", 5.0)]);
    scratch.write("ours/lamp/a.ply", "damaged");
    std::fs::remove_file(scratch.path("ours/sofa/a.ply")).unwrap();
    scratch.run("compare ours truth -o out --json").exits(1, &["no input is measured against, such as sofa/a.ply"]);
    let line = scratch.run("report out --json").exits(1, &["1 failed"]).json();
    assert_eq!(line["means_by_folder"], json!({"chair": line["mean_of_folders"]}));
    assert_eq!((&line["failed_inputs"], &line["unmatched"]), (&json!(["lamp/a.ply"]), &json!(["sofa/a.ply"])));
}
