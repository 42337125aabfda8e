//! `voxel`, `group`, `interpolate` and `compare` through the binary.

use pcproc::{Cloud, Field};
use serde_json::json;

use crate::support::command::{Run, Scratch, expected, scatter};
use crate::support::files::numbers;
use crate::support::picture::Image;

const NAN: f32 = f32::NAN;

fn along_x(xs: &[f32]) -> Cloud {
    Cloud::from_points(&xs.iter().map(|&x| [x, 0.0, 0.0]).collect::<Vec<_>>()).unwrap()
}

/// `line.ply`, whose row 2 is not finite, and clouds at the edges of what is possible.
fn with_clouds() -> Scratch {
    let (scratch, mut line) = (Scratch::new(), along_x(&[0.25, 4.0, NAN, 0.75, 0.625]));
    line.set_field(Field::new("heat", vec![1f32, 20.0, 300.0, 4.0, 4.0])).unwrap();
    line.set_field(Field::new("label", vec![7u8, 1, 2, 9, 9])).unwrap();
    scratch.write_cloud("line.ply", &line);
    scratch.write_cloud("two.ply", &along_x(&[0.0, 100.0]));
    scratch.write_cloud("same.ply", &along_x(&[3.0; 40]));
    scratch.write_cloud("none.ply", &along_x(&[]));
    scratch.write_cloud("nan.ply", &along_x(&[NAN]));
    scratch
}

fn values(scratch: &Scratch, file: &str, field: &str) -> Vec<f64> {
    numbers(&scratch.cloud(file), field)
}

#[test]
fn voxel_averages_measurements_and_votes_on_categories() {
    let scratch = with_clouds();
    let line = scratch.run("voxel line.ply --size 1 --indices --json").exits(0, &["1 of 5"]).json();
    assert_eq!(json!([line["points"], line["voxels"]]), json!([5, 2]));
    assert_eq!(values(&scratch, "line.voxel.ply", "heat"), [3.0, 20.0]);
    assert_eq!(values(&scratch, "line.voxel.ply", "label"), [9.0, 1.0]);
    let array = |name| scratch.member::<i64>("line.voxel.indices.npz", name).1;
    assert_eq!(["inverse", "counts", "rows"].map(array), [vec![0, 1, -1, 0, 0], vec![3, 1], vec![0, 3, 4, 1]]);

    for (options, heat) in [
        ("--size 1 --labels heat", [4.0, 20.0].as_slice()),
        ("--size 1 --reduce nearest", &[4.0, 20.0]),
        ("--size 1 --origin -0.5,0,0", &[1.0, 4.0, 20.0]),
        ("--size 0.5 --origin min", &[2.5, 4.0, 20.0]),
    ] {
        scratch.run(&format!("voxel line.ply {options}")).succeeds();
        assert_eq!(values(&scratch, "line.voxel.ply", "heat"), heat, "{options}");
    }
}

#[test]
fn a_ball_query_gives_the_hard_case_in_both_orders() {
    let scratch = Scratch::with_cases(&["ball_query_sorted.ply"]);
    let centers = expected("ball_query_sorted")["centres"].take();
    for (options, key, filler) in [("", "nearest_k", -1), ("--order row --pad first", "first_k", 300)] {
        scratch.run(&format!("group ball_query_sorted.ply -n 2 -k 8 --radius 1 {options}")).succeeds();
        let array = |name| scratch.member::<i64>("ball_query_sorted.groups.npz", name);
        let (shape, neighbors) = array("neighbors");
        assert_eq!((shape, array("center_rows").1, array("counts").1), (vec![2, 8], vec![0, 301], vec![8, 2]));
        assert_eq!(json!([neighbors[..8], neighbors[8..10]]), json!([centers[0][key], centers[1][key]]));
        assert_eq!(neighbors[10..], [filler; 6]);
    }
}

#[test]
fn group_gathers_around_given_centers_and_marks_an_empty_ball() {
    let scratch = with_clouds();
    scratch.run("group line.ply --centers two.ply -k 2 --radius 1 --gather --fields label -o g.npz").succeeds();
    assert_eq!(scratch.member::<f32>("g.npz", "centers"), (vec![2, 3], vec![0.0, 0.0, 0.0, 100.0, 0.0, 0.0]));
    assert_eq!(scratch.member::<i64>("g.npz", "center_rows").1, [-1, -1]);
    assert_eq!(scratch.member::<i64>("g.npz", "neighbors").1, [0, 4, -1, -1]);
    assert_eq!(scratch.member::<f32>("g.npz", "distances").1, [0.25, 0.625, f32::INFINITY, f32::INFINITY]);
    let gathered = [[0.25, 0.0, 0.0, 7.0], [0.625, 0.0, 0.0, 9.0], [0.0; 4], [0.0; 4]].concat();
    assert_eq!(scratch.member::<f32>("g.npz", "grouped"), (vec![2, 2, 4], gathered));
}

