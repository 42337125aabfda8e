//! Every set of vector instructions that this CPU can run gives the same bytes.

use bytemuck::{Pod, cast_slice};
use fearless_simd::{Level, Simd};
use pcproc::cpu::{self, Channels, Neighborhoods};
use pcproc::internal::{Maps, choose_simd_level, simd_level};
use pcproc::{
    Amount, Camera, Centers, Cloud, CompareOptions, CropOptions, Device, GroupOptions, IouOptions, NmsOptions, Order,
    Point, ProjectOptions, RenderOptions, SampleOptions, Visibility, VoxelOptions,
};

use crate::support::boxes::crowd;
use crate::support::random::Random;
use crate::support::scenes::{self, SCENES};

const CPU: &Device = &Device::Cpu;

/// The best comes first.
fn levels() -> Vec<Level> {
    let best = simd_level();
    let mut levels = vec![best];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        levels.extend(best.as_avx2().map(Simd::level));
        levels.extend(best.as_sse4_2().map(Simd::level));
        levels.extend(best.as_sse2().map(Simd::level));
    }
    levels.push(Level::baseline());
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}

/// Runs `work` once for each level, in a pool whose threads all use that level.
fn assert_same_bytes(what: &str, work: impl Fn() -> Vec<u8> + Sync) {
    let at = |level: Level| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(5).start_handler(move |_| choose_simd_level(level));
        pool.build().unwrap().install(|| {
            assert_eq!(std::mem::discriminant(&simd_level()), std::mem::discriminant(&level));
            work()
        })
    };
    let levels = levels();
    let expected = at(levels[0]);
    assert!(expected.iter().any(|&byte| byte != 0), "{what} gives nothing to compare");
    for &level in &levels[1..] {
        assert!(at(level) == expected, "{what}: {level:?} differs from {:?}", levels[0]);
    }
}

fn bytes<T: Pod>(numbers: &[T]) -> Vec<u8> {
    cast_slice(numbers).to_vec()
}

fn on_every_scene(size: usize, work: impl Fn(&[Point]) -> Vec<u8> + Sync) {
    for (name, scene) in SCENES {
        let points = scene(size, &mut Random(1));
        assert_same_bytes(name, || work(&points));
    }
}

#[test]
fn fps_pick_after_pick_and_in_rounds() {
    let options = SampleOptions::new(Amount::Count(300));
    for size in [1500, 45_000] {
        on_every_scene(size, |points| bytes(&pcproc::sample(CPU, points, &options).unwrap()));
    }
}

#[test]
fn the_earth_movers_distance() {
    let (a, b) = (scenes::scan(150, &mut Random(1)), scenes::cube(150, &mut Random(2)));
    assert_same_bytes("emd", || {
        let result = pcproc::emd(CPU, &a, &b, &Default::default()).unwrap();
        [bytes(&result.partners), bytes(&[result.emd, result.lower_bound])].concat()
    });
}

#[test]
fn knn_and_ball_query() {
    for k in [1, 3, 16, 32, 64, 100] {
        for (radius, order) in [(None, Order::Nearest), (Some(0.4), Order::Nearest), (Some(0.4), Order::Row)] {
            let mut options = GroupOptions::new(k);
            (options.radius, options.order) = (radius, order);
            on_every_scene(1500, |points| {
                let centers = scenes::queries(points, 100, &mut Random(2));
                let groups = pcproc::group(CPU, points, Centers::Given(&centers), &options).unwrap();
                [bytes(&groups.neighbors), bytes(&groups.distances), bytes(&groups.counts)].concat()
            });
        }
    }
}

#[test]
fn chamfer_distance() {
    let truth = scenes::scan(1000, &mut Random(2));
    on_every_scene(1500, |points| {
        let result = pcproc::compare(CPU, points, &truth, &CompareOptions::default()).unwrap();
        [bytes(&[result.chamfer_l1, result.chamfer_l2, result.hausdorff]), bytes(&result.distances)].concat()
    });
}

#[test]
fn normals_and_outliers() {
    on_every_scene(200, |points| {
        let normals = pcproc::normals(CPU, points, &pcproc::NormalsOptions::default()).unwrap();
        let statistical = pcproc::statistical_inliers(CPU, points, &pcproc::StatisticalOptions::new(10, 0.5)).unwrap();
        let crowded = pcproc::radius_inliers(CPU, points, &pcproc::RadiusOptions::new(0.3, 4)).unwrap();
        [bytes(&normals.vectors), bytes(&normals.curvature), bytes(&statistical), bytes(&crowded)].concat()
    });
}

