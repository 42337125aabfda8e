//! `evaluate boxes --protocol kitti`, against the protocol written out in full and against OpenPCDet's figures.

use pcproc::OrientedBox;
use serde_json::{Value, json};

use crate::support::boxes::{between, plain_iou};
use crate::support::command::Scratch;
use crate::support::picture::Image;
use crate::support::random::Random;

const KITTI: &str = "evaluate boxes results labels --protocol kitti";
const CLASSES: [(&str, &str, f64); 3] =
    [("Car", "Van", 0.7), ("Pedestrian", "Person_sitting", 0.5), ("Cyclist", "", 0.5)];
/// The least height, and the most occlusion and truncation.
const LEVELS: [(&str, f64, usize, f64); 3] =
    [("easy", 40.0, 0, 0.15), ("moderate", 25.0, 1, 0.3), ("hard", 25.0, 2, 0.5)];
/// Height, width and length. A sitting person is nearly as large as others, so that the two can be mistaken.
const TYPES: [(&str, [f64; 3]); 9] = [
    ("Car", [1.5, 1.6, 3.9]),
    ("Car", [1.5, 1.6, 3.9]),
    ("Van", [1.7, 1.7, 4.2]),
    ("Truck", [1.8, 1.8, 4.4]),
    ("Pedestrian", [1.75, 0.7, 0.9]),
    ("Pedestrian", [1.75, 0.7, 0.9]),
    ("Person_sitting", [1.5, 0.7, 0.9]),
    ("Cyclist", [1.7, 0.6, 1.7]),
    ("Cyclist", [1.7, 0.6, 1.7]),
];
const DONT_CARE: &str = "DontCare -1 -1 -10 0 0 900 300 -1 -1 -1 -1000 -1000 -1000 -10\n";

#[derive(Clone, Copy)]
struct Object {
    name: &'static str,
    truncation: f64,
    occlusion: usize,
    pixels: f64,
    /// Height, width, length, x, y, z and rotation, as in the file.
    numbers: [f64; 7],
    score: Option<f64>,
}

/// Detections and truths.
type Frame = [Vec<Object>; 2];

impl Object {
    fn any(random: &mut Random) -> Self {
        let (name, [height, width, length]) = TYPES[random.below(TYPES.len())];
        let place = [(-15.0, 15.0), (1.0, 2.0), (5.0, 40.0), (-3.1, 3.1)];
        let [x, y, z, rotation] = place.map(|(low, high)| between(random, low, high));
        Self {
            name,
            truncation: [0.0, 0.0, 0.0, 0.0, 0.15, 0.16, 0.3, 0.5, 0.51][random.below(9)],
            occlusion: [0, 0, 0, 0, 1, 2, 3][random.below(7)],
            pixels: any_height(random),
            numbers: [height, width, length, x, y, z, rotation],
            score: None,
        }
    }

    fn shaken(self, random: &mut Random, amount: f64) -> Self {
        Self { numbers: self.numbers.map(|number| number + between(random, -amount, amount)), ..self }
    }

    /// With x and z as the ground, where KITTI's rotation is clockwise.
    fn shape(&self) -> OrientedBox {
        let [height, width, length, x, y, z, rotation] = self.numbers;
        [x, z, y - height / 2.0, length, width, height, -rotation].into()
    }

    fn line(&self) -> String {
        let Self { name, truncation, occlusion, pixels, numbers, score } = self;
        let numbers: String = numbers.iter().chain(score).map(|number| format!(" {number}")).collect();
        format!("{name} {truncation} {occlusion} -10 50 100 90 {}{numbers}\n", 100.0 + pixels)
    }
}

fn any_height(random: &mut Random) -> f64 {
    [20.0, 25.0, 30.0, 40.0, 41.0, 60.0, 60.0, 90.0, 90.0][random.below(9)]
}

/// Truths that crowd each other, and detections that repeat, tie, have the wrong class or stand alone.
fn any_frame(random: &mut Random) -> Frame {
    let [mut detections, mut truths] = Frame::default();
    for _ in 0..random.below(9) {
        let mut truth = Object::any(random);
        if let (0, Some(last)) = (random.below(4), truths.last()) {
            truth.numbers = last.shaken(random, 0.1).numbers;
        }
        truths.push(truth);
        for _ in 0..random.below(4) {
            let amount = between(random, 0.02, 0.2);
            let mut detection = truth.shaken(random, amount);
            detection.name = match (random.below(10), truth.name) {
                (0, _) => Object::any(random).name,
                (1, "Car") => "car",
                (_, "Van" | "Truck") => "Car",
                (_, "Person_sitting") => "Pedestrian",
                (_, name) => name,
            };
            detection.pixels = if random.below(4) == 0 { any_height(random) } else { truth.pixels };
            detection.score = Some((random.below(60) as f64 - (300.0 * amount).round()) / 20.0);
            detections.insert(random.below(detections.len() + 1), detection);
        }
    }
    for _ in 0..random.below(3) {
        detections.push(Object { score: Some(between(random, -3.0, 1.0)), ..Object::any(random) });
    }
    [detections, truths]
}

