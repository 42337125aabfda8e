//! `sample`, `info` and `convert` through the binary.

use pcproc::{Cloud, Field};
use serde_json::json;

use crate::support::command::{Scratch, expected, scatter};
use crate::support::picture::Image;

fn picks(scratch: &Scratch, arguments: &str) -> Vec<i64> {
    scratch.run(&format!("sample {arguments} -o out.ply --indices")).succeeds();
    scratch.array("out.indices.npy").1
}

/// Points along x, with a NaN in row 0.
fn with_line() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_points("line.ply", &[f32::NAN, 0.0, 1.0, 4.0, 9.0].map(|x| [x, 0.0, 0.0]));
    scratch
}

#[test]
fn the_hard_cases_give_their_rows() {
    for name in ["fps_duplicates", "fps_near_origin", "utm_double"] {
        let (file, answer) = (format!("{name}.ply"), expected(name));
        let scratch = Scratch::with_cases(&[&file]);
        let rows = picks(&scratch, &format!("{file} -n {}", answer["k"]));
        assert_eq!(json!(rows), answer["indices"]);
        let rows: Vec<_> = rows.iter().map(|&row| row as u32).collect();
        assert_eq!(scratch.cloud("out.ply").fields(), scratch.cloud(&file).select(&rows).unwrap().fields());
    }
}

#[test]
fn each_way_to_say_how_many() {
    let scratch = with_line();
    assert_eq!(picks(&scratch, "line.ply -n 3"), [1, 4, 3]);
    assert_eq!(picks(&scratch, "line.ply -n 2 --start 3"), [3, 4]);
    assert_eq!(picks(&scratch, "line.ply --ratio 0.3"), [1, 4]);
    assert_eq!(picks(&scratch, "line.ply --spacing 1"), [1, 4, 3]);
    assert_eq!(picks(&scratch, "line.ply -n 6"), [1, 4, 3, 2]);
    assert_eq!(picks(&scratch, "line.ply -n 6 --pad"), [1, 4, 3, 2, 1, 4]);
    scratch.write_points("hundred.ply", &scatter(100, 0));
    assert_eq!(picks(&scratch, "hundred.ply --ratio 0.07").len(), 7);
    let random = |seed| picks(&scratch, &format!("hundred.ply -n 20 --method random --seed {seed}"));
    assert!(random(1) == random(1) && random(1) != random(2));
}

#[test]
fn skipped_points_and_a_short_cloud_are_warnings() {
    let scratch = with_line();
    let line = scratch.run("sample line.ply -n 6 --json").exits(0, &["1 of 5", "fewer than the 6"]).json();
    assert_eq!(json!([line["points"], line["samples"], line["warnings"].as_array().unwrap().len()]), json!([5, 4, 2]));
    assert_eq!(scratch.run("sample line.ply --ratio 1 --json").json()["warnings"].as_array().unwrap().len(), 1);
    scratch.write_points("none.ply", &[]);
    assert_eq!(
        scratch.run("sample none.ply --preview --json").exits(0, &["0 finite", "is empty"]).json()["samples"],
        0
    );
    scratch.run("sample none.ply --pad").exits(1, &["none.ply", "no finite point"]);
}

#[test]
fn padding_that_cannot_fit_is_refused_before_any_work() {
    let scratch = Scratch::new();
    scratch.write("wide.xyz", "0.1 ".repeat(4000));
    scratch.run("sample wide.xyz -n 2000000000 --pad").exits(1, &["the padded sample would take 64.0 TB"]);
}

#[test]
fn impossible_options_are_refused() {
    let scratch = with_line();
    for options in
        ["-n 0", "-n -3", "-n 1.5", "--ratio 0", "--ratio 1.1", "--ratio nan", "--spacing 0", "--spacing inf"]
    {
        scratch.run(&format!("sample line.ply {options}")).exits(2, &["give"]);
    }
    scratch.run("sample line.ply -n 2 --ratio 0.5").exits(2, &["cannot be used with"]);
    scratch.run("sample line.ply --spacing 1 --method random").exits(2, &["spacing"]);
    scratch.run("sample line.ply --start 5").exits(1, &["line.ply", "past the end"]);
    scratch.run("sample line.ply --start 0").exits(1, &["line.ply", "not a finite point"]);
    assert_eq!(scratch.names(""), ["line.ply"]);
}

