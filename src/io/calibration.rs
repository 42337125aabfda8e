//! KITTI calibration files, as the object, tracking, odometry and raw sets spell them.

use std::path::{Path, PathBuf};

use nalgebra::{Matrix3, Matrix3x4, Matrix4};

use super::decode;
use super::source::read_small;
use crate::error::{Error, Result};
use crate::geom::Camera;

/// Real files hold a few kilobytes.
const LARGEST_FILE: u64 = 1 << 20;

const RECTIFICATION_KEYS: [&str; 3] = ["R0_rect", "R_rect", "R_rect_00"];
const LIDAR_KEYS: [&str; 3] = ["Tr_velo_to_cam", "Tr_velo_cam", "Tr"];
const HINT: &str = "give the frame's KITTI calibration, with P0 to P3, R0_rect and Tr_velo_to_cam";

/// Where a KITTI frame's cameras are, relative to its lidar.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    path: PathBuf,
    projections: [Option<Matrix3x4<f64>>; 4],
    /// `R0_rect * Tr_velo_to_cam`.
    lidar_to_camera: Matrix4<f64>,
    camera_to_lidar: Matrix4<f64>,
}

impl Calibration {
    /// Reads a file of lines such as `Tr_velo_to_cam: 7.5e-03 ...`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&read_small(path, LARGEST_FILE, "a calibration", HINT)?, path).map_err(|error| error.in_file(path))
    }

    /// Reads `bytes` as if they were the file at `path`.
    #[doc(hidden)]
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let text = decode::to_string(bytes).replace("\r\n", "\n");
        let entries =
            Entries(text.split(['\r', '\n']).zip(1..).filter_map(|(line, number)| Entry::of(line, number)).collect());

        let lidar = entries.rigid_motion()?;
        let rectification = match entries.numbers::<9>(&RECTIFICATION_KEYS)? {
            Some(numbers) => Matrix3::from_row_slice(&numbers),
            // The odometry set's `Tr` is rectified already.
            None if entries.find(&["Tr"])?.is_some() => Matrix3::identity(),
            None => return Err(Error::input("has no R0_rect line", HINT)),
        };
        let mut lidar_to_camera = Matrix4::identity();
        lidar_to_camera.fixed_rows_mut::<3>(0).copy_from(&(rectification * lidar));
        let inverse = lidar_to_camera.try_inverse().filter(|inverse| inverse.iter().all(|value| value.is_finite()));
        let camera_to_lidar =
            inverse.ok_or_else(|| Error::input("R0_rect times Tr_velo_to_cam has no inverse", HINT))?;

        let mut projections = [None; 4];
        for (camera, projection) in projections.iter_mut().enumerate() {
            let numbers = entries.numbers::<12>(&[&format!("P{camera}"), &format!("P_rect_0{camera}")])?;
            *projection = numbers.map(|numbers| Matrix3x4::from_row_slice(&numbers));
        }
        Ok(Self { path: path.to_owned(), projections, lidar_to_camera, camera_to_lidar })
    }

    /// Camera `index`, from 0 to 3, with images of `size`. KITTI's left color camera is 2.
    pub fn camera(&self, index: usize, size: [u32; 2]) -> Result<Camera> {
        let projection = self.projection(index)?;
        let intrinsics @ [fx, fy, ..] = [(0, 0), (1, 1), (0, 2), (1, 2)].map(|entry| projection[entry]);
        if fx <= 0.0 || fy <= 0.0 {
            return Err(Error::input(format!("P{index} has focal lengths of {fx} and {fy}"), HINT).in_file(&self.path));
        }
        let camera = Camera::new(size, intrinsics)?.with_projection(projection * self.lidar_to_camera);
        camera.map_err(|error| error.in_file(&self.path))
    }

    /// `P0` to `P3`: from the rectified camera frame to the pixels of `camera`.
    fn projection(&self, camera: usize) -> Result<Matrix3x4<f64>> {
        self.projections.get(camera).copied().flatten().ok_or_else(|| {
            let present = (0..4).filter(|&camera| self.projections[camera].is_some());
            let hint = match present.map(|camera| camera.to_string()).collect::<Vec<_>>().join(", ") {
                cameras if cameras.is_empty() => HINT.to_owned(),
                cameras => format!("choose a camera from {cameras}"),
            };
            Error::input(format!("has no P{camera} line"), hint).in_file(&self.path)
        })
    }

    /// From the rectified camera's frame to the lidar's.
    pub(crate) fn camera_to_lidar(&self) -> Matrix4<f64> {
        self.camera_to_lidar
    }
}

