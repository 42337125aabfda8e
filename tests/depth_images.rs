//! `project` and its occlusion filter against their reference implementations.

use std::path::Path;

use pcproc::{Calibration, Camera, Cloud, Device, ErrorKind, Field, ProjectOptions, Visibility, cpu, cuda, project};

use crate::support::devices::{gpu_of, is_slow, on_every_device, on_every_gpu};
use crate::support::lending::captured;
use crate::support::picture::read_gray16;
use crate::support::random::Random;

on_every_device!(
    depths_equal_the_reference,
    the_filter_equals_its_reference,
    the_nearest_point_wins_and_limits_are_exclusive,
    the_filter_clears_what_shows_through_a_wall,
    map_coordinates_keep_their_millimeters,
    nothing_in_view_is_an_empty_image,
);

on_every_gpu!(the_device_function_takes_rows_and_only_enqueues, the_filter_takes_an_image_from_elsewhere);

const TURNED: [[f64; 4]; 4] =
    [[0.8, 0.6, 0.0, -0.3], [0.0, 0.0, -1.0, 0.2], [-0.6, 0.8, 0.0, 4.0], [0.0, 0.0, 0.0, 1.0]];

fn plain_depths(points: &[[f32; 3]], [width, height]: [u32; 2], [fx, fy, cx, cy]: [f64; 4], limit: f64) -> Vec<f32> {
    let mut image = vec![0.0; (width * height) as usize];
    for point in points.iter().map(|point| point.map(f64::from)) {
        let [x, y, z, _] = TURNED.map(|row| row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3]);
        let (u, v) = ((fx * x / z + cx).floor(), (fy * y / z + cy).floor());
        if 0.0 < z && z < limit && (0.0..width.into()).contains(&u) && (0.0..height.into()).contains(&v) {
            let pixel = &mut image[v as usize * width as usize + u as usize];
            *pixel = if *pixel == 0.0 { z as f32 } else { f32::min(*pixel, z as f32) };
        }
    }
    image
}

fn plain_filter(image: &[f32], size: [u32; 2], intrinsics: [f64; 4], visibility: Visibility) -> Vec<f32> {
    let ([width, height], [fx, fy, cx, cy]) = (size.map(|side| side as i32), intrinsics.map(|number| number as f32));
    let point = |column: i32, row: i32| {
        let inside = (0..width).contains(&column) && (0..height).contains(&row);
        let depth = if inside { image[(row * width + column) as usize] } else { 0.0 };
        (depth > 0.0).then(|| [(column as f32 - cx) * depth / fx, (row as f32 - cy) * depth / fy, depth])
    };
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let filtered = |column: i32, row: i32| {
        let Some(p) = point(column, row) else { return 0.0 };
        let e = p.map(|coordinate| -coordinate / dot(p, p).sqrt());
        let reach = 0..=visibility.radius as i32;
        let largest = |[right, down]: [i32; 2]| {
            let steps = reach.clone().flat_map(|i| reach.clone().map(move |j| (i, j))).skip(1);
            let others = steps.filter_map(|(i, j)| point(column + i * right, row + j * down));
            let ways = others.map(|q| [q[0] - p[0], q[1] - p[1], q[2] - p[2]]);
            ways.map(|way| dot(e, way) / dot(way, way).sqrt()).fold(-1.0, f32::max)
        };
        let sum: f32 = [[-1, -1], [1, -1], [-1, 1], [1, 1]].map(largest).iter().sum();
        if sum >= visibility.threshold { 0.0 } else { p[2] }
    };
    (0..width * height).map(|pixel| filtered(pixel % width, pixel / width)).collect()
}

