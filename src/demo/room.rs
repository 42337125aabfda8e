//! A living room of 5 by 4 by 2.5 meters, with colors and labels.

use std::f64::consts::{FRAC_PI_2, PI};

use super::solid::Form::{self, Ball, Block, Post};
use super::solid::{Solid, Vector, skin};
use super::{Noise, cloud_of};
use crate::cloud::{Cloud, Field};
use crate::error::Result;

/// From the cloud to a camera in the near right corner that looks at the sofa.
pub const POSE: &str = "0.8 0.6 0 -3.72\n0 0 -1 1.2\n-0.6 0.8 0 2.54\n0 0 0 1\n";

const SIZE: [f64; 3] = [5.0, 4.0, 2.5];
const WOOD: [u8; 3] = [150, 104, 64];
const DARK_WOOD: [u8; 3] = [104, 70, 46];

/// The values of the `label` field.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Floor,
    Wall,
    Ceiling,
    Sofa,
    Table,
    Chair,
    Shelf,
    Plant,
    Lamp,
}

type Part = Solid<(Label, [u8; 3])>;

pub fn room() -> Result<Cloud> {
    let mut noise = Noise::seeded(1);
    let furniture = furniture(&mut noise);
    let mut points = skin(&furniture, |_| 850.0, &mut noise);
    let shell = Solid::new(Block, SIZE.map(|side| side / 2.0), SIZE, ());
    // A scan is densest where people look. The sides that a picture cuts away get the first, sparser part of the points.
    let sparse = shell.surface(150.0, &mut noise).into_iter().filter(|point| is_cut_away(*point));
    let dense = shell.surface(700.0, &mut noise).into_iter().filter(|point| !is_cut_away(*point));
    let bare = dense.chain(sparse).filter(|&point| !furniture.iter().any(|part| part.buries(point)));
    points.extend(bare.map(|point| (point, finish(point))));

    let places: Vec<Vector> = points.iter().map(|(point, _)| point + noise.vector() * 0.002).collect();
    let tints: Vec<f64> = points.iter().map(|_| 1.0 + 0.025 * noise.bell()).collect();
    let mut cloud = cloud_of(&places)?;
    for (channel, name) in ["red", "green", "blue"].into_iter().enumerate() {
        let values = points.iter().zip(&tints).map(|((_, (_, color)), tint)| (f64::from(color[channel]) * tint) as u8);
        cloud.set_field(Field::new(name, values.collect::<Vec<_>>()))?;
    }
    cloud.set_field(Field::new("label", points.iter().map(|(_, (label, _))| *label as u8).collect::<Vec<_>>()))?;
    Ok(cloud)
}

