//! The cost volume and its backward pass against their formulas, on every device.

use pcproc::cpu::Coordinate;
use pcproc::internal::{Maps, cpu, cuda};
use pcproc::{Device, ErrorKind, Result};

use crate::support::devices::on_every_device;
use crate::support::lending::captured;
use crate::support::neighborhoods::upload;
use crate::support::random::Random;

on_every_device!(they_follow_their_formulas, bad_shapes_are_refused);

/// The volume, and then the gradients of both maps.
pub fn both_passes<T: Coordinate>(device: &Device, maps: Maps, [a, b, gradient]: [&[T]; 3]) -> Result<[Vec<T>; 3]> {
    let [mut volume, mut to_a, mut to_b] = [gradient, a, a].map(|like| vec![T::from(77.0); like.len()]);
    let Device::Cuda(gpu) = device else {
        cpu::correlation(maps, a, b, &mut volume)?;
        cpu::correlation_backward(maps, a, b, gradient, &mut to_a, &mut to_b)?;
        return Ok([volume, to_a, to_b]);
    };
    let buffers = [a, b, gradient, &volume, &to_a, &to_b].map(|numbers| upload(gpu, numbers));
    let [a, b, gradient, volume, to_a, to_b] = buffers.each_ref().map(|buffer| buffer.as_slice());
    captured(gpu, |gpu| {
        cuda::correlation(gpu, maps, a, b, volume)?;
        cuda::correlation_backward(gpu, maps, a, b, gradient, to_a, to_b)
    })?;
    Ok([buffers[3].download()?, buffers[4].download()?, buffers[5].download()?])
}

/// Takes every product once, in the order of shifts and then channels.
fn brute_force<T: Coordinate>(maps: Maps, [a, b, gradient]: [&[T]; 3]) -> [Vec<T>; 3] {
    let [channels, height, width, radius, step] = bytemuck::cast::<_, [u32; 5]>(maps).map(i64::from);
    let [mut volume, mut to_a, mut to_b] = [gradient, a, a].map(|like| vec![T::from(0.0); like.len()]);
    let side = 2 * radius + 1;
    for (place, cost) in (0..).zip(&mut volume) {
        let (x, y, plane) = (place % width, place / width % height, place / width / height);
        let (to_x, to_y) = (x + (plane % side - radius) * step, y + (plane / side % side - radius) * step);
        for channel in (0..channels).filter(|_| (0..width).contains(&to_x) && (0..height).contains(&to_y)) {
            let at = |x, y| (((plane / side / side * channels + channel) * height + y) * width + x) as usize;
            *cost += a[at(x, y)] * b[at(to_x, to_y)];
            to_a[at(x, y)] += gradient[place as usize] * b[at(to_x, to_y)];
            to_b[at(to_x, to_y)] += gradient[place as usize] * a[at(x, y)];
        }
    }
    [volume, to_a, to_b].map(|sums| sums.into_iter().map(|sum| sum / T::from(channels as f32)).collect())
}

fn they_follow_their_formulas(device: &Device) {
    fn check<T: Coordinate + std::fmt::Debug>(device: &Device, images: u32, maps: Maps) {
        let mut random = Random(3);
        let inputs = [maps.channels, maps.channels, (2 * maps.radius + 1).pow(2)].map(|planes| {
            let number = |_| T::from(random.below(99) as f32 - 40.0) / T::from(7.0);
            Vec::from_iter((0..images * planes * maps.height * maps.width).map(number))
        });
        let inputs = inputs.each_ref().map(Vec::as_slice);
        assert_eq!(both_passes(device, maps, inputs).unwrap(), brute_force(maps, inputs), "{maps:?}");
    }
    // Channels, height, width, radius and step: runs that are whole and not, and shifts far beyond the map.
    let shapes =
        [[20, 3, 21, 4, 1], [9, 7, 12, 5, 2], [1, 1, 1, 2, 1], [4, 5, 3, 0, u32::MAX], [2, 2, 3, 1, u32::MAX / 2]];
    for (images, shape) in [2, 1, 3, 2, 1].into_iter().zip(shapes).chain([(0, shapes[0])]) {
        check::<f32>(device, images, bytemuck::cast(shape));
        check::<f64>(device, images, bytemuck::cast(shape));
    }
}

fn bad_shapes_are_refused(device: &Device) {
    let kind = |shape: [u32; 5], second: usize| {
        both_passes(device, bytemuck::cast(shape), [&[1f32; 4], &[1.0; 4][..second], &[1.0; 4]]).unwrap_err().kind()
    };
    for (shape, second) in [([0, 2, 2, 0, 1], 4), ([1, 3, 1, 0, 1], 4), ([1, 2, 2, 1, 1], 4), ([1, 2, 2, 0, 1], 3)] {
        assert_eq!(kind(shape, second), ErrorKind::Usage, "{shape:?}");
    }
    for shape in [[1, 2, 2, u32::MAX, 0], [1, 2, 2, 2, 1 << 30]] {
        assert_eq!(kind(shape, 4), ErrorKind::TooLarge, "{shape:?}");
    }
}
