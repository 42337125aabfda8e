//! KITTI label and result files, whose boxes stand in the rectified camera's frame.

use std::f64::consts::FRAC_PI_2;

use nalgebra::{Matrix4, Vector4};

use super::columns::{BoxColumns, Name};

const NAMES: [&str; 16] = [
    "type",
    "truncated",
    "occluded",
    "alpha",
    "bbox_left",
    "bbox_top",
    "bbox_right",
    "bbox_bottom",
    "height",
    "width",
    "length",
    "x",
    "y",
    "z",
    "rotation_y",
    "score",
];
const ROTATION: usize = 14;
/// What the tracking set puts before those.
const TRACKING_NAMES: [&str; 2] = ["frame", "track_id"];

/// The places of what an [`Appearance`] is made of, after the type: truncated, occluded, top and bottom.
pub const APPEARANCE: [usize; 4] = [1, 2, 5, 7];

/// From a camera's axes (right, down, forward) to a lidar's (forward, left, up).
pub const CAMERA_AXES: Matrix4<f64> =
    Matrix4::new(0.0, 0.0, 1.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0);

/// How well an object shows in the camera's image, from which its difficulty follows.
#[derive(Clone, Copy, Debug)]
pub struct Appearance {
    /// The share that is outside the image.
    pub truncation: f64,
    /// From 0, fully visible, to 3, unknown.
    pub occlusion: f64,
    /// In pixels.
    pub height: f64,
}

/// Labels have 15 columns, and results add a score.
pub fn has_width(width: usize) -> bool {
    matches!(width, 15 | 16)
}

/// Whether a header is that of a KITTI file which has been through a spreadsheet.
pub fn is_header(names: &[String]) -> bool {
    has_width(names.len()) && ["rotationy", "roty", "ry"].contains(&Name::of(&names[ROTATION]).word.as_str())
}

/// The columns of a label or a result, whichever is nearer to `width`.
pub fn columns(width: usize) -> BoxColumns {
    let width = width.clamp(NAMES.len() - 1, NAMES.len());
    let names = NAMES[..width].iter().map(|&name| name.to_owned()).collect();
    let score = (width == NAMES.len()).then_some(width - 1);
    BoxColumns { names, shape: [11, 12, 13, 10, 9, 8, ROTATION], score, label: Some(0), degrees: false }
}

/// The columns of the tracking set's labels or results, if a row of `width` cells has its only word where they do.
pub fn tracking_columns(width: usize, first_word: Option<usize>) -> Option<BoxColumns> {
    const SHIFT: usize = TRACKING_NAMES.len();
    let own = columns(width.checked_sub(SHIFT).filter(|&own| has_width(own) && first_word == Some(SHIFT))?);
    Some(BoxColumns {
        names: TRACKING_NAMES.map(str::to_owned).into_iter().chain(own.names).collect(),
        shape: own.shape.map(|place| place + SHIFT),
        score: own.score.map(|place| place + SHIFT),
        label: Some(SHIFT),
        degrees: false,
    })
}

/// From the middle of the bottom face and a turn about the camera's y, which points down, as OpenPCDet converts them.
pub fn to_lidar([x, y, z, length, width, height, rotation]: [f64; 7], camera_to_lidar: &Matrix4<f64>) -> [f64; 7] {
    let bottom = camera_to_lidar * Vector4::new(x, y, z, 1.0);
    [bottom.x, bottom.y, bottom.z + height / 2.0, length, width, height, -rotation - FRAC_PI_2]
}
