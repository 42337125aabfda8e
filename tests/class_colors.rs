//! A class has one color everywhere, far from those of the others, and a name.

use pcproc::{Boxes, ClassNames, Cloud, Coloring, Device, Field, RenderOptions, View, render};

use crate::support::command::Scratch;
use crate::support::picture::{Image, Rgb, color_distance};

/// The commonest color but black in a small picture.
fn main_color(cloud: &Cloud, boxes: Option<&Boxes>, change: impl FnOnce(&mut RenderOptions)) -> Rgb {
    let mut options = RenderOptions::default();
    (options.size, options.view, options.background) = ([40, 40], View::Top, Some([0; 3]));
    change(&mut options);
    let mut pixels = Image::from(render(&Device::Cpu, cloud, boxes, &options).unwrap()).pixels;
    pixels.retain(|&pixel| pixel != [0; 3]);
    pixels.sort_unstable();
    pixels.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).unwrap()[0]
}

/// The color of a box, which fills the picture with its tag or its lines, in a file that also has `others`.
fn of_label(label: &str, others: &[&str], names: &ClassNames) -> Rgb {
    let shapes = (0..=others.len()).map(|row| [100.0 * row as f64, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    let boxes = Boxes::new(shapes).unwrap().with_labels([label].iter().chain(others)).unwrap();
    main_color(&Cloud::from_points(&[[0.0; 3]]).unwrap(), Some(&boxes), |options| {
        (options.center, options.zoom, options.size) = (Some([0.0; 3]), 100.0, [200, 60]);
        options.class_names = names.clone();
    })
}

/// The shaded color of a point that hides points of `others`.
fn of_value(value: i32, others: &[i32]) -> Rgb {
    let mut cloud = Cloud::from_points(&vec![[0.0; 3]; 1 + others.len()]).unwrap();
    cloud.set_field(Field::new("label", [&[value], others].concat())).unwrap();
    main_color(&cloud, None, |options| {
        (options.color, options.point_size) = (Coloring::Field("label".into()), Some(30.0))
    })
}

#[test]
fn a_class_keeps_its_color_whatever_else_a_file_holds() {
    let none = ClassNames::default();
    for value in [2, 12, 40, 252, 100_000] {
        assert_eq!(of_value(value, &[]), of_value(value, &[0, 7, 31, 80]), "{value}");
    }
    for label in ["pedestrian", "traffic_cone", "tram", "mart", "点"] {
        assert_eq!(of_label(label, &[], &none), of_label(label, &["bus", "amrt", "barrier"], &none), "{label}");
    }
    assert_eq!(of_label("Traffic cone", &[], &none), of_label("traffic_cone", &[], &none));
}

#[test]
fn a_box_has_the_color_of_the_points_of_its_class() {
    let names = ClassNames::new([(40, "road")]);
    let color = of_label("40", &[], &ClassNames::default());
    assert!(color_distance(color, of_value(40, &[])) < 15.0);
    assert_eq!([of_label("Road", &[], &names), of_label("40.0", &[], &names)], [color; 2]);
}

#[test]
fn the_classes_of_a_dataset_are_told_apart() {
    let from_zero = (0..21).map(|value| value.to_string()).collect::<Vec<_>>().join(" ");
    let numbered = (0..20).map(|value| format!("class_{value}")).collect::<Vec<_>>().join(" ");
    for labels in [
        &from_zero,
        &numbered,
        "0 10 11 15 18 20 30 31 32 40 44 48 49 50 51 70 71 72 80 81 252 254",
        "1 2 3 4 5 6 7 8 9 10 11 12 14 16 24 28 33 34 36 39",
        "Car Van Truck Pedestrian Person_sitting Cyclist Tram Misc",
        "car truck trailer bus construction_vehicle bicycle motorcycle pedestrian traffic_cone barrier \
         driveable_surface other_flat sidewalk terrain manmade vegetation",
        "wall floor cabinet bed chair sofa table door window bookshelf picture counter desk curtain refrigerator \
         shower_curtain toilet sink bathtub otherfurniture",
    ] {
        let colors =
            Vec::from_iter(labels.split(' ').map(|label| (label, of_label(label, &[], &ClassNames::default()))));
        for (index, (label, color)) in colors.iter().enumerate() {
            for (other, theirs) in &colors[..index] {
                assert!(color_distance(*color, *theirs) > 18.0, "{label} and {other}");
            }
        }
    }
}

/// The picture of three points of the classes 0, 2 and 6.
fn legend(scratch: &Scratch, arguments: &str) -> Vec<u8> {
    scratch.run(&format!("render {arguments} --color classification --size 640x200 -o out.png")).succeeds();
    Image::read(&scratch.path("out.png")).pixels[640 * 170..].concat()
}

fn classified() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.csv", "x,y,z,classification\n0,0,0,0\n1,0,0,2\n0,1,1,6\n");
    scratch
}

#[test]
fn las_classes_have_their_names_and_a_file_gives_others() {
    let scratch = classified();
    scratch.run("convert a.csv -o a.las").succeeds();
    let standard = legend(&scratch, "a.las");
    assert!(standard != legend(&scratch, "a.csv"));
    for text in [
        "never classified\nb\nground\n\nd\ne\nf\nbuilding\n",
        "# ASPRS\n0 never classified\n6 building\n2 ground",
        "\u{feff}id;name;color\r\n0;\"never classified\";red\r\n2;ground;red\r\n6;building;red\r\n;;\r\n",
        "labels:\n  0 : \"never classified\"\n  2: ground\n  6: 'building'\n",
        "{\n \"0\": \"never classified\",\n \"2\": \"ground\",\n \"6\": \"building\"\n}\n",
    ] {
        scratch.write("names.txt", text);
        assert!(legend(&scratch, "a.csv --class-names names.txt") == standard, "{text}");
    }
    scratch.write("names.txt", "2 lawn\n");
    assert!(legend(&scratch, "a.las --class-names names.txt") != standard);
}

#[test]
fn a_doubtful_list_of_names_is_refused() {
    let scratch = classified();
    for (text, words) in [
        ("", "no list"),
        ("0 road\ncar\n", "line 2"),
        ("1 road\n1 car\n", "again"),
        ("road,0\ncar,1\n", "several cells"),
        ("road\ncar\nbus\n2 wheeler\n", "line 1"),
    ] {
        scratch.write("names.txt", text);
        scratch.run("render a.csv --color classification --class-names names.txt").exits(1, &["names.txt", words]);
    }
}
