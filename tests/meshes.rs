//! Reading meshes, and sampling their surfaces.

use pcproc::Cloud;
use pcproc::internal::{Mesh, Surface, read_mesh_from};
use proptest::prelude::*;

use crate::support::command::Scratch;
use crate::support::files::{assert_refused, decode, names, numbers, points, utf16};
use crate::support::mutation::mutate;
use crate::support::seeded;

type Polygon = Vec<[f64; 3]>;

/// A floor of area 3, shaped like an L so that a fan from its first corner leaves it, and a wall of area 1.
const VERTICES: [[f32; 3]; 7] =
    [[2., 1., 0.], [1., 1., 0.], [1., 2., 0.], [0., 2., 0.], [0., 0., 0.], [2., 0., 0.], [0., 0., 1.]];
const FACES: [&[usize]; 3] = [&[0, 1, 2, 3, 4, 5], &[4, 3, 6], &[0, 0, 1]];

/// One mesh in every encoding, with the file's name. Binary STL holds only triangles.
fn encodings(vertices: &[[f32; 3]], faces: &[&[usize]]) -> Vec<(&'static str, Vec<u8>)> {
    let point = |row: usize| vertices[row].map(|number| f64::from(number).to_string()).join(" ");
    let points = |prefix: &str| (0..vertices.len()).map(|row| format!("{prefix}{}\n", point(row))).collect::<String>();
    let lines = |head: &dyn Fn(usize) -> String, corner: &dyn Fn(usize) -> String, tail: &str| -> String {
        let line = |face: &&[usize]| head(face.len()) + &face.iter().map(|&row| corner(row)).collect::<String>() + tail;
        faces.iter().map(line).collect()
    };
    let counted = lines(&|len| len.to_string(), &|row| format!(" {row}"), "\n");
    let (v, f) = (vertices.len(), faces.len());
    let ply = |format| {
        format!(
            "ply\nformat {format} 1.0\nelement vertex {v}\nproperty float x\nproperty float y\nproperty float z\n\
             element face {f}\nproperty list uchar int vertex_indices\nend_header\n"
        )
    };
    let mut binary = ply("binary_big_endian").into_bytes();
    binary.extend(vertices.as_flattened().iter().flat_map(|number| number.to_be_bytes()));
    for face in faces {
        binary.push(face.len() as u8);
        binary.extend(face.iter().flat_map(|&row| (row as i32).to_be_bytes()));
    }
    let obj = |corner: &dyn Fn(usize) -> String| points("v ") + "g part\n" + &lines(&|_| "f".into(), corner, "\n");
    let facets = lines(
        &|_| "facet normal 0 0 0\nouter loop\n".into(),
        &|row| format!("vertex {}\n", point(row)),
        "endloop\nendfacet\n",
    );
    let mut all = vec![
        ("a.off", format!("OFF\n# remark\n{v} {f} 0\n{}{counted}", points("")).into()),
        ("a.off", format!("OFF{v} {f} 0\n{}{counted}", points("")).into()),
        ("a.obj", obj(&|row| format!(" {}/1/1", row + 1)).into()),
        ("a.obj", obj(&|row| format!(" \\\n-{}", v - row)).into()),
        ("a.ply", format!("{}{}{counted}", ply("ascii"), points("")).into()),
        ("a.ply", binary),
        ("a.stl", format!("solid a\n{facets}endsolid a\n").into()),
    ];
    if faces.iter().all(|face| face.len() == 3) {
        let mut stl = [format!("{:80}", "solid, though binary").as_bytes(), &(f as u32).to_le_bytes()].concat();
        for face in faces {
            let corners = [[0.0; 3], vertices[face[0]], vertices[face[1]], vertices[face[2]]];
            stl.extend([bytemuck::bytes_of(&corners), &[0, 0]].concat());
        }
        all.push(("a.stl", stl));
    }
    all
}

fn mesh(name: &str, bytes: impl AsRef<[u8]>) -> Mesh {
    read_mesh_from(bytes.as_ref(), name.as_ref()).unwrap()
}

fn polygons(mesh: &Mesh) -> Vec<Polygon> {
    let points = points(mesh.vertices());
    mesh.faces().iter().map(|face| face.iter().map(|&row| points[row as usize]).collect()).collect()
}

fn draw(mesh: &Mesh, count: usize) -> Cloud {
    Surface::of(mesh).unwrap().draw(count, 1).unwrap()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_format_gives_the_same_polygons(
        vertices in prop::collection::vec(prop::array::uniform3(-1e6f32..1e6), 9),
        faces in (4..8usize).prop_flat_map(|end| prop::collection::vec(prop::collection::vec(0..9usize, 3..end), 1..6)),
    ) {
        let faces: Vec<_> = faces.iter().map(Vec::as_slice).collect();
        let expected: Vec<Polygon> =
            faces.iter().map(|face| face.iter().map(|&row| vertices[row].map(f64::from)).collect()).collect();
        for (name, bytes) in encodings(&vertices, &faces) {
            prop_assert_eq!(&polygons(&mesh(name, bytes)), &expected, "{}", name);
        }
    }
}

