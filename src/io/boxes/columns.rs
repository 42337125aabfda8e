//! Which column of a file holds what.

use crate::cloud::BOX_COLUMNS;
use crate::error::{Error, ErrorKind, Result};
use crate::io::reading::SKIPPED;

/// The names that each of a box's numbers goes by, in lower case with only letters and digits. Earlier ones win.
const SHAPE_NAMES: [&[&str]; 7] = [
    &["x", "cx", "centerx", "centrex", "xcenter", "posx"],
    &["y", "cy", "centery", "centrey", "ycenter", "posy"],
    &["z", "cz", "centerz", "centrez", "zcenter", "posz"],
    &["dx", "length", "l", "sizex", "xsize", "extentx"],
    &["dy", "width", "w", "sizey", "ysize", "extenty"],
    &["dz", "height", "h", "sizez", "zsize", "extentz"],
    &["heading", "yaw", "rz", "rotz", "rotationz", "theta", "angle", "rotation", "rot"],
];
const SCORE_NAMES: &[&str] = &["score", "scores", "confidence", "conf", "probability", "prob"];
const LABEL_NAMES: &[&str] = &["label", "labels", "class", "classname", "classid", "cls", "category", "type", "name"];
/// Turns about the other two axes, which no box here has.
const TILT_NAMES: &[&str] = &["roll", "pitch", "rx", "ry", "rotx", "roty", "rotationx", "rotationy", "qx", "qy"];
const DEGREES: [&str; 4] = ["deg", "degree", "degrees", "°"];
const OTHER_UNITS: [&str; 6] = ["m", "meters", "metres", "rad", "radian", "radians"];

pub const ORDER: &str = "x, y, z, dx, dy, dz, heading[, score[, label]]";

#[derive(Clone, Debug)]
pub struct BoxColumns {
    /// One for each column: from the file, or made up.
    pub names: Vec<String>,
    /// The places of x, y, z, dx, dy, dz and heading.
    pub shape: [usize; 7],
    pub score: Option<usize>,
    pub label: Option<usize>,
    /// Whether the heading's name says that it is in degrees.
    pub degrees: bool,
}

impl BoxColumns {
    /// The usual order, with `width` columns or the seven that a box needs.
    pub fn by_position(width: usize) -> Self {
        let mut known = BOX_COLUMNS.into_iter().chain(["score", "label"]);
        let name = |index: usize| known.next().map_or_else(|| numbered(index), str::to_owned);
        let (score, label) = ((width > 7).then_some(7), (width > 8).then_some(8));
        Self {
            names: (0..width.max(7)).map(name).collect(),
            shape: [0, 1, 2, 3, 4, 5, 6],
            score,
            label,
            degrees: false,
        }
    }

    /// The seven numbers and then a word, as in OpenPCDet's custom datasets.
    pub fn labeled_without_score() -> Self {
        let mut columns = Self { score: None, label: Some(7), ..Self::by_position(8) };
        columns.names[7] = "label".into();
        columns
    }

    /// `origin` says where the names stand, for errors.
    pub fn by_name(names: Vec<String>, origin: &str) -> Result<Self> {
        let plain: Vec<Name> = names.iter().map(|name| Name::of(name)).collect();
        let find = |aliases: &[&str]| {
            let places = |alias: &str| (0..plain.len()).filter(|&place| plain[place].word == alias).collect::<Vec<_>>();
            match aliases.iter().map(|alias| places(alias)).find(|places| !places.is_empty()).as_deref() {
                Some(&[first, second, ..]) => {
                    let cause =
                        format!("{origin}: columns {} and {} are both named {}", first + 1, second + 1, names[first]);
                    Err(Error::input(cause, "rename one of them"))
                }
                places => Ok(places.map(|places| places[0])),
            }
        };
        let mut shape = [0; 7];
        for (place, aliases) in shape.iter_mut().zip(SHAPE_NAMES) {
            let missing =
                || Error::input(format!("{origin}: no column is named {}", aliases[0]), format!("name them {ORDER}"));
            *place = find(aliases)?.ok_or_else(missing)?;
        }
        let (score, label) = (find(SCORE_NAMES)?, find(LABEL_NAMES)?);
        Ok(Self { shape, score, label, degrees: plain[shape[6]].degrees, names })
    }

    /// The caller's names.
    pub fn given(names: &[String]) -> Result<Self> {
        let name = |(index, name): (usize, &String)| if name == SKIPPED { numbered(index) } else { name.clone() };
        let columns = Self::by_name(names.iter().enumerate().map(name).collect(), "the box columns");
        columns.map_err(|error| error.with_kind(ErrorKind::Usage))
    }

