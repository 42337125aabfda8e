//! `stack` and `unstack`.

use std::io::{Cursor, Write};

use pcproc::internal::Stacked;
use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::support::command::{Scratch, case, scatter};
use crate::support::files::{names, npy, numbers, points, scan};
use crate::support::mutation::mutate;

/// Compressed, as by `numpy.savez_compressed`.
fn npz(arrays: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        let options = SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Deflated);
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Two clouds of two points, which count from 0 to 11 in the order of storage.
fn counting(fortran_order: &str) -> Vec<u8> {
    npy("'|u1'", fortran_order, "(2, 2, 3)", &Vec::from_iter(0..12))
}

#[test]
fn a_tree_becomes_points_with_labels_and_comes_back() {
    let tree = ["in/table/1.ply", "in/chair/test/é.pcd", "in/chair/2.npy", "in/loose.ply"];
    let scratch = Scratch::with_clouds(&tree);
    let json = scratch.run("stack in -o all.npz --json --preview").exits(0, &["-1 for 1 cloud"]).json();
    assert_eq!([&json["classes"], &json["outputs"]], [&json!(["chair", "table"]), &json!(["all.npz", "all.png"])]);
    let expected = (vec![4, 200, 3], [2, 1, 3, 0].map(|seed| scatter(200, seed)).concat().into_flattened());
    assert_eq!(scratch.member::<f32>("all.npz", "points"), expected);
    assert_eq!(scratch.member::<i64>("all.npz", "labels").1, [0, 0, -1, 1]);
    scratch.run("stack in -o all.npy").succeeds();
    assert_eq!(scratch.array::<f32>("all.npy"), expected);

    scratch.run("unstack all.npz -o out").succeeds();
    assert_eq!(scratch.files("out"), scratch.files("in"));
    scratch.run("unstack all.npy -o numbered --format pcd --preview").succeeds();
    assert_eq!(scratch.names("numbered"), ["000000.pcd", "000001.pcd", "000002.pcd", "000003.pcd", "preview.png"]);
    assert_eq!(scratch.read("numbered/000001.pcd"), scratch.read(tree[1]));
    for name in ["all.npy", "all.npz"] {
        scratch.run(&format!("sample {name}")).exits(1, &["pcproc unstack"]);
    }
}

#[test]
fn fields_line_up_across_formats_and_keep_their_names() {
    let (scratch, cloud) = (Scratch::new(), scan(9));
    ["in/a.ply", "in/b.pcd"].iter().for_each(|name| scratch.write_cloud(name, &cloud));
    scratch.run("stack in -o all.npz").succeeds();
    let (shape, all) = scratch.member::<f32>("all.npz", "points");
    assert_eq!((shape, &all[..90]), (vec![2, 9, 10], &all[90..]));
    scratch.run("unstack all.npz -o out").succeeds();
    let back = scratch.cloud("out/a.ply");
    assert_eq!(names(&back), ["x", "y", "z", "red", "green", "blue", "label", "pair_0", "pair_1", "intensity"]);
    assert_eq!((back.colors(), numbers(&back, "label")), (cloud.colors(), numbers(&cloud, "label")));
}

#[test]
fn unlike_clouds_are_named_and_nothing_is_written() {
    let scratch = Scratch::with_clouds(&["a.npy", "again/a.npy"]);
    scratch.write_points("short.ply", &scatter(199, 0));
    scratch.write_cloud("wide.ply", &scan(200));
    scratch.run("stack a.npy short.ply -o all.npz").exits(1, &["short.ply: has 199 points, and a.npy has 200"]);
    scratch.run("stack a.npy wide.ply -o all.npz").exits(1, &["wide.ply: has the fields x,y,z,red"]);
    scratch.run("stack a.npy again/a.npy -o all.npz").exits(2, &["same name"]);
    scratch.run("stack again -o again/a.npy").exits(2, &["replace an input"]);
    scratch.run("stack again -o all.ply").exits(2, &["npz"]);
    assert_eq!(scratch.names("").len(), 4);
}

#[test]
fn the_array_is_found_in_either_order() {
    let scratch = Scratch::new();
    let labels = npy("'|u1'", "False", "(2,)", &[0, 1]);
    scratch.write("one.npz", npz(&[("label", &labels), ("data", &counting("False"))]));
    scratch.run("unstack one.npz -o c").succeeds();
    assert_eq!(points(&scratch.cloud("c/000001.npy")), [[6.0, 7.0, 8.0], [9.0, 10.0, 11.0]]);
    scratch.write("two.npz", npz(&[("partial", &counting("False")), ("whole", &counting("True"))]));
    scratch.run("unstack two.npz -o f").exits(1, &["--key", "partial, whole"]);
    scratch.run("unstack two.npz -o f --key whole").succeeds();
    assert_eq!(points(&scratch.cloud("f/000001.npy")), [[1.0, 5.0, 9.0], [3.0, 7.0, 11.0]]);
}