#[test]
fn text_meshes_read_alike_however_they_were_saved() {
    for (name, bytes) in encodings(&VERTICES.map(|point| point.map(|number| number / 4.0)), &FACES) {
        let Some(text) = str::from_utf8(&bytes).ok().filter(|_| name != "a.ply") else { continue };
        let spaced = text.replace(' ', "\t ").replace('\n', "\r\n\r\n");
        let variants = [format!("\u{feff}{text}"), text.replace('\n', "\r"), text.replace('.', ","), spaced];
        for variant in variants.map(Vec::from).into_iter().chain([utf16(text, u16::to_le_bytes)]) {
            assert_eq!(mesh(name, variant), mesh(name, text), "{name}");
        }
    }
}

#[test]
fn points_fall_evenly_on_the_faces_and_have_their_normals() {
    for (name, bytes) in encodings(&VERTICES, &FACES) {
        let mesh = mesh(name, bytes);
        assert_eq!(Surface::of(&mesh).unwrap().area(), 4.0, "{name}");
        let cloud = draw(&mesh, 8000);
        let [nx, ny, nz] = ["nx", "ny", "nz"].map(|axis| numbers(&cloud, axis));
        // The floor's three unit squares, the notch of the L, and the wall.
        let mut counts = [0; 5];
        for (row, [x, y, z]) in points(&cloud).into_iter().enumerate() {
            let (part, normal) =
                if z > 0.0 { (4, [1., 0., 0.]) } else { (x as usize + 2 * (y as usize), [0., 0., 1.]) };
            assert_eq!([nx[row], ny[row], nz[row]], normal);
            assert!(z == 0.0 || (x == 0.0 && y / 2.0 + z <= 1.000_001));
            counts[part] += 1;
        }
        assert!(counts[3] == 0 && [0, 1, 2, 4].iter().all(|&part| (1850..2150).contains(&counts[part])), "{counts:?}");
    }
}

#[test]
fn colors_blend_and_labels_do_not() {
    let header = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n\
        property uchar red\nproperty uchar green\nproperty uchar blue\nproperty int label\n\
        element face 1\nproperty list uchar int vertex_indices\nend_header\n";
    let ply = mesh("a.ply", format!("{header}0 0 0 0 0 9 10\n1 0 0 255 0 9 20\n0 1 0 0 255 9 30\n3 0 1 2\n"));
    let off = mesh("a.off", "COFF\n3 1 0\n0 0 0 0 0 9 255\n1 0 0 255 0 9 255\n0 1 0 0 255 9 255\n3 0 1 2 1 1 1\n");
    let obj = mesh("a.obj", "v 0 0 0 0 0 .035\nv 1 0 0 1 0 .035\nv 0 1 0 0 1 .035\nf 1 2 3\n");
    for cloud in [&ply, &off, &obj].map(|mesh| draw(mesh, 200)) {
        for ([x, y, _], color) in points(&cloud).into_iter().zip(cloud.colors().unwrap()) {
            let expected = [255.0 * x, 255.0 * y, 9.0];
            assert!(color.iter().zip(expected).all(|(&level, exact)| (f64::from(level) - exact).abs() < 0.501));
        }
    }
    let cloud = draw(&ply, 200);
    for ([x, y, _], label) in points(&cloud).into_iter().zip(numbers(&cloud, "label")) {
        let weights = [1.0 - x - y, x, y];
        assert!(label % 10.0 == 0.0 && weights.iter().all(|&weight| weight <= weights[label as usize / 10 - 1]));
    }
}

#[test]
fn strips_keep_their_side() {
    let ply = "ply\nformat ascii 1.0\nelement tristrips 1\nproperty list int int vertex_indices\nelement vertex 4\n\
        property float x\nproperty float y\nproperty float z\nend_header\n8 0 1 2 3 -1 0 1 2\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n";
    let mesh = mesh("a.ply", ply);
    assert_eq!(Vec::from_iter(mesh.faces().iter()), [[0, 1, 2], [2, 1, 3], [0, 1, 2]]);
}

#[test]
fn an_obj_keeps_normals_only_if_they_are_its_vertices() {
    let obj = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvn 0 0 1\nvn 0 1 0\nvn 1 0 0\n";
    assert_eq!(numbers(&decode("a.obj", format!("{obj}f 1//1 2//2 3//3")).unwrap().cloud, "nz"), [1.0, 0.0, 0.0]);
    assert_eq!(names(&decode("a.obj", format!("{obj}f 1//3 2//2 3//1")).unwrap().cloud), ["x", "y", "z"]);
}

