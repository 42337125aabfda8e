//! Reading a cloud file.

use pcproc::{Positions, ReadOptions, read_cloud};

use crate::{Case, Result};

pub fn read(case: &mut Case) -> Result<()> {
    let path = case.path("file")?;
    let loaded = case.time(|| read_cloud(&path, &ReadOptions::default()))?;
    case.save(Positions::of(&loaded.cloud).points())
}
