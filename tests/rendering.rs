//! What `render` draws, judged by the content of its pictures.

use std::path::Path;

use pcproc::{Boxes, Cloud, Coloring, Device, ErrorKind, Field, Point, ReadOptions, RenderOptions, Up, View, render};

use crate::support::devices::{is_slow, on_every_device, on_every_gpu};
use crate::support::picture::{Image, Rgb, mostly};
use crate::support::random::Random;

on_every_device!(
    known_points_land_on_known_pixels,
    near_hides_far_and_the_lowest_row_wins_a_tie,
    disks_equal_their_reference,
    a_transparent_picture_over_a_color_is_the_picture_on_that_color
);
on_every_gpu!(a_gpu_draws_the_pixels_of_the_cpu);

const BLACK: Rgb = [0; 3];
const RED: Rgb = [255, 0, 0];
const GREEN: Rgb = [0, 255, 0];
const BLUE: Rgb = [0, 0, 255];
const WHITE: Rgb = [255; 3];

fn colored(points: &[(Point, Rgb)]) -> Cloud {
    let mut cloud = Cloud::from_points(&Vec::from_iter(points.iter().map(|point| point.0))).unwrap();
    for (channel, name) in ["red", "green", "blue"].into_iter().enumerate() {
        cloud.set_field(Field::new(name, Vec::from_iter(points.iter().map(|point| point.1[channel])))).unwrap();
    }
    cloud
}

fn asset(name: &str) -> Cloud {
    let path = Path::new("assets").join(name);
    pcproc::read_cloud(&path, &ReadOptions::default()).unwrap().cloud
}

/// 100 by 100 pixels of nothing but points on black. A square that fills them spans pixels 4 to 96.
fn bare(view: View) -> RenderOptions {
    let mut options = RenderOptions::default();
    (options.size, options.view, options.annotate, options.background) = ([100, 100], view, false, Some(BLACK));
    options
}

fn with(mut options: RenderOptions, change: impl FnOnce(&mut RenderOptions)) -> RenderOptions {
    change(&mut options);
    options
}

fn draw(device: &Device, cloud: &Cloud, options: &RenderOptions) -> Image {
    render(device, cloud, None, options).unwrap().into()
}

fn is_drawn(pixel: Rgb) -> bool {
    pixel != BLACK
}

fn assert_near(found: [usize; 2], expected: [usize; 2]) {
    assert!((0..2).all(|axis| found[axis].abs_diff(expected[axis]) <= 1), "{found:?} is not {expected:?}");
}

fn known_points_land_on_known_pixels(device: &Device) {
    let cloud = colored(&[([0.0; 3], WHITE), ([4.0; 3], WHITE), ([1.0, 2.0, 3.0], RED)]);
    // A quarter, a half and three quarters of the way across are pixels 27, 50 and 73.
    for (view, up, pixel) in [
        (View::Top, Up::Z, [27, 50]),
        (View::Front, Up::Z, [27, 27]),
        (View::Side, Up::Z, [50, 27]),
        (View::Front, Up::Y, [27, 50]),
        (View::Top, Up::Y, [27, 73]),
        (View::Front, Up::X, [50, 73]),
        (View::Front, Up::MinusZ, [27, 73]),
    ] {
        let image = draw(device, &cloud, &with(bare(view), |options| options.up = Some(up)));
        assert_near(image.middle(mostly(0)), pixel);
    }
}

#[test]
fn zoom_scales_about_the_middle() {
    let cloud = colored(&[([0.0; 3], RED), ([4.0; 3], WHITE)]);
    let image = draw(&Device::Cpu, &cloud, &with(bare(View::Top), |options| options.zoom = 0.5));
    assert_near(image.middle(mostly(0)), [27, 73]);
}

fn near_hides_far_and_the_lowest_row_wins_a_tie(device: &Device) {
    let mut points =
        [([0.0, 0.0, 0.0], BLUE), ([0.0, 0.0, 1.0], RED), ([0.0, 0.0, 1.0], GREEN), ([0.0, 0.0, 0.5], BLUE)];
    let options = with(bare(View::Top), |options| options.point_size = Some(10.0));
    for winner in [0, 1] {
        let image = draw(device, &colored(&points), &options);
        assert!(mostly(winner)(image.at([50, 50])));
        assert!(image.find(|pixel| pixel[1 - winner] > 0 || pixel[2] > 0).is_empty());
        points.reverse();
    }
}

