//! The demo scenes, of which `assets/` is a copy, and datasets made from them.
//!
//! They use seeded noise, IEEE arithmetic and `libm` only, so every machine makes the same bytes.

mod airplane;
mod completion;
mod datasets;
mod kitti;
mod room;
mod solid;
mod street;

use std::fs;
use std::path::{Path, PathBuf};

pub use datasets::DATASETS;
use solid::Vector;

use crate::cloud::Cloud;
use crate::error::{Error, Result};
use crate::io::{WriteOptions, atomic, write_cloud};
use crate::random::Random;

/// One file of the demo.
pub struct DemoFile {
    pub name: &'static str,
    pub about: &'static str,
    source: Source,
}

enum Source {
    Cloud(fn() -> Result<Cloud>),
    Text(fn() -> String),
}

pub const FILES: [DemoFile; 7] = [
    DemoFile::cloud("room.ply", "a living room, with colors and labels", room::room),
    DemoFile::text("room.pose.txt", "a camera's pose in it", || room::POSE.into()),
    DemoFile::cloud("street.bin", "a lidar sweep, as in KITTI", street::sweep),
    DemoFile::text("street.boxes.csv", "its true boxes", street::boxes),
    DemoFile::text("street.proposals.csv", "a detector's proposals for them", street::proposals),
    DemoFile::text("street.calib.txt", "its calibration", || street::CALIBRATION.into()),
    DemoFile::cloud("airplane.pcd", "an object", airplane::airplane),
];

impl DemoFile {
    const fn cloud(name: &'static str, about: &'static str, make: fn() -> Result<Cloud>) -> Self {
        Self { name, about, source: Source::Cloud(make) }
    }

    const fn text(name: &'static str, about: &'static str, make: fn() -> String) -> Self {
        Self { name, about, source: Source::Text(make) }
    }

    fn made(&self) -> Result<(String, Vec<u8>)> {
        match self.source {
            Source::Cloud(make) => cloud_file(self.name.into(), &make()?),
            Source::Text(make) => Ok((self.name.into(), make().into())),
        }
    }
}

/// Files by their paths within the demo's folder.
type Contents = Vec<(String, Vec<u8>)>;

/// Writes every file to `folder`, and returns their paths. It writes none if that would replace anything else.
pub fn write(folder: &Path, with_datasets: bool) -> Result<Vec<PathBuf>> {
    let mut files = FILES.iter().map(DemoFile::made).collect::<Result<Contents>>()?;
    if with_datasets {
        files.extend(datasets::files()?);
    }
    let files: Vec<_> = files.into_iter().map(|(name, bytes)| (folder.join(name), bytes)).collect();
    let is_foreign = |path: &Path, bytes: &[u8]| path.exists() && !fs::read(path).is_ok_and(|old| old == bytes);
    if let Some((path, _)) = files.iter().find(|(path, bytes)| is_foreign(path, bytes)) {
        return Err(Error::input("exists, and is not the demo's", "choose another folder, or remove it").in_file(path));
    }
    files.into_iter().map(|(path, bytes)| atomic::write_bytes(&path, &bytes).map(|()| path)).collect()
}

fn cloud_file(name: String, cloud: &Cloud) -> Result<(String, Vec<u8>)> {
    written(name, |path| write_cloud(path, cloud, &WriteOptions::default()))
}

/// `name`, and the bytes that `write` gives a file of that name.
fn written<T>(name: String, write: impl FnOnce(&Path) -> Result<T>) -> Result<(String, Vec<u8>)> {
    let scratch = tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
    let path = scratch.path().join(&name);
    write(&path)?;
    Ok((name, fs::read(&path).map_err(|error| Error::reading(&path, error))?))
}

fn cloud_of(points: &[Vector]) -> Result<Cloud> {
    Cloud::from_points(&points.iter().map(|point| point.cast().into()).collect::<Vec<_>>())
}

/// Seeded random numbers.
struct Noise(Random);

impl Noise {
    fn seeded(seed: u64) -> Self {
        Self(Random(seed))
    }

    /// Uniform from 0 up to 1.
    fn unit(&mut self) -> f64 {
        self.0.below(1 << 30) as f64 / f64::from(1 << 30)
    }

    /// Close to normal, with a mean of 0 and a deviation of 1.
    fn bell(&mut self) -> f64 {
        2.0 * (self.unit() + self.unit() + self.unit()) - 3.0
    }

    fn vector(&mut self) -> Vector {
        Vector::from_fn(|_, _| self.bell())
    }
}
