//! Self-tests of normals and the outlier filters. Each k takes another kernel.

use super::synthetic;
use crate::{Device, NormalsOptions, RadiusOptions, Result, StatisticalOptions, Toward};

/// More than the largest k, and few enough to be quick where each has a warp.
const POINTS: usize = 70;

pub fn normals(device: &Device) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (k, toward) in [(12, Toward::Outward), (20, Toward::Up), (32, Toward::Viewpoint([0.5; 3])), (33, Toward::Up)] {
        let normals = crate::normals(device, &synthetic::points(POINTS), &NormalsOptions { k, radius: None, toward })?;
        bytes.extend_from_slice(bytemuck::cast_slice(&normals.vectors));
        bytes.extend_from_slice(bytemuck::cast_slice(&normals.curvature));
    }
    Ok(bytes)
}

pub fn outliers(device: &Device) -> Result<Vec<u8>> {
    let points = synthetic::points(POINTS);
    let mut rows = crate::radius_inliers(device, &points, &RadiusOptions::new(0.3, 5))?;
    for k in [11, 23, 35, 63, 64] {
        rows.extend(crate::statistical_inliers(device, &points, &StatisticalOptions::new(k, 0.0))?);
    }
    Ok(bytemuck::cast_slice(&rows).to_vec())
}