/// Shading dims a color but keeps its hue, so the hue of a pixel tells which disks won its four samples.
fn disks_equal_their_reference(device: &Device) {
    let mut random = Random(3);
    let mut points = vec![([0.0; 3], RED), ([92.0, 92.0, 0.0], RED)];
    let mut place = |row: usize| [random.between(0.0, 92.0), random.between(0.0, 92.0), (row % 7 * 4) as f32];
    points.extend((0..150).map(|row| (place(row), [RED, GREEN, BLUE][row % 7 % 3])));
    let image = draw(device, &colored(&points), &with(bare(View::Top), |options| options.point_size = Some(9.0)));
    let wrong = (0..100 * 100).map(|pixel| [pixel % 100, pixel / 100]).filter(|&[column, row]| {
        let winners = [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]].map(|[right, down]| {
            let [x, y] = [column as f32 + right - 4.0, 96.0 - (row as f32 + down)];
            let covering = points.iter().filter(|(point, _)| (point[0] - x).hypot(point[1] - y) <= 4.5);
            covering.max_by(|a, b| a.0[2].total_cmp(&b.0[2])).map_or(BLACK, |point| point.1)
        });
        let lit = [0, 1, 2].map(|channel| winners.iter().any(|winner| winner[channel] > 0));
        lit != image.at([column, row]).map(|channel| channel > 0)
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [[0; 2]; 0]);
}

fn a_transparent_picture_over_a_color_is_the_picture_on_that_color(device: &Device) {
    const PAPER: Rgb = [90, 160, 20];
    // The lamp would take a full channel past 255, which a pixel with an alpha cannot hold.
    let cloud = colored(&Vec::from_iter(sheet(8).into_iter().zip([[220, 0, 0], [220; 3], BLACK].into_iter().cycle())));
    let options = with(bare(View::Iso), |options| (options.point_size, options.background) = (Some(6.0), Some(PAPER)));
    let clear = render(device, &cloud, None, &with(options.clone(), |options| options.transparent = true)).unwrap();
    let alpha = clear.alpha().unwrap();
    assert!([0, 127, 255].iter().all(|level| alpha.contains(level)));
    for ((pixel, &alpha), expected) in clear.pixels().iter().zip(alpha).zip(draw(device, &cloud, &options).pixels) {
        let share = f32::from(alpha) / 255.0;
        let over = |channel: usize| share * f32::from(pixel[channel]) + (1.0 - share) * f32::from(PAPER[channel]);
        assert!((0..3).all(|channel| (over(channel) - f32::from(expected[channel])).abs() < 2.5), "{pixel:?} {alpha}");
    }
}

fn a_gpu_draws_the_pixels_of_the_cpu(device: &Device) {
    let (step, size) = if is_slow(device) { (40, [147, 75]) } else { (1, [1283, 957]) };
    let (room, street) = (asset("room.ply"), asset("street.bin"));
    let wild =
        Cloud::from_points(&[[f32::NAN; 3], [0.0; 3], [1.0; 3], [1.0, 0.0, f32::INFINITY], [f32::MAX; 3]]).unwrap();
    for (cloud, view, color, point_size) in [
        (&room, View::Iso, Coloring::Auto, None),
        (&room, View::Orbit { azimuth: 140.0, elevation: 10.0 }, Coloring::Height, Some(13.0)),
        (&street, View::Iso, Coloring::Auto, None),
        (&street, View::Top, Coloring::Field("intensity".into()), Some(0.5)),
        (&wild, View::Side, Coloring::Height, Some(40.0)),
    ] {
        let rows = (0..cloud.len() as u32).step_by(if cloud.len() > 100 { step } else { 1 });
        let cloud = cloud.select(&rows.collect::<Vec<_>>()).unwrap();
        let options = with(bare(view), |o| (o.size, o.color, o.point_size) = (size, color, point_size));
        let expected = draw(&Device::Cpu, &cloud, &options);
        assert!(expected.find(is_drawn).len() > 100);
        assert!(draw(device, &cloud, &options) == expected, "{options:?}");
    }
}

#[test]
fn the_thread_count_changes_no_pixel() {
    let (room, options) = (asset("room.ply"), with(RenderOptions::default(), |options| options.size = [400, 300]));
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| draw(&Device::Cpu, &room, &options))
    });
    assert!(one == five);
}

fn sheet(side: usize) -> Vec<Point> {
    (0..side * side).map(|index| [(index % side) as f32, (index / side) as f32, 0.0]).collect()
}

#[test]
fn one_point_and_equal_points_are_a_dot_in_the_middle() {
    for points in [vec![[3.0, -2.0, 1e6]], vec![[0.0; 3]; 5000], vec![[f32::NAN; 3], [f32::MAX; 3]]] {
        let image = draw(&Device::Cpu, &Cloud::from_points(&points).unwrap(), &bare(View::Iso));
        assert_near(image.middle(is_drawn), [50, 50]);
        assert!((4..40).contains(&image.find(is_drawn).len()));
    }
}

