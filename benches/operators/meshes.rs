//! Sampling a mesh's surface, as `pcproc sample --surface` does.

use pcproc::internal::{Surface, read_mesh_from};
use pcproc::{Amount, Positions, SampleOptions};

use crate::{Case, Result};

pub fn surface(case: &mut Case) -> Result<()> {
    let (path, count, device) = (case.path("mesh")?, case.option::<usize>("samples")?, case.device);
    let mesh = read_mesh_from(&std::fs::read(&path)?, &path)?;
    let picked = case.time(|| {
        let drawn = Surface::of(&mesh)?.draw(4 * count, 0)?;
        let options = SampleOptions::new(Amount::Count(count));
        drawn.select(&pcproc::sample(device, Positions::of(&drawn).points(), &options)?)
    })?;
    case.save(Positions::of(&picked).points())
}
