//! `filter`.

use pcproc::{Cloud, Field, Point};
use proptest::prelude::*;
use serde_json::json;

use crate::support::command::{Scratch, scatter};
use crate::support::files::{line_with, names, scan};
use crate::support::seeded;

/// The rows that `filter a.pcd` keeps with these flags, once the output is known to be those rows.
fn kept(scratch: &Scratch, flags: &str) -> Vec<u32> {
    let json = scratch.run(&format!("filter a.pcd --indices --json {flags}")).succeeds().json();
    let rows: Vec<_> = scratch.array::<i64>("a.filtered.indices.npy").1.into_iter().map(|row| row as u32).collect();
    let input = scratch.cloud("a.pcd");
    assert_eq!(scratch.cloud("a.filtered.pcd"), input.select(&rows).unwrap());
    assert_eq!([&json["points"], &json["kept"]], [input.len(), rows.len()]);
    rows
}

fn holding(cloud: &Cloud) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_cloud("a.pcd", cloud);
    scratch
}

fn with_points(points: &[Point]) -> Scratch {
    holding(&Cloud::from_points(points).unwrap())
}

#[test]
fn a_range_includes_its_faces_and_no_hole() {
    let points =
        [[0.1, 0.0, 0.0], [0.100001, 0.0, 0.0], [f32::NAN, 0.0, 0.0], [-0.3, 9.0, 0.0], [0.0, f32::INFINITY, 0.0]];
    let scratch = with_points(&points);
    assert_eq!(kept(&scratch, "--range -0.3,-inf,0,0.1,inf,0"), [0, 3]);
    assert_eq!(kept(&scratch, ""), [0, 1, 3]);
    scratch.run("filter a.pcd --range 5,5,5,6,6,6").exits(0, &["2 of 5 points have a non-finite", "after --range"]);
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn conditions_compare_as_the_numbers_do(levels in prop::collection::vec(-3i8..4, 30), bound in -3i8..4) {
        let tenths: Vec<f32> = levels.iter().map(|&level| f32::from(level) / 10.0).collect();
        let scratch = holding(&line_with(30, vec![Field::new("level", levels.clone()), Field::new("tenth", tenths)]));
        let rows = |test: &dyn Fn(i8) -> bool| Vec::from_iter((0..30).filter(|&row| test(levels[row as usize])));
        type Test = fn(&i8, &i8) -> bool;
        let operators: [(_, Test); 6] =
            [("=", i8::eq), ("!=", i8::ne), ("<", i8::lt), ("<=", i8::le), (">", i8::gt), (">=", i8::ge)];
        for (sign, test) in operators {
            let expected = rows(&|level| test(&level, &bound));
            prop_assert_eq!(&kept(&scratch, &format!("--where level{sign}{bound}")), &expected);
            prop_assert_eq!(&kept(&scratch, &format!("--where tenth{sign}{}", f64::from(bound) / 10.0)), &expected);
        }
        let both = kept(&scratch, &format!("--where level!=0,{bound} --where Level<1.5"));
        prop_assert_eq!(both, rows(&|level| level != 0 && level != bound && level <= 1));
    }
}

#[test]
fn long_integers_and_nan_compare_exactly() {
    const TIME: u64 = 1_700_000_000_000_000_001;
    let fields = vec![Field::new("t", vec![TIME - 1, TIME, TIME + 1]), Field::new("score", vec![1.0, f64::NAN, 2.0])];
    let scratch = holding(&line_with(3, fields));
    assert_eq!(kept(&scratch, &format!("--where t>={TIME}")), [1, 2]);
    assert_eq!(kept(&scratch, "--where score==nan,2"), [1, 2]);
    assert_eq!(kept(&scratch, "--where score!=nan"), [0, 2]);
    assert_eq!(kept(&scratch, "--where score<9"), [0, 2]);
    let spaced = scratch.command("filter a.pcd --json --where").arg(" score = 1, 2 ").output().unwrap();
    assert_eq!(crate::support::command::Run::from(spaced).json()["kept"], 2);
}

#[test]
fn the_camera_keeps_what_lands_in_its_image() {
    let points =
        [[0.0, 0.0, 1.0], [0.0, 0.0, -1.0], [1.9, 0.0, 1.0], [2.0, 0.0, 1.0], [-2.2, 0.0, 1.0], [0.0, 0.0, 500.0]];
    let (scratch, camera) = (with_points(&points), "--in-camera --intrinsics 1,1,2,1 --size 4x2");
    assert_eq!(kept(&scratch, camera), [0, 2, 5]);
    assert_eq!(kept(&scratch, &format!("{camera} --pixels round --max-depth 100")), [0, 4]);
    scratch.write("turn.txt", "1 0 0 0 0 -1 0 0 0 0 -1 0");
    assert_eq!(kept(&scratch, &format!("{camera} --pose turn.txt")), [1]);
}

