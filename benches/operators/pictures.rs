//! `render-room` and `project-map`.

use pcproc::{Camera, Cloud, Device, Point, Positions, ProjectOptions, RenderOptions, Visibility, internal};

use crate::{Case, Result};

pub fn render(case: &mut Case) -> Result<()> {
    let (cloud, options) = (Cloud::from_points(&case.rows::<Point>("points")?)?, RenderOptions::default());
    let picture = match case.device {
        Device::Cuda(gpu) => {
            let positions = Positions::of(&cloud);
            let points = gpu.upload(positions.points())?;
            case.time(|| internal::render_resident(gpu, &cloud, &positions, &points, &options))?
        }
        device => case.time(|| pcproc::render(device, &cloud, None, &options))?,
    };
    case.save(picture.pixels())
}

pub fn project(case: &mut Case) -> Result<()> {
    let cloud = Cloud::from_points(&case.rows::<Point>("points")?)?;
    let camera = Camera::new(case.option("size")?, case.option("intrinsics")?)?.with_pose(case.option("pose")?)?;
    let mut options = ProjectOptions::default();
    options.visibility = Some(Visibility::default());
    let depths = match case.device {
        Device::Cuda(gpu) => {
            let columns = internal::DeviceCoordinates::upload(gpu, &cloud)?;
            case.time(|| internal::project_cuda(gpu, &columns, &camera, &options))?.download()?
        }
        device => case.time(|| pcproc::project(device, &cloud, &camera, &options))?.depths().to_vec(),
    };
    case.save(&depths)
}