fn written(frames: &[Frame]) -> Scratch {
    let scratch = Scratch::new();
    for (number, frame) in frames.iter().enumerate() {
        let [detections, truths] = frame.each_ref().map(|objects| objects.iter().map(Object::line).collect::<String>());
        scratch.write(format!("results/{number:06}.txt"), detections);
        scratch.write(format!("labels/{number:06}.txt"), truths + &DONT_CARE.repeat(number % 3));
    }
    scratch
}

fn made_up(seed: u64, frames: usize) -> Vec<Frame> {
    let random = &mut Random(seed);
    (0..frames).map(|_| any_frame(random)).collect()
}

/// Every frame matched anew at every cutoff, over all pairs.
fn plain_ap(frames: &[Frame], class: usize, level: usize, bev: bool) -> Option<f64> {
    let ((name, neighbor, min_iou), (_, pixels, occlusion, truncation)) = (CLASSES[class], LEVELS[level]);
    let is_own = |object: &Object| object.name.eq_ignore_ascii_case(name);
    let is_wanted =
        |t: &Object| is_own(t) && t.pixels > pixels && t.occlusion <= occlusion && t.truncation <= truncation;
    let is_small = |detection: &Object| detection.pixels < pixels;
    // The scores of the true positives, and the number of false ones.
    let run = |cutoff: Option<f64>| {
        let (mut hits, mut false_ones) = (Vec::new(), 0);
        for [detections, truths] in frames {
            let mut free: Vec<_> =
                detections.iter().filter(|d| (is_own(d) || is_small(d)) && d.score >= cutoff).collect();
            for truth in truths.iter().filter(|truth| is_own(truth) || truth.name == neighbor) {
                let iou = |at: usize| plain_iou(&free[at].shape(), &truth.shape(), bev);
                let rank = |at: usize| match cutoff {
                    None => free[at].score.unwrap(),
                    Some(_) if is_small(free[at]) => 0.0,
                    Some(_) => iou(at),
                };
                let near = (0..free.len()).filter(|&at| iou(at) > min_iou);
                let taken = near.min_by(|&a, &b| rank(b).total_cmp(&rank(a))).map(|at| free.remove(at));
                hits.extend(taken.filter(|taken| is_wanted(truth) && !is_small(taken)).and_then(|taken| taken.score));
            }
            false_ones += free.iter().filter(|detection| !is_small(detection)).count();
        }
        (hits, false_ones)
    };
    let wanted = frames.iter().flat_map(|[_, truths]| truths).filter(|truth| is_wanted(truth)).count() as f64;
    let mut scores = run(None).0;
    scores.sort_by(|a, b| b.total_cmp(a));
    let (mut precisions, mut goal) = (Vec::new(), 0.0);
    for (index, &score) in scores.iter().enumerate() {
        let [this, next] = [1, 2].map(|step| (index + step) as f64 / wanted);
        if index + 1 == scores.len() || next - goal >= goal - this {
            let (hits, false_ones) = run(Some(score));
            precisions.push(hits.len() as f64 / (hits.len() + false_ones) as f64);
            goal += 0.025;
        }
    }
    let best_from = |first: usize| precisions.iter().skip(first).copied().fold(0.0, f64::max);
    (wanted > 0.0).then(|| (1..=40).map(best_from).sum::<f64>() * 2.5)
}

fn cases() -> impl Iterator<Item = (usize, &'static str, usize)> {
    (0..3)
        .flat_map(|class| ["3d", "bev"].into_iter().flat_map(move |view| (0..3).map(move |level| (class, view, level))))
}

fn ap(line: &Value, (class, view, level): (usize, &str, usize)) -> Option<f64> {
    line["classes"][CLASSES[class].0][view][LEVELS[level].0].as_f64()
}

#[test]
fn it_equals_the_protocol_written_out() {
    for (seed, count) in [(1, 3), (2, 10), (3, 30), (4, 60), (5, 120)] {
        let frames = made_up(seed, count);
        let line = written(&frames).run(&format!("{KITTI} --json")).succeeds().json();
        for case @ (class, view, level) in cases() {
            let (ours, plain) = (ap(&line, case), plain_ap(&frames, class, level, view == "bev"));
            let is_equal = ours.zip(plain).map_or(ours == plain, |(ours, plain)| (ours - plain).abs() < 1e-9);
            assert!(is_equal, "seed {seed}, {case:?}: {ours:?}, not {plain:?}");
        }
    }
}

