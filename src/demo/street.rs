//! Sweeps of a 64-beam lidar in a street, with its true boxes and what a detector might propose.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::fmt::Write;

use rayon::prelude::*;

use super::solid::Form::{Ball, Block, Post};
use super::solid::{Solid, Vector};
use super::{Noise, cloud_of};
use crate::cloud::{Cloud, Field};
use crate::error::Result;

/// In KITTI's layout: cameras of 1242x375 pixels that look along +x, from just ahead of the lidar.
pub const CALIBRATION: &str = "\
P0: 720 0 621 0 0 720 150 0 0 0 1 0
P1: 720 0 621 -388.8 0 720 150 0 0 0 1 0
P2: 720 0 621 43.2 0 720 150 0 0 0 1 0
P3: 720 0 621 -345.6 0 720 150 0 0 0 1 0
R0_rect: 1 0 0 0 1 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 -0.08 1 0 0 -0.27
";

const GROUND: f64 = -1.73;
const BEAMS: u32 = 64;
const STEPS: u32 = 800;
const REACH: f64 = 60.0;

/// Its tag is how much light it reflects.
type Part = Solid<f64>;

/// A lidar's x and y in the street, and its heading.
pub type Place = ([f64; 2], f64);
const START: Place = ([0.0; 2], 0.0);

/// The file that names the labels.
pub const CLASS_NAMES: &str =
    "1 outlier\n10 car\n18 truck\n30 person\n40 road\n48 sidewalk\n50 building\n70 vegetation\n71 trunk\n";

/// SemanticKITTI's numbers.
#[derive(Clone, Copy)]
enum Class {
    Outlier = 1,
    Car = 10,
    Truck = 18,
    Person = 30,
    Road = 40,
    Sidewalk = 48,
    Building = 50,
    Vegetation = 70,
    Trunk = 71,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Car,
    Truck,
    Pedestrian,
}

/// Each road user's kind, x, y and heading.
const TRAFFIC: [(Kind, f64, f64, f64); 10] = [
    (Kind::Car, 8.5, -3.6, 0.02),
    (Kind::Car, 14.5, 0.2, 0.0),
    (Kind::Car, 10.0, 5.6, 3.1),
    (Kind::Truck, 19.0, 5.2, 3.12),
    (Kind::Car, -0.5, 6.0, -3.1),
    (Kind::Car, -8.0, -0.4, 0.1),
    (Kind::Car, -9.5, 5.4, 2.6),
    (Kind::Car, -3.0, -6.5, 1.2),
    (Kind::Pedestrian, 8.0, 1.6, -1.5),
    (Kind::Pedestrian, 3.5, -6.0, 0.3),
];

impl Kind {
    fn class(self) -> Class {
        match self {
            Self::Car => Class::Car,
            Self::Truck => Class::Truck,
            Self::Pedestrian => Class::Person,
        }
    }

    fn size(self) -> [f64; 3] {
        match self {
            Self::Car => [4.3, 1.85, 1.55],
            Self::Truck => [7.0, 2.4, 2.9],
            Self::Pedestrian => [0.7, 0.7, 1.8],
        }
    }

    /// Standing on zero and facing +x.
    fn parts(self) -> Vec<Part> {
        let wheels = |along: f64, across: f64| {
            let hubs = [[along, across], [along, -across], [-along, across], [-along, -across]];
            hubs.map(|[x, y]| Solid::new(Post, [x, y, 0.33], [0.66, 0.66, 0.22], 0.05).turned(0, FRAC_PI_2))
        };
        match self {
            Self::Car => {
                let body = Solid::new(Block, [0.0, 0.0, 0.6], [4.2, 1.72, 0.66], 0.7);
                let cabin = Solid::new(Ball, [-0.3, 0.0, 0.9], [3.0, 1.7, 1.2], 0.3);
                [&[body, cabin], &wheels(1.35, 0.78)[..]].concat()
            }
            Self::Truck => {
                let load = Solid::new(Block, [-0.9, 0.0, 1.75], [5.1, 2.3, 2.2], 0.8);
                let cab = Solid::new(Block, [2.65, 0.0, 1.3], [1.6, 2.1, 1.8], 0.6);
                [&[load, cab], &wheels(2.4, 1.0)[..]].concat()
            }
            Self::Pedestrian => vec![
                Solid::new(Ball, [0.0, 0.0, 1.62], [0.22, 0.2, 0.26], 0.4),
                Solid::new(Ball, [0.0, 0.0, 1.15], [0.32, 0.56, 0.8], 0.5),
                Solid::new(Post, [0.1, 0.1, 0.45], [0.16, 0.16, 0.9], 0.3).turned(1, -0.2),
                Solid::new(Post, [-0.1, -0.1, 0.45], [0.16, 0.16, 0.9], 0.3).turned(1, 0.2),
            ],
        }
    }
}

/// The points in firing order, with `intensity`.
pub fn sweep() -> Result<Cloud> {
    Ok(scan(START, 0.0, &mut Noise::seeded(3))?.0)
}

