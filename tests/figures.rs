//! Panels, and the flags that make a picture into a figure.

use pcproc::Point;

use crate::support::command::Scratch;
use crate::support::picture::{Image, Rgb, mostly, read_rgba};

const BLACK: Rgb = [0; 3];

fn draw(scratch: &Scratch, arguments: &str) -> Image {
    scratch.run(&format!("render {arguments} -o out.png")).succeeds();
    Image::read(&scratch.path("out.png"))
}

/// Two files of points on a diagonal, of which the second goes on where the first ends. Their labels differ too.
fn short_and_long() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("short.csv", "x,y,z,label,speed\n500000,0,0,30,1.5\n500001,0,1,40,2.5\n");
    scratch.write("long.csv", "x,y,z,label,speed\n500000,0,0,30,1.5\n500001,0,1,40,2.5\n500002,0,2,20,9.5\n");
    scratch
}

#[test]
fn panels_share_their_camera_and_their_colors() {
    let scratch = short_and_long();
    for color in ["height", "label", "speed"] {
        let flags =
            format!("--panels --bare --view front --size 202x100 --point-size 5 --background black --color {color}");
        let image = draw(&scratch, &format!("short.csv long.csv {flags}"));
        let [short, long] = [0..100, 102..202].map(|columns| image.columns(columns));
        assert!(short.at([4, 96]) != short.at([50, 50]) && short.at([50, 50]) != BLACK, "{color}");
        let changes = long.changes_from(&short);
        assert!(!changes.is_empty() && changes.iter().all(|&[x, y]| x > 90 && y < 10), "{color}");
    }
}

#[test]
fn panels_are_named_and_sized_and_may_be_empty_or_lack_the_field() {
    let scratch = short_and_long();
    scratch.write_points("none.ply", &[]);
    let line = scratch.run("render short.csv none.ply long.csv --panels --color label --json").succeeds().json();
    assert!(line["outputs"][0] == "short.panels.png" && line["panels"] == 3 && line["points"] == 5, "{line}");
    assert_eq!(Image::read(&scratch.path("short.panels.png")).size, [3 * 720 + 4, 640]);

    scratch.write("other.csv", scratch.read("long.csv"));
    let [one, other] =
        ["long", "other"].map(|name| draw(&scratch, &format!("short.csv {name}.csv --panels --size 500x200")));
    let changes = one.changes_from(&other);
    assert!(!changes.is_empty() && changes.iter().all(|&[x, y]| x > 250 && y < 30));
    scratch.run("render short.csv absent.csv --panels").exits(1, &["absent.csv"]);
    scratch.run("render short.csv long.csv --panels -o x.png --size 2x2").exits(2, &["do not fit"]);
}

#[test]
fn panels_pair_several_folders_and_show_all_of_one() {
    let scratch = Scratch::with_clouds(&["found/a.ply", "found/b.ply", "truth/a.pcd", "truth/b.pcd"]);
    let lines = scratch.run("render found truth --panels --size 80x40 -o figures --json").succeeds();
    assert!(lines.column("panels") == serde_json::json!([2, 2]) && scratch.names("figures") == ["a.png", "b.png"]);
    assert!(
        draw(&scratch, "found/b.ply truth/b.pcd --panels --size 80x40") == Image::read(&scratch.path("figures/b.png"))
    );
    assert!(
        draw(&scratch, "found --panels --size 80x40")
            == draw(&scratch, "found/a.ply found/b.ply --panels --size 80x40")
    );
    scratch.run(&format!("render {} --panels", ["found/a.ply"; 25].join(" "))).exits(2, &["limit of 24"]);
}

#[test]
fn a_color_range_fixes_the_colors_and_a_clipped_end_is_marked() {
    let scratch = short_and_long();
    for (color, range) in [("height", "-1,2"), ("speed", "0,9.5")] {
        let flags = format!("--view front --center 500001,0,1 --size 320x200 --color {color} --color-range {range}");
        let [short, long] = ["short", "long"].map(|name| draw(&scratch, &format!("{name}.csv {flags} --point-size 9")));
        // On the point in the middle, and off the outline of the cloud.
        let [short, long] = [short, long].map(|image| image.at([162, 97]));
        assert!(short[1] > 2 * short[0] && short == long, "{color}: {short:?}, {long:?}");
    }
    // The height of the color bar near its ends, where an arrowhead is narrow.
    let ends = |range: &str| {
        let image =
            draw(&scratch, &format!("long.csv --size 320x200 --background black --color speed --color-range {range}"));
        [177, 302].map(|x| (165..177).filter(|&y| image.at([x, y]) != BLACK).count() < 10)
    };
    assert_eq!(["1,10", "2,10", "1,9", "9,1"].map(ends), [[false, false], [true, false], [false, true], [true, false]]);
    scratch.run("render long.csv --color-range 1,1").exits(2, &["two different numbers"]);
}

#[test]
fn one_color_on_a_transparent_background() {
    let scratch = short_and_long();
    scratch
        .run("render short.csv long.csv --panels --color #2040c0 --background transparent --size 400x200")
        .succeeds();
    let pixels = read_rgba(&scratch.path("short.panels.png"));
    let count = |test: &dyn Fn(&[u8; 4]) -> bool| pixels.iter().filter(|pixel| test(pixel)).count();
    assert!(count(&|pixel| pixel[3] == 0) > 400 * 200 * 9 / 10);
    assert!(count(&|&[red, green, blue, alpha]| alpha == 255 && red < 40 && mostly(2)([red, green, blue])) > 20);
    assert!(pixels[..400 * 28].iter().filter(|pixel| pixel[3] > 128 && pixel[0] < 100).count() > 100, "dark captions");
    scratch.run("render long.csv --color #12").exits(2, &["#RRGGBB"]);
}

#[test]
fn previews_take_the_flags_of_the_view() {
    let scratch = Scratch::new();
    let points: [Point; 3] = [[0.0; 3], [1.0, 0.0, 0.5], [0.0, 2.0, 1.0]];
    scratch.write_points("a.ply", &points);
    scratch.write("b.csv", "x,y,z,dx,dy,dz,heading,score\n0,0,0,1,2,3,0,0.9\n");
    scratch.run("convert a.ply -o b.pcd --preview --up y --azimuth 10 --elevation -5 --color-range -1,5").succeeds();
    assert!(
        Image::read(&scratch.path("b.png"))
            == draw(&scratch, "a.ply --up y --azimuth 10 --elevation -5 --color-range -1,5")
    );
    for command in ["sample a.ply -n 2 -o c.ply", "compare a.ply a.ply -o c.ply", "nms b.csv -o c.csv"] {
        let [usual, front] = ["", "--view front"].map(|flags| {
            assert_eq!(scratch.run(&format!("{command} --preview {flags}")).succeeds().stderr, "");
            scratch.read("c.png")
        });
        assert!(usual != front, "{command}");
        scratch.run(&format!("{command} --up y")).exits(0, &["--up has no effect without --preview"]);
    }
    scratch.run("nms b.csv --preview --color-range 0,1").exits(0, &["no color bar"]);
    scratch.run("sample a.ply --preview --elevation 91").exits(2, &["-90 to 90"]);
}
