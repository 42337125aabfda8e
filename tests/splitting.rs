//! `split`, and `crop --split --local`.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;

use pcproc::{Cloud, Field};
use proptest::prelude::*;
use serde_json::json;

use crate::support::command::{Scratch, scatter};
use crate::support::files::{numbers, points};
use crate::support::seeded;

proptest! {
    #![proptest_config(seeded(12))]

    /// In quarters every edge is exact, and many points lie on one.
    #[test]
    fn each_column_has_the_points_that_its_definition_gives(
        quarters in prop::collection::vec([-9i8..9, -9i8..9], 1..60),
        [side, stride] in [2i8..12, 3i8..12],
        fewest in 1usize..3,
    ) {
        let mut places: Vec<_> = quarters.iter().map(|&[x, y]| [x, y, 1].map(|n| f32::from(n) / 4.0)).collect();
        places.push([-99.0, -99.0, f32::NAN]);
        let mut cloud = Cloud::from_points(&places).unwrap();
        cloud.set_field(Field::new("row", Vec::from_iter(0..places.len() as u8))).unwrap();
        let scratch = Scratch::new();
        scratch.write_cloud("a.ply", &cloud);
        let [block, step] = [side, stride].map(|n| f32::from(n) / 4.0);
        let flags = format!("--block {block} --stride {step} --min-points {fewest}");
        let json = scratch.run(&format!("split a.ply {flags} -o out --json")).succeeds().json();

        let lowest = [0, 1].map(|axis| quarters.iter().map(|point| point[axis]).min().unwrap());
        let mut expected = BTreeMap::new();
        for [i, j] in (0..36).map(|cell| [cell / 6, cell % 6]) {
            let holds = |row: &u32| {
                let within = |axis: usize, n: i8| (0..side).contains(&(quarters[*row as usize][axis] - lowest[axis] - n * stride));
                within(0, i) && within(1, j)
            };
            let rows: Vec<_> = (0..quarters.len() as u32).filter(holds).collect();
            expected.extend((rows.len() >= fewest).then(|| (format!("a.{i}_{j}.ply"), cloud.select(&rows).unwrap())));
        }
        let written = scratch.names("out").into_iter().map(|name| (name.clone(), scratch.cloud(&format!("out/{name}"))));
        prop_assert_eq!(&json["blocks"], expected.len());
        prop_assert_eq!(written.collect::<BTreeMap<_, _>>(), expected);
    }
}

#[test]
fn columns_that_do_not_overlap_hold_each_point_once() {
    let scratch = Scratch::new();
    scratch.write("a.xyz", String::from_iter((0..300).map(|step| format!("{} 0 0\n", f64::from(step) / 100.0))));
    let json = scratch.run("split a.xyz --block 0.1 --json").succeeds().json();
    let sizes = scratch.names("a.blocks").into_iter().map(|name| scratch.cloud(&format!("a.blocks/{name}")).len());
    assert_eq!((sizes.sum::<usize>(), &json["kept"]), (300, &json!(300)));
}

#[test]
fn another_size_replaces_the_blocks_of_the_last_and_nothing_else() {
    let scratch = Scratch::with_clouds(&["in/floor/a.ply", "in/b.pcd"]);
    scratch.run("convert in -o out").succeeds();
    scratch.run("split in --block 0.3 -o out").succeeds();
    assert!(scratch.names("out").len() > 30);
    scratch.write("out/b.9_9.pcd", "the user's own");
    let again = "split in --block 2 -o out --preview --resume --json";
    assert_eq!(scratch.run(again).succeeds().column("blocks"), json!([1, 1]));
    let left = ["b.0_0.pcd", "b.9_9.pcd", "b.pcd", "b.png", "floor/a.0_0.ply", "floor/a.ply", "floor/a.png"];
    assert_eq!(scratch.names("out"), left);
    assert_eq!(scratch.run(again).column("status"), json!(["skipped", "skipped"]));
    scratch.run("split in/b.pcd --block 2 -o in").succeeds();
    assert_eq!(scratch.read("in/b.0_0.pcd"), scratch.read("in/b.pcd"));
}

#[test]
fn a_size_in_the_wrong_unit_is_refused_at_once() {
    let scratch = Scratch::with_clouds(&["a.ply", "a.pcd"]);
    scratch.run("split a.ply --block 1 --stride 0.001").exits(1, &["a.ply", "more than 100,000 blocks", "larger"]);
    scratch.run("split a.ply --block 1e-12").exits(1, &["a.ply", "larger"]);
    scratch.run("split a.ply --block 0").exits(2, &["above zero"]);
    scratch.run("split a.ply a.pcd --block 1 --format npy").exits(2, &["would both write"]);
    scratch.run("split a.ply --block 1 -o b.ply").exits(2, &["name a folder"]);
    scratch.run("split a.ply --block 9 --min-points 201").exits(0, &["the fullest has 200 points"]);
    assert_eq!(scratch.names(""), ["a.pcd", "a.ply"]);
}

#[test]
fn objects_move_into_their_boxes_and_are_listed() {
    let scratch = Scratch::new();
    scratch.write("in/a.csv", "x,y,z,nx,ny,nz\n500010,20,1,0,1,0\n500010.5,21.5,1.25,1,0,0\n0,0,0,0,0,1\n");
    let boxes =
        format!("x,y,z,dx,dy,dz,heading,label\n500010,20,1,4,2,2,{FRAC_PI_2},\"Car, red\"\n9,9,9,1,1,1,0,=cmd\n");
    scratch.write("boxes/a.csv", &boxes);
    scratch.run("crop in --boxes boxes --split --local -o out").succeeds();
    let object = scratch.cloud("out/a.0.csv");
    assert_eq!(points(&object), [[0.0, 0.0, 0.0], [1.5, -0.5, 0.25]]);
    assert_eq!([numbers(&object, "nx"), numbers(&object, "ny")], [[1.0, 0.0], [0.0, -1.0]]);
    assert_eq!(points(&scratch.cloud("out/a.csv"))[0], [500010.0, 20.0, 1.0]);
    let table = format!(
        "file,box,x,y,z,dx,dy,dz,heading,label,count\n\
         a.0.csv,0,500010.0,20.0,1.0,4.0,2.0,2.0,{FRAC_PI_2},\"Car, red\",2\n\
         a.1.csv,1,9.0,9.0,9.0,1.0,1.0,1.0,0.0,'=cmd,0\n"
    );
    assert_eq!(scratch.text("out/a.boxes.csv"), table);

    // The table is a box file again, and no cloud.
    let again = scratch.run("crop in/a.csv --boxes out/a.boxes.csv --json").succeeds();
    assert_eq!(again.json()["counts"], json!([2, 0]));
    assert_eq!(scratch.run("info out --json").column("points"), json!([2, 0, 2]));
    scratch.run("crop in --boxes boxes --local").exits(2, &["--split"]);
}

#[test]
fn a_table_of_objects_without_labels_is_a_box_file_too() {
    let scratch = Scratch::new();
    scratch.write_points("a.ply", &scatter(50, 0));
    scratch.write("boxes.txt", "0.5 0.5 0.5 2 2 2 0.3 0.9\n");
    scratch.run("crop a.ply --boxes boxes.txt --split --local").succeeds();
    assert!(scratch.text("a.cropped.boxes.csv").ends_with("0.3,,50,0.9\n"));
    assert_eq!(scratch.run("nms a.cropped.boxes.csv --json").succeeds().json()["kept"], 1);
}