#[test]
fn strays_gaps_scale_and_map_coordinates_leave_a_flat_cloud_filling_the_picture() {
    let from = |points: Vec<Point>| Cloud::from_points(&points).unwrap();
    let scaled = |factor: f32| from(sheet(40).iter().map(|point| point.map(|number| number * factor)).collect());
    let on_map = |axis: usize, name: &str| {
        let offset = [500_000.0, 5_400_000.0, 300.0][axis];
        Field::new(name, Vec::from_iter(sheet(40).iter().map(|point| f64::from(point[axis]) / 100.0 + offset)))
    };
    let plain = draw(&Device::Cpu, &from(sheet(40)), &bare(View::Iso));
    assert!(plain.find(is_drawn).len() > 2000);
    for cloud in [
        from([sheet(40), vec![[10_000.0, 0.0, 50.0]]].concat()),
        from([vec![[f32::NAN; 3]; 50_000], sheet(40)].concat()),
        scaled(1e-20),
        scaled(1e30),
        Cloud::new(vec![on_map(0, "x"), on_map(1, "y"), on_map(2, "z")]).unwrap(),
    ] {
        let [columns, rows] = draw(&Device::Cpu, &cloud, &bare(View::Iso)).extent(is_drawn);
        assert_near(columns, plain.extent(is_drawn)[0]);
        assert_near(rows, plain.extent(is_drawn)[1]);
    }
    let few = draw(&Device::Cpu, &from([sheet(3), vec![[0.0, 10_000.0, 0.0]]].concat()), &bare(View::Top));
    assert!(is_drawn(few.at([4, 96])) && is_drawn(few.at([96, 4])));
}

#[test]
fn a_room_is_cut_open_and_nothing_else_is() {
    let differs = |cloud: &Cloud, cutaway: bool| {
        let forced = with(bare(View::Iso), |options| options.cutaway = Some(cutaway));
        draw(&Device::Cpu, cloud, &forced) != draw(&Device::Cpu, cloud, &bare(View::Iso))
    };
    assert!(!differs(&asset("room.ply"), true) && differs(&asset("room.ply"), false));
    // A valley has a floor, and high ground on every side.
    let valley = sheet(60).into_iter().map(|[x, y, _]| [x, y, ((x - 30.0).hypot(y - 30.0) - 14.0).max(0.0) / 2.0]);
    let valley = Cloud::from_points(&valley.collect::<Vec<_>>()).unwrap();
    for cloud in [asset("airplane.pcd"), asset("street.bin"), valley] {
        assert!(differs(&cloud, true) && !differs(&cloud, false), "{} points", cloud.len());
    }
    // The sofa is blue, and the bare ceiling would hide it.
    let sofa = |cutaway| {
        let options = with(bare(View::Top), |options| (options.cutaway, options.point_size) = (cutaway, Some(4.0)));
        draw(&Device::Cpu, &asset("room.ply"), &options).find(mostly(2)).len()
    };
    assert!(sofa(None) > 200 && sofa(Some(false)) < 20);
}

#[test]
fn z_is_up_but_for_depth_cameras_and_models_built_on_y() {
    let wall_and_floor = sheet(40).into_iter().map(|[column, row, _]| {
        let [x, y] = [column / 40.0 - 0.5, row / 40.0 - 0.5];
        [x, y, 1.0].map(|ray| ray * (0.6 / y.max(0.2)))
    });
    let cone = sheet(40).into_iter().map(|[turn, step, _]| {
        let radius = if step < 10.0 { step / 10.0 } else { (40.0 - step) / 30.0 };
        [radius * turn.cos(), (step - 10.0).max(0.0) / 15.0, radius * turn.sin()]
    });
    let on_a_map = cone.clone().map(|[x, y, z]| [x + 900.0, y + 900.0, z]);
    let ball = |radius: f32, y: f32| {
        let place = |[turn, step, _]: Point| [turn.cos() * step.sin(), step.cos(), turn.sin() * step.sin()];
        sheet(40)
            .into_iter()
            .map(place)
            .map(|point| [radius * point[0], radius * point[1] + y, radius * point[2]])
            .collect()
    };
    for (points, up) in [
        (wall_and_floor.collect(), Up::MinusY),
        (on_a_map.collect(), Up::Z),
        (cone.collect(), Up::Y),
        (ball(0.45, 0.0), Up::Y),
        (ball(0.1, 0.11), Up::Y),
        (ball(1.0, 0.0), Up::Z),
        (sheet(40), Up::Z),
    ] {
        let (cloud, told) =
            (Cloud::from_points(&points).unwrap(), with(bare(View::Iso), |options| options.up = Some(up)));
        assert!(draw(&Device::Cpu, &cloud, &bare(View::Iso)) == draw(&Device::Cpu, &cloud, &told), "{up:?}");
    }
}

