//! `merge`.

use pcproc::{Field, Scalar};
use serde_json::json;

use crate::support::command::{Scratch, scatter};
use crate::support::files::{line_with, names, npy, numbers, points, scan};

#[test]
fn clouds_come_in_the_order_of_the_arguments() {
    let scratch = Scratch::with_clouds(&["z.ply", "in/b.pcd", "in/a/c.npy"]);
    scratch.write_points("in/a/empty.ply", &[]);
    let json = scratch.run("merge z.ply in z.ply -o all.ply --source --preview --json").succeeds().json();
    assert_eq!([&json["clouds"], &json["points"], &json["warnings"]], [&json!(5), &json!(800), &json!([])]);
    let all = scratch.cloud("all.ply");
    let expected = [0, 2, 1, 0].map(|seed| scatter(200, seed)).concat();
    assert_eq!(points(&all), Vec::from_iter(expected.iter().map(|point| point.map(f64::from))));
    assert_eq!(numbers(&all, "source"), [0.0, 1.0, 3.0, 4.0].map(|source| [source; 200]).concat());
    assert!(scratch.path("all.png").exists());
    scratch.run("merge in -o in/b.pcd").exits(2, &["replace an input"]);
}

#[test]
fn missing_fields_are_filled_and_types_widen() {
    let scratch = Scratch::new();
    let first = vec![Field::new("label", vec![200u8]), Field::new("nx", vec![0.5f32]), Field::new("t", vec![7u16])];
    let second =
        vec![Field::new("T", vec![0.5f64]), Field::new("normal_x", vec![1f32]), Field::new("label", vec![-1i8])];
    scratch.write_cloud("a.pcd", &line_with(1, first));
    scratch.write_cloud("b.ply", &line_with(1, second));
    scratch.run("merge a.pcd b.ply -o all.ply").exits(0, &["some inputs lack t, T"]);
    let all = scratch.cloud("all.ply");
    assert_eq!(names(&all), ["x", "y", "z", "label", "nx", "t", "T"]);
    assert_eq!(["label", "nx", "t"].map(|name| numbers(&all, name)), [[200.0, -1.0], [0.5, 1.0], [7.0, 0.0]]);
    assert_eq!(all.field("label").unwrap().values().scalar(), Scalar::I16);
    assert!(matches!(numbers(&all, "T")[..], [none, 0.5] if none.is_nan()));
}

#[test]
fn a_color_means_the_same_from_every_format() {
    let (scratch, cloud) = (Scratch::new(), scan(20));
    ["in/a.las", "in/b.pcd", "in/c.ply"].iter().for_each(|name| scratch.write_cloud(name, &cloud));
    scratch.run("merge in -o all.ply").exits(0, &["8-bit"]);
    assert_eq!(scratch.cloud("all.ply").colors().unwrap(), cloud.colors().unwrap().repeat(3));
}

#[test]
fn colors_of_one_type_on_two_scales_are_brought_to_one() {
    let scratch = Scratch::new();
    for (name, level) in [("black", 0f32), ("shares", 0.2), ("levels", 51.0)] {
        let channels = ["r", "g", "b"].map(|channel| Field::new(channel, vec![level]));
        scratch.write_cloud(format!("{name}.csv"), &line_with(1, channels.into()));
    }
    scratch.run("merge black.csv shares.csv levels.csv -o all.ply").exits(0, &["levels.csv", "8-bit"]);
    assert_eq!(scratch.cloud("all.ply").colors().unwrap(), [[0; 3], [51; 3], [51; 3]]);
    assert_eq!(scratch.run("merge black.csv levels.csv -o two.csv").succeeds().stderr, "");
}

#[test]
fn a_color_that_is_unpacked_keeps_its_alpha() {
    let scratch = Scratch::new();
    scratch.write("a.pcd", "FIELDS x y z rgba\nSIZE 4 4 4 4\nTYPE F F F U\nPOINTS 1\nDATA ascii\n0 0 0 2164195328\n");
    scratch.write("b.csv", "x,y,z,red,green,blue,alpha\n0,0,0,1,2,3,4\n");
    scratch.run("merge a.pcd b.csv -o all.ply").exits(0, &["8-bit"]);
    assert_eq!(["red", "alpha"].map(|name| numbers(&scratch.cloud("all.ply"), name)), [[255.0, 1.0], [128.0, 4.0]]);
}

