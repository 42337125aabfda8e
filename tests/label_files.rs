//! `--with` and `--fields`: fields in files of their own.

use pcproc::internal::{LabelOptions, Labels, read_labels_from};
use pcproc::{Decimal, Field, Scalar, Values};
use proptest::prelude::*;

use crate::support::command::{Scratch, scatter};
use crate::support::files::{line_with, names, npy, numbers, scan, utf16};
use crate::support::mutation::mutate;
use crate::support::seeded;

fn read(name: &str, bytes: impl AsRef<[u8]>, rows: Option<usize>) -> pcproc::Result<Labels> {
    read_labels_from(bytes.as_ref(), name.as_ref(), &LabelOptions { rows, decimal: None })
}

fn bare(labels: &[u16], width: usize) -> Vec<u8> {
    labels.iter().flat_map(|&label| u64::from(label).to_le_bytes().into_iter().take(width)).collect()
}

fn lines(labels: &[u16], spell: fn(u16) -> String) -> String {
    labels.iter().copied().map(spell).collect()
}

/// `labels` as every program saves them.
fn spellings(labels: &[u16]) -> Vec<(&'static str, Vec<u8>)> {
    let floats: Vec<f32> = labels.iter().map(|&label| label.into()).collect();
    let rows = labels.len();
    vec![
        ("a.npy", npy("'<i8'", "False", &format!("({rows},)"), &bare(labels, 8))),
        ("a.npy", npy("'<u2'", "True", &format!("(1, {rows})"), &bare(labels, 2))),
        ("a.npy", npy("'<f4'", "False", &format!("({rows}, 1)"), bytemuck::cast_slice(&floats))),
        ("a.bin", bare(labels, 2)),
        ("a.bin", bare(labels, 4)),
        ("a.bin", bare(labels, 8)),
        ("a.label", bare(labels, 4)),
        ("a.txt", lines(labels, |label| format!("{label}\n")).into()),
        ("a.txt", lines(labels, |label| format!("{:.18e}\r", f64::from(label))).into()),
        (
            "a.csv",
            format!("\u{feff}My scan\r\n\r\nlabel\r\n{}", lines(labels, |label| format!("\"{label}\"\r\n"))).into(),
        ),
        (
            "a.seg",
            utf16(&format!("\u{feff}# part\n{}", lines(labels, |label| format!(" {label}\n"))), u16::to_le_bytes),
        ),
    ]
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_spelling_gives_the_same_integers(labels in prop::collection::vec(any::<u16>(), 1..40)) {
        for (name, bytes) in spellings(&labels) {
            let field = read(name, &bytes, Some(labels.len())).unwrap().field;
            prop_assert_eq!(field.values().to_f64(), Values::from(labels.clone()).to_f64(), "{}", name);
            prop_assert!(![Scalar::F32, Scalar::F64].contains(&field.values().scalar()));
            let message = read(name, &bytes, Some(1000)).unwrap_err().to_string();
            prop_assert!(message.starts_with(name) && message.contains("for 1,000 points"), "{}", message);
        }
    }
}

