//! The color of a class, which depends on nothing but its number or its name.

use super::GRAY;
use crate::cloud::{ClassNames, plain_name};
use crate::random::scramble;
use crate::render::picture::{Rgb, luminance};

/// A maximally distinct set, after Glasbey et al., "Colour Displays for Categorical Images" (2007): none is gray, and
/// all show on black and on white. Farthest apart are the first 21, the numbers that ScanNet's benchmark uses, and
/// SemanticKITTI's. The length puts the latter's moving classes, from 252 on, at places that it leaves unused.
const COLORS: [u32; 115] = [
    0x0087ff, 0xff9600, 0xe1002d, 0x00d2c3, 0x00b43c, 0xf0e100, 0x965aff, 0xffa5d2, 0x96694b, 0x007878, 0x87e1ff,
    0xf0b496, 0xc3d2ff, 0x5a693c, 0x78a587, 0xa58700, 0x1e6996, 0xff00b4, 0x695a96, 0xa54b69, 0x78a500, 0x3cb4ff,
    0xff7878, 0xa57896, 0xd2e1b4, 0xd2b4ff, 0xff5a00, 0xd2f069, 0xff69ff, 0xa5f0b4, 0xb400c3, 0xffe196, 0xa54b00,
    0x2d7800, 0x87e10f, 0x00a5c3, 0x87873c, 0x7887b4, 0x00875a, 0x964b96, 0x4bff69, 0xa5a5d2, 0x5a7800, 0xd24bc3,
    0x969669, 0x0069c3, 0xc34bf0, 0xa5d2b4, 0x965a5a, 0xffd2f0, 0xd2004b, 0x00d2a5, 0x96c3ff, 0x96c369, 0xa5875a,
    0x96f0e1, 0xd29600, 0xc32d00, 0x969600, 0xffa5ff, 0x5a4be1, 0xd2d278, 0xc36996, 0x78693c, 0xc30096, 0x96690f,
    0x00c3ff, 0xa54b3c, 0x00ffe1, 0xffc3c3, 0x0096d2, 0xff78b4, 0x00782d, 0xc38778, 0xb4f087, 0xc3782d, 0x4b785a,
    0xe1d2ff, 0xffb469, 0x69874b, 0xb478ff, 0x4b9696, 0x96a5ff, 0xd25a69, 0x007896, 0x4bc300, 0x78c3c3, 0x9678c3,
    0xb4c300, 0x875a78, 0x00a587, 0xc378c3, 0x69d278, 0xd296a5, 0x3c87d2, 0xff96a5, 0x696900, 0xff3c87, 0x6978ff,
    0x69a569, 0x00f0ff, 0xa5b487, 0xff9669, 0xb496c3, 0xd2c396, 0x78b4d2, 0xd2b400, 0x5a6996, 0xffc33c, 0xc30069,
    0x2d5ad2, 0x00ffa5, 0xd2694b, 0x2d9600, 0xc3a55a,
];

/// The classes of common datasets, by their places among the first colors. Classes that share a line are synonyms, or
/// one is from the street and one from indoors.
const KNOWN_NAMES: [&str; 35] = [
    "bus wall",
    "car vehicle regularvehicle chair",
    "truck table",
    "cyclist bicyclist bed",
    "barrier floor",
    "trafficcone cone constructioncone door",
    "van cabinet",
    "trailer sofa couch",
    "terrain board",
    "pole column",
    "bicycle bike window",
    "tram train ceiling",
    "personsitting curtain",
    "trunk beam",
    "sidewalk clutter",
    "constructionvehicle desk",
    "road driveablesurface counter",
    "pedestrian person",
    "parking dresser",
    "fence nightstand",
    "othervehicle refrigerator refridgerator",
    "sign trafficsign sink",
    "building manmade picture",
    "otherground otherflat",
    "misc other unknown otherfurniture garbagebin",
    "motorcyclist toilet",
    "trafficlight showercurtain showercurtrain",
    "bollard lamp",
    "stroller bookshelf bookcase shelf",
    "animal bathtub",
    "rider",
    "ground",
    "debris",
    "vegetation tree plant",
    "motorcycle",
];

/// The color of the class with this number. -1, which means none, is gray.
pub fn class_color(value: i64) -> Rgb {
    let [_, red, green, blue] = COLORS[value.rem_euclid(COLORS.len() as i64) as usize].to_be_bytes();
    if value == -1 { GRAY } else { [red, green, blue] }
}

/// The color of the class with this label, whatever its letter case and punctuation. A number is that number's class.
pub fn label_color(label: &str) -> Rgb {
    let name = plain_name(label);
    let known = || KNOWN_NAMES.iter().position(|names| names.split(' ').any(|known| known == name));
    // Numbered names, such as class_7, take colors that follow one another.
    let numbered = || {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        Some((hash(stem) % 8) as i64 + i64::from(name[stem.len()..].parse::<u32>().ok()?))
    };
    let value = ClassNames::number_in(label).or_else(|| Some(known()? as i64)).or_else(numbered);
    value.map_or_else(|| vivid_color(hash(&name)), class_color)
}

fn hash(name: &str) -> u64 {
    name.bytes().fold(1, |hash, byte| scramble(hash ^ u64::from(byte)))
}

/// One of millions of colors that are neither gray, dark nor pale, so that no two names are likely to share it.
fn vivid_color(seed: u64) -> Rgb {
    let colors = (0..).map(|attempt| scramble(seed.wrapping_add(attempt)).to_le_bytes());
    let is_vivid = |color @ [red, green, blue]: Rgb| {
        (90..220).contains(&luminance(color)) && red.max(green).max(blue) - red.min(green).min(blue) > 60
    };
    colors.map(|[red, green, blue, ..]| [red, green, blue]).find(|&color| is_vivid(color)).unwrap_or(GRAY)
}

impl ClassNames {
    /// Like [`label_color`], but a name that is listed here has the color of its number.
    pub(crate) fn color(&self, label: &str) -> Rgb {
        self.value(label).map_or_else(|| label_color(label), class_color)
    }
}
