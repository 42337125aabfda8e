//! The two phases of voxels on a device, each captured, against the CPU cloud by cloud.

use pcproc::cuda::{self, Rows, Segments, VoxelsOut};
use pcproc::{Batch, Device, ErrorKind, GridOrigin, NO_ROW, Point, Reduce, VoxelOptions, voxelize};

use crate::support::devices::{gpu_of, is_slow, launched, on_every_gpu};
use crate::support::lending::captured;
use crate::support::random::Random;
use crate::support::scenes;

on_every_gpu!(
    a_batch_gives_every_result,
    launches_do_not_grow_with_the_batch,
    points_that_change_between_the_phases_do_no_harm,
    wrong_shapes_and_tiny_cells_are_refused,
);

fn check(device: &Device, clouds: &[Vec<Point>], options: &VoxelOptions, packed: bool) {
    let (gpu, batch) = (gpu_of(device), Batch::pack(clouds).unwrap());
    let (points, segments) =
        (gpu.upload(batch.points()).unwrap(), Segments::from_offsets(gpu, batch.offsets()).unwrap());
    let mut first_phase = None;
    captured(gpu, |gpu| {
        first_phase = Some((cuda::count_voxels(gpu, points.as_slice().into(), &segments, options)?, gpu.clone()));
        Ok(())
    })
    .unwrap();
    let (count, first_stream) = first_phase.unwrap();
    let grid = count.read().unwrap();
    // Each capture has a stream of its own.
    first_stream.synchronize().unwrap();
    let total = grid.voxels().total();
    let (reduced, counts) = (gpu.alloc::<Point>(total).unwrap(), gpu.alloc(total).unwrap());
    let numbers = [total, points.len(), points.len()].map(|len| gpu.alloc::<i64>(len).unwrap());
    let rows = numbers.each_ref().map(|numbers| Rows::from(numbers.as_slice()));
    let [nearest, inverse, members] = rows.map(|rows| Some(if packed { rows.packed() } else { rows }));
    let out = VoxelsOut {
        points: Some(reduced.as_slice().into()),
        counts: Some(counts.as_slice()),
        nearest,
        inverse,
        members,
    };
    captured(gpu, |gpu| cuda::voxelize(gpu, &grid, &out)).unwrap();

    let (reduced, counts) = (reduced.download().unwrap(), counts.download().unwrap());
    let [nearest, inverse, members] = numbers.map(|numbers| numbers.download().unwrap());
    let stored =
        |row: u32, first: usize| if row == NO_ROW { -1 } else { i64::from(row) + i64::from(packed) * first as i64 };
    let (mut members, mut to_nearest) = (members.into_iter(), options.clone());
    to_nearest.reduce = Reduce::Nearest;
    assert_eq!(grid.voxels().count(), clouds.len());
    for ((cloud, rows), span) in clouds.iter().zip(segments.spans()).zip(grid.voxels().spans()) {
        let (expected, voxels) = voxelize(&Device::Cpu, cloud, options).unwrap();
        assert!(reduced[span.clone()] == expected && counts[span.clone()] == voxels.counts());
        assert!(voxels.inverse().into_iter().map(|voxel| stored(voxel, span.start)).eq(inverse[rows.clone()].to_vec()));
        assert!(voxels.rows().iter().all(|&row| members.next() == Some(stored(row, rows.start))));
        let picked = nearest[span].iter().map(|row| cloud[(row - stored(0, rows.start)) as usize]);
        assert!(picked.eq(voxelize(&Device::Cpu, cloud, &to_nearest).unwrap().0));
    }
    assert!(members.all(|row| row == -1));
}

fn a_batch_gives_every_result(device: &Device) {
    let random = &mut Random(1);
    let (centroids, mut nearest) = (VoxelOptions::new(0.25), VoxelOptions::new(0.3));
    (nearest.reduce, nearest.origin) = (Reduce::Nearest, GridOrigin::Min);
    let (small, lost) = (scenes::not_finite(90, random), vec![[f32::NAN, 0.0, f32::INFINITY]; 5]);
    let large = scenes::not_finite(if is_slow(device) { 2500 } else { 300_000 }, random);
    // Clouds far apart make long keys, and the outliers make some that take several sorts.
    let far = Vec::from_iter(small.iter().map(|&[x, y, z]| [x + 1e6, y, z]));
    let stray = [small.clone(), vec![[-1e30; 3], [1e30; 3], [1e30; 3]]].concat();
    let batches = [
        vec![],
        vec![vec![]],
        vec![lost.clone()],
        vec![vec![[1.0; 3]; 40]; 3],
        vec![small.clone(), vec![], lost, far, large],
        vec![stray.clone(), vec![[1e30; 3]], small, stray],
    ];
    for clouds in batches {
        check(device, &clouds, &centroids, false);
        check(device, &clouds, &nearest, true);
    }
}

fn launches_do_not_grow_with_the_batch(device: &Device) {
    let points = scenes::not_finite(600, &mut Random(2));
    let [few, many] = [200, 20].map(|size| {
        let batch = Batch::new(&points, &Vec::from_iter((0..=600).step_by(size))).unwrap();
        launched(device, |device| pcproc::voxelize_batch(device, &batch, &VoxelOptions::new(0.5)).unwrap()).1.len()
    });
    assert_eq!(few, many);
}

fn points_that_change_between_the_phases_do_no_harm(device: &Device) {
    let gpu = gpu_of(device);
    let points = gpu.upload(&Vec::from_iter((0..50u8).map(|x| [f32::from(x), 0.0, 0.0]))).unwrap();
    let (all, options) = (Segments::equal(1, 50).unwrap(), VoxelOptions::new(1.0));
    let grid = cuda::count_voxels(gpu, points.as_slice().into(), &all, &options).unwrap().read().unwrap();
    // The depth image of no points is all zeros.
    let (none, camera) = (points.slice(0..0).into(), pcproc::Camera::new([150, 1], [1.0; 4]).unwrap());
    cuda::project(gpu, none, &camera, &Default::default(), points.as_slice().as_flattened()).unwrap();
    let reduced = gpu.alloc::<Point>(50).unwrap();
    cuda::voxelize(gpu, &grid, &VoxelsOut { points: Some(reduced.as_slice().into()), ..VoxelsOut::default() }).unwrap();
    assert_eq!(reduced.download().unwrap(), [[0.0; 3]; 50]);
}

fn wrong_shapes_and_tiny_cells_are_refused(device: &Device) {
    let gpu = gpu_of(device);
    let (points, rows) = (gpu.upload(&[[1e300f64; 3]; 2]).unwrap(), gpu.alloc::<u32>(3).unwrap());
    let [two, three] = [2, 3].map(|size| Segments::equal(1, size).unwrap());
    let grid =
        |clouds, size| cuda::count_voxels(gpu, points.as_slice().into(), clouds, &VoxelOptions::new(size))?.read();
    assert_eq!(grid(&three, 1.0).unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(grid(&two, 1e-300).unwrap_err().kind(), ErrorKind::Input);
    let out = VoxelsOut { inverse: Some(rows.as_slice().into()), ..VoxelsOut::default() };
    assert!(cuda::voxelize(gpu, &grid(&two, 1.0).unwrap(), &out).unwrap_err().cause().contains("`inverse`"));
}
