//! `evaluate boxes` with the plain protocol, and how `evaluate` pairs its files.

use pcproc::Boxes;
use serde_json::{Value, json};

use crate::support::boxes::{CALIBRATION, KITTI, crowd, plain_iou};
use crate::support::command::{Run, Scratch};
use crate::support::picture::Image;

/// Unit cubes along x, each with a score (or none) and a label.
fn cubes(boxes: &[(f64, &str, &str)]) -> String {
    let line = |(x, score, label): &(f64, &str, &str)| {
        format!("{x},0,0,1,1,1,0,{score}{}{label}\n", &","[..score.len().min(1)])
    };
    boxes.iter().map(line).collect()
}

/// Two frames with a car each. The first is found, and the second has a false detection before the true one.
fn two_frames() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("ours/a.csv", cubes(&[(0.0, "0.9", "car")]));
    scratch.write("ours/sub/b.txt", cubes(&[(0.0, "0.5", "car"), (9.0, "0.7", "car")]));
    ["truth/a.csv", "truth/sub/b.csv"].iter().for_each(|name| scratch.write(name, cubes(&[(0.0, "", "car")])));
    scratch
}

fn map(run: Run) -> f64 {
    run.succeeds().json()["map"].as_f64().unwrap()
}

fn assert_near(found: f64, wanted: f64) {
    assert!((found - wanted).abs() < 1e-12, "{found}, not {wanted}");
}

/// The AP, truths, true and false positives of one label.
fn plain_scores(frames: &[[Boxes; 2]], label: &str, min_iou: f64, bev: bool) -> (f64, [usize; 3]) {
    let (mut outcomes, mut truths) = (Vec::new(), 0);
    for [ours, theirs] in frames {
        let rows = |boxes: &Boxes| (0..boxes.len()).filter(|&row| boxes.label(row) == Some(label)).collect::<Vec<_>>();
        let (mut detections, mut free, scores) = (rows(ours), rows(theirs), ours.scores().unwrap());
        truths += free.len();
        detections.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        for row in detections {
            let iou = |at: usize| plain_iou(&ours.shapes()[row], &theirs.shapes()[free[at]], bev);
            let best = (0..free.len()).filter(|&at| iou(at) >= min_iou).min_by(|&a, &b| iou(b).total_cmp(&iou(a)));
            outcomes.push((scores[row], best.map(|at| free.remove(at)).is_some()));
        }
    }
    let from = |cutoff: f64| outcomes.iter().filter(move |(score, _)| *score >= cutoff);
    let hits = |cutoff: f64| from(cutoff).filter(|(_, is_true)| *is_true).count();
    let best = |step: usize| {
        let reaching = outcomes.iter().filter(|&&(score, _)| hits(score) * 40 >= step * truths);
        reaching.map(|&(score, _)| hits(score) as f64 / from(score).count() as f64).fold(0.0, f64::max)
    };
    ((1..=40).map(best).sum::<f64>() / 40.0, [truths, hits(-1.0), outcomes.len() - hits(-1.0)])
}

#[test]
fn it_equals_brute_force() {
    let (scratch, mut frames) = (Scratch::new(), Vec::new());
    for seed in 0..6 {
        let all = crowd(seed, 90, 20.0);
        let parts = [("ours", 0), ("truth", 1)].map(|(folder, part)| {
            let rows = || (0..all.len()).filter(move |row| usize::from(row % 3 == 0) == part);
            let line = |row: usize| {
                let numbers = <[f64; 7]>::from(all.shapes()[row]).map(|number| number.to_string()).join(",");
                format!("{numbers},{},{}\n", all.scores().unwrap()[row], all.label(row).unwrap())
            };
            scratch.write(format!("{folder}/{seed}.csv"), rows().map(line).collect::<String>());
            let boxes = Boxes::new(rows().map(|row| all.shapes()[row])).unwrap();
            let boxes = boxes.with_scores(rows().map(|row| all.scores().unwrap()[row]).collect()).unwrap();
            boxes.with_labels(rows().map(|row| all.label(row).unwrap())).unwrap()
        });
        frames.push(parts);
    }
    for (flags, min_ious, bev) in [
        ("", [0.5; 3], false),
        ("--bev --iou car=0.7", [0.5, 0.5, 0.7], true),
        ("--iou bus=0.6,0.1", [0.1, 0.6, 0.1], false),
    ] {
        let line = scratch.run(&format!("evaluate boxes ours truth --json {flags}")).succeeds().json();
        let mut sum = 0.0;
        for (label, min_iou) in ["bike", "bus", "car"].into_iter().zip(min_ious) {
            let (class, (ap, counts)) = (&line["classes"][label], plain_scores(&frames, label, min_iou, bev));
            assert!(ap > 0.01 && ap < 0.99, "{ap} tells little");
            assert_near(class["ap"].as_f64().unwrap(), ap);
            assert_eq!(json!(["truths", "true_positives", "false_positives"].map(|key| &class[key])), json!(counts));
            sum += ap;
        }
        assert_near(line["map"].as_f64().unwrap(), sum / 3.0);
    }
}

