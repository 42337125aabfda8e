//! Tiny datasets in the layouts of ModelNet, S3DIS, KITTI and PCN, for the recipes of the manual.

use std::fmt::Write;

use super::solid::{Solid, Vector};
use super::street::{self, Place};
use super::{Contents, Noise, cloud_file, completion, kitti, room, written};
use crate::cloud::{Cloud, Field};
use crate::device::Device;
use crate::error::Result;
use crate::io::write_labels;
use crate::ops::voxel::{VoxelOptions, voxelize_cloud};
use crate::prepare::filter;
use crate::prepare::transform::Transform;

/// Each folder, and what it holds.
pub const DATASETS: [(&str, &str); 4] = [
    ("meshes/", "furniture by class, as in ModelNet"),
    ("rooms/", "two labeled rooms"),
    ("drive/", "three sweeps with labels, boxes, poses and a network's results, as in KITTI"),
    ("completion/", "partial shapes, their completions and the truth, as in PCN"),
];

const DRIVE: [Place; 3] = [([0.0, 0.0], 0.0), ([1.0, -0.1], -0.03), ([2.0, -0.3], -0.06)];
/// The share of stray returns.
const DUST: f64 = 0.002;
/// How the manual thins a sweep, and so which points the predictions are for.
const RANGE: [[f64; 3]; 2] = [[-40.0, -40.0, -3.0], [40.0, 40.0, 3.0]];
const VOXEL: f64 = 0.2;

pub fn files() -> Result<Contents> {
    Ok([meshes(), rooms()?, drive()?, completion::files()?].concat())
}

fn meshes() -> Contents {
    let mut noise = Noise::seeded(5);
    let mut files = Contents::new();
    for (class, parts) in room::shapes() {
        for (number, split) in (1..).zip(["train", "train", "test"]) {
            // ModelNet's shapes come in any unit and proportions.
            let scale = noise.vector().map(|bell| 40.0 + 4.0 * bell);
            files.push((format!("meshes/{class}/{split}/{class}_{number:04}.off"), off(&parts, scale).into()));
        }
    }
    files
}

fn off<T: Copy>(parts: &[Solid<T>], scale: Vector) -> String {
    let (mut vertices, mut faces) = (Vec::new(), Vec::new());
    parts.iter().for_each(|part| part.add_to_mesh(&mut vertices, &mut faces));
    let mut text = format!("OFF\n{} {} 0\n", vertices.len(), faces.len());
    for vertex in vertices.iter().map(|vertex| vertex.component_mul(&scale)) {
        let _ = writeln!(text, "{:.4} {:.4} {:.4}", vertex.x, vertex.y, vertex.z);
    }
    for face in faces {
        let _ = writeln!(text, "{}{}", face.len(), String::from_iter(face.iter().map(|corner| format!(" {corner}"))));
    }
    text
}

fn rooms() -> Result<Contents> {
    let first = room::room()?;
    let mut second = first.clone();
    Transform::from_pose(pose(([10.0, 0.0], std::f64::consts::FRAC_PI_2)))?.apply(&mut second)?;
    Ok(vec![cloud_file("rooms/room_1.ply".into(), &first)?, cloud_file("rooms/room_2.ply".into(), &second)?])
}

fn drive() -> Result<Contents> {
    let (mut files, mut poses, mut noise) = (Contents::new(), String::new(), Noise::seeded(6));
    for (number, place) in DRIVE.into_iter().enumerate() {
        let name = |folder: &str, extension: &str| format!("drive/{folder}/{number:06}.{extension}");
        let (mut sweep, classes) = street::scan(place, DUST, &mut noise)?;
        files.push(cloud_file(name("velodyne", "bin"), &sweep)?);
        files.push(field_file(name("labels", "label"), classes.clone())?);
        sweep.set_field(Field::new("label", classes))?;
        files.push(field_file(name("predicted", "npy"), predictions(&sweep, &mut noise)?)?);
        files.push((name("calib", "txt"), street::CALIBRATION.into()));
        files.push((name("label_2", "txt"), kitti::labels(place).into()));
        files.push((name("results", "txt"), kitti::results(place, &mut noise).into()));
        let numbers: Vec<_> = pose(place)[..3].as_flattened().iter().map(|number| format!("{number:.9}")).collect();
        let _ = writeln!(poses, "{}", numbers.join(" "));
    }
    files.push(("drive/poses.txt".into(), poses.into()));
    files.push(("drive/names.txt".into(), street::CLASS_NAMES.into()));
    Ok(files)
}

/// A class for each point of the thinned sweep. Some are that of another point, as a network's would be.
fn predictions(sweep: &Cloud, noise: &mut Noise) -> Result<Vec<u16>> {
    let near = sweep.select(&filter::in_range(sweep, &filter::finite(sweep), RANGE))?;
    let (thinned, _) = voxelize_cloud(&Device::Cpu, &near, &VoxelOptions::new(VOXEL))?;
    let truth = thinned.require_field("label")?.values.to_f64();
    let guess = |row: usize| if noise.unit() < 0.9 { row } else { row.saturating_sub((200.0 * noise.unit()) as usize) };
    Ok((0..truth.len()).map(guess).map(|row| truth[row] as u16).collect())
}

fn pose(([x, y], heading): Place) -> [[f64; 4]; 4] {
    let (sin, cos) = libm::sincos(heading);
    [[cos, -sin, 0.0, x], [sin, cos, 0.0, y], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]]
}

fn field_file(name: String, classes: Vec<u16>) -> Result<(String, Vec<u8>)> {
    written(name, |path| write_labels(path, &Field::new("label", classes), None, None))
}