/// Both outlier filters by brute force, one after the other.
fn cleaned(points: &[Point], rows: Vec<u32>, radius: f32, others: usize, k: usize) -> Vec<u32> {
    let distances = |row: u32, among: &[u32]| {
        let to =
            |other: &u32| (0..3).map(|axis| (points[row as usize][axis] - points[*other as usize][axis]).powi(2)).sum();
        let mut all: Vec<f32> = among.iter().filter(|&&other| other != row).map(to).map(f32::sqrt).collect();
        all.sort_by(f32::total_cmp);
        all
    };
    let rows: Vec<_> = rows.iter().copied().filter(|&row| distances(row, &rows)[others - 1] < radius).collect();
    let means: Vec<_> = rows.iter().map(|&row| distances(row, &rows)[..k].iter().sum::<f32>() / k as f32).collect();
    let mean = means.iter().sum::<f32>() / means.len() as f32;
    let deviation = (means.iter().map(|own| (own - mean).powi(2)).sum::<f32>() / (means.len() - 1) as f32).sqrt();
    rows.into_iter().zip(means).filter(|&(_, own)| own <= mean + deviation).map(|(row, _)| row).collect()
}

#[test]
fn each_test_sees_only_what_the_earlier_ones_left() {
    let points = scatter(400, 3);
    let scratch = with_points(&points);
    let low = Vec::from_iter((0..400).filter(|&row| points[row as usize][2] < 0.5));
    let (flags, expected) =
        ("--outliers 5,1 --isolated 0.15,3 --where z<0.5", cleaned(&points, low.clone(), 0.15, 3, 5));
    assert!((50..low.len() - 30).contains(&expected.len()));
    assert_eq!(kept(&scratch, flags), expected);
    #[cfg(target_os = "linux")]
    {
        let mut on_gpu = scratch.simulated(&format!("filter a.pcd {flags} --device cuda -o gpu.pcd"));
        crate::support::command::Run::of(&mut on_gpu).succeeds();
        assert_eq!(scratch.read("gpu.pcd"), scratch.read("a.filtered.pcd"));
    }
    assert!(kept(&scratch, "--where z>5 --isolated 1,1 --outliers 3,1 --preview").is_empty());
}

#[test]
fn a_test_may_use_a_field_that_is_then_left_out() {
    let scratch = Scratch::new();
    scratch.write_cloud("in/a.ply", &scan(4));
    scratch.write("labels/a.txt", "40\n10\n40\n0\n");
    let command = "filter in --with class=labels --where class=40 --fields intensity --preview --resume --json";
    assert_eq!(scratch.run(command).succeeds().json()["outputs"], json!(["in.filtered/a.ply", "in.filtered/a.png"]));
    let output = scratch.cloud("in.filtered/a.ply");
    assert_eq!((names(&output), output.len()), (vec!["x", "y", "z", "intensity"], 2));
    assert_eq!(scratch.run(command).json()["status"], "skipped");
}

#[test]
fn wrong_tests_are_named_and_nothing_is_written() {
    let scratch = holding(&scan(4));
    for (flags, status, words) in [
        ("--where intensty>1", 1, "a.pcd: has no field \"intensty\"; did you mean \"intensity\"?"),
        ("--where pair=1", 1, "has 2 numbers a row"),
        ("--fields nothing", 1, "has no field"),
        ("--where z", 2, "in quotes"),
        ("--where =1", 2, "lacks a field"),
        ("--where z=<1", 2, "is not a number"),
        ("--where z<1,2", 2, "take a list"),
        ("--where label=car", 2, "\"car\" is not a number"),
        ("--range 1,0,0,0,1,1", 2, "then the highest"),
        ("--range 0,0,nan,1,1,1", 2, "then the highest"),
        ("--isolated 0,3", 2, "above zero"),
        ("--outliers 0,2", 2, "1024"),
        ("--outliers 2.5,20", 2, "as in 20,2"),
        ("--in-camera --size 4x4", 2, "--calib"),
        ("--intrinsics 1,1,1,1 --size 4x4", 2, "--in-camera"),
    ] {
        scratch.run(&format!("filter a.pcd {flags}")).exits(status, &[words]);
    }
    assert_eq!(scratch.names(""), ["a.pcd"]);
}
