//! The commands of the README and the recipes work, and the manual's links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::command::Scratch;
use crate::support::files::numbers;

/// The arguments of each call of pcproc in the page's shell blocks.
fn commands(page: &str) -> impl Iterator<Item = &str> + Clone {
    let blocks = page.split("```").skip(1).step_by(2).filter(|block| block.starts_with("sh"));
    blocks.flat_map(str::lines).filter_map(|line| {
        let line = line.split('#').next()?.trim();
        line.strip_prefix("pcproc ").or(line.strip_prefix("cargo run --release -- "))
    })
}

#[test]
fn the_readme_commands_run() {
    let scratch = Scratch::with_assets("assets");
    let readme = fs::read_to_string("README.md").unwrap();
    assert!(commands(&readme).count() >= 8);
    for arguments in commands(&readme) {
        scratch.run(arguments).succeeds();
    }
    assert_eq!(scratch.cloud("room.sampled.ply").len(), 4096);
}

#[test]
fn the_recipes_run() {
    let (scratch, page) = (Scratch::new(), fs::read_to_string("docs/recipes.md").unwrap());
    for recipe in page.split("\n## ") {
        assert!((1..=3).contains(&commands(recipe).count()), "{recipe}");
        for arguments in commands(recipe) {
            let run = scratch.run(arguments).succeeds();
            // The page explains the warnings about padding, the grid of a LAZ, and KITTI's protocol on few frames.
            let is_explained = ["--pad", ".laz", "--protocol kitti"].iter().any(|word| arguments.contains(word));
            assert!(is_explained || !run.stderr.contains("warning"), "{arguments}: {}", run.stderr);
        }
    }
    check_shapes(&scratch);
    check_predictions(&scratch);
    check_blocks(&scratch);
    check_objects(&scratch);
    check_map(&scratch);
    check_scores(&scratch);
}

fn check_scores(scratch: &Scratch) {
    // The rarer class is the worse one, so it weighs more in the mean of folders.
    let report = scratch.run("report scored --json").succeeds().json();
    let [by_file, by_class] = ["means", "mean_of_folders"].map(|key| report[key]["emd"].as_f64().unwrap());
    let [chair, table] = ["chair", "table"].map(|class| report["means_by_folder"][class]["emd"].as_f64().unwrap());
    assert!(0.0 < chair && chair < table && table < 0.1, "{report}");
    assert!((3.0 * by_file - 2.0 * chair - table).abs() + (2.0 * by_class - chair - table).abs() < 1e-9, "{report}");
    for (table, row) in [("confusion.csv", "\nroad,0.9"), ("curves.csv", "\nCar,0.7,0.625,9,6,2\n")] {
        assert!(scratch.text(table).contains(row), "{}", scratch.text(table));
    }
}

fn check_shapes(scratch: &Scratch) {
    let (shape, rows) = scratch.member::<f32>("shapes.npz", "points");
    assert_eq!(shape, [12, 1024, 6]);
    assert_eq!(scratch.member::<i64>("shapes.npz", "labels").1, [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]);
    let is_unit = |squared: f32| (squared - 1.0).abs() < 1e-5;
    let squared = |vector: &[f32]| vector.iter().map(|number| number * number).sum();
    assert!(rows.chunks(6).all(|row| is_unit(squared(&row[3..]))));
    for cloud in rows.chunks(6 * 1024) {
        assert!(is_unit(cloud.chunks(6).map(|row| squared(&row[..3])).fold(0.0, f32::max)));
    }
}

fn check_predictions(scratch: &Scratch) {
    let [found, truth] = ["full", "drive/labels"].map(|folder| scratch.read(format!("{folder}/000002.label")));
    let right = found.chunks(4).zip(truth.chunks(4)).filter(|(a, b)| a == b).count();
    assert_eq!(found.len(), truth.len());
    assert!((85..100).contains(&(400 * right / truth.len())), "{right} are right");
}

fn check_blocks(scratch: &Scratch) {
    let (shape, rows) = scratch.member::<f32>("rooms.npz", "points");
    assert_eq!(shape[1..], [4096, 7]);
    let labels = std::collections::BTreeSet::from_iter(rows.chunks(7).map(|row| row[6] as u8));
    assert_eq!(Vec::from_iter(labels), Vec::from_iter(0..9));
}

fn check_objects(scratch: &Scratch) {
    let table = scratch.text("objects/000002.boxes.csv");
    assert_eq!(table.lines().count(), 6);
    for cells in table.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()) {
        let object = scratch.cloud(&format!("objects/{}", cells[0]));
        assert!(object.len() > 50 && object.len().to_string() == cells[10], "{cells:?}");
        for (axis, side) in ["x", "y", "z"].into_iter().zip(&cells[5..]) {
            let half = side.parse::<f64>().unwrap() / 2.0;
            assert!(numbers(&object, axis).iter().all(|value| value.abs() <= half + 1e-5));
        }
    }
}

fn check_map(scratch: &Scratch) {
    let [merged, map] = ["merged.ply", "map.laz"].map(|name| scratch.cloud(name));
    assert!(map.len() < merged.len() / 2 && map.len() > merged.len() / 20);
    let in_midair = |name| scratch.run(&format!("filter {name} --range -2,-2,-1,3,2,0 --json")).json()["kept"].as_u64();
    assert!(in_midair("merged.ply") > Some(20) && in_midair("map.laz") < Some(4));
    // Every sweep sees this wall, which is flat only if the poses are right.
    scratch.run("filter map.laz --range -4,11,0,6,14,9 -o wall.ply").succeeds();
    let wall = numbers(&scratch.cloud("wall.ply"), "y");
    assert!(wall.len() > 100 && wall.iter().all(|y| (y - 12.0).abs() < 0.1), "{wall:?}");
}

#[test]
fn links_lead_to_pages_and_headings() {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<_> = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    let readme = fs::read_to_string("README.md").unwrap();
    for page in &pages {
        assert!(readme.contains(page.file_name().unwrap().to_str().unwrap()), "the README omits {page:?}");
    }
    for page in pages.into_iter().chain([PathBuf::from("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(
                target.exists() && (heading.is_empty() || has_heading(&target, heading)),
                "{page:?} links to {link}"
            );
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|line| line.replace(['#', '`', ','], "").trim().to_lowercase().replace(' ', "-") == anchor)
}

#[test]
fn the_table_of_commands_follows_the_help() {
    let (help, page) =
        (Scratch::new().run("--help").succeeds().stdout, fs::read_to_string("docs/commands.md").unwrap());
    let listing = help.split_once("Usage:").unwrap().1.split_once("Options:").unwrap().0;
    let mut table = page.split_once("\n## ").unwrap().0;
    for line in listing.lines().skip(1).filter(|line| !line.is_empty()) {
        let entry = match line.strip_prefix("  ") {
            Some(command) => format!("[`{}", command.split(' ').next().unwrap()),
            None => format!("| {} |", line.trim_end_matches(':')),
        };
        table = table.split_once(&entry).unwrap_or_else(|| panic!("{entry} is missing or out of order")).1;
    }
    assert!(!table.contains("\n|"), "the table goes on: {table}");
}