#[test]
fn gather_and_interpolation() {
    let (random, channels) = (&mut Random(1), 21);
    let (points, centers) = (scenes::not_finite(200, random), scenes::cube(90, random));
    let rows: Vec<_> = (0..90 * 3).map(|_| random.below(201) as i32 - 1).collect();
    let mut numbers = |len: usize| (0..len).map(|_| random.between(0.0, 2.0)).collect::<Vec<_>>();
    let (features, distances) = (numbers(points.len() * channels), numbers(rows.len()));
    let neighborhoods = Neighborhoods { points: &[0, 200], queries: &[0, 90], k: 3, rows: rows[..].into() };
    assert_same_bytes("groups", || {
        let mut grouped = vec![0.0; rows.len() * (3 + channels)];
        cpu::gather_groups(&neighborhoods, &points, &centers, &features, channels, &mut grouped).unwrap();
        bytes(&grouped)
    });
    assert_same_bytes("means", || {
        let mut means = vec![0.0; centers.len() * channels];
        cpu::interpolate(&neighborhoods, &distances, &features, channels, &mut means).unwrap();
        bytes(&means)
    });
    for layout in [Channels::First(channels), Channels::Last(channels)] {
        assert_same_bytes("both passes", || {
            let [mut gathered, mut sums, mut back, mut sums_back] =
                [rows.len(), centers.len(), points.len(), points.len()].map(|len| vec![0f32; len * channels]);
            cpu::gather(&neighborhoods, &features, layout, &mut gathered).unwrap();
            cpu::gather_backward(&neighborhoods, &gathered, layout, &mut back).unwrap();
            cpu::weighted_sum(&neighborhoods, &distances, &features, layout, &mut sums).unwrap();
            cpu::weighted_sum_backward(&neighborhoods, &distances, &sums, layout, &mut sums_back).unwrap();
            bytes(&[gathered, sums, back, sums_back].concat())
        });
    }
}

#[test]
fn voxels() {
    let points = scenes::not_finite(5000, &mut Random(1));
    assert_same_bytes("voxels", || {
        let (centroids, voxels) = pcproc::voxelize(CPU, &points, &VoxelOptions::new(0.1)).unwrap();
        [bytes(&centroids), bytes(&voxels.inverse())].concat()
    });
}

#[test]
fn box_overlap_suppression_and_cropping() {
    let (a, b) = (crowd(1, 300, 20.0), crowd(2, 200, 20.0));
    let cloud = Cloud::from_points(&scenes::not_finite(5000, &mut Random(1))).unwrap();
    for bev in [false, true] {
        let (mut iou, mut nms) = (IouOptions::default(), NmsOptions::default());
        (iou.bev, nms.bev) = (bev, bev);
        assert_same_bytes("IoU", || bytes(&pcproc::iou_matrix(CPU, &a, &b, &iou).unwrap()));
        assert_same_bytes("NMS", || bytes(&pcproc::nms(CPU, &a, &nms).unwrap()));
    }
    assert_same_bytes("crop", || {
        let cropped = pcproc::crop(CPU, &cloud, &a, &CropOptions::default()).unwrap();
        assert!(!cropped.inside().is_empty());
        [bytes(&cropped.owners), bytes(&cropped.counts)].concat()
    });
}

#[test]
fn pictures_and_depth_images() {
    let cloud = Cloud::from_points(&scenes::not_finite(20_000, &mut Random(1))).unwrap();
    let (mut render, mut project) = (RenderOptions::default(), ProjectOptions::default());
    (render.size, project.visibility) = ([301, 203], Some(Visibility::default()));
    let camera = Camera::new([101, 67], [8.0, 8.0, 50.0, 33.0]).unwrap();
    assert_same_bytes("render", || bytes(pcproc::render(CPU, &cloud, None, &render).unwrap().pixels()));
    assert_same_bytes("project", || bytes(pcproc::project(CPU, &cloud, &camera, &project).unwrap().depths()));
}

#[test]
fn the_cost_volume() {
    let numbers = SCENES[0].1(999, &mut Random(1)).concat();
    let maps = Maps { channels: 3, height: 3, width: 37, radius: 1, step: 1 };
    let inputs = [&numbers[..333], &numbers[333..666], &numbers[666..][..999]];
    assert_same_bytes("correlation", || bytes(&crate::correlation::both_passes(CPU, maps, inputs).unwrap().concat()));
}
