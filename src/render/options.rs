//! What a caller may choose about a picture.

use super::palette::WHITE;
use super::picture::Rgb;
use crate::cloud::{Boxes, ClassNames};
use crate::error::{Error, Result};
use crate::evaluate::MinIou;
use crate::geom::require_image_size;

const MAX_POINT_SIZE: f32 = 100.0;

/// How [`render`](crate::render) draws a cloud. The default needs no change for most clouds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RenderOptions {
    /// Width and height in pixels, each from 1 to 16,384. The default is 1280 by 960.
    pub size: [u32; 2],
    /// Where the camera stands.
    pub view: View,
    /// The axis that points up. By default z, unless a perspective view finds that the cloud plainly has another.
    pub up: Option<Up>,
    /// How many times larger than the default framing to draw, from 0.01 to 1,000.
    pub zoom: f64,
    /// What the colors show.
    pub color: Coloring,
    /// The diameter of a point in pixels, up to 100. By default it follows the spacing of the points.
    pub point_size: Option<f32>,
    /// Red, green and blue. By default a gray that sets off the colors of the points.
    pub background: Option<Rgb>,
    /// Whether to remove the ceiling and the near walls. By default they are removed from what looks like a room.
    pub cutaway: Option<bool>,
    /// The first words of the caption, such as the file's name.
    pub title: String,
    /// Whether to draw the caption, the scale and the legend, where they fit. On by default.
    pub annotate: bool,
    /// The numbers at the two ends of the color bar. By default it spans the 1st to the 99th percentile.
    /// With a range, [`Coloring::Auto`] is height, and a category is shown as a number.
    pub color_range: Option<[f64; 2]>,
    /// The place to put in the middle of the picture, in the cloud's coordinates.
    pub center: Option<[f64; 3]>,
    /// Whether to leave the background transparent. Text then suits `background`, which is white by default.
    pub transparent: bool,
    /// True boxes, which are dashed. Beside other boxes, colors then tell correct, false and missed ones apart.
    pub truth: Option<Boxes>,
    /// The IoU from which a box matches a true one of its label: above 0 and up to 1.
    pub min_iou: MinIou,
    /// Whether that is the IoU of footprints, and not of volumes.
    pub bev: bool,
    /// Boxes with a lower score are left out.
    pub min_score: Option<f64>,
    /// Whether boxes get tags with their label and score, where those hide no box. On by default.
    pub tags: bool,
    /// Names for the values of a category, and for numeric labels of boxes. LAS classes have their own by default.
    pub class_names: ClassNames,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            size: [1280, 960],
            view: View::Iso,
            up: None,
            zoom: 1.0,
            color: Coloring::Auto,
            point_size: None,
            background: None,
            cutaway: None,
            title: String::new(),
            annotate: true,
            color_range: None,
            center: None,
            transparent: false,
            truth: None,
            min_iou: MinIou::default(),
            bev: false,
            min_score: None,
            tags: true,
            class_names: ClassNames::default(),
        }
    }
}

impl RenderOptions {
    /// What the picture will be seen on, unless that is left to the colors of the points.
    pub(super) fn paper(&self) -> Option<Rgb> {
        self.background.or(self.transparent.then_some(WHITE))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        require_image_size(self.size)?;
        if let Some(size) = self.point_size.filter(|&size| !(size > 0.0 && size <= MAX_POINT_SIZE)) {
            let hint = format!("give a diameter above 0 and up to {MAX_POINT_SIZE} pixels");
            return Err(Error::usage(format_args!("the point size is {size}"), hint));
        }
        if !(0.01..=1000.0).contains(&self.zoom) {
            return Err(Error::usage(format_args!("the zoom is {}", self.zoom), "give a factor from 0.01 to 1000"));
        }
        if let Some([low, high]) = self.color_range.filter(|[low, high]| !(high - low).is_normal()) {
            let cause = format_args!("the color range is {low} to {high}");
            return Err(Error::usage(cause, "give two different finite numbers"));
        }
        if let Some([x, y, z]) = self.center.filter(|center| !center.iter().all(|&at| (at as f32).is_finite())) {
            return Err(Error::usage(format_args!("the center is {x:e}, {y:e}, {z:e}"), "give a place near the cloud"));
        }
        if let Some(iou) = self.min_iou.out_of_range() {
            return Err(Error::usage(format_args!("the IoU is {iou}"), "give a number above 0 and up to 1"));
        }
        if self.min_score.is_some_and(f64::is_nan) {
            return Err(Error::usage("the least score is NaN", "give a number"));
        }
        match self.view.angles() {
            [azimuth, _] if !azimuth.is_finite() => {
                Err(Error::usage(format_args!("the azimuth is {azimuth}"), "give a finite number of degrees"))
            }
            [_, elevation] if !(-90.0..=90.0).contains(&elevation) => {
                Err(Error::usage(format_args!("the elevation is {elevation}"), "give -90 to 90 degrees"))
            }
            _ => Ok(()),
        }
    }
}

/// Where the camera stands. The axes named here are those of a cloud with z up.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum View {
    /// In perspective from above a corner: azimuth -60, elevation 32. With -y up, from nearly where a camera
    /// that took the cloud would be.
    Iso,
    /// Straight down, with x to the right and no perspective.
    Top,
    /// Along +y, with x to the right and no perspective.
    Front,
    /// Along -x, with y to the right and no perspective.
    Side,
    /// In perspective from a direction of your own.
    Orbit {
        /// Degrees counterclockwise from +x.
        azimuth: f64,
        /// Degrees above the horizon, from -90 to 90.
        elevation: f64,
    },
}

impl View {
    /// Azimuth and elevation in degrees.
    pub(crate) fn angles(self) -> [f64; 2] {
        match self {
            Self::Iso => [-60.0, 32.0],
            Self::Top => [-90.0, 90.0],
            Self::Front => [-90.0, 0.0],
            Self::Side => [0.0, 0.0],
            Self::Orbit { azimuth, elevation } => [azimuth, elevation],
        }
    }

    pub(super) fn has_perspective(self) -> bool {
        matches!(self, Self::Iso | Self::Orbit { .. })
    }
}

/// The direction in a cloud that points up in its picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Up {
    /// +x.
    X,
    /// +y, as in ShapeNet and most modeling programs.
    Y,
    /// +z, as in lidar sweeps and maps.
    Z,
    /// -x.
    MinusX,
    /// -y, as in the frame of a camera.
    MinusY,
    /// -z, as in north-east-down frames.
    MinusZ,
}

/// What the colors of the points show.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coloring {
    /// The cloud's own colors if they vary, and otherwise height, which is in grays under boxes.
    Auto,
    /// The cloud's own colors.
    Rgb,
    /// Height, with a color bar.
    Height,
    /// The field of this name, with a color bar for numbers or a legend for categories.
    Field(String),
    /// One color for all: red, green and blue.
    Uniform(Rgb),
}