#[test]
fn it_equals_openpcdet_on_any_number_of_threads() {
    // What OpenPCDet's `get_official_eval_result` (commit 8caccce) gives for these files, in the order of `cases`.
    let theirs: [[f64; 6]; 3] = [
        [14.32957, 20.98057, 24.43326, 16.3309, 22.85619, 26.35065],
        [22.10023, 36.94397, 39.60602, 23.22204, 38.25723, 41.00786],
        [34.97725, 43.9523, 48.3564, 35.09382, 45.07042, 48.79892],
    ];
    let scratch = written(&made_up(0, 500));
    let line = scratch.run(&format!("{KITTI} --json -o many.json")).succeeds().json();
    for (case, theirs) in cases().zip(theirs.as_flattened()) {
        assert!((ap(&line, case).unwrap() - theirs).abs() < 1e-4, "{case:?}: {:?}, not {theirs}", ap(&line, case));
    }
    let mean = theirs.iter().map(|class| class[1]).sum::<f64>() / 3.0;
    assert!((line["map"]["3d"]["moderate"].as_f64().unwrap() - mean).abs() < 1e-4);
    scratch.run(&format!("{KITTI} --threads 1 -o one.json")).succeeds();
    assert_eq!(scratch.text("one.json"), scratch.text("many.json"));
}

/// Frames with one easy car each, whose detection is `shift` meters too far along its length of 4.
fn cars(count: usize, shift: f64) -> Scratch {
    let numbers = [1.5, 2.0, 4.0, 0.0, 1.5, 20.0, 0.0];
    let truth = Object { name: "Car", truncation: 0.0, occlusion: 0, pixels: 50.0, numbers, score: None };
    let mut detection = Object { score: Some(0.9), ..truth };
    detection.numbers[3] += shift;
    written(&vec![[vec![detection], vec![truth]]; count])
}

#[test]
fn few_truths_and_absent_classes_are_explained() {
    let scratch = cars(11, 0.0);
    let run = scratch.run(&format!("{KITTI} --json --preview -o out.csv"));
    let line = run.exits(0, &["at most 40 truths of \"Car\"", "no \"Pedestrian\", \"Cyclist\""]).json();
    assert_eq!(line["map"]["3d"], json!({"easy": 25.0, "moderate": 25.0, "hard": 25.0}));
    assert_eq!(line["classes"]["Cyclist"]["bev"]["hard"], Value::Null);
    let table = scratch.text("out.csv");
    assert!(table.contains("\nCar,0.7,25,25,25,25,25,25\nPedestrian,0.5,,,,,,\n"), "{table}");
    assert_eq!(Image::read(&scratch.path("out.png")).size, [1280, 960]);
}

#[test]
fn a_match_must_be_above_the_iou() {
    // The IoU is 3/5.
    let scratch = cars(41, 1.0);
    for (flags, wanted) in [("", 0.0), ("--iou car=0.59", 100.0), ("--iou 0.6", 0.0), ("--iou Cyclist=0.25", 0.0)] {
        let line = scratch.run(&format!("{KITTI} --json {flags}")).succeeds().json();
        assert_eq!(ap(&line, (0, "3d", 0)), Some(wanted), "{flags}");
    }
    scratch.run(&format!("{KITTI} --bev --iou Van=0.5")).exits(0, &["--bev has no effect", "--iou names \"Van\""]);
}

#[test]
fn files_that_cannot_be_scored_so_are_refused_or_explained() {
    let scratch = cars(1, 0.0);
    scratch.run("evaluate boxes labels results --protocol kitti").exits(1, &["no score", "predictions come first"]);
    let line = scratch.text("results/000000.txt");
    scratch.write("results/000000.txt", line.replace(" 150 ", " 100 "));
    scratch.run(KITTI).exits(0, &["every detection is ignored"]);
    scratch.write("results/000000.txt", format!("{line}\r\n{}", line.replace(" 150 ", " nan ")));
    scratch.run(KITTI).exits(1, &["results/000000.txt: line 3, column 8 (bbox_bottom)"]);
    scratch.write("results/000000.txt", "0 0 0 4 2 1.5 0 0.9 Car\n");
    scratch.run(KITTI).exits(1, &["results/000000.txt: is not in KITTI's format", "--protocol plain"]);
    scratch.write("results/000000.txt", line);
    scratch.write("labels/000000.txt", DONT_CARE);
    scratch.run(KITTI).exits(1, &["labels: has no Car"]);
}
