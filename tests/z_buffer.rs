//! The least depth at each pixel against a search of all points, on every device.

use pcproc::cpu::Coordinate;
use pcproc::internal::{cpu, cuda};
use pcproc::{Device, ErrorKind, Result};

use crate::support::devices::on_every_device;
use crate::support::lending::captured;
use crate::support::neighborhoods::upload;
use crate::support::random::Random;

on_every_device!(each_pixel_has_its_least_depth, bad_shapes_are_refused);

/// An image of 20 pixels.
fn z_buffer<T: Coordinate>(device: &Device, size: [u32; 2], pixels: &[[i32; 2]], depths: &[T]) -> Result<Vec<T>> {
    let mut image = vec![T::from(-77.0); 20];
    let Device::Cuda(gpu) = device else { return cpu::z_buffer(size, pixels, depths, &mut image).map(|()| image) };
    let (pixels, depths, image) = (upload(gpu, pixels), upload(gpu, depths), upload(gpu, &image));
    captured(gpu, |gpu| cuda::z_buffer(gpu, size, pixels.as_slice(), depths.as_slice(), image.as_slice()))?;
    image.download()
}

fn each_pixel_has_its_least_depth(device: &Device) {
    let mut random = Random(2);
    let zeros = [0.0, -0.0, f32::NAN, f32::INFINITY];
    let spread = Vec::from_iter((0..3000).map(|step| step as f32 / 7.0 - 50.0));
    for (count, choices) in [(0, &spread[..]), (30, &spread), (5000, &spread), (90, &zeros)] {
        let pixels = Vec::from_iter((0..count).map(|_| [7, 6].map(|side| random.below(side) as i32 - 1)));
        let depths = Vec::from_iter((0..count).map(|_| choices[random.below(choices.len())]));
        let least = |pixel: i32| {
            let landing = pixels.iter().zip(&depths).filter(|(at, _)| **at == [pixel % 5, pixel / 5]);
            landing.fold(f32::NAN, |least, (_, depth)| least.min(depth + 0.0))
        };
        // As text, NaN equals NaN and the two zeros differ.
        let expected = format!("{:?}", Vec::from_iter((0..20).map(least)));
        assert_eq!(format!("{:?}", z_buffer(device, [5, 4], &pixels, &depths).unwrap()), expected);
        let wide = z_buffer(device, [5, 4], &pixels, &Vec::from_iter(depths.iter().copied().map(f64::from))).unwrap();
        assert_eq!(format!("{:?}", Vec::from_iter(wide.into_iter().map(|depth| depth as f32))), expected);
    }
}

fn bad_shapes_are_refused(device: &Device) {
    for (size, depths) in [([5, 5], &[1f32][..]), ([5, 4], &[])] {
        assert_eq!(z_buffer(device, size, &[[0, 0]], depths).unwrap_err().kind(), ErrorKind::Usage);
    }
}