#[test]
fn a_chair_stands_on_its_feet() {
    let mut random = Random(5);
    let legs =
        [[0.0, 0.0], [0.41, 0.0], [0.0, 0.41], [0.41, 0.41]].map(|[x, y]| ([x, y, 0.0], [0.04, 0.04, 0.45], 100));
    let seat_and_back = [([0.0, 0.0, 0.45], [0.45, 0.45, 0.04], 700), ([0.0, 0.0, 0.49], [0.45, 0.02, 0.5], 800)];
    let parts = legs.into_iter().chain(seat_and_back).flat_map(|(corner, size, count)| vec![(corner, size); count]);
    let chair: Vec<Point> =
        parts.map(|(corner, size)| [0, 1, 2].map(|axis| corner[axis] + random.between(0.0, size[axis]))).collect();
    let centered = |[x, y, z]: Point| [x - 0.225, y - 0.225, z - 0.495].map(|at| at / 1.18);
    let with_y_up = |[x, y, z]: Point| [x, z, -y];
    for (place, up) in [
        // Its back is a flat side at low y.
        (&(|point| point) as &dyn Fn(Point) -> Point, Up::Z),
        (&centered, Up::Z),
        (&|point| with_y_up(with_y_up(centered(point))).map(|at| -at), Up::Z),
        (&|point| with_y_up(centered(point)), Up::Y),
    ] {
        let cloud = Cloud::from_points(&Vec::from_iter(chair.iter().map(|&point| place(point)))).unwrap();
        let told = with(bare(View::Iso), |options| options.up = Some(up));
        assert!(draw(&Device::Cpu, &cloud, &bare(View::Iso)) == draw(&Device::Cpu, &cloud, &told), "{up:?}");
    }
}

#[test]
fn shading_shows_the_shape_of_a_surface_of_one_color() {
    let roof: Vec<_> = sheet(90).iter().map(|&[x, y, _]| ([x, y, -(x - 45.0).abs()], [200; 3])).collect();
    let image = draw(&Device::Cpu, &colored(&roof), &with(bare(View::Top), |options| options.color = Coloring::Rgb));
    assert!(image.at([25, 50])[0] > image.at([75, 50])[0] + 20, "the lamp is on the left");
}

#[test]
fn a_clouds_own_colors_get_a_background_that_sets_them_off() {
    let automatic = with(bare(View::Top), |options| options.background = None);
    for shades in [[20, 40], [200, 250], [25, 90], [0, 255]] {
        let cloud = colored(&[([0.0; 3], [shades[0]; 3]), ([1.0, 1.0, 0.0], [shades[1]; 3])]);
        let image = draw(&Device::Cpu, &cloud, &automatic);
        assert!(
            [[4, 96], [96, 4]].iter().all(|&dot| image.at(dot)[1].abs_diff(image.at([50, 50])[1]) > 25),
            "{shades:?}"
        );
    }
}

#[test]
fn numbers_get_a_ramp_and_categories_a_color_each() {
    let mut cloud = Cloud::from_points(&[[0.0; 3], [1.0, 0.0, 1.0], [2.0, 0.0, 2.0]]).unwrap();
    cloud.set_field(Field::new("label", vec![7u8, 2, 7])).unwrap();
    cloud.set_field(Field::new("speed", vec![5.0f32, f32::NAN, 1.0])).unwrap();
    let colors = |color: Coloring| {
        let image =
            draw(&Device::Cpu, &cloud, &with(bare(View::Front), |o| (o.color, o.point_size) = (color, Some(7.0))));
        [[4, 96], [50, 50], [96, 4]].map(|pixel| image.at(pixel))
    };
    let [low, middle, high] = colors(Coloring::Auto);
    assert!(low[2] > low[1] && middle[1] > middle[0] && high[0] > 2 * high[2].min(127));
    let [fast, unknown, slow] = colors(Coloring::Field("speed".into()));
    assert!((fast, slow) == (high, low) && unknown[0].abs_diff(unknown[2]) < 25);
    let [first, other, last] = colors(Coloring::Field("label".into()));
    assert!(first == last && first != other);
}

