//! The street's boxes as lines of KITTI's label and result files, for camera 2 of its calibration.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::Noise;
use super::street::{self, Kind, Place};

const IMAGE: [f64; 2] = [1242.0, 375.0];

/// The road users that the camera sees from `place`.
pub fn labels(place: Place) -> String {
    street::traffic(place).filter_map(|(kind, shape)| line(kind, shape)).map(|line| line + "\n").collect()
}

/// A detector's guess at most of them, and a car that is not there.
pub fn results(place: Place, noise: &mut Noise) -> String {
    let phantom = (Kind::Car, [22.0, -5.0, -0.9, 4.2, 1.8, 1.5, 0.1]);
    let guesses = street::traffic(place).chain([phantom]).filter_map(|(kind, shape)| {
        let (guess, score) = street::guess(shape, noise);
        line(kind, guess).filter(|_| score > 0.4).map(|line| format!("{line} {score:.3}\n"))
    });
    guesses.collect()
}

/// `None` unless the box's center is in the image.
fn line(kind: Kind, [x, y, z, length, width, height, heading]: [f64; 7]) -> Option<String> {
    let in_camera = |[x, y, z]: [f64; 3]| [-y, -z - 0.08, x - 0.27];
    let pixel = |[right, down, depth]: [f64; 3]| [621.0 + (720.0 * right + 43.2) / depth, 150.0 + 720.0 * down / depth];
    let center @ [right, down, depth] = in_camera([x, y, z]);
    if depth < length || !(0.0..IMAGE[0]).contains(&pixel(center)[0]) {
        return None;
    }
    let ((sin, cos), mut low, mut high) = (libm::sincos(heading), IMAGE, [0.0f64; 2]);
    for corner in 0..8 {
        let offset = |axis: u8, side: f64| side * (f64::from(corner >> axis & 1u8) - 0.5);
        let [along, across, up] = [offset(0, length), offset(1, width), offset(2, height)];
        let at = pixel(in_camera([x + cos * along - sin * across, y + sin * along + cos * across, z + up]));
        for axis in 0..2 {
            low[axis] = low[axis].min(at[axis].max(0.0));
            high[axis] = high[axis].max(at[axis].min(IMAGE[axis] - 1.0));
        }
    }
    let wrapped = |angle: f64| (angle + PI).rem_euclid(TAU) - PI;
    let rotation = wrapped(-heading - FRAC_PI_2);
    let alpha = wrapped(rotation - libm::atan2(right, depth));
    let numbers = [&[alpha][..], &low, &high, &[height, width, length, right, down + height / 2.0, depth, rotation]];
    Some(format!("{kind:?} 0.00 0{}", String::from_iter(numbers.concat().iter().map(|number| format!(" {number:.2}")))))
}
