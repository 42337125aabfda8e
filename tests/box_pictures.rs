//! Tags, legends and truth in pictures of boxes.

use pcproc::{Boxes, Cloud, Device, RenderOptions, View, render};

use crate::support::command::Scratch;
use crate::support::files::npy;
use crate::support::picture::{Image, Rgb, color_distance, mostly};
use crate::support::random::Random;

const BLACK: Rgb = [0; 3];

/// `boxes` on black from above, within two dots that are 100 apart on both axes.
fn draw(boxes: Option<&Boxes>, change: impl FnOnce(&mut RenderOptions)) -> Image {
    let cloud = Cloud::from_points(&[[0.0; 3], [100.0, 100.0, 0.0]]).unwrap();
    let mut options = RenderOptions::default();
    (options.size, options.view, options.background, options.annotate) = ([400, 400], View::Top, Some(BLACK), false);
    change(&mut options);
    render(&Device::Cpu, &cloud, boxes, &options).unwrap().into()
}

fn scattered(count: usize, seed: u64) -> Boxes {
    let mut random = Random(seed);
    let mut place = || f64::from(random.between(10.0, 90.0));
    let shapes: Vec<_> = (0..count).map(|_| [place(), place(), 0.0, 9.0, 4.0, 2.0, place()]).collect();
    Boxes::new(shapes).unwrap().with_labels(["car", "pedestrian"].iter().cycle().take(count)).unwrap()
}

fn tag_pixels(boxes: &Boxes, annotate: bool) -> Vec<[usize; 2]> {
    let [with, without] = [true, false].map(|tags| draw(Some(boxes), |o| (o.tags, o.annotate) = (tags, annotate)));
    with.changes_from(&without)
}

#[test]
fn tags_cover_no_box_and_no_other_tag() {
    for seed in 0..4 {
        let boxes = scattered(24, seed);
        let tags = std::collections::HashSet::<_>::from_iter(tag_pixels(&boxes, false));
        assert!(tags.len() > 8 * 16 * 29, "{} pixels of tags", tags.len());
        for &shape in boxes.shapes() {
            let alone = draw(Some(&Boxes::new([shape]).unwrap()), |_| {});
            let [[left, right], [top, bottom]] = alone.extent(mostly(0));
            assert!(!tags.iter().any(|[x, y]| (left..=right).contains(x) && (top..=bottom).contains(y)));
        }
        // A tag is 16 pixels high, so any other run is two that overlap.
        let run = |&[x, y]: &[usize; 2]| (y..).take_while(|&y| tags.contains(&[x, y])).count();
        assert!(tags.iter().filter(|&&[x, y]| !tags.contains(&[x, y.wrapping_sub(1)])).all(|top| run(top) == 16));
    }
}

#[test]
fn many_boxes_have_a_legend_in_place_of_tags() {
    let boxes = scattered(60, 1);
    assert!(tag_pixels(&boxes, true).is_empty() && !tag_pixels(&scattered(6, 1), true).is_empty());
    let image = draw(Some(&boxes), |options| options.annotate = true);
    for color in [[255, 150, 0], [255, 0, 180]] {
        assert!(image.find(|pixel| color_distance(pixel, color) < 12.0).iter().any(|&[_, y]| y > 372), "{color:?}");
    }
}

fn in_a_row(boxes: &[(f64, &str)]) -> Boxes {
    let shapes = boxes.iter().map(|&(x, _)| [x, 50.0, 0.0, 12.0, 12.0, 2.0, 0.0]);
    Boxes::new(shapes).unwrap().with_labels(boxes.iter().map(|&(_, label)| label)).unwrap()
}

