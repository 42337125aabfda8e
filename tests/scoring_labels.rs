//! `evaluate labels`.

use pcproc::{Cloud, Field};
use serde_json::json;

use crate::support::command::{Scratch, scatter};
use crate::support::picture::{Image, mostly};
use crate::support::random::Random;

const TRUTH: [u8; 6] = [0, 1, 1, 1, 2, 2];
const PREDICTED: [u8; 6] = [1, 1, 1, 2, 2, 7];

fn lines(labels: &[impl ToString]) -> String {
    labels.iter().map(|label| label.to_string() + "\n").collect()
}

fn with_text() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("ours/a.txt", lines(&PREDICTED));
    scratch.write("truth/a.txt", lines(&TRUTH));
    scratch
}

#[test]
fn it_equals_brute_force_over_all_files() {
    // Some of these share a slot of the counting cache.
    let labels = [-1, 0, 1, 2, 68, 255, 4096, 4097, 1 << 40];
    let (scratch, random, mut pairs) = (Scratch::new(), &mut Random(1), Vec::new());
    for (file, points) in [900, 0, 7, 2000].into_iter().enumerate() {
        let truth: Vec<i64> = (0..points).map(|_| labels[random.below(6 + file)]).collect();
        let mistaken = |&label: &i64| if random.below(3) == 0 { labels[random.below(labels.len())] } else { label };
        let predicted: Vec<i64> = truth.iter().map(mistaken).collect();
        scratch.write(format!("ours/{file}/a.txt"), lines(&predicted));
        scratch.write(format!("truth/{file}/a.labels"), lines(&truth));
        pairs.extend(truth.into_iter().zip(predicted));
    }
    for (flags, ignored) in [("", &[][..]), ("--ignore -1,255", &[-1, 255])] {
        let line = scratch.run(&format!("evaluate labels ours truth --json {flags}")).succeeds().json();
        let count = |test: &dyn Fn(i64, i64) -> bool| {
            pairs.iter().filter(|&&(truth, predicted)| !ignored.contains(&truth) && test(truth, predicted)).count()
        };
        let mut ious = Vec::new();
        for label in labels.into_iter().filter(|label| !ignored.contains(label)) {
            let iou = count(&|a, b| a == label && b == label) as f64 / count(&|a, b| a == label || b == label) as f64;
            let class = &line["classes"][label.to_string()];
            assert_eq!((&class["iou"], &class["points"]), (&json!(iou), &json!(count(&|a, _| a == label))));
            ious.push(iou);
        }
        assert_eq!(line["classes"].as_object().unwrap().len(), ious.len());
        assert_eq!(line["miou"], ious.iter().sum::<f64>() / ious.len() as f64);
        assert_eq!(line["accuracy"], count(&|a, b| a == b) as f64 / count(&|_, _| true) as f64);
    }
}

#[test]
fn every_kind_of_file_gives_the_same_scores() {
    let scratch = with_text();
    let mut cloud = Cloud::from_points(&scatter(6, 0)).unwrap();
    cloud.set_field(Field::new("label", TRUTH.to_vec())).unwrap();
    cloud.set_field(Field::new("pred", PREDICTED.map(f32::from).to_vec())).unwrap();
    scratch.write_cloud("clouds/a.ply", &cloud);
    scratch.write("packed/a.label", PREDICTED.map(|label| [label, 0, 9, 9]).as_flattened());
    scratch.write("narrow.bin", PREDICTED);
    scratch.write("wide.bin", TRUTH.map(|label| [label, 0, 0, 0]).as_flattened());
    for arguments in [
        "ours truth",
        "packed truth",
        "narrow.bin truth/a.txt",
        "ours/a.txt wide.bin",
        "narrow.bin wide.bin",
        "clouds clouds --field pred --truth-field label",
        "ours clouds --field label",
        "packed clouds --field label",
        "narrow.bin clouds/a.ply --truth-field label",
    ] {
        let line = scratch.run(&format!("evaluate labels {arguments} --ignore 0 --json")).succeeds().json();
        assert_eq!(json!([line["miou"], line["accuracy"], line["ignored"]]), json!([0.5, 0.6, 1]), "{arguments}");
    }
    scratch.run("evaluate labels ours/a.txt clouds/a.ply").exits(1, &["clouds/a.ply: is a cloud", "--field"]);
    scratch.run("evaluate labels ours clouds").exits(1, &["clouds: holds no label files", "--field"]);
    scratch.run("evaluate labels ours clouds --field class").exits(1, &["no field \"class\"", "label, pred"]);
}

#[test]
fn names_stay_text_and_a_class_that_is_only_predicted_is_named() {
    let scratch = with_text();
    scratch.write("names.txt", "1 @road\n2 car\n7 pole\n");
    let run = scratch.run("evaluate labels ours truth --ignore 0 --class-names names.txt -o scores.csv --json");
    let line = run.exits(0, &["leaves out \"pole\"", "count as wrong"]).json();
    assert_eq!((&line["only_predicted"], &line["classes"]["2"]["name"]), (&json!({"7": 1}), &json!("car")));
    let rows = format!("'@road,{},3,2,2\ncar,{},2,2,1\npole,,0,1,0\nmean,0.5,,,\n", 2.0 / 3.0, 1.0 / 3.0);
    assert_eq!(scratch.text("scores.csv"), format!("class,IoU,points,predicted,correct\n{rows}"));
}

#[test]
fn the_preview_has_the_truth_in_rows_and_mistakes_in_red() {
    let scratch = Scratch::new();
    scratch.write("ours.txt", "0\n0\n");
    scratch.write("truth.txt", "0\n1\n");
    scratch.run("evaluate labels ours.txt truth.txt --preview").succeeds();
    let picture = Image::read(&scratch.path("ours.evaluate.png"));
    let [right, wrong] = [[70, 225, 120], [255, 92, 80]].map(|color| picture.middle(|pixel| pixel == color));
    assert!(right[0] == wrong[0] && right[1] < wrong[1], "{right:?}, {wrong:?}");

    scratch.write("many.txt", lines(&Vec::from_iter(0..300)));
    scratch.run("evaluate labels many.txt many.txt --preview").succeeds();
    let picture = Image::read(&scratch.path("many.evaluate.png"));
    assert!(picture.size[0] < 2000 && picture.extent(mostly(1))[0][1] > 1000);
}

#[test]
fn what_cannot_be_scored_gives_no_score() {
    for (name, text, words) in [
        ("ours/a.txt", "1\n2\n", "ours/a.txt: has 2 labels, and truth/a.txt has 6"),
        ("ours/a.txt", "", "ours/a.txt: has 0 labels"),
        ("ours/a.txt", "1\n1\n0.5\n1\n1\n1\n", "ours/a.txt: row 2 has 0.5"),
        ("truth/a.txt", "1\n1\n1\nnan\n1\n1\n", "truth/a.txt: row 3 has NaN"),
        ("ours/a.txt", &"0.2 0.8\n".repeat(6), "has 2 numbers for each point"),
        ("ours/b.txt", "1\n", "ours/b.txt: has no partner"),
        ("truth/b.txt", "1\n", "no prediction for 1 of the 2 frames, such as b.txt"),
        ("truth/a.txt", &"0\n".repeat(6), "only labels that --ignore leaves out"),
    ] {
        let scratch = with_text();
        scratch.write(name, text);
        let line = scratch.run("evaluate labels ours truth --ignore 0 --json").exits(1, &[words]).json();
        assert!(line["status"] == "failed" && line.get("miou").is_none());
    }
}
