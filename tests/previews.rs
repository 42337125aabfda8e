//! Each preview shows what its operator did.

use pcproc::internal::preview;
use pcproc::{
    Boxes, Camera, Cloud, CompareOptions, Device, Field, NO_ROW, Point, Positions, ProjectOptions, compare, project,
};

use crate::support::picture::{Image, Rgb, mostly};

/// A level grid of 60 by 60 points. In the default view, x runs to the right.
fn grid() -> Cloud {
    let points: Vec<Point> = (0..3600).map(|row| [(row / 60) as f32, (row % 60) as f32, 0.0]).collect();
    Cloud::from_points(&points).unwrap()
}

/// The pixels that pass `test`, between the caption and the legend.
fn shown(image: &Image, test: impl Fn(Rgb) -> bool) -> Vec<[usize; 2]> {
    image.find(test).into_iter().filter(|[_, row]| (40..image.size[1] - 90).contains(row)).collect()
}

fn mean_column(pixels: &[[usize; 2]]) -> usize {
    assert!(pixels.len() > 20, "only {} such pixels", pixels.len());
    pixels.iter().map(|pixel| pixel[0]).sum::<usize>() / pixels.len()
}

#[test]
fn a_sample_is_beside_its_input_under_one_camera() {
    let mut input = grid();
    for (name, marked, other) in [("red", 255, 0), ("green", 0, 0), ("blue", 0, 255)] {
        let channel = (0..3600).map(|row| if row == 700 { marked } else { other });
        input.set_field(Field::new(name, channel.collect::<Vec<u8>>())).unwrap();
    }
    let sample = input.select(&[0, 700, 701, 900]).unwrap();
    let image = Image::from(preview::beside(&"grid".into(), &input, &sample, "sample").unwrap());
    let half = image.size[0] / 2 + 1;
    let (left, right): (Vec<_>, Vec<_>) = shown(&image, mostly(0)).into_iter().partition(|pixel| pixel[0] < half);
    assert!(mean_column(&left).abs_diff(mean_column(&right) - half) <= 3);
    let (left, right): (Vec<_>, Vec<_>) = shown(&image, mostly(2)).into_iter().partition(|pixel| pixel[0] < half);
    assert!(left.len() > 100 * right.len() && !right.is_empty());
}

#[test]
fn groups_have_their_own_colors_and_white_centers() {
    let members = |first: u32| (0..5).flat_map(move |x| (0..5).map(move |y| first + 60 * x + y)).chain([NO_ROW]);
    let neighbors: Vec<u32> = members(628).chain(members(2728)).collect();
    let centers = [[12.0, 30.0, 0.0], [47.0, 30.0, 0.0]];
    let image = Image::from(preview::groups(&"grid".into(), &grid(), &centers, &neighbors).unwrap());
    let blue = |[red, _, blue]: Rgb| blue > 100 && blue / 2 > red;
    let (first, second) = (mean_column(&shown(&image, blue)), mean_column(&shown(&image, mostly(0))));
    assert!(first + 300 < second);
    let white = shown(&image, |pixel| pixel.iter().all(|&channel| channel > 200));
    assert!(!white.is_empty() && white.iter().all(|[x, _]| x.abs_diff(first).min(x.abs_diff(second)) < 20));
}

#[test]
fn a_label_keeps_its_color_from_source_to_result() {
    let labeled = |mut cloud: Cloud| {
        let labels = cloud.field("x").unwrap().values().to_f64().into_iter().map(|x| if x < 30.0 { 2u8 } else { 0 });
        cloud.set_field(Field::new("label", labels.collect::<Vec<_>>())).unwrap();
        cloud
    };
    let source = labeled(grid().select(&[930, 2730]).unwrap());
    let image = Image::from(preview::interpolated(&"grid".into(), &source, &labeled(grid())).unwrap());
    let half = image.size[0] / 2 + 1;
    let (left, right): (Vec<_>, Vec<_>) = shown(&image, mostly(0)).into_iter().partition(|pixel| pixel[0] < half);
    let (dot, patch) = (mean_column(&left), mean_column(&right) - half);
    assert!(dot.max(patch) < half / 2 - 60 && dot.abs_diff(patch) < 60, "{dot}, {patch}");
}

/// Both halves of the preview of a square of points, against the truth that it is with its last rows `lifted`.
fn compared(lifted: f32, rows: usize) -> [Image; 2] {
    let square = |lift: f32| {
        (0..400).map(move |row| [(row / 20) as f32, (row % 20) as f32, if row >= 320 { lift } else { 0.0 }])
    };
    let clouds = [Vec::from_iter(square(lifted).take(rows)), square(0.0).collect()];
    let [prediction, truth] = clouds.map(|points| Positions::of(&Cloud::from_points(&points).unwrap()));
    let mut options = CompareOptions::default();
    options.threshold = 0.1;
    let result = compare(&Device::Cpu, prediction.points(), truth.points(), &options).unwrap();
    let image = Image::from(preview::distances(&"a".into(), [&prediction, &truth], &result, 0.1).unwrap());
    [image.columns(0..900), image.columns(902..1802)]
}

