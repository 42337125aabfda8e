//! Affine maps of a cloud, computed in `f64`.

use std::sync::Arc;

use nalgebra::{Matrix3, Quaternion, Rotation3, UnitQuaternion, Vector3};
use rayon::prelude::*;

use super::coordinate_fields;
use crate::cloud::{Cloud, Field, LasMetadata, Scalar};
use crate::error::{Error, Result};
use crate::geom::{OrientedBox, angle, require_pose};
use crate::io::numeric::collect;
use crate::memory;

/// Takes a point p to `linear * p + shift`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    linear: Matrix3<f64>,
    shift: Vector3<f64>,
}

/// A standard place and size for a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    /// The centroid at zero, and the farthest point at 1.
    Sphere,
    /// The bounding box centered, with a longest side of 1.
    Cube,
}

impl Transform {
    pub fn identity() -> Self {
        Self::scaling(1.0)
    }

    /// From the rows of a matrix. Refuses one that is singular or projective.
    pub fn from_pose(pose: [[f64; 4]; 4]) -> Result<Self> {
        require_pose(pose)?;
        Ok(Self {
            linear: Matrix3::from_fn(|row, column| pose[row][column]),
            shift: Vector3::from_fn(|row, _| pose[row][3]),
        })
    }

    pub fn scaling(factor: f64) -> Self {
        Self { linear: Matrix3::from_diagonal_element(factor), shift: Vector3::zeros() }
    }

    /// About the fixed x, then y, then z. Right angles are exact.
    pub fn rotation(degrees: [f64; 3]) -> Self {
        (0..3).map(|axis| Self::turn(axis, (degrees[axis] % 360.0).to_radians())).fold(Self::identity(), Self::then)
    }

    /// Into the frame of `shape`: its center at zero, and its heading along x.
    pub fn into_box(shape: &OrientedBox) -> Self {
        Self::translation(shape.center.map(|coordinate| -coordinate)).then(Self::turn(2, -shape.heading))
    }

    fn turn(axis: usize, radians: f64) -> Self {
        let (sin, cos) = angle::sin_cos(radians);
        let (a, b, mut turn) = ((axis + 1) % 3, (axis + 2) % 3, Self::identity());
        for (place, number) in [((a, a), cos), ((a, b), -sin), ((b, a), sin), ((b, b), cos)] {
            turn.linear[place] = number;
        }
        turn
    }

    pub fn translation(shift: [f64; 3]) -> Self {
        Self { shift: shift.into(), ..Self::identity() }
    }

    /// This transform, followed by `next`.
    pub fn then(self, next: Self) -> Self {
        Self { linear: next.linear * self.linear, shift: next.point(self.shift.into()) }
    }

    pub fn inverse(self) -> Result<Self> {
        let linear = self.linear.try_inverse().ok_or_else(out_of_range)?;
        Ok(Self { linear, shift: -(linear * self.shift) })
    }

    /// This transform, followed by the one that normalizes what it makes of the finite points of `cloud`.
    pub fn then_normalize(self, cloud: &Cloud, normalization: Normalization) -> Result<Self> {
        let points = || (0..cloud.len()).filter(|&row| cloud.is_finite(row)).map(|row| self.point(cloud.point(row)));
        let no_size =
            || Error::input("has no size to normalize", "use a cloud with finite points in two places or more");
        let first = points().next().ok_or_else(no_size)?;
        let (center, size) = match normalization {
            Normalization::Sphere => {
                // Offsets keep the digits that a sum of map coordinates would lose.
                let add = |(sum, count): (Vector3<f64>, f64), point: Vector3<f64>| (sum + (point - first), count + 1.0);
                let (sum, count) = points().fold((Vector3::zeros(), 0.0), add);
                let center = first + sum / count;
                (center, points().map(|point| (point - center).norm_squared()).fold(0.0, f64::max).sqrt())
            }
            Normalization::Cube => {
                let (min, max) = points().fold((first, first), |(min, max), point| (min.inf(&point), max.sup(&point)));
                ((min + max) / 2.0, (max - min).max())
            }
        };
        match size {
            0.0 => Err(no_size()),
            _ if !size.is_normal() => Err(out_of_range()),
            _ => Ok(self.then(Self::translation((-center).into())).then(Self::scaling(1.0 / size))),
        }
    }

    /// The rows of the 4x4 matrix.
    pub fn matrix(&self) -> [[f64; 4]; 4] {
        // Adding zero spares the reader a -0.
        let row = |i| [self.linear[(i, 0)], self.linear[(i, 1)], self.linear[(i, 2)], self.shift[i]].map(|n| n + 0.0);
        [row(0), row(1), row(2), [0.0, 0.0, 0.0, 1.0]]
    }