/// Points all around the camera, a few of them not finite, and a camera of an odd size.
fn scene(random: &mut Random, count: usize, side: usize) -> (Vec<[f32; 3]>, [u32; 2], [f64; 4]) {
    let coordinate = |random: &mut Random| match random.below(300) {
        0 => [f32::NAN, f32::INFINITY, f32::MIN][random.below(3)],
        _ => random.between(-6.0, 6.0),
    };
    let points = (0..count).map(|_| [(); 3].map(|()| coordinate(random))).collect();
    let size = [(); 2].map(|()| 1 + random.below(side) as u32);
    let intrinsics = [0, 1, 0, 1].map(|axis| f64::from(size[axis] as f32 * random.between(0.3, 0.9)));
    (points, size, intrinsics)
}

fn options(max_depth: f64, visibility: Option<Visibility>) -> ProjectOptions {
    let mut options = ProjectOptions::default();
    (options.max_depth, options.visibility) = (max_depth, visibility);
    options
}

fn depths(device: &Device, points: &[[f32; 3]], camera: &Camera, options: &ProjectOptions) -> Vec<f32> {
    project(device, &Cloud::from_points(points).unwrap(), camera, options).unwrap().depths().to_vec()
}

fn the_device_function_takes_rows_and_only_enqueues(device: &Device) {
    let (gpu, random) = (gpu_of(device), &mut Random(7));
    for (count, side) in [(0, 9), (300, 20), if is_slow(device) { (9000, 40) } else { (1_000_000, 700) }] {
        let (points, size, intrinsics) = scene(random, count, side);
        let camera = Camera::new(size, intrinsics).unwrap().with_pose(TURNED).unwrap();
        let narrow = gpu.upload(&points).unwrap();
        let wide = gpu.upload(&Vec::from_iter(points.iter().map(|point| point.map(f64::from)))).unwrap();
        let [plain, filtered] = [(); 2].map(|()| gpu.alloc((size[0] * size[1]) as usize).unwrap());
        let mut visible = ProjectOptions::default();
        visible.visibility = Some(Visibility::default());
        captured(gpu, |gpu| {
            cuda::project(gpu, narrow.as_slice().into(), &camera, &ProjectOptions::default(), plain.as_slice())?;
            cuda::project(gpu, wide.as_slice().into(), &camera, &visible, filtered.as_slice())
        })
        .unwrap();
        let expected = plain_depths(&points, size, intrinsics, visible.max_depth);
        assert!(plain.download().unwrap() == expected);
        assert!(filtered.download().unwrap() == plain_filter(&expected, size, intrinsics, Visibility::default()));
        assert!(cuda::project(gpu, wide.as_slice().into(), &camera, &visible, plain.slice(1..plain.len())).is_err());
    }
}

fn the_filter_takes_an_image_from_elsewhere(device: &Device) {
    let (gpu, random, size, intrinsics) = (gpu_of(device), &mut Random(3), [37, 21], [30.0, 28.0, 17.5, 9.0]);
    let image = Vec::from_iter((0..37 * 21).map(|_| [0.0, -2.0, f32::NAN, random.between(1.0, 9.0)][random.below(4)]));
    let (visibility, mut on_cpu) = (Visibility::default(), vec![f32::NAN; image.len()]);
    let expected = plain_filter(&image, size, intrinsics.map(f64::from), visibility);
    assert!(image.iter().zip(&expected).any(|(&before, &after)| before > 0.0 && after == 0.0));
    cpu::occlusion_filter(&image, size, intrinsics, visibility, &mut on_cpu).unwrap();
    assert!(on_cpu == expected);
    assert!(cpu::occlusion_filter(&image, [37, 22], intrinsics, visibility, &mut on_cpu).is_err());

    let [image, intrinsics, filtered] = [&image[..], &intrinsics, &image].map(|numbers| gpu.upload(numbers).unwrap());
    let filter = |gpu: &_, size| {
        cuda::occlusion_filter(gpu, image.as_slice(), size, intrinsics.as_slice(), visibility, filtered.as_slice())
    };
    captured(gpu, |gpu| filter(gpu, size)).unwrap();
    assert!(filtered.download().unwrap() == expected);
    assert!(filter(gpu, [37, 22]).is_err());
}

