//! An airplane inside the unit sphere, as objects are in ShapeNet.

use std::f64::consts::FRAC_PI_2;

use super::solid::Form::{Ball, Post};
use super::solid::{Solid, skin};
use super::{Noise, cloud_of};
use crate::cloud::Cloud;
use crate::error::Result;

pub fn airplane() -> Result<Cloud> {
    let mut parts = vec![
        Solid::new(Ball, [0.0; 3], [1.9, 0.22, 0.23], ()),
        Solid::new(Ball, [-0.8, 0.0, 0.17], [0.2, 0.03, 0.46], ()).turned(1, -0.55),
    ];
    for side in [-1.0, 1.0] {
        let wing = Solid::new(Ball, [-0.02, 0.42 * side, 0.0], [0.25, 1.1, 0.04], ());
        parts.push(wing.turned(0, 0.08 * side).turned(2, 0.42 * side));
        parts.push(Solid::new(Ball, [-0.82, 0.15 * side, 0.03], [0.14, 0.44, 0.025], ()).turned(2, 0.5 * side));
        parts.push(Solid::new(Post, [0.2, 0.33 * side, -0.07], [0.11, 0.11, 0.24], ()).turned(1, FRAC_PI_2));
    }
    let points = skin(&parts, |()| 6000.0, &mut Noise::seeded(2));
    cloud_of(&points.into_iter().map(|(point, ())| point).collect::<Vec<_>>())
}