#[test]
fn annotations_are_at_the_edges_and_name_the_title() {
    let cloud = Cloud::from_points(&[[0.0; 3]]).unwrap();
    let titled =
        |title: &str| with(bare(View::Iso), |o| (o.size, o.annotate, o.title) = ([640, 480], true, title.into()));
    let [first, second] = ["a.ply", "b.ply"].map(|title| draw(&Device::Cpu, &cloud, &titled(title)));
    let changed = (0..640 * 480).filter(|&pixel| first.pixels[pixel] != second.pixels[pixel]).collect::<Vec<_>>();
    assert!(!changed.is_empty() && changed.iter().all(|pixel| pixel % 640 < 30 && pixel / 640 < 30));
    let drawn = first.find(is_drawn);
    assert!(drawn.iter().any(|&[x, y]| (90..200).contains(&x) && y > 420), "the scale");
    assert!(drawn.iter().filter(|&&[x, y]| x > 400 && y > 420).count() > 1500, "the color bar");
    draw(&Device::Cpu, &cloud, &titled(&"\u{1b}点é".repeat(500)));
}

#[test]
fn a_box_is_a_smooth_outline_with_its_heading_and_its_tag() {
    let cloud = colored(&[([0.0; 3], BLUE), ([92.0, 92.0, 0.0], GREEN)]);
    let image = |boxes: &Boxes| Image::from(render(&Device::Cpu, &cloud, Some(boxes), &bare(View::Top)).unwrap());
    let boxes = Boxes::new([[46.5, 46.5, 0.0, 60.0, 20.0, 2.0, 0.0]]).unwrap();
    let outline = image(&boxes);
    assert_near(outline.extent(mostly(0))[0], [20, 80]);
    assert_near(outline.extent(mostly(0))[1], [39, 59]);
    assert!(is_drawn(outline.at([73, 44])) && !is_drawn(outline.at([27, 44])), "the arrowhead is at the front");
    assert!(!outline.find(|pixel| (20..200).contains(&pixel[0])).is_empty(), "slanted lines are anti-aliased");
    let tagged = image(&boxes.with_labels(["car"]).unwrap().with_scores(vec![0.9]).unwrap());
    assert!(tagged.extent(mostly(0))[1][0] < 25);

    let vast = Boxes::new([[1e100, 0.0, 0.0, 1e100, 0.0, 1e-300, 1.0], [0.0; 7]]).unwrap().with_labels(["a", "b"]);
    let annotated = with(bare(View::Iso), |options| (options.size, options.annotate) = ([300, 200], true));
    assert_eq!(render(&Device::Cpu, &cloud, Some(&vast.unwrap()), &annotated).unwrap().size(), [300, 200]);
}

#[test]
fn what_cannot_be_drawn_is_refused_with_its_cause() {
    let refusal = |points: &[Point], options: RenderOptions| {
        let error = render(&Device::Cpu, &Cloud::from_points(points).unwrap(), None, &options).unwrap_err();
        (error.kind(), error.to_string())
    };
    let plain = || bare(View::Iso);
    for (points, options, kind, words) in [
        (&[][..], plain(), ErrorKind::Input, "no points"),
        (&[[f32::NAN; 3]], plain(), ErrorKind::Input, "finite"),
        (&[[0.0; 3]], with(plain(), |o| o.color = Coloring::Field("w".into())), ErrorKind::Input, "x, y, z"),
        (&[[0.0; 3]], with(plain(), |o| o.color = Coloring::Rgb), ErrorKind::Input, "no colors"),
        (&[[0.0; 3]], with(plain(), |o| o.size = [16_385, 10]), ErrorKind::Usage, "16384"),
        (&[[0.0; 3]], with(plain(), |o| o.point_size = Some(f32::NAN)), ErrorKind::Usage, "point size"),
        (&[[0.0; 3]], with(plain(), |o| o.color_range = Some([1.0; 2])), ErrorKind::Usage, "color range"),
        (&[[0.0; 3]], with(plain(), |o| o.center = Some([1e300; 3])), ErrorKind::Usage, "center"),
        (&[[0.0; 3]], bare(View::Orbit { azimuth: 0.0, elevation: 91.0 }), ErrorKind::Usage, "elevation"),
    ] {
        let (found, message) = refusal(points, options);
        assert!(found == kind && message.contains(words), "{message}");
    }
}

#[test]
fn the_narrowest_and_widest_pictures_are_drawn() {
    for size in [[1, 1], [16_384, 1], [1, 16_384], [300, 200]] {
        let options = with(bare(View::Iso), |options| (options.size, options.annotate) = (size, true));
        assert!(!draw(&Device::Cpu, &Cloud::from_points(&sheet(9)).unwrap(), &options).find(is_drawn).is_empty());
    }
}