#[test]
fn damaged_meshes_are_refused() {
    let (off, obj) = ("0 0 0\n1 0 0\n0 1 0\n", "v 0 0 0\nv 1 0 0\nv 0 1 0\n");
    assert_refused("a.off", format!("OFF\n3 1 0\n{off}3 0 1 3\n"), &["line 6", "missing vertex 3"]);
    assert_refused("a.off", format!("OFF\n3 2 0\n{off}3 0 1 2\n"), &["declares 2 faces", "only 1"]);
    assert_refused("a.off", format!("OFF\n3 1 0\n{off}3 0 1"), &["line 6 is not a face"]);
    assert_refused("a.off", format!("OFF\n4 0 0\n{off}3 0 1 2\n"), &["line 6 is not a vertex"]);
    assert_refused("a.off", format!("OFF\n3000000000 0 0\n{off}"), &["limit"]);
    assert_refused("a.off", "4OFF\n1 0 0\n0 0 0 0\n", &["line 1", "three-dimensional"]);
    for corner in ["0", "4", "-4"] {
        assert_refused("a.obj", format!("{obj}f 1 2 {corner}\n"), &["line 4", &format!("missing vertex {corner}")]);
    }
    assert_refused("a.obj", format!("{obj}f{}", " 1".repeat(1 << 20)), &["line 4", "1 MiB"]);
    for (name, bytes) in encodings(&VERTICES, &FACES[1..]).into_iter().filter(|(name, _)| *name == "a.stl") {
        assert_refused(name, &bytes[..bytes.len() - 11], &["cut short"]);
    }
}

#[test]
fn mutated_meshes() {
    let all = [encodings(&VERTICES, &FACES), encodings(&VERTICES, &FACES[1..])].concat();
    for name in ["a.off", "a.obj", "a.stl", "a.ply"] {
        let originals: Vec<_> = all.iter().filter(|file| file.0 == name).map(|file| file.1.clone()).collect();
        mutate(&originals, 3000, |bytes| match read_mesh_from(bytes, name.as_ref()) {
            Ok(mesh) => Surface::of(&mesh).into_iter().for_each(|surface| {
                assert!(points(&surface.draw(8, 0).unwrap()).as_flattened().iter().all(|number| number.is_finite()));
            }),
            Err(error) => assert_eq!(error.path(), Some(name.as_ref())),
        });
    }
}

#[test]
fn sample_picks_among_the_drawn_points() {
    let scratch = Scratch::new();
    scratch.write("a.off", &encodings(&VERTICES, &FACES)[0].1);
    let json = scratch.run("sample a.off --surface -n 50 --seed 3 --json").succeeds().json();
    assert_eq!([&json["faces"], &json["area"], &json["samples"]].map(|key| key.as_f64().unwrap()), [3.0, 4.0, 50.0]);
    assert_eq!(json["warnings"], serde_json::json!([]));
    scratch.run("sample a.off --surface -n 200 --seed 3 --method random -o drawn.ply").succeeds();
    scratch.run("sample drawn.ply -n 50").succeeds();
    assert_eq!(scratch.read("a.sampled.ply"), scratch.read("drawn.sampled.ply"));
    scratch.run("sample a.off --surface -n 50 -o other.ply").succeeds();
    assert_ne!(scratch.read("a.sampled.ply"), scratch.read("other.ply"));
    scratch.run("convert a.off -o vertices.ply").exits(0, &["faces"]);
    assert_eq!(points(&scratch.cloud("vertices.ply")), VERTICES.map(|point| point.map(f64::from)));
}

#[test]
fn only_a_surface_run_finds_meshes_in_folders() {
    let scratch = Scratch::with_clouds(&["in/cloud.pcd"]);
    for (number, (name, bytes)) in encodings(&VERTICES, &FACES).into_iter().enumerate().step_by(3) {
        scratch.write(format!("in/{number}/{name}"), bytes);
    }
    scratch.run("sample in -n 9 -o clouds").succeeds();
    assert_eq!(scratch.names("clouds"), ["cloud.pcd"]);
    scratch.run("sample in/0 -n 9").exits(1, &["holds no point cloud files", "--surface"]);
    scratch.run("sample in -n 9 --surface -o shapes").succeeds();
    assert_eq!(scratch.names("shapes"), ["0/a.ply", "3/a.ply", "6/a.ply"]);
    let again = scratch.run("sample in -n 9 --surface -o shapes --resume --json").succeeds();
    assert_eq!(again.column("status"), serde_json::json!(vec!["skipped"; 3]));
}

#[test]
fn a_mesh_that_cannot_be_sampled_leaves_no_output() {
    let scratch = Scratch::with_clouds(&["cloud.ply"]);
    scratch.write("flat.off", &encodings(&VERTICES, &FACES[2..])[0].1);
    let ply = String::from_utf8(encodings(&VERTICES, &FACES).swap_remove(4).1).unwrap();
    scratch.write("torn.ply", ply.replace("3 4 3 6", "3 4 3 7"));
    for (name, cause) in [("cloud.ply", "no faces"), ("flat.off", "no area"), ("torn.ply", "missing vertex 7")] {
        scratch.run(&format!("sample {name} --surface")).exits(1, &[name, cause]);
    }
    scratch.run("sample flat.off --surface --ratio 0.5").exits(2, &["--ratio"]);
    assert_eq!(scratch.names("").len(), 3);
}