#[test]
fn field_names_that_do_not_fit_are_not_passed_over_in_silence() {
    let scratch = Scratch::new();
    scratch.write("a.npz", npz(&[("points", &counting("False")), ("fields", &npy("'|S1'", "False", "(2,)", b"xy"))]));
    scratch.run("unstack a.npz -o out").exits(0, &["the names are guessed"]);
}

#[test]
fn bad_stacks_and_names_leave_no_output() {
    let (scratch, array) = (Scratch::new(), counting("False"));
    let named = |names: &[u8]| npz(&[("points", &array), ("names", &npy("'|S4'", "False", "(2,)", names))]);
    for (bytes, cause) in [
        (named(b"a\0\0\0../b"), "no path within"),
        (named(b"a\0\0\0./a\0"), "two clouds one file"),
        (array[..array.len() - 1].to_vec(), "cut short"),
        (npy("'|O'", "False", "(2, 2, 3)", &[0; 99]), "pickled"),
        (npy("'<f4'", "False", "(9999999, 0, 3)", &[]), "shape"),
        (named(b"abcdefgh")[..90].to_vec(), "damaged"),
    ] {
        scratch.write("in.npz", bytes);
        scratch.run("unstack in.npz -o out/inner").exits(1, &["in.npz", cause]);
    }
    assert_eq!(scratch.names(""), ["in.npz"]);
}

#[test]
fn folders_of_one_name_are_told_apart_by_their_parents() {
    let scratch = Scratch::with_clouds(&["in/table/train/1.ply", "in/chair/train/1.ply", "in/chair/test/2.ply"]);
    let json = scratch.run("stack in/table/train ./in/chair/train/ -o train.npz --json").succeeds().json();
    assert_eq!(json["classes"], json!(["chair", "table"]));
    scratch.run("unstack train.npz -o out").succeeds();
    assert_eq!(scratch.names("out"), ["chair/train/1.ply", "table/train/1.ply"]);
    assert_eq!(
        scratch.member::<f32>("train.npz", "points").1,
        [scatter(200, 1), scatter(200, 0)].concat().as_flattened()
    );
}

const HDF5_CASES: [&str; 2] = ["modelnet_layout.h5", "latest_layout.h5"];

#[test]
fn hdf5_is_read_as_h5py_writes_it() {
    let scratch = Scratch::with_cases(&HDF5_CASES);
    let second: Vec<_> = (24..48).map(f64::from).collect();
    scratch.run("unstack modelnet_layout.h5 -o a").succeeds();
    assert_eq!(points(&scratch.cloud("a/000001.npy")).as_flattened(), second);
    scratch.run("unstack modelnet_layout.h5 -o a --key normal").succeeds();
    assert_eq!(points(&scratch.cloud("a/000001.npy"))[0], [-24.0, -25.0, -26.0]);
    scratch.run("unstack latest_layout.h5 -o b").succeeds();
    assert_eq!((scratch.names("b"), scratch.array("b/b.npy").1), (vec!["b.npy".into(), "chair/é.ply".into()], second));

    scratch.run("unstack latest_layout.h5 -o c --key whole").exits(1, &["has no array \"whole\"", "test/whole"]);
    scratch.run("unstack modelnet_layout.h5 -o c --key label").exits(1, &["shape [2, 1]"]);
    scratch.run("sample modelnet_layout.h5").exits(1, &["pcproc unstack"]);
    scratch.write("cut.h5", &scratch.read(HDF5_CASES[0])[..3000]);
    scratch.run("unstack cut.h5 -o c").exits(1, &["cut.h5: cannot be read as HDF5"]);
    assert!(!scratch.path("c").exists());
}

#[test]
fn mutated_hdf5() {
    mutate(&HDF5_CASES.map(|name| std::fs::read(case(name)).unwrap()), 3000, is_whole_or_refused);
}

fn is_whole_or_refused(bytes: &[u8]) {
    match Stacked::read_from(bytes, "a.npz".as_ref()) {
        Ok(stacked) => assert_eq!(stacked.cloud(stacked.shape()[0] - 1).unwrap().len(), stacked.shape()[1]),
        Err(error) => assert_eq!(error.path(), Some("a.npz".as_ref())),
    }
}

#[test]
fn mutated_stacks() {
    let scratch = Scratch::new();
    scratch.write_cloud("in/a/b.ply", &scan(2));
    scratch.run("stack in -o a.npz").succeeds();
    let originals = [scratch.read("a.npz"), npz(&[("data", &counting("False"))]), counting("True")];
    mutate(&originals, 3000, is_whole_or_refused);
}