#[test]
fn rows_of_several_numbers_stay_rows() {
    let fortran = npy("'|u1'", "True", "(2, 3)", &[1, 4, 2, 5, 3, 6]);
    let organized = npy("'|u1'", "False", "(2, 1, 3)", &[1, 2, 3, 4, 5, 6]);
    for bytes in [fortran, organized, "a;b;c\n1;2;3,0\n4;5;6\n".into()] {
        let field = read("a.txt", bytes, Some(2)).unwrap().field;
        assert_eq!((field.count(), field.values().to_f64()), (3, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    }
}

#[test]
fn a_missing_first_value_is_no_header() {
    let values = read("a.txt", "label\nNA\n1\n", Some(2)).unwrap().field.values().to_f64();
    assert!(matches!(values[..], [none, 1.0] if none.is_nan()), "{values:?}");
}

#[test]
fn what_could_be_misread_is_refused() {
    let floats: &[u8] = bytemuck::cast_slice(&[0.5f32, 0.0]);
    for (name, bytes, words) in [
        ("a.bin", floats, "looks like floats"),
        ("a.bin", &[0; 6], "has 6 bytes for 2 points"),
        ("a.label", &[0; 7], "cut short"),
        ("a.txt", b"0,5\n0,25\n", "`decimal=comma`"),
        ("a.txt", b"car\ntree\n", "holds words"),
        ("a.txt", b"1\ncar\n", "line 2"),
        ("a.txt", b"ply\nformat ascii 1.0\n", "is a .ply file"),
        ("a.npz", b"PK\x03\x04", "is a ZIP archive"),
        ("a.npy", &npy("'|O'", "False", "(2,)", b"\x80\x04"), "pickled"),
    ] {
        let message = read(name, bytes, Some(2)).unwrap_err().to_string();
        assert!(message.starts_with(name) && message.contains(words), "{message}");
    }
    let with = |decimal| {
        let options = LabelOptions { rows: Some(2), decimal: Some(decimal) };
        read_labels_from(b"0,5\n1,25\n", "a.txt".as_ref(), &options).unwrap().field.values().to_f64()
    };
    assert_eq!([with(Decimal::Comma), with(Decimal::Point)], [vec![0.5, 1.25], vec![0.0, 5.0, 1.0, 25.0]]);
}

#[test]
fn without_a_count_a_bare_width_is_guessed_aloud() {
    for width in [1, 2, 4, 8] {
        let labels = read("a.bin", bare(&[3, 1, 0, 7, 2, 2, 9, 4], width), None).unwrap();
        assert_eq!(labels.field.values().to_f64(), [3.0, 1.0, 0.0, 7.0, 2.0, 2.0, 9.0, 4.0]);
        assert_eq!(labels.warnings.len(), 1);
    }
}

#[test]
fn mutated_labels() {
    let mut originals = spellings(&[1, 40, 252, 0, 65535, 7]);
    originals.push(("a.txt", "p;q\n0,5;1e3\n2;nan\n".repeat(3).into()));
    originals.push(("a.npy", npy("'>f2'", "False", "(2, 3, 2)", &[60; 24])));
    for name in ["a.npy", "a.bin", "a.label", "a.txt"] {
        let is_alike = |own: &str| own == name || (name == "a.txt" && ["a.csv", "a.seg"].contains(&own));
        let files: Vec<_> = originals.iter().filter(|(own, _)| is_alike(own)).map(|(_, bytes)| bytes.clone()).collect();
        mutate(&files, 800, |bytes| {
            _ = read(name, bytes, None);
            match read(name, bytes, Some(6)) {
                Ok(Labels { field, .. }) => assert_eq!(field.values().len(), 6 * field.count()),
                Err(error) => assert_eq!(error.path(), Some(name.as_ref())),
            }
        });
    }
}

#[test]
fn semantic_kitti_labels_go_in_and_come_back() {
    let scratch = Scratch::new();
    scratch.write_cloud("velodyne/0.bin", &line_with(3, vec![Field::new("intensity", vec![0.5f32; 3])]));
    scratch.write("labels/0.label", bytemuck::cast_slice(&[40u32, 7 << 16 | 10, 65535 << 16 | 252]));
    let run = scratch.run("convert velodyne --with label=labels --with pred=labels -o both").succeeds();
    let both = scratch.cloud("both/0.ply");
    assert_eq!((&names(&both)[4..], &*run.stderr), (&["label", "instance", "pred", "pred_instance"][..], ""));
    assert_eq!([numbers(&both, "label"), numbers(&both, "instance")], [[40.0, 10.0, 252.0], [0.0, 7.0, 65535.0]]);

    scratch.run("convert both --fields label,instance --format label -o back").succeeds();
    assert_eq!(scratch.files("back"), scratch.files("labels"));
    for output in ["a.label", "a.npy", "a.txt"] {
        scratch.run(&format!("convert both/0.ply --fields pred -o {output}")).succeeds();
    }
    assert_eq!(scratch.read("a.label"), bare(&[40, 10, 252], 4));
    assert_eq!(scratch.array::<u16>("a.npy"), (vec![3], vec![40, 10, 252]));
    assert_eq!(scratch.text("a.txt"), "40\n10\n252\n");
    scratch.run("convert both/0.ply -o b.label").exits(2, &["--fields label"]);
    scratch.run("convert both/0.ply --fields intensity -o b.label").exits(1, &["holds 0.5", ".npy"]);
    scratch.run("convert both/0.ply --fields lable -o b.npy").exits(1, &["0.ply: has no field", "\"label\"?"]);
    assert!(!scratch.path("b.label").exists() && !scratch.path("b.npy").exists());
}

#[test]
fn fields_are_kept_in_the_order_named() {
    let scratch = Scratch::new();
    scratch.write_cloud("a.ply", &scan(5));
    scratch.run("convert a.ply --fields intensity,LABEL -o b.ply").succeeds();
    assert_eq!(names(&scratch.cloud("b.ply")), ["x", "y", "z", "intensity", "label"]);
    scratch.run("convert a.ply --fields x,y,z -o b.npy --dtype f64").succeeds();
    assert_eq!(scratch.array::<f64>("b.npy").0, [5, 3]);
    scratch.run("convert a.ply --fields pair -o c.npy --dtype f32").succeeds();
    let (shape, pairs) = scratch.array::<f32>("c.npy");
    assert_eq!((shape, Values::from(pairs).to_f64()), (vec![5, 2], numbers(&scan(5), "pair")));
}

#[test]
fn whole_numbers_are_never_blended_unless_named_as_measurements() {
    let scratch = Scratch::new();
    scratch.write_points("a.ply", &scatter(3, 0));
    scratch.write("a.txt", "1.0\n1.0\n7.0\n");
    let run = scratch.run("voxel a.ply --size 9 --with part=a.txt --with height=a.txt -o b.ply").succeeds();
    let mean = scratch.cloud("b.ply");
    assert_eq!((numbers(&mean, "part"), numbers(&mean, "height"), run.stderr), (vec![1.0], vec![3.0], String::new()));
    scratch.write("b.txt", "5\n");
    scratch.run("convert b.ply --with Part=b.txt -o c.ply").exits(0, &["replaces its own part"]);
    assert_eq!(numbers(&scratch.cloud("c.ply"), "part"), [5.0]);
}

#[test]
fn every_command_that_reads_clouds_pairs_a_folder_and_counts_its_rows() {
    let scratch = Scratch::with_clouds(&["in/a.ply", "other/a.ply"]);
    scratch.write("short/a.txt", "1\n".repeat(199));
    scratch.write("boxes.txt", "0 0 0 1 1 1 0\n");
    for command in [
        "info in",
        "convert in -o out",
        "transform in --scale 2",
        "filter in",
        "split in --block 1",
        "sample in",
        "voxel in --size 1",
        "group in -k 2",
        "interpolate in --onto other",
        "compare in other",
        "crop in --boxes boxes.txt",
        "render in",
        "project in --intrinsics 1,1,1,1 --size 2x2",
        "merge in -o out.ply",
        "stack in -o out.npz",
    ] {
        scratch.run(&format!("{command} --with label=short")).exits(1, &["a.txt: has 199 rows for 200 points"]);
    }
    assert_eq!(scratch.names(""), ["boxes.txt", "in/a.ply", "other/a.ply", "short/a.txt"]);
    for wrong in ["short", "=short", "z=short"] {
        scratch.run(&format!("info in --with {wrong}")).exits(2, &["--with"]);
    }
}

#[test]
fn labels_may_lie_beside_their_clouds_and_count_for_resuming() {
    let scratch = Scratch::with_clouds(&["in/a.bin", "in/b.bin"]);
    scratch.write("in/a.label", bare(&[1; 200], 4));
    scratch.write("in/b.txt", "2\n".repeat(200));
    let statuses = |labels: &str| {
        scratch.run(&format!("convert in --with label={labels} -o out --resume --json")).succeeds().column("status")
    };
    assert_eq!(statuses("in"), serde_json::json!(["ok", "ok"]));
    scratch.write("in/b.txt", "30\n".repeat(200));
    assert_eq!(statuses("./in/"), serde_json::json!(["skipped", "ok"]));

    scratch.run("merge in --with label=in -o all.ply").succeeds();
    assert_eq!(numbers(&scratch.cloud("all.ply"), "label"), [[1.0; 200], [30.0; 200]].concat());
    scratch.write_points("alone/c.npy", &scatter(9, 0));
    scratch.run("info alone --with label=alone").exits(1, &["c.npy: would be its own label"]);
    scratch.run("merge in --with label=in -o in/b.txt").exits(2, &["would replace an input"]);
}

#[test]
fn a_cloud_is_not_taken_for_labels_because_its_neighbor_has_another_format() {
    let scratch = Scratch::with_clouds(&["in/a.bin", "in/b.ply", "in/c.npy"]);
    scratch.write("in/a.txt", "1\n".repeat(200));
    scratch.write("in/b.bin", bare(&[2; 200], 4));
    scratch.write("in/c.label", bare(&[3; 200], 4));
    scratch.run("merge in --with label=in -o all.ply").succeeds();
    assert_eq!(numbers(&scratch.cloud("all.ply"), "label"), [[1.0; 200], [2.0; 200], [3.0; 200]].concat());
}

#[test]
fn a_batch_takes_a_label_for_each_point_of_each_cloud() {
    let scratch = Scratch::new();
    scratch.write("all.npy", npy("'|u1'", "True", "(2, 2, 3)", &Vec::from_iter(0..12)));
    scratch.write("parts.npy", npy("'|u1'", "False", "(2, 2)", &[5, 6, 7, 8]));
    scratch.run("unstack all.npy --with part=parts.npy -o out --format ply").succeeds();
    let second = scratch.cloud("out/000001.ply");
    assert_eq!([numbers(&second, "x"), numbers(&second, "part")], [[1.0, 3.0], [7.0, 8.0]]);
}