fn depths_equal_the_reference(device: &Device) {
    let mut random = Random(1);
    for count in [1, 511, 513, 3000, if is_slow(device) { 5000 } else { 300_000 }] {
        let (points, size, intrinsics) = scene(&mut random, count, 90);
        let camera = Camera::new(size, intrinsics).unwrap().with_pose(TURNED).unwrap();
        let expected = plain_depths(&points, size, intrinsics, 9.0);
        assert!(count == 1 || expected.iter().any(|&depth| depth > 0.0));
        assert_eq!(depths(device, &points, &camera, &options(9.0, None)), expected, "{count} points");
    }
}

fn the_filter_equals_its_reference(device: &Device) {
    let (mut random, mut cleared, mut kept) = (Random(2), 0, 0);
    let (count, side) = if is_slow(device) { (3000, 40) } else { (20_000, 100) };
    for (radius, threshold) in [(5, 3.0), (1, 0.5), (2, -1.5), (3, 3.9), (19, 3.0), (5, 3.0)] {
        let (points, size, intrinsics) = scene(&mut random, count / radius as usize, side);
        let camera = Camera::new(size, intrinsics).unwrap().with_pose(TURNED).unwrap();
        let mut visibility = Visibility::default();
        (visibility.radius, visibility.threshold) = (radius, threshold);
        let unfiltered = plain_depths(&points, size, intrinsics, 100.0);
        let expected = plain_filter(&unfiltered, size, intrinsics, visibility);
        assert_eq!(depths(device, &points, &camera, &options(100.0, Some(visibility))), expected, "{visibility:?}");
        cleared += unfiltered.iter().zip(&expected).filter(|(before, after)| before != after).count();
        kept += expected.iter().filter(|&&depth| depth > 0.0).count();
    }
    assert!(cleared > 100 && kept > 100, "{cleared} cleared, {kept} kept");
}

fn the_nearest_point_wins_and_limits_are_exclusive(device: &Device) {
    let camera = Camera::new([4, 1], [1.0, 1.0, 0.0, 0.0]).unwrap();
    let in_column = |column: f32, depth: f32| [column * depth, 0.0, depth];
    let points = [(0.0, 7.0), (0.99, 2.0), (0.5, 3.0), (1.0, -1.0), (1.0, 0.0), (2.0, 10.0), (3.0, 9.5), (4.0, 1.0)];
    let mut points = points.map(|(column, depth)| in_column(column, depth)).to_vec();
    points.push(in_column(-0.5, 1.0));
    assert_eq!(depths(device, &points, &camera, &options(10.0, None)), [2.0, 0.0, 0.0, 9.5]);
}

fn the_filter_clears_what_shows_through_a_wall(device: &Device) {
    let camera = Camera::new([30, 15], [100.0, 100.0, 15.0, 7.0]).unwrap();
    // A wall with a point in every other row and column covers the left half of a solid one behind it.
    let is_near = |pixel: usize| pixel % 30 < 15 && pixel.is_multiple_of(2) && (pixel / 30).is_multiple_of(2);
    let point = |pixel: usize| {
        let depth = if is_near(pixel) { 2.0 } else { 10.0 };
        [((pixel % 30) as f32 - 14.5) * depth / 100.0, ((pixel / 30) as f32 - 6.5) * depth / 100.0, depth]
    };
    let points: Vec<_> = (0..450).map(point).collect();
    let image = depths(device, &points, &camera, &options(100.0, Some(Visibility::default())));
    let behind = |pixel: usize| if pixel % 30 < 15 { 0.0 } else { 10.0 };
    assert_eq!(image, Vec::from_iter((0..450).map(|pixel| if is_near(pixel) { 2.0 } else { behind(pixel) })));
}