#[test]
fn a_comparison_shows_both_directions_on_the_scale_of_its_threshold() {
    let is_warm = |[red, _, blue]: Rgb| red > 100 && red / 3 * 2 > blue;
    let is_red = |[red, green, _]: Rgb| red > 100 && green < 50;
    let [_, close] = compared(0.09, 400);
    assert!(shown(&close, is_warm).is_empty());
    let [over, _] = compared(0.11, 400);
    assert!(mean_column(&shown(&over, is_warm)) > 560 && shown(&over, is_red).is_empty());
    // Every predicted point is right, and a fifth of the truth is missed.
    let [perfect, missed] = compared(0.0, 320);
    assert!(shown(&perfect, is_warm).is_empty() && mean_column(&shown(&missed, is_red)) > 560);
    // Only there do distances pass the end of the color bar, which then narrows to a point.
    let at_its_end = |half: &Image| half.columns(881..882).find(is_red).len();
    assert!(at_its_end(&close) == 10 && (1..5).contains(&at_its_end(&missed)), "{}", at_its_end(&missed));
}

#[test]
fn a_crop_is_green_inside_its_box_or_outside_it() {
    let boxes = Boxes::new([[4.5, 29.5, 0.0, 10.0, 60.0, 2.0, 0.0]]).unwrap();
    let owners: Vec<u32> = (0..3600).map(|row| if row < 600 { 0 } else { NO_ROW }).collect();
    let [inside, outside] = [false, true].map(|outside| {
        mean_column(&shown(
            &preview::crop(&"grid".into(), &grid(), &boxes, &owners, outside).unwrap().into(),
            mostly(1),
        ))
    });
    assert!(inside < 450 && outside > 640, "{inside}, {outside}");
}

#[test]
fn boxes_are_colored_by_their_fate_and_their_overlap() {
    let boxes = Boxes::new([0.0, 10.0].map(|x| [500_000.0 + x, 5_400_000.0, 0.0, 4.0, 2.0, 1.0, 0.0])).unwrap();
    let image = Image::from(preview::nms(&"boxes".into(), &boxes, &[1]).unwrap());
    assert!(mean_column(&shown(&image, mostly(0))) < 300 && mean_column(&shown(&image, mostly(1))) > 980);
    let image = Image::from(preview::iou(&"boxes".into(), &boxes, &Boxes::default(), &[1.0, 0.0]).unwrap());
    let yellow = shown(&image, |[red, green, blue]| red > 200 && green > 200 && blue < 80);
    assert!(mean_column(&yellow) < 300 && mean_column(&shown(&image, mostly(2))) > 980);
}

#[test]
fn near_depths_are_red_and_far_ones_blue() {
    let points: Vec<Point> =
        (0..20).map(|column| [0.0, 0.0, 1.0 + column as f32]).map(|[_, y, z]| [z * (z - 1.0), y, z]).collect();
    let camera = Camera::new([20, 1], [1.0, 1.0, 0.5, 0.5]).unwrap();
    let depths =
        project(&Device::Cpu, &Cloud::from_points(&points).unwrap(), &camera, &ProjectOptions::default()).unwrap();
    let image = Image::from(preview::depth(&"line".into(), &camera, &depths, None, None, None).unwrap());
    assert!(mostly(0)(image.at([10, 70])) && mostly(2)(image.at([1270, 70])));
}

#[test]
fn empty_results_still_have_previews() {
    let (nothing, no_boxes) = (Cloud::from_points(&[]).unwrap(), Boxes::default());
    let camera = Camera::new([1, 900], [1.0; 4]).unwrap();
    let depths = project(&Device::Cpu, &nothing, &camera, &ProjectOptions::default()).unwrap();
    for picture in [
        preview::plain(&"none".into(), &nothing),
        preview::beside(&"none".into(), &nothing, &nothing, "voxel"),
        preview::interpolated(&"none".into(), &nothing, &nothing),
        preview::groups(&"none".into(), &nothing, &[], &[]),
        preview::crop(&"none".into(), &nothing, &no_boxes, &[], false),
        preview::nms(&"none".into(), &no_boxes, &[]),
        preview::iou(&"none".into(), &no_boxes, &no_boxes, &[]),
        preview::depth(&"none".into(), &camera, &depths, Some(&depths), Some(&no_boxes), None),
    ] {
        let caption = Image::from(picture.unwrap()).extent(|pixel| pixel.iter().all(|&channel| channel > 180));
        assert!(caption[0][0] < 30 && caption[1][0] < 30);
    }
}