/// Pieces of furniture by themselves, under the names of their classes.
pub fn shapes() -> [(&'static str, Vec<Solid<impl Copy>>); 4] {
    [("chair", chair()), ("lamp", lamp()), ("sofa", sofa()), ("table", table([1.1, 0.55, 0.4]))]
}

fn is_cut_away(point: Vector) -> bool {
    point.x == SIZE[0] || point.y == 0.0 || point.z == SIZE[2]
}

/// The label and color of a place on the floor, the walls or the ceiling.
fn finish(point: Vector) -> (Label, [u8; 3]) {
    let [x, y, z] = point.into();
    // How far inside a rectangle a place is; negative outside.
    let inset = |a: f64, b: f64, [middle_a, middle_b, half_a, half_b]: [f64; 4]| {
        (half_a - (a - middle_a).abs()).min(half_b - (b - middle_b).abs())
    };
    if z == 0.0 {
        let color = match inset(x, y, [2.0, 2.2, 1.15, 0.8]) {
            0.0..0.12 | 0.24..0.32 => [226, 208, 172],
            0.12.. => [176, 66, 56],
            _ => [[200, 160, 112], [186, 146, 100], [208, 170, 124]][(y / 0.22) as usize % 3],
        };
        return (Label::Floor, color);
    }
    if z == SIZE[2] {
        return (Label::Ceiling, [240, 240, 236]);
    }
    let window = if y == SIZE[1] { inset(x, z, [4.0, 1.45, 0.6, 0.5]) } else { -1.0 };
    let painting = if y == SIZE[1] { inset(x, z, [2.0, 1.55, 0.6, 0.35]) } else { -1.0 };
    let door = if x == 0.0 { inset(y, z, [0.8, 0.0, 0.45, 2.0]) } else { -1.0 };
    let color = match () {
        () if window > 0.06 && (x - 4.0).abs() > 0.03 => [140, 196, 240],
        () if window > 0.0 => [252, 252, 252],
        () if painting > 0.05 && z < 1.45 + 0.1 * libm::sin(6.0 * x) => [64, 124, 92],
        () if painting > 0.05 => [244, 176, 92],
        () if painting > 0.0 || (0.0..0.07).contains(&door) => DARK_WOOD,
        () if door > 0.0 => WOOD,
        () if x == 0.0 => [168, 190, 176],
        () => [226, 220, 206],
    };
    (Label::Wall, color)
}

fn furniture(noise: &mut Noise) -> Vec<Part> {
    let things = [
        (sofa(), [2.0, 3.5], 0.0),
        (table([1.1, 0.55, 0.4]), [2.0, 2.2], 0.0),
        (table([0.8, 1.2, 0.74]), [4.1, 1.7], 0.0),
        (chair(), [3.5, 1.7], FRAC_PI_2),
        (chair(), [4.1, 2.6], 0.15),
        (chair(), [4.0, 0.7], PI - 0.4),
        (shelf(noise), [0.17, 2.3], FRAC_PI_2),
        (plant(), [3.55, 3.55], 0.0),
        (lamp(), [0.5, 3.55], 0.0),
    ];
    let place = |(parts, [x, y], heading): (Vec<Part>, [f64; 2], f64)| {
        parts.into_iter().map(move |part| part.placed([x, y, 0.0], heading))
    };
    things.into_iter().flat_map(place).collect()
}

/// A part whose underside is at the height `z`. Things are built around zero, with their backs toward +y.
fn part(label: Label, form: Form, [x, y, z]: [f64; 3], size: [f64; 3], color: [u8; 3]) -> Part {
    Solid::new(form, [x, y, z + size[2] / 2.0], size, (label, color))
}

fn legs(label: Label, [length, width, height]: [f64; 3]) -> Vec<Part> {
    let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
    let feet = corners.map(|[x, y]| [x * (length / 2.0 - 0.04), y * (width / 2.0 - 0.04), 0.0]);
    feet.map(|foot| part(label, Post, foot, [0.05, 0.05, height], DARK_WOOD)).into()
}

fn sofa() -> Vec<Part> {
    let (frame, cushion) = ([52, 92, 148], [72, 118, 178]);
    let mut parts = vec![
        part(Label::Sofa, Block, [0.0; 3], [1.8, 0.9, 0.3], frame),
        part(Label::Sofa, Block, [0.0, 0.38, 0.0], [1.82, 0.24, 0.88], frame),
    ];
    for (side, pillow) in [(-1.0, [240, 188, 68]), (1.0, [232, 232, 224])] {
        parts.push(part(Label::Sofa, Block, [side, 0.02, 0.0], [0.22, 0.96, 0.62], frame));
        parts.push(part(Label::Sofa, Block, [side * 0.45, -0.1, 0.3], [0.84, 0.72, 0.14], cushion));
        parts.push(part(Label::Sofa, Ball, [side * 0.62, 0.16, 0.42], [0.44, 0.2, 0.4], pillow).turned(2, -0.4 * side));
    }
    parts
}

fn table(size @ [length, width, height]: [f64; 3]) -> Vec<Part> {
    let top = part(Label::Table, Block, [0.0, 0.0, height - 0.03], [length, width, 0.04], WOOD);
    let bowl = part(Label::Table, Post, [0.0, 0.0, height], [0.24, 0.24, 0.07], [236, 236, 230]);
    [legs(Label::Table, size), vec![top, bowl]].concat()
}

fn chair() -> Vec<Part> {
    let seat = part(Label::Chair, Block, [0.0, 0.0, 0.43], [0.44, 0.44, 0.04], [224, 124, 52]);
    let back = part(Label::Chair, Block, [0.0, 0.21, 0.45], [0.44, 0.04, 0.46], [224, 124, 52]);
    [legs(Label::Chair, [0.44; 3]), vec![seat, back]].concat()
}

fn shelf(noise: &mut Noise) -> Vec<Part> {
    const COVERS: [[u8; 3]; 5] = [[196, 64, 60], [56, 112, 172], [236, 200, 92], [72, 140, 100], [232, 228, 216]];
    let mut parts = Vec::from([-0.6, 0.6].map(|x| part(Label::Shelf, Block, [x, 0.0, 0.0], [0.04, 0.34, 1.72], WOOD)));
    parts.push(part(Label::Shelf, Block, [0.0, 0.16, 0.0], [1.2, 0.03, 1.7], DARK_WOOD));
    for level in [0.0, 0.42, 0.84, 1.26, 1.68] {
        parts.push(part(Label::Shelf, Block, [0.0, 0.0, level], [1.2, 0.32, 0.04], WOOD));
        for x in (0..if level < 1.5 { 9 } else { 0 }).map(|book| 0.11 * f64::from(book) - 0.52) {
            let (height, cover) = (0.22 + 0.1 * noise.unit(), COVERS[(noise.unit() * 5.0) as usize]);
            parts.push(part(Label::Shelf, Block, [x, 0.01, level + 0.04], [0.11, 0.28, height], cover));
        }
    }
    parts
}

fn plant() -> Vec<Part> {
    let pot = part(Label::Plant, Post, [0.0; 3], [0.34, 0.34, 0.36], [188, 104, 72]);
    let leaves = (0..11).map(f64::from).map(|leaf| {
        let (lean, green) = (0.12 + 0.05 * leaf, [56, 116 + 5 * leaf as u8, 68]);
        let middle = [0.42 * libm::sin(lean), 0.0, 0.34 + 0.42 * libm::cos(lean)];
        Solid::new(Ball, middle, [0.03, 0.16, 0.9], (Label::Plant, green)).turned(1, lean).placed([0.0; 3], 2.4 * leaf)
    });
    leaves.chain([pot]).collect()
}

fn lamp() -> Vec<Part> {
    vec![
        part(Label::Lamp, Post, [0.0; 3], [0.3, 0.3, 0.04], [64, 64, 70]),
        part(Label::Lamp, Post, [0.0; 3], [0.04, 0.04, 1.4], [64, 64, 70]),
        part(Label::Lamp, Post, [0.0, 0.0, 1.36], [0.42, 0.42, 0.32], [255, 226, 150]),
    ]
}