#[test]
fn centers_in_map_coordinates_keep_every_digit() {
    let scratch = Scratch::with_cases(&["utm_double.ply"]);
    scratch.run("group utm_double.ply --all -k 1 -o g.npz").succeeds();
    let y: Vec<_> = scratch.member::<f64>("g.npz", "centers").1.into_iter().skip(1).step_by(3).collect();
    assert_eq!(y, values(&scratch, "utm_double.ply", "y"));
    assert_eq!(scratch.member::<i64>("g.npz", "neighbors").1, Vec::from_iter(0..500));
}

#[test]
fn interpolate_blends_measurements_and_copies_the_nearest_label() {
    let scratch = with_clouds();
    scratch.write_cloud("target.ply", &along_x(&[0.375, 4.0, NAN]));
    scratch.run("interpolate line.ply --onto target.ply -k 2").exits(0, &["1 of 5", "target.ply: 1 of 3"]);
    let [heat, label] = ["heat", "label"].map(|field| values(&scratch, "line.interpolated.ply", field));
    assert!((heat[0] - 2.0).abs() < 1e-5 && (heat[1] - 20.0).abs() < 1e-5 && heat[2].is_nan(), "{heat:?}");
    assert_eq!(label[..2], [7.0, 1.0]);
    scratch.run("interpolate line.ply --onto line.ply").exits(0, &["replaces the target's own heat, label"]);
    scratch.run("interpolate two.ply --onto line.ply").exits(0, &["no field but x, y and z"]);
}

#[test]
fn interpolate_replaces_a_color_that_is_spelled_another_way() {
    let scratch = Scratch::new();
    scratch.write("new.csv", "x,y,z,red,green,blue,nx,ny,nz,Class,T\n0,0,0,10,20,30,0,0,1,4,5\n");
    scratch.write("old.csv", "x,y,z,red,green,blue,nx,ny,nz,class,t\n1,0,0,70,80,90,1,0,0,6,7\n");
    scratch.run("convert old.csv -o old.pcd").succeeds();
    let replaced = "own rgb, normal_x, normal_y, normal_z, class";
    scratch.run("interpolate new.csv --onto old.pcd -o out.pcd").exits(0, &[replaced]);
    let result = scratch.cloud("out.pcd");
    let names: Vec<_> = result.fields().iter().map(Field::name).collect();
    assert_eq!(names, ["x", "y", "z", "t", "rgb", "normal_x", "normal_y", "normal_z", "Class", "T"]);
    assert_eq!(result.colors().unwrap(), [[10, 20, 30]]);
    assert_eq!(values(&scratch, "out.pcd", "normal_z"), [1.0]);
}

#[test]
fn interpolate_from_fixed_columns_keeps_the_fields_of_the_target() {
    let scratch = with_clouds();
    for name in ["from/a.bin", "from/b.bin", "onto/a.bin"] {
        scratch.write_cloud(name, &along_x(&[1.0]));
    }
    scratch.write("onto/b.ply", scratch.read("line.ply"));
    scratch.run("interpolate from --onto onto").succeeds();
    assert_eq!(scratch.names("from.interpolated"), ["a.bin", "b.ply"]);
    scratch.run("interpolate from/a.bin --onto line.ply").succeeds();
    assert_eq!(values(&scratch, "a.interpolated.ply", "label"), values(&scratch, "line.ply", "label"));
}

#[test]
fn compare_gives_the_metrics_and_writes_only_when_asked() {
    let scratch = with_clouds();
    scratch.write_cloud("guess.ply", &along_x(&[0.5, 1.5, 103.0, 100.0]));
    let before = scratch.names("");
    let line = scratch.run("compare guess.ply two.ply --threshold 1.5 --json").succeeds().json();
    let metrics = ["chamfer_l1", "chamfer_l2", "hausdorff", "precision", "recall", "fscore"].map(|key| &line[key]);
    assert_eq!(json!(metrics), json!([0.75, 3.0, 3.0, 0.5, 1.0, 2.0 / 3.0]));
    assert_eq!(scratch.names(""), before);
    scratch.run("compare guess.ply two.ply -o error.ply").succeeds();
    assert_eq!(values(&scratch, "error.ply", "distance"), [0.5, 1.5, 3.0, 0.0]);
    scratch.run("compare guess.ply two.ply --format ply").succeeds();
    assert_eq!(scratch.read("guess.compare.ply"), scratch.read("error.ply"));
    scratch.run("compare guess.ply two.ply -o two.ply").exits(2, &["would replace an input"]);
}