#[test]
fn it_prints_saves_and_draws_the_table() {
    let scratch = two_frames();
    let run = scratch.run("evaluate boxes ours truth --preview").succeeds();
    let words = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        words.contains("2 frames, 3D mAP 0.8333") && words.contains(" car 0.5 0.8333 2 2 1 mean 0.8333"),
        "{words}"
    );
    assert_eq!(run.stderr, "");

    // Precision is 1 up to half the recall, and 2/3 from there on.
    let picture = Image::read(&scratch.path("ours.evaluate.png"));
    let is_colored = |pixel: [u8; 3]| pixel.iter().max().unwrap() - pixel.iter().min().unwrap() > 40;
    let [early, late] = [300, 1000].map(|x| (0..900).find(|&y| is_colored(picture.at([x, y]))).unwrap());
    assert!(early < 100 && (300..380).contains(&late), "{early}, {late}");

    let line = scratch.run("evaluate boxes ours truth --json -o saved.json").succeeds().json();
    assert_eq!(serde_json::from_str::<Value>(&scratch.text("saved.json")).unwrap()["classes"], line["classes"]);
    scratch.run("evaluate boxes ours truth -o truth/a.csv").exits(2, &["would replace an input"]);
    scratch.run("evaluate boxes ours truth -o scores.ply").exits(2, &["csv, json"]);
    scratch.run("evaluate boxes ours truth -o scores/").exits(2, &["add one (csv, json)\n"]);
}

#[test]
fn an_iou_that_reaches_the_limit_is_enough() {
    let scratch = Scratch::new();
    scratch.write("ours.csv", "0,0,0,0.7,1,1,0,0.9\n");
    scratch.write("truth.csv", "0,0,0,1,1,1,0\n");
    let line = scratch.run("evaluate boxes ours.csv truth.csv --json --iou 0.7").succeeds().json();
    assert_eq!(line["classes"]["all"]["ap"], 1.0);
    assert_eq!(map(scratch.run("evaluate boxes ours.csv truth.csv --json --iou 0.7001")), 0.0);
    for wrong in ["0", "-1", "70", "nan", "car", "car=0.5,car=0.6", "0,7"] {
        scratch.run(&format!("evaluate boxes ours.csv truth.csv --iou {wrong}")).exits(2, &["--iou", "give"]);
    }
}

#[test]
fn a_frame_with_no_prediction_is_empty_unless_it_is_not_listed() {
    let scratch = two_frames();
    std::fs::remove_file(scratch.path("ours/sub/b.txt")).unwrap();
    let run = scratch.run("evaluate boxes ours truth --json");
    let line = run.exits(0, &["no prediction for 1 of the 2 frames, such as sub/b.csv", "--frames"]).json();
    assert_eq!((&line["map"], &line["unmatched"]), (&json!(0.5), &json!(["sub/b.csv"])));

    scratch.write("ours/sub/b.txt", "");
    let run = scratch.run("evaluate boxes ours truth --json");
    assert_eq!((run.stderr.clone(), map(run)), (String::new(), 0.5));
    for list in ["a\n", "\u{feff}a.csv\r\n\r\n"] {
        scratch.write("val.txt", list);
        assert_eq!(map(scratch.run("evaluate boxes ours truth --json --frames val.txt")), 1.0);
    }
    scratch.write("val.txt", "a\nc\n");
    scratch.run("evaluate boxes ours truth --frames val.txt").exits(1, &["val.txt: line 2", "\"c\" has no truth"]);
    scratch.write("val.txt", "\n");
    scratch.run("evaluate boxes ours truth --frames val.txt").exits(1, &["val.txt: lists nothing"]);
}

#[test]
fn a_class_that_is_only_predicted_is_named_and_stays_text() {
    let scratch = two_frames();
    scratch.write("ours/a.csv", cubes(&[(0.0, "0.9", "car"), (0.0, "0.95", "=1+1"), (0.0, "0.95", "bus\u{1b}[2J")]));
    let run = scratch.run("evaluate boxes ours truth --iou Car=0.7 -o scores.csv --preview");
    let run = run.exits(0, &["leaves out \"=1+1\"", "the truth has \"car\"", "--iou names \"Car\""]);
    assert!(!(run.stdout + &run.stderr).contains('\u{1b}'));
    assert!(scratch.text("scores.csv").contains("\n'=1+1,0.5,,0,0,1\n"));
    let line = scratch.run("evaluate boxes ours truth --json").json();
    assert_eq!((&line["only_predicted"]["=1+1"], line["classes"].as_object().unwrap().len()), (&json!(1), 1));
    assert_near(line["map"].as_f64().unwrap(), 5.0 / 6.0);
}

