//! `iou`, `nms` and `crop` as their users run them.

use pcproc::{Cloud, Field, Values};
use serde_json::json;

use crate::support::boxes::{CALIBRATION, KITTI};
use crate::support::command::{Run, Scratch, expected};

/// Row 0 of `a` is half of row 1 of `b`, and a quarter of row 2, whose label it shares.
fn with_boxes() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.csv", "0,0,0,2,2,2,0,0.9,car\n50,0,0,2,2,2,0,0.8,car\n");
    scratch.write("b.csv", "9,9,0,1,1,1,0,1,car\n0,0,0,4,2,2,0,1,van\n0,0,0,2,2,8,0,1,car\n");
    scratch.write("none.csv", "");
    scratch
}

#[test]
fn iou_prints_each_form() {
    let scratch = with_boxes();
    for (arguments, printed) in [
        ("a.csv b.csv", "0.0,0.5,0.25\n0.0,0.0,0.0\n"),
        ("a.csv b.csv --bev", "0.0,0.5,1.0\n0.0,0.0,0.0\n"),
        ("a.csv b.csv --best", "1,0.5\n-1,0.0\n"),
        ("a.csv b.csv --best --per-label", "2,0.25\n-1,0.0\n"),
        ("a.csv a.csv --aligned", "1.0\n1.0\n"),
        ("a.csv none.csv --best", "-1,0.0\n-1,0.0\n"),
        ("none.csv b.csv", ""),
    ] {
        assert_eq!(scratch.run(&format!("iou {arguments}")).succeeds().stdout, printed, "{arguments}");
    }
}

#[test]
fn iou_writes_arrays() {
    let scratch = with_boxes();
    assert_eq!(
        scratch.run("iou a.csv b.csv -o m.npy --json --preview").succeeds().json()["outputs"],
        json!(["m.npy", "m.png"])
    );
    assert_eq!(scratch.array::<f32>("m.npy"), (vec![2, 3], vec![0.0, 0.5, 0.25, 0.0, 0.0, 0.0]));
    scratch.run("iou a.csv none.csv -o m.npy").succeeds();
    assert_eq!(scratch.array::<f32>("m.npy"), (vec![2, 0], vec![]));

    scratch.run("iou a.csv b.csv --best -o m.npy").succeeds();
    let (bytes, rows) = (scratch.read("m.npy"), [&1i64.to_le_bytes()[..], &0.5f32.to_le_bytes(), &[255; 8], &[0; 4]]);
    assert!(
        String::from_utf8_lossy(&bytes).contains("[('row', '<i8'), ('iou', '<f4')]") && bytes.ends_with(&rows.concat())
    );
}

#[test]
fn nms_writes_the_kept_rows_as_they_were() {
    let scratch = Scratch::with_cases(&["nms_crowd.csv"]);
    let line = scratch.run("nms nms_crowd.csv --threshold 0.3 --per-label --indices --json").succeeds().json();
    assert_eq!((&line["boxes"], &line["kept"]), (&json!(2000), &json!(268)));
    let rows = scratch.array::<i64>("nms_crowd.kept.indices.npy").1;
    assert_eq!(json!(rows), expected("nms_crowd")["keep"]["3d_per_label"]);

    let input = scratch.text("nms_crowd.csv");
    let lines = Vec::from_iter(input.lines());
    let kept = std::iter::once(lines[0]).chain(rows.iter().map(|&row| lines[1 + row as usize]));
    assert!(scratch.text("nms_crowd.kept.csv").lines().eq(kept));
}