#[test]
fn poses_come_from_lines_or_a_folder() {
    let scratch = Scratch::new();
    let poses = ["1 0 0 10 0 1 0 0 0 0 1 0", "0 -1 0 0 1 0 0 0 0 0 1 5 0 0 0 1"];
    for (name, pose) in ["a", "b"].into_iter().zip(poses) {
        scratch.write_points(format!("in/{name}.ply"), &[[1.0, 2.0, 3.0]]);
        scratch.write(format!("poses/{name}.txt"), pose);
    }
    scratch.write("poses.txt", poses.join("\n"));
    let matrices: Vec<i8> = [poses[0], "0 0 0 1", poses[1]].join(" ").split(' ').map(|n| n.parse().unwrap()).collect();
    scratch.write("poses.npy", npy("'|i1'", "False", "(2, 4, 4)", bytemuck::cast_slice(&matrices)));
    for flag in ["poses.txt", "poses.npy", "poses"] {
        scratch.run(&format!("merge in --poses {flag} -o map.laz")).succeeds();
        assert_eq!(points(&scratch.cloud("map.laz")), [[11.0, 2.0, 3.0], [-2.0, 1.0, 8.0]]);
    }
    for (text, cause) in [
        (poses[0].to_owned(), "1 pose for 2 inputs"),
        (format!("{}\n{}", poses[0], "0 ".repeat(12)), "for b.ply, the pose flattens"),
        ("1 0 0 0 0 0 0 1\n".repeat(2), "pose 1 has 8 numbers"),
    ] {
        scratch.write("bad.txt", text);
        scratch.run("merge in --poses bad.txt -o bad.ply").exits(1, &["bad.txt", cause]);
    }
    scratch.write_points("in/c.ply", &[[0.0; 3]]);
    scratch.run("merge in --poses poses -o bad.ply").exits(1, &["c.ply: has no partner"]);
    assert!(!scratch.path("bad.ply").exists());
}

#[test]
fn numbers_that_sort_as_text_are_named_beside_a_file_of_poses() {
    let scratch = Scratch::with_clouds(&["in/scan2.ply", "in/scan10.ply"]);
    scratch.write("poses.txt", "1 0 0 0 0 1 0 0 0 0 1 0\n".repeat(2));
    scratch.run("merge in --poses poses.txt -o all.ply").exits(0, &["scan10.ply takes its pose before scan2.ply"]);
    for arguments in ["in", "in/scan2.ply in/scan10.ply --poses poses.txt"] {
        assert_eq!(scratch.run(&format!("merge {arguments} -o all.ply")).succeeds().stderr, "", "{arguments}");
    }
}

/// Three LAS files of one point each. The last has another coordinate system.
fn las_tiles() -> Scratch {
    let scratch = Scratch::new();
    for (name, x, system) in [("a", "0.25", b"AAAA"), ("b", "0.125", b"AAAA"), ("c", "1", b"CCCC")] {
        scratch.write("tile.xyz", format!("{x} 0.5 0.5\n"));
        scratch.run("convert tile.xyz -o tile.las").succeeds();
        let mut las = scratch.read("tile.las");
        let start = u32::from_le_bytes(las[96..100].try_into().unwrap());
        let record = [&b"\0\0LASF_Projection\0\x40\x08\x04\0"[..], &[0; 32], system].concat();
        las[96..100].copy_from_slice(&(start + record.len() as u32).to_le_bytes());
        las[100] += 1;
        las.splice(start as usize..start as usize, record);
        scratch.write(format!("{name}.las"), las);
    }
    scratch
}

#[test]
fn las_tiles_keep_the_finer_grid_and_need_one_coordinate_system() {
    let scratch = las_tiles();
    assert_eq!(scratch.run("merge a.las b.las -o all.las").succeeds().stderr, "");
    assert_eq!(numbers(&scratch.cloud("all.las"), "x"), [0.25, 0.125]);
    scratch.run("merge all.las c.las -o bad.las").exits(1, &["c.las: has another coordinate system"]);
}

#[test]
fn whatever_moves_points_warns_of_their_coordinate_system() {
    let scratch = las_tiles();
    scratch.run("merge a.las b.las -o all.las").succeeds();
    scratch.write("pose.txt", "1 0 0 9 0 1 0 0 0 0 1 0\n");
    scratch.write("box.txt", "0 0 0 4 4 4 0\n");
    for (command, flags) in [
        ("merge all.las", "--poses pose.txt"),
        ("sample all.las -n 2", "--normalize cube"),
        ("crop all.las --boxes box.txt --split", "--local"),
    ] {
        assert!(!scratch.run(&format!("{command} -o out.las")).succeeds().stderr.contains("have moved"), "{command}");
        scratch.run(&format!("{command} {flags} -o out.las")).exits(0, &["have moved", "coordinate system"]);
    }
    scratch.run("transform all.las --scale 2").exits(0, &["have moved", "coordinate system"]);
}
