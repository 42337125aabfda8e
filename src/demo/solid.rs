//! The solids that scenes are built from, and ways to turn them into points and meshes.

use std::f64::consts::{PI, SQRT_2, TAU};

use nalgebra::{Matrix3, Vector3};

use super::Noise;

pub type Vector = Vector3<f64>;

/// A form that fills the cube from -1 to 1.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Block,
    Ball,
    /// A cylinder along z.
    Post,
}

/// A form, stretched, turned and placed. `tag` is whatever its scene wants to know about its points.
#[derive(Clone, Copy)]
pub struct Solid<T> {
    form: Form,
    center: Vector,
    half: Vector,
    rotation: Matrix3<f64>,
    /// A sphere around it, with a margin, which spares most tests their arithmetic.
    sphere: ([f64; 3], f64),
    pub tag: T,
}

impl<T: Copy> Solid<T> {
    pub fn new(form: Form, center: [f64; 3], size: [f64; 3], tag: T) -> Self {
        let half = Vector::from(size) / 2.0;
        let sphere = (center, half.norm() + 0.01);
        Self { form, center: center.into(), half, rotation: Matrix3::identity(), sphere, tag }
    }

    /// Turned about an axis through its own center.
    pub fn turned(self, axis: usize, radians: f64) -> Self {
        Self { rotation: rotation(axis, radians) * self.rotation, ..self }
    }

    /// Turned about the z axis of the scene, and then moved: for placing the parts of one thing together.
    pub fn placed(self, at: [f64; 3], heading: f64) -> Self {
        let center = rotation(2, heading) * self.center + Vector::from(at);
        Self { center, sphere: (center.into(), self.sphere.1), ..self.turned(2, heading) }
    }

    /// Whether `point` is inside, or within a few millimeters.
    pub fn buries(&self, point: Vector) -> bool {
        let ([x, y, z], radius) = self.sphere;
        if (point.x - x).abs().max((point.y - y).abs()).max((point.z - z).abs()) > radius {
            return false;
        }
        let unit = self.rotation.tr_mul(&(point - self.center)).component_div(&self.half.add_scalar(0.002));
        match self.form {
            Form::Block => unit.amax() < 1.0,
            Form::Ball => unit.norm() < 1.0,
            Form::Post => unit.xy().norm() < 1.0 && unit.z.abs() < 1.0,
        }
    }

    /// Points spread evenly over the surface, about `density` to a unit of area.
    pub fn surface(&self, density: f64, noise: &mut Noise) -> Vec<Vector> {
        let mut points = Vec::new();
        let mut cover = |area: f64, patch: &dyn Fn(f64, f64) -> (Vector, Vector)| {
            // Stretching thins the points unevenly, so they are made for the most stretched place and thinned elsewhere.
            let stretch = |normal: Vector| normal.component_div(&self.half).norm() * self.half.product();
            let most = (0..64).map(|index| stretch(spread(index, patch).1)).fold(0.0, f64::max);
            for (place, normal) in (0..(area * most * density).round() as u32).map(|index| spread(index, patch)) {
                if noise.unit() * most <= stretch(normal) {
                    points.push(self.rotation * place.component_mul(&self.half) + self.center);
                }
            }
        };
        let around = |turns: f64| Vector::new(libm::cos(TAU * turns), libm::sin(TAU * turns), 0.0);
        match self.form {
            Form::Block => {
                for (axis, side) in (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
                    let [normal, across, along] = [0, 1, 2].map(|next| Vector::ith((axis + next) % 3, 1.0));
                    cover(4.0, &|u, v| (normal * side + across * (2.0 * u - 1.0) + along * (2.0 * v - 1.0), normal));
                }
            }
            Form::Ball => cover(2.0 * TAU, &|u, v| {
                let place = around(u) * (4.0 * v * (1.0 - v)).sqrt() + Vector::z() * (2.0 * v - 1.0);
                (place, place)
            }),
            Form::Post => {
                cover(2.0 * TAU, &|u, v| (around(u) + Vector::z() * (2.0 * v - 1.0), around(u)));
                for end in [-Vector::z(), Vector::z()] {
                    cover(PI, &|u, v| (around(u) * v.sqrt() + end, end));
                }
            }
        }
        points
    }

