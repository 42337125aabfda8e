//! A box that may turn about z.

use bytemuck::{Pod, Zeroable};

use super::angle::sin_cos;

/// An upright box, in OpenPCDet's convention.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct OrientedBox {
    /// The middle of the box, not of its bottom face.
    pub center: [f64; 3],
    /// Full length (along the heading), width and height.
    pub size: [f64; 3],
    /// Radians from +x, counterclockwise about +z.
    pub heading: f64,
}

/// From `[x, y, z, dx, dy, dz, heading]`.
impl From<[f64; 7]> for OrientedBox {
    fn from(numbers: [f64; 7]) -> Self {
        bytemuck::cast(numbers)
    }
}

/// To `[x, y, z, dx, dy, dz, heading]`.
impl From<OrientedBox> for [f64; 7] {
    fn from(shape: OrientedBox) -> Self {
        bytemuck::cast(shape)
    }
}

impl OrientedBox {
    /// The bottom face counterclockwise from the front left corner, then the top face in the same order.
    /// The front face is corners 0, 3, 7 and 4.
    pub(crate) fn corners(&self) -> [[f64; 3]; 8] {
        let (sin, cos) = sin_cos(self.heading);
        let ([x, y, z], half) = (self.center, self.size.map(|size| size / 2.0));
        std::array::from_fn(|corner| {
            let along = [half[0], -half[0], -half[0], half[0]][corner % 4];
            let across = [half[1], half[1], -half[1], -half[1]][corner % 4];
            let up = [-half[2], half[2]][corner / 4];
            [x + along * cos - across * sin, y + along * sin + across * cos, z + up]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corners_start_at_the_front_left_of_the_bottom() {
        let facing_y = OrientedBox::from([10.0, 20.0, 1.0, 4.0, 2.0, 2.0, std::f64::consts::FRAC_PI_2]);
        let corners = facing_y.corners();
        assert_eq!(corners[..4], [[9.0, 22.0, 0.0], [9.0, 18.0, 0.0], [11.0, 18.0, 0.0], [11.0, 22.0, 0.0]]);
        assert_eq!(corners[4], [9.0, 22.0, 2.0]);
    }
}