/// One line: a key, then numbers that are parsed only if the key is one that we need.
struct Entry<'a> {
    line: usize,
    key: &'a str,
    values: &'a str,
}

impl<'a> Entry<'a> {
    fn of(text: &'a str, line: usize) -> Option<Self> {
        let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '"' || c == '\u{feff}');
        let (key, values) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
        Some(Self { line, key, values: values.trim_start_matches([':', '=', ' ', '\t', '"']) })
    }

    fn numbers<const N: usize>(&self) -> Result<[f64; N]> {
        let Self { line, key, values } = *self;
        let words = |separators: &[char]| -> Vec<&str> {
            let words = values.split(|c: char| c.is_whitespace() || c == '"' || separators.contains(&c));
            words.map(|word| word.trim_matches(',')).filter(|word| !word.is_empty()).collect()
        };
        // The count tells a decimal comma from one that separates.
        let words = Some(words(&[';'])).filter(|words| words.len() == N).unwrap_or_else(|| words(&[';', ',']));
        if words.len() != N {
            return Err(Error::input(format!("line {line}: {key} has {} numbers, not {N}", words.len()), HINT));
        }
        let mut numbers = [0.0; N];
        for (number, word) in numbers.iter_mut().zip(words) {
            let parsed = word.replace(',', ".").parse().ok().filter(|value: &f64| value.is_finite());
            let cause = || format!("line {line}: {word:?} in {key} is not a finite number");
            *number = parsed.ok_or_else(|| Error::input(cause(), "correct that line"))?;
        }
        Ok(numbers)
    }
}

struct Entries<'a>(Vec<Entry<'a>>);

impl Entries<'_> {
    /// The line with one of `keys`. Two that differ would make the file ambiguous.
    fn find(&self, keys: &[&str]) -> Result<Option<&Entry<'_>>> {
        let mut found = self.0.iter().filter(|entry| keys.iter().any(|key| key.eq_ignore_ascii_case(entry.key)));
        let Some(first) = found.next() else { return Ok(None) };
        match found.find(|other| other.values.trim() != first.values.trim()) {
            None => Ok(Some(first)),
            Some(other) => {
                let cause = format!("lines {} and {} give different values for {}", first.line, other.line, first.key);
                Err(Error::input(cause, "keep one frame's calibration in a file"))
            }
        }
    }

    fn numbers<const N: usize>(&self, keys: &[&str]) -> Result<Option<[f64; N]>> {
        self.find(keys)?.map(Entry::numbers).transpose()
    }

    /// `Tr_velo_to_cam`, which the raw set gives as a rotation `R` and a translation `T`.
    fn rigid_motion(&self) -> Result<Matrix3x4<f64>> {
        if let Some(numbers) = self.numbers::<12>(&LIDAR_KEYS)? {
            return Ok(Matrix3x4::from_row_slice(&numbers));
        }
        let (Some(rotation), Some(shift)) = (self.numbers::<9>(&["R"])?, self.numbers::<3>(&["T"])?) else {
            return Err(Error::input("has no Tr_velo_to_cam line", HINT));
        };
        Ok(Matrix3x4::from_fn(|row, column| if column < 3 { rotation[3 * row + column] } else { shift[row] }))
    }
}