/// A sweep from `place`, in the lidar's frame, and each point's class. A share of the beams, `dust`, end in midair.
pub fn scan(place: Place, dust: f64, noise: &mut Noise) -> Result<(Cloud, Vec<u16>)> {
    let ([x, y], heading) = place;
    let in_view = |part: Part| part.placed([-x, -y, GROUND], 0.0).placed([0.0; 3], -heading);
    let parts: Vec<_> = scenery().into_iter().map(|(class, part)| (class, in_view(part))).collect();
    let cast = |ray: u32| {
        // Beams are closest near the horizon, as in real sensors.
        let beam = f64::from(ray / STEPS) / f64::from(BEAMS - 1);
        let (rise, level) = libm::sincos((5.0 - 18.0 * beam - 10.0 * beam * beam).to_radians());
        let (sin, cos) = libm::sincos(TAU * f64::from(ray % STEPS) / f64::from(STEPS) - PI);
        let direction = Vector::new(level * cos, level * sin, rise);
        let hits = parts.iter().filter_map(|&(class, part)| Some((part.hit(direction)?, part.tag, class)));
        hits.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|hit| hit.0 < REACH).map(|hit| (direction, hit))
    };
    let returns: Vec<_> = (0..BEAMS * STEPS).into_par_iter().filter_map(cast).collect();
    let measure = |(direction, (mut range, reflectance, mut class)): (Vector, (f64, f64, Class))| {
        if dust > 0.0 && noise.unit() < dust {
            (range, class) = (range * (0.3 + 0.4 * noise.unit()), Class::Outlier);
        }
        let point = direction * (range + 0.012 * noise.bell());
        (point, (reflectance * (1.0 + 0.08 * noise.bell())) as f32, class as u16)
    };
    let (points, intensity, classes): (Vec<_>, Vec<_>, Vec<_>) = returns.into_iter().map(measure).collect();
    let mut cloud = cloud_of(&points)?;
    cloud.set_field(Field::new("intensity", intensity))?;
    Ok((cloud, classes))
}

/// The true boxes, as CSV.
pub fn boxes() -> String {
    let mut text = String::from("x,y,z,dx,dy,dz,heading,label\n");
    for (kind, shape) in traffic(START) {
        let _ = writeln!(text, "{},{kind:?}", cells(shape));
    }
    text
}

/// A dozen guesses at each true box, as CSV.
pub fn proposals() -> String {
    let (mut text, mut noise) = (String::from("x,y,z,dx,dy,dz,heading,score,label\n"), Noise::seeded(4));
    for (kind, shape) in (0..12).flat_map(|_| traffic(START)) {
        let (guess, score) = guess(shape, &mut noise);
        let _ = writeln!(text, "{},{score:.3},{kind:?}", cells(guess));
    }
    text
}

/// A detection of a box, and its score, which is lower for a worse one.
pub fn guess(mut shape @ [_, _, _, length, width, height, _]: [f64; 7], noise: &mut Noise) -> ([f64; 7], f64) {
    let error = 0.25 + 0.75 * noise.unit();
    let spreads = [0.07 * width, 0.07 * width, 0.03 * height, 0.05 * length, 0.04 * width, 0.03 * height, 0.08];
    shape.iter_mut().zip(spreads).for_each(|(number, spread)| *number += error * spread * noise.bell());
    (shape, 1.15 - 0.8 * error - 0.1 * noise.unit())
}

/// The true boxes, in the frame of a lidar at this place.
pub fn traffic(([own_x, own_y], own_heading): Place) -> impl Iterator<Item = (Kind, [f64; 7])> {
    let (sin, cos) = libm::sincos(own_heading);
    TRAFFIC.into_iter().map(move |(kind, x, y, heading)| {
        let ([length, width, height], x, y) = (kind.size(), x - own_x, y - own_y);
        // Clear of the road, so that a crop holds none of it.
        let z = GROUND + 0.03 + height / 2.0;
        (kind, [cos * x + sin * y, cos * y - sin * x, z, length, width, height, heading - own_heading])
    })
}

fn cells(numbers: [f64; 7]) -> String {
    numbers.map(|number| format!("{number:.3}")).join(",")
}

/// Everything, with the road at zero.
fn scenery() -> Vec<(Class, Part)> {
    let mut parts = vec![(Class::Road, Solid::new(Block, [0.0, 0.0, -0.5], [200.0, 200.0, 1.0], 0.15))];
    for (index, x) in (0..7).map(|index| (index, 15.0 * f64::from(index) - 44.0)) {
        let setback = f64::from(index * 2 % 3);
        parts.push((Class::Building, Solid::new(Block, [x, 17.0 + setback, 4.0], [12.5, 10.0, 8.0], 0.45)));
        if !(3..5).contains(&index) {
            parts.push((Class::Building, Solid::new(Block, [x + 3.0, -17.0 - setback, 3.0], [12.0, 10.0, 6.0], 0.35)));
        }
        for [x, y] in [[x + 4.0, 9.5], [x - 4.0, -10.0]] {
            parts.push((Class::Trunk, Solid::new(Post, [x, y, 1.0], [0.35, 0.35, 2.0], 0.25)));
            parts.push((Class::Vegetation, Solid::new(Ball, [x, y, 2.7], [2.8, 2.8, 2.4], 0.55)));
        }
    }
    parts.push((Class::Sidewalk, Solid::new(Block, [0.0, 10.0, 0.0], [120.0, 5.0, 0.3], 0.3)));
    for (kind, x, y, heading) in TRAFFIC {
        parts.extend(kind.parts().into_iter().map(|part| (kind.class(), part.placed([x, y, 0.0], heading))));
    }
    parts
}
