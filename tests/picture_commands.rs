//! `render`, `project` and `demo` as a user runs them.

use std::fs;
use std::path::Path;

use crate::support::command::Scratch;
use crate::support::picture::{Image, mostly, read_gray16};

#[test]
fn the_assets_are_what_demo_writes() {
    let scratch = Scratch::new();
    let outputs = scratch.run("demo scenes --json --threads 3").succeeds().json()["outputs"].take();
    let (written, assets) = (scratch.files("scenes"), Scratch::with_assets("").files(""));
    assert_eq!(outputs.as_array().unwrap().len(), written.len());
    assert!(written == assets, "remake them: rm -r assets && cargo run -- demo assets");
}

#[test]
fn the_commands_that_demo_prints_work() {
    let scratch = Scratch::new();
    let printed = scratch.run("demo .").succeeds().stdout;
    let commands: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("  pcproc ")).collect();
    for command in &commands {
        assert_eq!(scratch.run(command).succeeds().stderr.matches("warning").count(), 0, "{command}");
    }
    assert!(commands.len() >= 5 && scratch.names("").iter().filter(|name| name.ends_with(".png")).count() >= 5);
}

#[test]
fn demo_repeats_itself_but_replaces_nothing_else() {
    let scratch = Scratch::with_assets("");
    scratch.run("demo .").succeeds();
    scratch.write("mine/street.bin", "mine");
    scratch.run("demo mine").exits(1, &["street.bin", "another folder"]);
    assert_eq!(scratch.files("mine"), [("street.bin".into(), "mine".into())].into());
}

#[test]
fn render_names_its_picture_after_the_input_and_follows_its_flags() {
    let scratch = Scratch::with_assets("");
    let line = scratch.run("render airplane.pcd --json").succeeds().json();
    assert_eq!(line["outputs"][0], "airplane.png");
    assert_eq!(Image::read(&scratch.path("airplane.png")).size, [1280, 960]);

    let flags = ["", "--view top", "--azimuth -150", "--elevation -20", "--up -y", "--color label", "--color height"];
    let flags =
        flags.into_iter().chain(["--zoom 2", "--point-size 9", "--cutaway off", "--bare", "--background #102030"]);
    let mut pictures = Vec::new();
    for flag in flags {
        scratch.run(&format!("render room.ply --size 320x200 {flag}")).succeeds();
        let picture = Image::read(&scratch.path("room.png"));
        assert!(picture.size == [320, 200] && !pictures.contains(&picture), "{flag} changes nothing");
        pictures.push(picture);
    }
    assert_eq!(pictures.pop().unwrap().at([0, 0]), [0x10, 0x20, 0x30]);
}

#[test]
fn render_draws_each_sweep_with_its_own_boxes() {
    let scratch = Scratch::new();
    for (name, boxes) in [("a", fs::read("assets/street.boxes.csv").unwrap()), ("b", "x,y,z,dx,dy,dz,heading\n".into())]
    {
        scratch.write(format!("sweeps/{name}.bin"), fs::read("assets/street.bin").unwrap());
        scratch.write(format!("boxes/{name}.csv"), boxes);
    }
    scratch.run("render sweeps --boxes boxes --size 400x300 --bare -o out").succeeds();
    let red = ["a", "b"].map(|name| Image::read(&scratch.path(format!("out/{name}.png"))).find(mostly(0)).len());
    assert!(red[0] > 500 && red[1] == 0, "{red:?}");
}

#[test]
fn bad_input_is_named_and_writes_nothing() {
    let scratch = Scratch::with_assets("");
    scratch.write_points("empty.ply", &[]);
    scratch.write("short.txt", scratch.text("street.calib.txt").replace("P2: 720 0", "P2: 720"));
    scratch.write("blind.txt", scratch.text("street.calib.txt").replace("P2: 720", "P2: 0"));
    scratch.write("transposed.txt", "1 0 0 0\n0 1 0 0\n0 0 1 0\n4 5 6 1\n");
    scratch.write_points("far.ply", &[[0.0, 0.0, 300.0]]);
    let before = scratch.names("");
    for (arguments, status, words) in [
        ("render empty.ply", 1, &["empty.ply", "no points"][..]),
        ("render room.ply --color lable", 1, &["room.ply", "did you mean \"label\"", "red, green, blue"]),
        ("render room.ply --size 16385x10", 2, &["16384"]),
        ("render room.ply --size 640", 2, &["1280x960"]),
        ("render room.ply --point-size 0", 2, &["point size"]),
        ("render room.ply --background 1,2", 2, &["#RRGGBB"]),
        ("render room.ply -o room.jpg", 2, &["png"]),
        ("project street.bin --size 9x9", 2, &["--calib", "--intrinsics"]),
        ("project street.bin --size 9x16385 --calib street.calib.txt", 2, &["16384"]),
        ("project street.bin --size 9x9 --calib short.txt", 1, &["short.txt", "line 3", "11 numbers"]),
        ("project street.bin --size 9x9 --calib blind.txt", 1, &["blind.txt", "focal"]),
        ("project room.ply --size 9x9 --intrinsics 0,1,1,1", 2, &["fx"]),
        (
            "project room.ply --size 9x9 --intrinsics 1,1,1,1 --pose transposed.txt",
            1,
            &["transposed.txt", "transpose "],
        ),
        ("project far.ply --size 9x9 --intrinsics 1,1,1,1 --max-depth 400", 1, &["300", ".npy"]),
    ] {
        scratch.run(arguments).exits(status, words);
    }
    assert_eq!(scratch.names(""), before);
}