    /// The caller's names for a file of `width` columns. One that `is_settled` without them may have another width, as
    /// the truth beside predictions does.
    pub fn given_for(
        names: Option<&[String]>,
        width: usize,
        is_settled: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let Some(names) = names else { return Ok(None) };
        let cause = format!("has {width} columns, not {}", names.len());
        match width {
            _ if width == names.len() => Self::given(names).map(Some),
            0 => Ok(None),
            _ if is_settled || width == BOX_COLUMNS.len() => {
                warnings.push(format!("{cause}, so `box_columns` was not used for it"));
                Ok(None)
            }
            _ => Err(Error::input(cause, "give `box_columns` one name for each")),
        }
    }

    /// The warning for columns that were taken [`Self::by_position`], unless their numbers bear that out.
    /// `numbers` gives those of a column.
    pub fn guess_warning(&self, has_other_names: bool, numbers: &dyn Fn(usize) -> Vec<f64>) -> Option<String> {
        let is_whole = |numbers: &[f64]| numbers.iter().all(|number| number.fract() == 0.0);
        let is_doubtful = match (self.names.len(), self.score) {
            _ if has_other_names => true,
            (..=7, _) | (8, None) => false,
            // Training sets keep the class there.
            (8, _) => {
                let scores = numbers(7);
                is_whole(&scores) && scores.iter().any(|&score| score > 1.0)
            }
            // nuScenes keeps a velocity there.
            (9, _) => !is_whole(&numbers(8)),
            _ => true,
        };
        let (width, extra) = (self.names.len(), self.names.len().saturating_sub(9));
        let read_as = self.names[..width - extra].join(",");
        let example = format!(
            "{}{}",
            BOX_COLUMNS.join(","),
            match width {
                ..=7 => String::new(),
                8 => ",label".into(),
                9 => ",_,_".into(),
                _ => ",_".repeat(extra) + ",score,label",
            }
        );
        is_doubtful.then(|| {
            format!(
                "no header names its {width} columns, so they were read as {read_as}; \
                 confirm or correct that with `box_columns`, as in `box_columns={example}`"
            )
        })
    }

    /// The warning for a column that tilts some box.
    pub fn tilt_warning(&self, numbers: &dyn Fn(usize) -> Vec<f64>) -> Option<String> {
        let tilts = |&place: &usize| {
            TILT_NAMES.contains(&Name::of(&self.names[place]).word.as_str())
                && numbers(place).iter().any(|angle| angle.abs() > 0.0)
        };
        let names: Vec<_> = self.others().filter(tilts).map(|place| self.names[place].as_str()).collect();
        (!names.is_empty()).then(|| format!("boxes turn only about z, so {} was not applied", names.join(" and ")))
    }

    /// Whether `names` is meant to name a box's numbers, even if some are missing.
    pub fn are_named_by(names: &[String]) -> bool {
        let words: Vec<String> = names.iter().map(|name| Name::of(name).word).collect();
        SHAPE_NAMES.iter().filter(|aliases| words.iter().any(|word| aliases.contains(&word.as_str()))).count() >= 3
    }

    /// The seven numbers of a box, with the heading in radians.
    pub fn in_radians(&self, mut numbers: [f64; 7]) -> [f64; 7] {
        if self.degrees {
            numbers[6] = numbers[6].to_radians();
        }
        numbers
    }

    /// The places of all columns but a box's seven numbers: the score and the label first.
    pub fn others(&self) -> impl Iterator<Item = usize> {
        let is_extra = |place: &usize| !self.shape.contains(place) && ![self.score, self.label].contains(&Some(*place));
        self.score.into_iter().chain(self.label).chain((0..self.names.len()).filter(is_extra))
    }
}

pub fn numbered(index: usize) -> String {
    format!("column{}", index + 1)
}

/// A column's name without case, punctuation or unit: `Center X (m)` is `centerx`.
pub struct Name {
    pub word: String,
    degrees: bool,
}

impl Name {
    pub fn of(name: &str) -> Self {
        let name = name.to_lowercase();
        let parts = name.split(|c: char| !c.is_alphanumeric() && c != '°').filter(|part| !part.is_empty());
        let (units, word): (Vec<_>, Vec<_>) =
            parts.partition(|part| DEGREES.contains(part) || OTHER_UNITS.contains(part));
        Self { word: word.concat(), degrees: units.iter().any(|unit| DEGREES.contains(unit)) }
    }
}
