//! A pinhole camera.

use bytemuck::{Pod, Zeroable};
use nalgebra::{Matrix3, Matrix3x4};

use crate::error::{Error, Result, require_positive};

const MAX_IMAGE_SIDE: u32 = 16_384;

/// A pinhole camera that looks along its +z, with x to the right and y down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera(pub(crate) Pinhole);

/// A camera's numbers, laid out as `kernels/project.cu` reads them.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Pinhole {
    pub pose: [[f64; 4]; 3],
    pub focal: [f64; 2],
    pub center: [f64; 2],
    pub size: [u32; 2],
}

impl Pinhole {
    /// fx, fy, cx and cy, as the occlusion filter takes them.
    pub fn intrinsics(&self) -> [f32; 4] {
        [self.focal[0], self.focal[1], self.center[0], self.center[1]].map(|number| number as f32)
    }
}

impl Camera {
    /// A camera in the cloud's own frame, from its width and height and `[fx, fy, cx, cy]`, all in pixels.
    pub fn new(size: [u32; 2], [fx, fy, cx, cy]: [f64; 4]) -> Result<Self> {
        require_image_size(size)?;
        require_positive("focal length fx", fx)?;
        require_positive("focal length fy", fy)?;
        if !(cx.is_finite() && cy.is_finite()) {
            return Err(Error::usage(format_args!("the principal point is {cx}, {cy}"), "give finite numbers"));
        }
        let pose = Matrix3x4::identity().transpose().into();
        Ok(Self(Pinhole { pose, focal: [fx, fy], center: [cx, cy], size }))
    }

    /// Places the camera. `pose` holds the rows of the matrix that takes a point from the cloud's frame to the camera's.
    pub fn with_pose(self, pose: [[f64; 4]; 4]) -> Result<Self> {
        require_pose(pose)?;
        let [x, y, z, _] = pose;
        Ok(Self(Pinhole { pose: [x, y, z], ..self.0 }))
    }

    /// Splits a matrix that takes a point to `depth * (u, v, 1)`, given the intrinsics that it was made with.
    pub(crate) fn with_projection(self, projection: Matrix3x4<f64>) -> Result<Self> {
        let Pinhole { focal, center, .. } = self.0;
        let depth = std::array::from_fn(|column| projection[(2, column)]);
        let across =
            |axis: usize| std::array::from_fn(|i| (projection[(axis, i)] - center[axis] * depth[i]) / focal[axis]);
        self.with_pose([across(0), across(1), depth, [0.0, 0.0, 0.0, 1.0]])
    }

    /// The camera whose points land on pixel `round(u), round(v)` of this one, with halves going up.
    pub(crate) fn rounding(self) -> Self {
        Self(Pinhole { center: self.0.center.map(|pixels| pixels + 0.5), ..self.0 })
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.0.size
    }

    /// The column u, row v and depth of a point in the cloud's frame. It lies in pixel `floor(u), floor(v)`.
    #[inline(always)]
    pub fn project(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let Pinhole { pose, focal, center, .. } = &self.0;
        let seen = |axis: usize| ((pose[axis][0] * x + pose[axis][1] * y) + pose[axis][2] * z) + pose[axis][3];
        let depth = seen(2);
        [focal[0] * seen(0) / depth + center[0], focal[1] * seen(1) / depth + center[1], depth]
    }
}

/// Refuses a width or a height of zero or above 16,384.
pub fn require_image_size([width, height]: [u32; 2]) -> Result<()> {
    if [width, height].iter().all(|side| (1..=MAX_IMAGE_SIDE).contains(side)) {
        return Ok(());
    }
    Err(Error::usage(
        format_args!("the size is {width}x{height}"),
        format_args!("give sides of 1 to {MAX_IMAGE_SIDE} pixels"),
    ))
}

/// Refuses a matrix that is not finite, is projective or is singular.
pub fn require_pose(pose: [[f64; 4]; 4]) -> Result<()> {
    let [.., last] = pose;
    if !pose.as_flattened().iter().all(|number| number.is_finite()) {
        return Err(Error::input("the pose holds a number that is not finite", "correct it"));
    }
    if last.iter().zip([0.0, 0.0, 0.0, 1.0]).any(|(number, expected)| (number - expected).abs() > 1e-6) {
        let cause = format!("the pose's last row is {last:?}, not [0, 0, 0, 1]");
        return Err(Error::input(cause, "if that is the translation, transpose the matrix"));
    }
    let linear = Matrix3::from_fn(|row, column| pose[row][column]);
    // Rounding keeps the determinant of a singular matrix a little off zero.
    if linear.determinant().abs() <= 1e-14 * linear.row_iter().map(|row| row.norm()).product::<f64>() {
        return Err(Error::input("the pose flattens space", "give a rotation and a translation"));
    }
    Ok(())
}