#[test]
fn a_class_that_is_never_predicted_is_named_and_scores_zero() {
    let scratch = two_frames();
    scratch.write("truth/a.csv", "0,0,0,1,1,1,0,car\n9,0,0,1,1,1,0,CAR\n");
    let line = scratch.run("evaluate boxes ours truth --json").exits(0, &["the AP is 0 for \"CAR\""]).json();
    assert_eq!(line["classes"]["CAR"]["ap"], 0.0);
    assert_near(line["map"].as_f64().unwrap(), 5.0 / 12.0);
}

#[test]
fn what_cannot_be_scored_gives_no_score() {
    for (name, text, words) in [
        ("ours/c.csv", "", "ours/c.csv: has no partner in truth"),
        ("ours/a.txt", "", "two files for one frame, a.csv and a.txt"),
        ("ours/a.csv", "0,0,0,1,1,1,0,car\n", "have no score"),
        ("ours/a.csv", "0,0,0,1,1,1,0,nan,car\n", "the score is missing"),
        ("ours/a.csv", "0,0,0,1,-1,1,0,0.9,car\n", "ours/a.csv: line 1, column 5"),
        ("truth/a.csv", "0,0,0,1,1,1,0\n", "truth/a.csv: has no labels, and ours/a.csv has"),
        ("truth/a.csv", KITTI, "truth/a.csv: is in the camera's frame"),
    ] {
        let scratch = two_frames();
        scratch.write(name, text);
        let line = scratch.run("evaluate boxes ours truth --json -o scores.csv").exits(1, &[words]).json();
        assert!(line["status"] == "failed" && line.get("map").is_none() && !scratch.path("scores.csv").exists());
    }
    let scratch = two_frames();
    scratch.write("none.csv", "");
    scratch.run("evaluate boxes ours/a.csv none.csv").exits(1, &["none.csv: has no boxes"]);
    scratch.run("evaluate boxes ours truth/a.csv").exits(2, &["ours is a folder"]);
    scratch.run("evaluate boxes ours nowhere").exits(1, &["nowhere: cannot be read"]);
}

#[test]
fn each_side_may_have_its_own_format() {
    let scratch = Scratch::new();
    scratch.write("kitti.txt", KITTI);
    scratch.write("calib.txt", CALIBRATION);
    scratch.run("nms kitti.txt --calib calib.txt -o lidar.csv").succeeds();
    assert_eq!(map(scratch.run("evaluate boxes kitti.txt kitti.txt --iou 1 --json")), 1.0);
    assert_eq!(map(scratch.run("evaluate boxes lidar.csv kitti.txt --calib calib.txt --iou 0.99 --json")), 1.0);

    scratch.write("ours.csv", "0,0,0,1,1,1,0,0.9,1\n");
    scratch.write("truth.csv", "0,0,0,1,1,1,0,1.0\n");
    scratch.run("evaluate boxes ours.csv truth.csv").exits(1, &["truth.csv: has no labels", "--truth-columns"]);
    assert_eq!(
        map(scratch.run("evaluate boxes ours.csv truth.csv --truth-columns x,y,z,dx,dy,dz,heading,label --json")),
        1.0
    );
}

#[test]
fn class_names_let_numbers_meet_words() {
    let scratch = two_frames();
    scratch.write("ours/a.csv", cubes(&[(0.0, "0.9", "1")]));
    scratch.write("names.txt", "bus\ncar\n");
    assert_near(map(scratch.run("evaluate boxes ours truth --json")), 0.25);
    assert_near(map(scratch.run("evaluate boxes ours truth --class-names names.txt --json")), 5.0 / 6.0);
}

#[test]
fn boxes_without_labels_need_the_iou_that_is_shown_for_them() {
    let scratch = Scratch::new();
    // Their IoU is 0.6.
    scratch.write("ours.csv", "0,0,0,2,2,2,0,0.9\n");
    scratch.write("truth.csv", "0.5,0,0,2,2,2,0\n");
    for (iou, ap) in [(0.55, 1.0), (0.7, 0.0)] {
        let line = scratch.run(&format!("evaluate boxes ours.csv truth.csv --iou all={iou} --json")).succeeds().json();
        assert_eq!((&line["classes"]["all"]["iou"], &line["map"]), (&json!(iou), &json!(ap)));
    }
}