    /// Moves the finite points and the viewpoint, and turns the normals. After an error, `cloud` is as it was.
    pub fn apply(&self, cloud: &mut Cloud) -> Result<()> {
        memory::require(cloud.len() as u128 * 36, "the moved points", "split the cloud into tiles")?;
        let moved = |axis: usize| {
            let rows = (0..cloud.len()).into_par_iter().with_min_len(1 << 14).map(|row| cloud.point(row));
            let is_finite = |point: [f64; 3]| point.iter().all(|coordinate| coordinate.is_finite());
            rows.map(|point| if is_finite(point) { self.point(point)[axis] } else { point[axis] }).collect::<Vec<_>>()
        };
        let columns = [0, 1, 2].map(moved);
        let overflows = |row: usize| columns.iter().any(|column| !column[row].is_finite()) && cloud.is_finite(row);
        if !self.linear.determinant().is_normal() || (0..cloud.len()).any(overflows) {
            return Err(out_of_range());
        }
        let mut fields = Vec::from(coordinate_fields(cloud.coordinates(), columns));
        if !self.keeps_directions() {
            fields.extend(self.turned_normals(cloud)?);
        }
        fields.into_iter().try_for_each(|field| cloud.set_field(field))?;
        let metadata = &mut cloud.metadata;
        metadata.viewpoint = metadata.viewpoint.map(|viewpoint| self.viewpoint(viewpoint));
        metadata.las.iter_mut().for_each(|las| self.move_grid(Arc::make_mut(las)));
        Ok(())
    }

    fn point(&self, point: [f64; 3]) -> Vector3<f64> {
        self.linear * Vector3::from(point) + self.shift
    }

    fn keeps_directions(&self) -> bool {
        self.linear[0] > 0.0 && self.linear == Matrix3::from_diagonal_element(self.linear[0])
    }

    /// The factor on lengths, in the mean. It is negative for a mirror.
    fn scale(&self) -> f64 {
        libm::cbrt(self.linear.determinant())
    }

    /// Normals go by the inverse transpose, which keeps them upright on a sheared surface, and keep their lengths.
    fn turned_normals(&self, cloud: &Cloud) -> Result<Vec<Field>> {
        let matrix = self.inverse()?.linear.transpose();
        let turn = |normal: Vector3<f64>| {
            let turned = matrix * normal;
            let factor = normal.norm() / turned.norm();
            if factor.is_finite() { (turned * factor).add_scalar(0.0) } else { normal }
        };
        let like = |field: &Field, number: &dyn Fn(usize) -> f64| {
            let scalar = Some(field.values.scalar()).filter(|scalar| scalar.is_float()).unwrap_or(Scalar::F32);
            Field::with_count(&field.name, field.count, collect(scalar, field.values.len(), number))
        };
        let mut fields = Vec::new();
        if let Some(parts) = cloud.normals() {
            let at = |row| turn(parts.map(|part| part.values.f64_at(row)).into());
            fields.extend((0..3).map(|axis| like(parts[axis], &|row| at(row)[axis])));
        }
        for field in cloud.attributes().filter(|field| field.count == 3 && field.is_normal()) {
            let at = |row: usize| turn(Vector3::from_fn(|axis, _| field.values.f64_at(3 * row + axis)));
            fields.push(like(field, &|index| at(index / 3)[index % 3]));
        }
        Ok(fields)
    }

    fn viewpoint(&self, [x, y, z, w, i, j, k]: [f64; 7]) -> [f64; 7] {
        let turn = UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(self.linear / self.scale()));
        let (at, facing) = (self.point([x, y, z]), turn.normalize() * Quaternion::new(w, i, j, k));
        [at.x, at.y, at.z, facing.w, facing.i, facing.j, facing.k]
    }

    /// A LAS grid moves and shrinks with its points, so that only a rotation rounds them.
    fn move_grid(&self, las: &mut LasMetadata) {
        las.offset = self.point(las.offset).into();
        las.scale = if self.keeps_directions() {
            las.scale.map(|step| step * self.linear[0])
        } else {
            let finest = las.scale.into_iter().fold(f64::INFINITY, f64::min);
            [finest * libm::exp10(libm::log10(self.scale().abs()).round()); 3]
        };
    }
}

fn out_of_range() -> Error {
    Error::input("the transform takes numbers beyond double precision", "use a scale nearer to 1")
}