#[test]
fn rows_left_out_and_a_camera_that_sees_nothing_are_warnings() {
    let scratch = Scratch::new();
    scratch.write_points("behind.ply", &[[0.0, 0.0, -1.0], [f32::NAN; 3]]);
    scratch.run("render behind.ply --size 50x50").exits(0, &["1 of 2 points"]);
    scratch.run("project behind.ply --size 3x2 --intrinsics 1,1,1,1").exits(0, &["1 of 2 points", "sees no point"]);
    assert_eq!(read_gray16(&scratch.path("behind.depth.png")), ([3, 2], vec![0; 6]));
}

#[test]
fn a_sweep_projects_with_its_boxes_where_its_cars_are() {
    let scratch = Scratch::with_assets("");
    let project = "project street.bin --calib street.calib.txt --size 1242x375";
    scratch.run(&format!("{project} --preview --boxes street.boxes.csv")).succeeds();
    scratch.run(&format!("{project} -o depth.npy")).succeeds();
    let ((size, steps), (shape, depths)) =
        (read_gray16(&scratch.path("street.depth.png")), scratch.array::<f32>("depth.npy"));
    assert_eq!((size, shape), ([1242, 375], vec![375, 1242]));
    assert!(steps.iter().zip(&depths).all(|(&step, depth)| (f32::from(step) - 256.0 * depth).abs() <= 0.5));

    // The back of the car ahead is 12.13 m from the camera, on columns 562 to 663 and rows 193 to 231.
    let back = (196..228).flat_map(|row| &depths[row * 1242..][565..660]).filter(|&&depth| depth > 0.0);
    assert!(back.clone().count() > 80 && back.into_iter().all(|depth| (depth - 12.13).abs() < 0.06));
    // Its box has an upright edge at column 557, and the preview's caption is 32 rows high.
    let preview = Image::read(&scratch.path("street.depth.preview.png"));
    assert!((190..240).all(|row| preview.at([557, 32 + row]).iter().all(|&channel| channel > 180)));
}

#[test]
fn visibility_removes_pixels_and_changes_none() {
    let scratch = Scratch::with_assets("");
    let project = |flags: &str| {
        let camera = "--intrinsics 200,200,160,120 --pose room.pose.txt --size 320x240";
        let line = scratch.run(&format!("project room.ply {camera} -o depth.npy --json {flags}")).succeeds().json();
        (line["filled_pixels"].as_u64().unwrap(), scratch.array::<f32>("depth.npy").1)
    };
    let ((all, unfiltered), (visible, filtered)) = (project(""), project("--visibility --preview"));
    assert!(all / 2 < visible && visible < all * 19 / 20, "{visible} of {all}");
    assert!(filtered.iter().zip(&unfiltered).all(|(after, before)| *after == 0.0 || after == before));
    assert!(project("--visibility --occlusion-radius 1").0 > visible);
    assert_eq!(project("--visibility --occlusion-threshold 4.1").0, all);
    assert!(Path::exists(&scratch.path("depth.preview.png")));
}

#[test]
fn columns_for_no_boxes_get_a_warning() {
    let scratch = Scratch::with_clouds(&["a.ply"]);
    for command in ["render", "project --intrinsics 1,1,0,0"] {
        let run = scratch.run(&format!("{command} a.ply --size 8x8 --box-columns x,y,z,dx,dy,dz,heading"));
        run.exits(0, &["--box-columns has no effect without boxes"]);
    }
}