#[test]
fn the_output_does_not_depend_on_the_threads() {
    let scratch = Scratch::new();
    scratch.write_points("in.ply", &scatter(60_000, 2));
    for threads in [1, 3, 16] {
        scratch.run(&format!("sample in.ply -n 3000 --threads {threads} -o {threads}.ply")).succeeds();
        assert!(scratch.read(format!("{threads}.ply")) == scratch.read("1.ply"));
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_real_gpu_writes_the_same_folder_as_the_cpu() {
    let scratch = Scratch::new();
    for seed in 0..300 {
        let points = if seed % 60 == 0 { 150_000 } else { 500 + 30 * seed };
        scratch.write_points(format!("in/{seed}.ply"), &scatter(points, seed as u64));
    }
    scratch.run("sample in -n 1000 --indices --device cpu -o cpu").succeeds();
    let lines = scratch.run("sample in -n 1000 --indices --device cuda -o cuda --json").succeeds().lines();
    assert!(lines.iter().all(|line| line["device"].as_str().unwrap().starts_with("cuda:")));
    assert!(scratch.files("cpu") == scratch.files("cuda"));
}

#[test]
fn packed_colors_survive_sampling_to_text_and_on_to_ply() {
    for file in ["rgb_float_ascii.pcd", "rgb_nan_bits.pcd"] {
        let scratch = Scratch::with_cases(&[file]);
        scratch.run(&format!("sample {file} -o text.pcd --encoding ascii --indices")).succeeds();
        scratch.run("convert text.pcd -o colors.ply").succeeds();
        let cloud = scratch.cloud("colors.ply");
        let channels = ["red", "green", "blue"].map(|name| cloud.field(name).unwrap().values().to_f64());
        let (colors, rows) = (expected("packed_rgb")["rgb"].take(), scratch.array::<i64>("text.indices.npy").1);
        assert_eq!(rows.len(), 6);
        for (pick, row) in rows.into_iter().enumerate() {
            assert_eq!(json!(channels.each_ref().map(|channel| channel[pick] as u8)), colors[row as usize]);
        }
    }
}

#[test]
fn a_preview_goes_beside_the_output() {
    let scratch = Scratch::new();
    scratch.write_points("in.ply", &scatter(500, 0));
    for command in ["sample -n 50", "convert"] {
        let line = scratch.run(&format!("{command} in.ply -o to/out.pcd --preview --json")).succeeds().json();
        assert_eq!(line["outputs"], json!(["to/out.pcd", "to/out.png"]));
        let picture = Image::read(&scratch.path("to/out.png"));
        assert!(picture.find(|pixel| pixel != picture.at([0, 0])).len() > 1000);
    }
}

#[test]
fn info_gives_the_facts_in_full_precision() {
    let (scratch, answer) = (Scratch::with_cases(&["utm_double.ply"]), expected("utm_double"));
    let line = scratch.run("info utm_double.ply --json").succeeds().json();
    assert_eq!(line["format"], "ply");
    assert_eq!(line["fields"][1], json!({"name": "y", "type": "f64", "count": 1}));
    for key in ["points", "finite_points", "min", "max"] {
        assert_eq!(line[key], answer[key]);
    }
    assert!((line["mean"][1].as_f64().unwrap() - answer["mean"][1].as_f64().unwrap()).abs() < 1e-6);
    assert!(scratch.run("info utm_double.ply").succeeds().stdout.contains("5432109.0516"));
    scratch.run("info .").succeeds();
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn info_has_no_extent_for_a_cloud_without_finite_points() {
    let scratch = Scratch::new();
    scratch.write_points("nan.ply", &[[f32::NAN; 3]]);
    let line = scratch.run("info nan.ply --json").succeeds().json();
    assert_eq!(json!([line["points"], line["finite_points"], line["min"], line["mean"]]), json!([1, 0, null, null]));
}

#[test]
fn convert_keeps_every_row_and_names_what_it_cannot() {
    let scratch = with_line();
    let mut cloud: Cloud = scratch.cloud("line.ply");
    cloud.set_field(Field::new("tag", vec![1u16, 2, 3, 4, 5])).unwrap();
    scratch.write_cloud("tagged.ply", &cloud);
    scratch.run("convert tagged.ply -o out.pcd --encoding compressed").succeeds();
    assert_eq!(scratch.cloud("out.pcd").fields(), cloud.fields());
    assert!(String::from_utf8_lossy(&scratch.read("out.pcd")).contains("DATA binary_compressed"));
    scratch.run("convert tagged.ply -o out.pts").exits(0, &["warning", "tag"]);
}