#[test]
fn compare_gives_the_earth_movers_distance_of_equal_counts_and_the_report_its_mean() {
    let scratch = Scratch::new();
    for (name, ours) in [("a", &[0.0, 2.0, NAN][..]), ("b", &[5.0, 1.0]), ("c", &[1.0])] {
        scratch.write_cloud(format!("ours/{name}.ply"), &along_x(ours));
        scratch.write_cloud(format!("truth/{name}.ply"), &along_x(&[1.0, 5.0]));
    }
    assert_eq!(scratch.run("compare ours/a.ply truth/a.ply --emd --json").succeeds().json()["emd"], 2.0);
    assert!(scratch.run("compare ours/a.ply truth/a.ply --json").succeeds().json().get("emd").is_none());
    scratch.run("compare ours truth --emd").exits(1, &["c.ply", "1 and 2 points", "pcproc sample -n 1"]);
    assert_eq!(scratch.run("report ours.compare --json").json()["means"]["emd"], 1.0);
}

#[test]
fn folders_are_paired_by_relative_path_and_the_report_has_the_means() {
    let scratch = Scratch::new();
    for (ours, theirs, gap) in [("=a.bin", "=a.pcd", 1.0), ("sub/b.ply", "sub/b.npy", 4.0), ("b.ply", "b.x.ply", 9.0)] {
        scratch.write_cloud(format!("ours/{ours}"), &along_x(&[gap]));
        scratch.write_cloud(format!("truth/{theirs}"), &along_x(&[0.0]));
    }
    let run = scratch.run("compare ours truth --json").exits(1, &["ours/b.ply: has no partner in truth"]);
    assert_eq!(run.column("hausdorff"), json!([1.0, null, 4.0]));
    assert_eq!(scratch.names("ours.compare"), [""; 0]);
    assert_eq!(scratch.run("report ours.compare --json").exits(1, &[]).json()["means"]["chamfer_l1"], 2.5);
    let table = scratch.text("ours.compare/metrics.csv");
    let starts =
        ["file,status,chamfer_l1,", "'=a.bin,ok,1.0,", "b.ply,failed,,", "\"sub/b.ply\",ok,4.0,", "mean,,2.5,"];
    assert!(
        table.lines().count() == 5 && table.lines().zip(starts).all(|(line, start)| line.starts_with(start)),
        "{table}"
    );

    scratch.write_cloud("truth/sub/b.npy", &along_x(&[1.0, 1.0]));
    let run = scratch.run("compare ours ./truth/ --json --resume");
    assert_eq!(run.column("status"), json!(["skipped", "failed", "ok"]));
    assert_eq!(run.column("hausdorff"), json!([1.0, null, 3.0]));

    scratch.run("compare ours truth -o ours.compare --resume").exits(1, &[]);
    assert_eq!(scratch.names("ours.compare"), ["=a.ply", "index.html", "metrics.csv", "sub/b.ply"]);
    scratch.write_cloud("truth/=a.xyz", &along_x(&[0.0]));
    scratch.run("compare ours/=a.bin truth").exits(1, &["two partners", "=a.pcd", "=a.xyz"]);
    assert_eq!(scratch.run("compare ours nowhere").exits(1, &["nowhere"]).stderr.lines().count(), 1);
}

#[test]
fn clouds_at_the_edges_give_a_defined_result() {
    let scratch = with_clouds();
    for (cloud, voxels, groups) in [("none", 0, 0), ("nan", 0, 0), ("same", 1, 40), ("line", 2, 4)] {
        let json = |command: &str| scratch.run(&format!("{command} {cloud}.ply --json --preview")).succeeds().json();
        assert_eq!(json("voxel --size 1")["voxels"], voxels);
        assert_eq!(json("group -k 50 --gather")["short_groups"], groups);
        assert_eq!(json("interpolate line.ply -k 50 --onto")["fields"], json!(["heat", "label"]));
    }
    assert_eq!(scratch.member::<i64>("same.groups.npz", "neighbors").1[38..42], [38, 39, -1, -1]);
    scratch.run("group line.ply -k 50").exits(0, &["fewer than the 512 centers", "fewer than the 50 neighbors"]);
    assert_eq!(scratch.run("compare same.ply same.ply --json --preview").succeeds().json()["fscore"], 1.0);
}