fn map_coordinates_keep_their_millimeters(device: &Device) {
    let x = Field::new("x", vec![500_000.001_5, 500_000.002_5]);
    let cloud =
        Cloud::new(vec![x, Field::new("y", vec![5_400_000i32; 2]), Field::new("z", vec![101.0f32; 2])]).unwrap();
    let pose = [[1.0, 0.0, 0.0, -500_000.0], [0.0, 1.0, 0.0, -5_400_000.0], [0.0, 0.0, 1.0, -100.0], TURNED[3]];
    let camera = Camera::new([4, 1], [1000.0, 1000.0, 0.0, 0.5]).unwrap().with_pose(pose).unwrap();
    assert_eq!(project(device, &cloud, &camera, &ProjectOptions::default()).unwrap().depths(), [0.0, 1.0, 1.0, 0.0]);
}

fn nothing_in_view_is_an_empty_image(device: &Device) {
    let camera = Camera::new([3, 2], [1.0; 4]).unwrap();
    for points in [&[][..], &[[0.0, 0.0, -1.0]], &[[f32::NAN; 3]]] {
        assert_eq!(depths(device, points, &camera, &options(100.0, Some(Visibility::default()))), [0.0; 6]);
    }
}

#[test]
fn a_kitti_camera_is_its_projection_after_the_rectified_lidar_pose() {
    let calibration = Calibration::read(Path::new("assets/street.calib.txt")).unwrap();
    // 10 m ahead of the cameras, 1 m to the left and 0.5 m down. Camera 3 is 0.48 m right of camera 0.
    for (index, u) in [(0, 549.0), (2, 553.32), (3, 514.44)] {
        let seen = calibration.camera(index, [1242, 375]).unwrap().project([10.27, 1.0, -0.58]);
        assert!(seen.iter().zip([u, 186.0, 10.0]).all(|(got, expected)| (got - expected).abs() < 1e-9), "{seen:?}");
    }
}

#[test]
fn a_png_holds_256_steps_to_a_unit_and_never_wraps() {
    let folder = tempfile::tempdir().unwrap();
    let camera = Camera::new([4, 1], [1.0, 1.0, 0.5, 0.5]).unwrap();
    let image = |farthest: f32| {
        let cloud = Cloud::from_points(&[[0.0, 0.0, 1e-4], [1.003, 0.0, 1.003], [3.0 * farthest, 0.0, farthest]]);
        project(&Device::Cpu, &cloud.unwrap(), &camera, &options(f64::INFINITY, None)).unwrap()
    };
    image(255.996).save(folder.path().join("near.png")).unwrap();
    assert_eq!(read_gray16(&folder.path().join("near.png")), ([4, 1], vec![1, 257, 0, 65535]));

    let error = image(256.0).save(folder.path().join("far.png")).unwrap_err().to_string();
    assert!(error.contains("far.png") && error.contains("256") && error.contains(".npy"), "{error}");
    assert!(!folder.path().join("far.png").exists());
    image(256.0).save(folder.path().join("far.npy")).unwrap();
    let array = std::fs::read(folder.path().join("far.npy")).unwrap();
    assert!(String::from_utf8_lossy(&array).contains("(1, 4)") && array.ends_with(&256f32.to_le_bytes()));
}

#[test]
fn impossible_cameras_and_options_are_refused() {
    let lens = [500.0, 500.0, 320.0, 240.0];
    for (size, lens) in [([16_385, 1], lens), ([8, 0], lens), ([8, 8], [0.0; 4]), ([8, 8], [1.0, 1.0, f64::NAN, 0.0])] {
        assert_eq!(Camera::new(size, lens).unwrap_err().kind(), ErrorKind::Usage);
    }
    let camera = Camera::new([8, 8], lens).unwrap();
    let transposed = std::array::from_fn(|row| TURNED.map(|column| column[row]));
    assert!(camera.with_pose(transposed).unwrap_err().to_string().contains("transpose"));
    assert!(camera.with_pose([TURNED[0], TURNED[0], TURNED[2], TURNED[3]]).is_err());

    let mut wide = Visibility::default();
    wide.radius = u32::MAX;
    for options in [options(0.0, None), options(f64::NAN, None), options(1.0, Some(wide))] {
        let refused = project(&Device::Cpu, &Cloud::from_points(&[]).unwrap(), &camera, &options);
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);
    }
}
