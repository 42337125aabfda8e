//! The flags that `render` and every preview share.

use clap::{Args, ValueEnum};

use super::parse;
use crate::render::preview::Request;
use crate::render::{Up, View};

const HEADING: &str = "View";

#[derive(Args)]
pub struct ViewFlags {
    /// Where the picture's camera stands. Only iso is in perspective
    #[arg(long, conflicts_with_all = ["azimuth", "elevation"], help_heading = HEADING)]
    view: Option<NamedView>,

    /// Its direction, counterclockwise from +x [default: -60]
    #[arg(long, value_name = "DEGREES", value_parser = parse::finite, help_heading = HEADING)]
    azimuth: Option<f64>,

    /// Its height above the horizon [default: 32]
    #[arg(long, value_name = "DEGREES", value_parser = elevation, help_heading = HEADING)]
    elevation: Option<f64>,

    /// The axis that points up: x, y, z, -x, -y or -z [default: z, unless the cloud plainly has another]
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true, value_parser = up, help_heading = HEADING)]
    up: Option<Up>,

    /// The numbers at the two ends of the color bar
    #[arg(long, value_name = "A,B", allow_hyphen_values = true, value_parser = range, help_heading = HEADING)]
    color_range: Option<[f64; 2]>,
}

#[derive(Clone, Copy, ValueEnum)]
enum NamedView {
    Iso,
    Top,
    Front,
    Side,
}

impl ViewFlags {
    /// The flags that place the camera.
    pub const CAMERA: [&str; 4] = ["--view", "--azimuth", "--elevation", "--up"];
    pub const COLOR_RANGE: &str = "--color-range";

    pub fn request(&self, title: &str) -> Request {
        let [azimuth, elevation] = View::Iso.angles();
        let orbit = self.azimuth.or(self.elevation).map(|_| View::Orbit {
            azimuth: self.azimuth.unwrap_or(azimuth),
            elevation: self.elevation.unwrap_or(elevation),
        });
        let named = self.view.map(|view| match view {
            NamedView::Iso => View::Iso,
            NamedView::Top => View::Top,
            NamedView::Front => View::Front,
            NamedView::Side => View::Side,
        });
        Request { title: title.into(), view: orbit.or(named), up: self.up, color_range: self.color_range }
    }
}

fn elevation(text: &str) -> Result<f64, &'static str> {
    parse::finite(text).ok().filter(|degrees| degrees.abs() <= 90.0).ok_or("give -90 to 90 degrees")
}

fn up(text: &str) -> Result<Up, &'static str> {
    let name = text.trim_start_matches('+');
    let axes = [Up::X, Up::Y, Up::Z, Up::MinusX, Up::MinusY, Up::MinusZ];
    axes.into_iter().find(|up| up.name().eq_ignore_ascii_case(name)).ok_or("give x, y, z, -x, -y or -z")
}

fn range(text: &str) -> Result<[f64; 2], &'static str> {
    let range = parse::numbers(text).ok().filter(|[low, high]| (high - low).is_normal());
    range.ok_or("give two different numbers with a comma between")
}