#[test]
fn crop_adds_the_box_and_splits() {
    let scratch = with_boxes();
    let mut cloud = Cloud::from_points(&[[5.0; 3], [0.0, 0.0, 3.0], [0.0; 3], [f32::NAN; 3], [2.1, 0.0, 0.0]]).unwrap();
    cloud.set_field(Field::new("id", vec![10u8, 11, 12, 13, 14])).unwrap();
    scratch.write_cloud("in.ply", &cloud);
    let column = |file: &str, name: &str| scratch.cloud(file).field(name).map(|field| field.values().clone());

    let line = scratch.run("crop in.ply --boxes b.csv --split --json").succeeds().json();
    assert_eq!(line["counts"], json!([0, 1, 2]));
    assert!(line["warnings"][0].as_str().unwrap().contains("1 of 5 points"));
    assert_eq!(column("in.cropped.ply", "box"), Some(Values::I32(vec![2, 1])));
    for (file, ids) in [("ply", &[11, 12][..]), ("0.ply", &[]), ("1.ply", &[12]), ("2.ply", &[11, 12])] {
        assert_eq!(column(&format!("in.cropped.{file}"), "id"), Some(Values::U8(ids.to_vec())), "{file}");
    }
    scratch.run("crop in.ply --boxes b.csv --outside --margin 0.2 -o out.ply").succeeds();
    assert_eq!((column("out.ply", "id"), column("out.ply", "box")), (Some(Values::U8(vec![10])), None));
}

#[test]
fn kitti_folders_pair_up() {
    let scratch = Scratch::new();
    scratch.write("velodyne/7.bin", bytemuck::cast_slice(&[20.5f32, 4.9, -0.1, 0.3, 22.0, 3.0, -0.75, 0.6]));
    scratch.write("label/7.txt", KITTI);
    scratch.write("calib/7.txt", CALIBRATION);
    assert_eq!(
        scratch.run("crop velodyne --boxes label --calib calib --json").succeeds().json()["counts"],
        json!([1, 0])
    );
    assert_eq!(scratch.cloud("velodyne.cropped/7.ply").len(), 1);
    scratch.run("iou label label --calib calib --best").succeeds();
    assert_eq!(scratch.text("label.iou/7.csv"), "0,1.0\n1,1.0\n");
    scratch.run("nms label --calib calib --max 1").succeeds();
    assert!(scratch.text("label.kept/7.txt").starts_with("Van 0.00"));
}

#[test]
fn bad_input_is_named_and_leaves_no_output() {
    let scratch = Scratch::with_cases(&["boxes_negative_size.csv", "iou_touching_a.csv", "iou_zero_size_a.csv"]);
    scratch.write("label.txt", KITTI);
    let before = scratch.names("");
    for (arguments, status, words) in [
        ("nms boxes_negative_size.csv", 1, "line 3, column 4 (dx)"),
        ("nms iou_touching_a.csv", 1, "line 2, column 8 (score)"),
        ("nms label.txt", 1, "--calib"),
        ("nms label.txt --threshold 50", 2, "from 0 to 1"),
        ("iou iou_touching_a.csv iou_zero_size_a.csv --aligned -o m.csv", 1, "10 and 6 boxes"),
        ("iou iou_touching_a.csv iou_zero_size_a.csv --per-label", 1, "no labels"),
        ("iou iou_touching_a.csv iou_zero_size_a.csv --json", 2, "-o"),
    ] {
        scratch.run(arguments).exits(status, &[words]);
    }
    assert_eq!(scratch.names(""), before);
}

#[test]
#[cfg(target_os = "linux")]
fn files_are_the_same_on_every_device_and_thread_count() {
    let scratch = with_boxes();
    scratch.write_points("in.ply", &crate::support::command::scatter(100, 1));
    for (folder, flags) in [("one", "--device cpu --threads 1"), ("gpu", "--device cuda")] {
        for command in
            ["iou b.csv b.csv -o @/m.npy", "nms b.csv -o @/k.csv --bev", "crop in.ply --boxes b.csv -o @/c.ply"]
        {
            Run::of(&mut scratch.simulated(&format!("{} {flags}", command.replace('@', folder)))).succeeds();
        }
    }
    assert!(scratch.names("one").len() == 3 && scratch.files("one") == scratch.files("gpu"));
}