#[test]
fn clouds_that_cannot_serve_are_named() {
    let scratch = with_clouds();
    for (arguments, words) in [
        ("compare none.ply line.ply", ["none.ply", "no finite point"]),
        ("compare line.ply nan.ply", ["nan.ply", "no finite point"]),
        ("compare line.ply gone.ply", ["gone.ply", "check the path"]),
        ("interpolate nan.ply --onto line.ply", ["nan.ply", "no finite point"]),
        ("interpolate line.ply --onto two.ply --labels haet", ["line.ply", "did you mean \"heat\""]),
        ("voxel line.ply --size 1 --labels lable", ["line.ply", "did you mean \"label\""]),
        ("group line.ply -k 1 --gather --fields heet", ["line.ply", "did you mean \"heat\""]),
    ] {
        scratch.run(arguments).exits(1, &words);
    }
}

#[test]
fn impossible_sizes_are_wrong_usage() {
    let scratch = with_clouds();
    for value in ["0", "-1", "nan", "inf"] {
        for flag in ["voxel line.ply --size", "group line.ply -k 1 --radius", "compare line.ply two.ply --threshold"] {
            scratch.run(&format!("{flag} {value}")).exits(2, &["above zero"]);
        }
    }
    for (arguments, hint) in [
        ("group line.ply -k 0", "from 1"),
        ("group line.ply -k 1025", "1024"),
        ("interpolate line.ply --onto two.ply -k 1025", "1024"),
        ("group line.ply -k 1 --order row", "radius"),
        ("group line.ply -k 1 --all -n 2", "cannot be used with"),
        ("group line.ply -k 1 -o groups.ply", "npz"),
        ("voxel line.ply --size 1 --origin 1,2", "3 numbers"),
    ] {
        scratch.run(arguments).exits(2, &[hint]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_too_large_for_memory_is_refused_with_its_size() {
    let (scratch, mut wide) = (Scratch::new(), along_x(&[0.0]));
    wide.set_field(Field::with_count("descriptor", 4000, vec![0f32; 4000])).unwrap();
    scratch.write_cloud("wide.pcd", &wide);
    scratch.write_points("many.ply", &scatter(500_000, 0));
    scratch.run("group wide.pcd --centers many.ply -k 1024 --gather").exits(1, &["would take 8.2 TB"]);
}

#[test]
fn each_command_has_a_preview() {
    let scratch = with_clouds();
    for (arguments, picture) in [
        ("voxel line.ply --size 1", "line.voxel.png"),
        ("group line.ply -k 2", "line.groups.png"),
        ("interpolate line.ply --onto two.ply", "line.interpolated.png"),
        ("compare line.ply two.ply", "line.compare.png"),
    ] {
        scratch.run(&format!("{arguments} --preview")).succeeds();
        let picture = Image::read(&scratch.path(picture));
        assert!(picture.find(|pixel| pixel != picture.at([0, 0])).len() > 100, "{arguments}");
    }
}

/// Files that share launches on `gpu` must give what each gives alone on the CPU.
fn folders_match_the_cpu(gpu: impl Fn(&Scratch, &str) -> std::process::Command) {
    let scratch = Scratch::new();
    for seed in 0..12 {
        let mut cloud = Cloud::from_points(&scatter(40 + 7 * seed, seed as u64)).unwrap();
        let count = if seed == 1 { 2 } else { 1 };
        cloud
            .set_field(Field::with_count("heat", count, Vec::from_iter((0..count * cloud.len()).map(|row| row as f32))))
            .unwrap();
        scratch.write_cloud(format!("in/{seed}.pcd"), &cloud);
        scratch.write_points(format!("other/{seed}.ply"), &scatter(5 + seed, 99));
    }
    let commands = [
        "group in -n 6 -k 4 --gather",
        "group in --centers other -k 4 --radius 0.4 --order row",
        "interpolate in --onto other",
        "compare in other",
        "voxel in --size 0.3 --indices",
    ];
    for (index, command) in commands.into_iter().enumerate() {
        let on_cpu = scratch.run(&format!("{command} -o cpu{index} --device cpu --json")).succeeds();
        let on_gpu = Run::of(&mut gpu(&scratch, &format!("{command} -o gpu{index} --device cuda --threads 2 --json")));
        assert_eq!(on_gpu.succeeds().column("chamfer_l2"), on_cpu.column("chamfer_l2"));
        assert!(scratch.files(&format!("cpu{index}")) == scratch.files(&format!("gpu{index}")), "{command}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn folders_on_simulated_gpus_match_the_cpu() {
    folders_match_the_cpu(Scratch::simulated);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn folders_on_a_real_gpu_match_the_cpu() {
    folders_match_the_cpu(Scratch::command);
}
