//! `project` with a photo, and its two rules for pixels.

use image::{Rgb, RgbImage};

use crate::support::command::Scratch;
use crate::support::picture::{Image, mostly};

const CAMERA: &str = "--intrinsics 1,1,0,0";

fn with_photos(names: &[&str], [width, height]: [u32; 2]) -> Scratch {
    let scratch = Scratch::new();
    let photo = RgbImage::from_fn(width, height, |x, _| Rgb(if x < width / 2 { [0, 200, 0] } else { [0, 0, 200] }));
    for name in names {
        scratch.write(name, "");
        photo.save(scratch.path(name)).unwrap();
    }
    scratch
}

#[test]
fn pixels_are_floored_unless_a_photo_or_the_flag_says_to_round() {
    let scratch = with_photos(&["photo.png"], [4, 2]);
    scratch.write_points("a.ply", &[[-0.4, 0.0, 1.0], [3.0, 1.2, 2.0], [13.6, 1.6, 4.0], [28.8, 8.0, 8.0]]);
    let (floor, round) = ([0.0, 2.0, 0.0, 4.0, 0.0, 0.0, 0.0, 8.0], [1.0, 0.0, 0.0, 4.0, 0.0, 0.0, 2.0, 0.0]);
    for (flags, depths) in [
        ("--size 4x2", floor),
        ("--size 4x2 --pixels round", round),
        ("--image photo.png", round),
        ("--image photo.png --size 4x2 --pixels floor", floor),
    ] {
        scratch.run(&format!("project a.ply {CAMERA} {flags} -o a.npy")).succeeds();
        assert_eq!(scratch.array::<f32>("a.npy"), (vec![2, 4], depths.to_vec()), "{flags}");
    }
}

#[test]
fn each_sweep_is_drawn_over_its_own_photo() {
    let scratch = with_photos(&["photos/a.png", "photos/b.JPG"], [700, 40]);
    for name in ["a", "b"] {
        scratch.write_points(format!("sweeps/{name}.ply"), &[[100.0, 20.0, 1.0], [5000.0, 200.0, 10.0]]);
    }
    scratch.run(&format!("project sweeps {CAMERA} --image photos --preview --color-range 1,10 -o out")).succeeds();
    for name in ["a", "b"] {
        // The caption is 32 rows high.
        let image = Image::read(&scratch.path(format!("out/{name}.preview.png")));
        assert!(mostly(1)(image.at([50, 52])) && mostly(2)(image.at([600, 52])) && mostly(0)(image.at([100, 52])));
    }
}

#[test]
fn a_bad_photo_is_named_and_nothing_is_written() {
    let scratch = with_photos(&["photo.png"], [40, 20]);
    scratch.write_points("a.ply", &[[0.0, 0.0, 1.0]]);
    scratch.write("cut.png", &scratch.read("photo.png")[..60]);
    let before = scratch.names("");
    for (flags, status, words) in [
        ("--image photo.png --size 9x9", 1, &["photo.png", "40x20", "9x9"][..]),
        ("--image cut.png --preview", 1, &["cut.png", "PNG or JPEG"]),
        ("--image a.ply", 1, &["a.ply", "PNG or JPEG"]),
        ("--image photo.png -o photo.png", 2, &["photo.png"]),
        ("", 2, &["--size", "--image"]),
    ] {
        scratch.run(&format!("project a.ply {CAMERA} {flags}")).exits(status, words);
    }
    assert_eq!(scratch.names(""), before);
}

#[test]
fn one_folder_may_hold_the_clouds_their_poses_and_their_photos() {
    let scratch = with_photos(&["frames/a.png"], [2, 1]);
    scratch.write_points("frames/a.ply", &[[0.0, 0.0, 1.0]]);
    scratch.write("frames/a.txt", "1 0 0 0\n0 1 0 0\n0 0 1 2\n");
    scratch.run(&format!("project frames {CAMERA} --pose frames --image frames --format npy -o out")).succeeds();
    assert_eq!(scratch.array::<f32>("out/a.npy"), (vec![1, 2], vec![3.0, 0.0]));
}