#[test]
fn correct_false_and_missed_boxes_have_their_own_colors() {
    let truth = in_a_row(&[(10.0, "car"), (30.0, "car"), (70.0, "bus"), (90.0, "car")]);
    let found = in_a_row(&[(11.0, "car"), (50.0, "car"), (71.0, "car"), (89.0, "car"), (91.0, "car")]);
    let found = found.with_scores(vec![0.9, 0.2, 0.9, 0.8, 0.3]).unwrap();
    // For each fifth of the row: whether it has a correct, a false and a missed box.
    let outcomes = |min_score| {
        let image = draw(Some(&found), |o| (o.truth, o.min_score, o.tags) = (Some(truth.clone()), min_score, false));
        [0, 1, 2, 3, 4].map(|fifth| {
            let part = image.columns(16 + 74 * fifth..16 + 74 * (fifth + 1));
            [[24, 172, 232], [255, 60, 70], [250, 184, 0]].map(|color: Rgb| u8::from(part.pixels.contains(&color)))
        })
    };
    assert_eq!(outcomes(None), [[1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [1, 1, 0]]);
    assert_eq!(outcomes(Some(0.8)), [[1, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 1], [1, 0, 0]]);
}

#[test]
fn truth_is_dashed() {
    let boxes = in_a_row(&[(50.0, "car")]);
    let solid = draw(Some(&boxes), |options| options.tags = false);
    let dashed = draw(None, |options| (options.truth, options.tags) = (Some(boxes.clone()), false));
    let share = dashed.find(mostly(0)).len() as f64 / solid.find(mostly(0)).len() as f64;
    assert!((0.4..0.8).contains(&share), "{share}");
}

#[test]
fn the_command_counts_its_boxes_and_warns_of_what_cannot_match() {
    let scratch = Scratch::with_clouds(&["a.ply"]);
    scratch.write("found.csv", "x,y,z,dx,dy,dz,heading,score,label\n0,0,0,1,1,1,0,0.9,Car\n2,0,0,1,1,1,0,0.1,Car\n");
    scratch.write("truth.csv", "x,y,z,dx,dy,dz,heading,label\n0,0,0,1,1,1,0,car\n");
    let run = |flags: &str| scratch.run(&format!("render a.ply --size 60x60 {flags}"));
    let line = run("--boxes found.csv --truth truth.csv --min-score 0.5 --json").exits(0, &["share no label"]).json();
    assert_eq!([&line["boxes"], &line["truths"]], [1, 1]);
    run("--boxes truth.csv --min-score 0.5").exits(0, &["--min-score has no effect on boxes without scores"]);
    run("--boxes found.csv --truth truth.csv --iou 0").exits(2, &[]);
    run("--truth absent.csv").exits(1, &["absent.csv"]);
}

#[test]
fn a_picture_matches_boxes_as_the_score_does() {
    let scratch = Scratch::with_clouds(&["a.ply"]);
    // Their IoU is 1/3, and that of their footprints 1.
    scratch.write("found.csv", "0,0,0.5,1,1,1,0,0.9,7\n");
    scratch.write("truth.csv", "0,0,0,1,1,1,0,car\n");
    scratch.write("names.txt", "7 car\n");
    for (flags, is_match) in [("", false), ("--bev", true), ("--iou car=0.3", true), ("--iou 0.3,car=0.4", false)] {
        let flags = format!("--truth-columns x,y,z,dx,dy,dz,heading,label --class-names names.txt {flags}");
        let scores = scratch.run(&format!("evaluate boxes found.csv truth.csv --json {flags}")).exits(0, &[]).json();
        scratch.run(&format!("render a.ply --size 200x200 --boxes found.csv --truth truth.csv {flags}")).exits(0, &[]);
        let is_blue = Image::read(&scratch.path("a.png")).pixels.contains(&[24, 172, 232]);
        assert_eq!([scores["map"] == 1.0, is_blue], [is_match; 2], "{flags}");
    }
}

#[test]
fn a_picture_keeps_the_scores_that_nms_keeps() {
    let scratch = Scratch::with_clouds(&["a.ply"]);
    // The nearest `f32` is below 0.7.
    let rows = [[0f32, 0., 0., 1., 1., 1., 0., 0.7], [5., 0., 0., 1., 1., 1., 0., 0.69]];
    scratch.write("found.npy", npy("'<f4'", "False", "(2, 8)", bytemuck::cast_slice(&rows)));
    for (command, key) in [("nms found.npy", "kept"), ("render a.ply --size 60x60 --boxes found.npy", "boxes")] {
        assert_eq!(scratch.run(&format!("{command} --min-score 0.7 --json")).succeeds().json()[key], 1, "{command}");
    }
}