    /// Appends its polygons, whose corners run counterclockwise as seen from outside.
    pub fn add_to_mesh(&self, vertices: &mut Vec<Vector>, faces: &mut Vec<Vec<usize>>) {
        // Every form is a stack of regular polygons, each given by its radius and its height.
        let parallel = |step: u8| libm::sincos(PI * (1.0 - f64::from(step) / 12.0));
        let (sides, rings) = match self.form {
            Form::Block => (4, vec![(SQRT_2, -1.0), (SQRT_2, 1.0)]),
            Form::Post => (16, vec![(1.0, -1.0), (1.0, 1.0)]),
            Form::Ball => (16, (1..12).map(parallel).collect()),
        };
        let first = vertices.len();
        let corner = |ring: usize, side: usize| first + ring * sides + side % sides;
        for (ring, &(radius, z)) in rings.iter().enumerate() {
            for side in 0..sides {
                let (sin, cos) = libm::sincos(TAU * (side as f64 + 0.5) / sides as f64);
                let place = Vector::new(radius * cos, radius * sin, z);
                vertices.push(self.rotation * place.component_mul(&self.half) + self.center);
                if let Some(below) = ring.checked_sub(1) {
                    let corners = [(below, side), (below, side + 1), (ring, side + 1), (ring, side)];
                    faces.push(corners.map(|(ring, side)| corner(ring, side)).into());
                }
            }
        }
        faces.push((0..sides).rev().map(|side| corner(0, side)).collect());
        faces.push((0..sides).map(|side| corner(rings.len() - 1, side)).collect());
    }

    /// How far a ray from zero goes along `direction`, a unit vector, before it enters.
    pub fn hit(&self, direction: Vector) -> Option<f64> {
        let ([x, y, z], radius) = self.sphere;
        let along = (x * direction.x + y * direction.y + z * direction.z).max(0.0);
        if x * x + y * y + z * z - along * along > radius * radius {
            return None;
        }
        let [from, step] =
            [-self.center, direction].map(|world| self.rotation.tr_mul(&world).component_div(&self.half));
        let within_slab = |axis: usize| {
            let [a, b] = [-1.0, 1.0].map(|face| (face - from[axis]) / step[axis]);
            [a.min(b), a.max(b)]
        };
        let within_round = |axes: Vector| {
            let [from, step] = [from, step].map(|vector| vector.component_mul(&axes));
            let middle = -from.dot(&step) / step.norm_squared();
            let half_squared = (1.0 - (from + step * middle).norm_squared()) / step.norm_squared();
            (half_squared >= 0.0).then(|| [middle - half_squared.sqrt(), middle + half_squared.sqrt()])
        };
        let both = |a: [f64; 2], b: [f64; 2]| [a[0].max(b[0]), a[1].min(b[1])];
        let [enters, leaves] = match self.form {
            Form::Block => both(both(within_slab(0), within_slab(1)), within_slab(2)),
            Form::Ball => within_round(Vector::repeat(1.0))?,
            Form::Post => both(within_round(Vector::new(1.0, 1.0, 0.0))?, within_slab(2)),
        };
        (0.0 < enters && enters <= leaves).then_some(enters)
    }
}

/// The points on the outside of `solids`, each with the tag of its solid.
pub fn skin<T: Copy>(solids: &[Solid<T>], density: impl Fn(T) -> f64, noise: &mut Noise) -> Vec<(Vector, T)> {
    let mut points = Vec::new();
    for (index, solid) in solids.iter().enumerate() {
        let others = || solids[..index].iter().chain(&solids[index + 1..]);
        let surface = solid.surface(density(solid.tag), noise).into_iter();
        points.extend(
            surface.filter(|&point| !others().any(|other| other.buries(point))).map(|point| (point, solid.tag)),
        );
    }
    points
}

/// `patch` at one point of a sequence that fills the unit square evenly however early it stops.
fn spread(index: u32, patch: &dyn Fn(f64, f64) -> (Vector, Vector)) -> (Vector, Vector) {
    let [u, v] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2].map(|step| (0.5 + step * f64::from(index)).fract());
    patch(u, v)
}

fn rotation(axis: usize, radians: f64) -> Matrix3<f64> {
    let ((sin, cos), a, b) = (libm::sincos(radians), (axis + 1) % 3, (axis + 2) % 3);
    let mut matrix = Matrix3::identity();
    [matrix[(a, a)], matrix[(a, b)], matrix[(b, a)], matrix[(b, b)]] = [cos, -sin, sin, cos];
    matrix
}
