//! `pcproc normals`.

use pcproc::{Cloud, Device, Field, NormalsOptions, Point, Positions};
use serde_json::json;

use crate::support::command::{Scratch, scatter};
use crate::support::files::numbers;
use crate::support::picture::{Image, mostly};

/// Six by six points at this height.
fn floor(z: f32) -> Vec<Point> {
    (0..36u8).map(|step| [f32::from(step % 6), f32::from(step / 6), z]).collect()
}

fn names(cloud: &Cloud) -> Vec<&str> {
    cloud.fields().iter().map(Field::name).collect()
}

fn pcd(viewpoint: &str, points: &[Point]) -> String {
    let (count, rows) = (points.len(), String::from_iter(points.iter().map(|[x, y, z]| format!("{x} {y} {z}\n"))));
    format!(
        "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {count}\nHEIGHT 1\n\
         VIEWPOINT {viewpoint} 1 0 0 0\nPOINTS {count}\nDATA ascii\n{rows}"
    )
}

#[test]
fn it_adds_the_librarys_normals_to_every_row() {
    let (scratch, mut points) = (Scratch::new(), scatter(100, 1));
    (points[3], points[7]) = ([f32::NAN; 3], [50.0; 3]);
    let mut cloud = Cloud::from_points(&points).unwrap();
    cloud.set_field(Field::new("label", Vec::from_iter(0..100u8))).unwrap();
    scratch.write_cloud("a.ply", &cloud);
    let json = scratch.run("normals a.ply -k 9 --radius 2 --json").succeeds().json();
    assert_eq!(
        [&json["outputs"], &json["points"], &json["normals"]],
        [&json!(["a.normals.ply"]), &json!(100), &json!(98)]
    );
    assert!(json["warnings"][1].as_str().unwrap().starts_with("1 of 99 points have fewer than 3"), "{json}");

    let (found, mut options) = (scratch.cloud("a.normals.ply"), NormalsOptions::default());
    (options.k, options.radius) = (9, Some(2.0));
    let expected = pcproc::normals(&Device::Cpu, Positions::of(&cloud).points(), &options).unwrap();
    assert_eq!(names(&found), ["x", "y", "z", "label", "nx", "ny", "nz", "curvature"]);
    assert_eq!(found.field("label"), cloud.field("label"));
    let columns = ["nx", "ny", "nz", "curvature"].map(|name| numbers(&found, name));
    for (row, (&[x, y, z], &curvature)) in expected.vectors.iter().zip(&expected.curvature).enumerate() {
        let written = columns.each_ref().map(|column| column[row] as f32);
        assert_eq!(format!("{written:?}"), format!("{:?}", [x, y, z, curvature]));
    }
}

#[test]
fn each_file_of_a_folder_faces_its_own_viewpoint_unless_told_otherwise() {
    let scratch = Scratch::new();
    for (name, viewpoint) in [("a", "0 0 0"), ("b", "0 0 9"), ("c", "0 0 9")] {
        scratch.write(format!("scans/{name}.pcd"), pcd(viewpoint, &floor(2.0)));
    }
    for (flags, signs) in [("", [-1.0, 1.0, 1.0]), ("--toward up", [1.0; 3]), ("--toward -1,-1,-1", [-1.0; 3])] {
        scratch.run(&format!("normals scans -o out {flags}")).succeeds();
        for (name, sign) in ["a", "b", "c"].into_iter().zip(signs) {
            assert_eq!(numbers(&scratch.cloud(&format!("out/{name}.pcd")), "normal_z"), [sign; 36], "{name} {flags}");
        }
    }
    let again = scratch.run("normals scans -o out --toward -1,-1,-1 --resume --json").succeeds();
    assert_eq!(again.column("status"), json!(["skipped", "skipped", "skipped"]));
    scratch.write("lost.pcd", pcd("nan 0 0", &floor(2.0)));
    scratch.run("normals lost.pcd").exits(1, &["lost.pcd", "--toward"]);
}

#[test]
fn map_coordinates_keep_their_precision_and_their_viewpoint() {
    let scratch = Scratch::new();
    let row = |[x, y, _]: Point| format!("{:.3} {:.3} 300\n", 5e5 + 0.01 * f64::from(x), 5e6 + 0.01 * f64::from(y));
    scratch.write("map.xyz", String::from_iter(floor(0.0).into_iter().map(row)));
    for (height, sign) in [(299.9, -1.0), (300.1, 1.0)] {
        let json =
            scratch.run(&format!("normals map.xyz -k 5 --toward 5e5,5e6,{height} -o a.ply --json")).succeeds().json();
        assert_eq!((&json["warnings"], numbers(&scratch.cloud("a.ply"), "nz")), (&json!([]), vec![sign; 36]));
    }
    scratch.run("normals map.xyz -o a.ply").exits(0, &["far from this cloud", "--toward up"]);
}

#[test]
fn old_normals_are_replaced_in_their_place() {
    let (scratch, mut cloud) = (Scratch::new(), Cloud::from_points(&floor(-1.0)).unwrap());
    for name in ["normal_x", "normal_y", "normal_z", "Curvature", "intensity"] {
        cloud.set_field(Field::new(name, vec![0.5f32; 36])).unwrap();
    }
    scratch.write_cloud("a.pcd", &cloud);
    scratch.run("normals a.pcd").exits(0, &["replaces its own normal_x, normal_y, normal_z, Curvature"]);
    let found = scratch.cloud("a.normals.pcd");
    assert_eq!(names(&found), names(&cloud));
    assert_eq!(
        names(&found)[3..].iter().map(|name| numbers(&found, name)[0]).collect::<Vec<_>>(),
        [0.0, 0.0, 1.0, 0.0, 0.5]
    );
}

#[test]
fn the_output_has_room_for_the_fields_that_are_wanted() {
    let scratch = Scratch::new();
    scratch.write_points("a.bin", &floor(-1.0));
    assert_eq!(scratch.run("normals a.bin --json").succeeds().json()["outputs"], json!(["a.normals.ply"]));
    scratch.run("normals a.bin --fields nx,ny,nz -o a.npy").succeeds();
    let (shape, values) = scratch.array::<f32>("a.npy");
    assert_eq!((shape, &values[..6]), (vec![36, 6], &[0.0, 0.0, -1.0, 0.0, 0.0, 1.0][..]));
}

#[test]
fn the_preview_shows_which_way_normals_face() {
    let scratch = Scratch::new();
    scratch.write_points("a.ply", &Vec::from_iter(scatter(400, 2).into_iter().map(|[x, y, _]| [x, y, 0.0])));
    let blue = |toward: &str| {
        scratch.run(&format!("normals a.ply -k 4 --toward {toward} --preview")).succeeds();
        let pixels = Image::read(&scratch.path("a.normals.png")).find(mostly(2));
        pixels.into_iter().filter(|&[x, _]| x < 900).count()
    };
    assert!(blue("up") > blue("0,0,-1") + 5000);
}

#[test]
fn wrong_options_are_refused_before_any_file_is_read() {
    let scratch = Scratch::with_clouds(&["a.ply"]);
    for (flags, advice) in
        [("-k 2", "3 to 1024"), ("-k 1025", "3 to 1024"), ("--radius 0", "above zero"), ("--toward 1,2", "outward")]
    {
        scratch.run(&format!("normals a.ply {flags}")).exits(2, &[advice]);
    }
    assert_eq!(scratch.names("."), ["a.ply"]);
}
