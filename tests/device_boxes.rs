//! The device functions on boxes: captured, batched and with unchecked data, against the CPU on the valid boxes.

use bytemuck::Pod;
use pcproc::cuda::{self, BoxSlice, Buffer, Coordinates, Rows, Segments};
use pcproc::{Boxes, Cloud, CropOptions, Device, ErrorKind, Gpu, IouOptions, NmsOptions};

use crate::support::boxes::{Numbers, crowd, plain_overlap};
use crate::support::devices::{gpu_of, is_slow, launched, on_every_gpu};
use crate::support::lending::captured;
use crate::support::random::Random;
use crate::support::resident::offsets;

on_every_gpu!(
    matrices_of_a_batch,
    aligned_pairs,
    best_matches_of_a_batch,
    suppression_pads_and_counts,
    points_in_the_boxes_of_a_batch,
    launches_do_not_grow_with_the_batch,
    wrong_shapes_are_refused,
);

/// A column and a value that make a box invalid.
const FAULTS: [(usize, f64); 8] = [
    (0, f64::NAN),
    (1, f64::INFINITY),
    (2, f64::NAN),
    (3, -1.0),
    (4, f64::INFINITY),
    (5, -0.1),
    (6, f64::NAN),
    (6, 1e30),
];

/// Packed lists of boxes, of which every seventh is invalid. All numbers are exact in `f32`.
struct Lists {
    offsets: Vec<usize>,
    shapes: Vec<Numbers>,
    /// In `i64` they differ only in their high halves.
    labels: Vec<i32>,
    scores: Vec<f64>,
}

struct Uploaded {
    narrow: (Buffer<[f32; 7]>, Buffer<i32>),
    wide: (Buffer<Numbers>, Buffer<i64>),
}

fn side_for(sizes: &[usize]) -> f64 {
    10.0 + (*sizes.iter().max().unwrap_or(&0) as f64).sqrt()
}

fn is_valid(row: usize) -> bool {
    row % 7 != 3
}

impl Lists {
    fn new(seed: u64, sizes: &[usize], side: f64) -> Self {
        let (random, offsets) = (&mut Random(seed), offsets(sizes.iter().copied()));
        let lists = sizes.iter().zip(seed..).flat_map(|(&size, seed)| crowd(seed, size, side).shapes().to_vec());
        let mut shapes = Vec::from_iter(lists.map(|shape| Numbers::from(shape).map(|number| f64::from(number as f32))));
        for (row, (column, value)) in (0..shapes.len()).filter(|&row| !is_valid(row)).zip(FAULTS.iter().cycle()) {
            shapes[row][*column] = *value;
        }
        let labels = shapes.iter().map(|_| random.below(3) as i32 - 1).collect();
        let scores = shapes.iter().map(|_| random.below(64) as f64 / 32.0 - 0.5).collect();
        Self { offsets, shapes, labels, scores }
    }

    fn rows(&self, list: usize) -> std::ops::Range<usize> {
        self.offsets[list]..self.offsets[list + 1]
    }

    /// For the CPU: invalid boxes become empty ones, far from everything.
    fn checked(&self, rows: impl Iterator<Item = usize> + Clone) -> Boxes {
        let shapes =
            rows.clone().map(|row| if is_valid(row) { self.shapes[row] } else { [1e9, 0., 0., 0., 0., 0., 0.] });
        let boxes = Boxes::new(shapes).unwrap().with_scores(rows.clone().map(|row| self.scores[row]).collect());
        boxes.unwrap().with_labels(rows.map(|row| self.labels[row].to_string())).unwrap()
    }

    fn upload(&self, gpu: &Gpu) -> Uploaded {
        let narrow = upload(gpu, self.shapes.iter().map(|shape| shape.map(|number| number as f32)));
        let wide_labels = upload(gpu, self.labels.iter().map(|&label| i64::from(label) << 32));
        Uploaded {
            narrow: (narrow, gpu.upload(&self.labels).unwrap()),
            wide: (gpu.upload(&self.shapes).unwrap(), wide_labels),
        }
    }

    fn segments(&self, gpu: &Gpu) -> Segments {
        Segments::from_offsets(gpu, &self.offsets).unwrap()
    }
}

impl Uploaded {
    fn slice(&self, wide: bool) -> BoxSlice<'_> {
        let labeled = if wide {
            BoxSlice::from(self.wide.0.as_slice()).with_labels(self.wide.1.as_slice().into())
        } else {
            BoxSlice::from(self.narrow.0.as_slice()).with_labels(self.narrow.1.as_slice().into())
        };
        labeled.unwrap()
    }
}

fn upload<T: Pod>(gpu: &Gpu, values: impl Iterator<Item = T>) -> Buffer<T> {
    gpu.upload(&Vec::from_iter(values)).unwrap()
}

fn iou_options(bev: bool, per_label: bool) -> IouOptions {
    let mut options = IouOptions::default();
    (options.bev, options.per_label) = (bev, per_label);
    options
}

/// The sizes of two batches' lists: none, empty, single, equal, ragged, straddling a node of the tree, and sorted.
fn batches(device: &Device) -> Vec<[Vec<usize>; 2]> {
    let large =
        if is_slow(device) { [vec![20, 0, 9], vec![70, 5, 1100]] } else { [vec![3000, 0, 900], vec![70, 5, 40_000]] };
    vec![
        [vec![], vec![]],
        [vec![3, 0], vec![0, 0]],
        [vec![0], vec![4]],
        [vec![50], vec![40]],
        [vec![9; 3], vec![20; 3]],
        [vec![33, 0, 2, 70], vec![5, 9, 0, 66]],
        [vec![4, 20], vec![700, 600]],
        large,
    ]
}

fn assert_overlap(found: f32, [a, b]: [&Boxes; 2], [i, j]: [usize; 2], options: &IouOptions) {
    let meet = !options.per_label || a.label(i) == b.label(j);
    let expected = if meet { plain_overlap(&a.shapes()[i], &b.shapes()[j], options.bev) } else { 0.0 };
    assert!((f64::from(found) - expected).abs() <= 1e-6 * expected.max(1.0), "{found} is not {expected}");
}

fn matrices_of_a_batch(device: &Device) {
    let gpu = gpu_of(device);
    for (case, sizes) in batches(device).into_iter().enumerate() {
        let [a, b] = [0, 1].map(|side| Lists::new(10 * side as u64, &sizes[side], side_for(&sizes[1])));
        let (options, width) = (iou_options(case % 2 == 0, case % 3 != 0), *sizes[1].iter().max().unwrap_or(&0));
        let [ious, overlaps] = [(); 2].map(|()| gpu.alloc(a.shapes.len() * width).unwrap());
        let (first, second) = (a.upload(gpu), b.upload(gpu));
        captured(gpu, |gpu| {
            let lists = [&a.segments(gpu), &b.segments(gpu)];
            cuda::iou_matrix(gpu, first.slice(false), second.slice(false), lists, &options, ious.as_slice())?;
            cuda::overlap_matrix(gpu, first.slice(true), second.slice(true), lists, &options, overlaps.as_slice())
        })
        .unwrap();
        let (ious, overlaps) = (ious.download().unwrap(), overlaps.download().unwrap());
        for list in 0..sizes[0].len() {
            let (own, others) = (a.checked(a.rows(list)), b.checked(b.rows(list)));
            let expected = pcproc::iou_matrix(&Device::Cpu, &own, &others, &options).unwrap();
            for (i, j) in (0..own.len()).flat_map(|i| (0..width).map(move |j| (i, j))) {
                let cell = (a.offsets[list] + i) * width + j;
                let iou = if j < others.len() { expected[i * others.len() + j] } else { 0.0 };
                assert_eq!((ious[cell], overlaps[cell] != 0.0), (iou, iou != 0.0), "{sizes:?}: {list}, {i}, {j}");
                if iou > 0.0 {
                    assert_overlap(overlaps[cell], [&own, &others], [i, j], &options);
                }
            }
        }
    }
}

fn aligned_pairs(device: &Device) {
    let gpu = gpu_of(device);
    for (count, wide) in [(0, false), (90, true), (if is_slow(device) { 600 } else { 200_000 }, false)] {
        let ([a, b], options) = ([1, 2].map(|seed| Lists::new(seed, &[count], 3.0)), iou_options(!wide, wide));
        let [ious, overlaps] = [(); 2].map(|()| gpu.alloc(count).unwrap());
        let (first, second) = (a.upload(gpu), b.upload(gpu));
        captured(gpu, |gpu| {
            cuda::iou_aligned(gpu, first.slice(wide), second.slice(wide), &options, ious.as_slice())?;
            cuda::overlap_aligned(gpu, first.slice(wide), second.slice(wide), &options, overlaps.as_slice())
        })
        .unwrap();
        let (a, b) = (a.checked(0..count), b.checked(0..count));
        assert!(ious.download().unwrap() == pcproc::iou_aligned(&Device::Cpu, &a, &b, &options).unwrap());
        for (row, overlap) in overlaps.download().unwrap().into_iter().enumerate() {
            assert_overlap(overlap, [&a, &b], [row; 2], &options);
        }
    }
}

fn best_matches_of_a_batch(device: &Device) {
    let gpu = gpu_of(device);
    for (case, sizes) in batches(device).into_iter().enumerate() {
        let [a, b] = [0, 1].map(|side| Lists::new(10 * side as u64, &sizes[side], side_for(&sizes[1])));
        let (options, wide) = (iou_options(case % 2 == 0, case % 3 != 0), case % 2 == 1);
        let (rows, ious) = (gpu.alloc::<i64>(a.shapes.len()).unwrap(), gpu.alloc(a.shapes.len()).unwrap());
        let (first, second) = (a.upload(gpu), b.upload(gpu));
        captured(gpu, |gpu| {
            let (lists, rows) = ([&a.segments(gpu), &b.segments(gpu)], Rows::from(rows.as_slice()));
            let rows = if wide { rows.packed() } else { rows };
            cuda::iou_best(gpu, first.slice(wide), second.slice(wide), lists, &options, rows, ious.as_slice())
        })
        .unwrap();
        let expected = (0..sizes[0].len()).flat_map(|list| {
            let matches = pcproc::iou_best(&Device::Cpu, &a.checked(a.rows(list)), &b.checked(b.rows(list)), &options);
            let start = if wide { b.offsets[list] as i64 } else { 0 };
            matches.unwrap().into_iter().map(move |best| (best.row.map_or(-1, |row| start + i64::from(row)), best.iou))
        });
        assert!(rows.download().unwrap().into_iter().zip(ious.download().unwrap()).eq(expected), "{sizes:?}");
    }
}

fn suppression_pads_and_counts(device: &Device) {
    let gpu = gpu_of(device);
    let large = if is_slow(device) { 1100 } else { 100_000 };
    // The count, the threshold, every how many scores is NaN, `min_score`, `pre_max` and `max`.
    let cases = [
        (0, 0.5, 5, None, None, None),
        (40, 0.5, 1, None, None, None),
        (40, 0.5, 5, None, None, Some(0)),
        (90, 0.1, 5, None, None, None),
        (90, 0.3, 5, Some(0.5), Some(80), None),
        (90, 0.3, 5, None, Some(30), Some(7)),
        (40, 1.0, 5, Some(0.0), None, None),
        (40, 1.0, 5, None, None, Some(9)),
        (large, 0.2, 5, None, None, None),
    ];
    for (case, (count, threshold, nan_step, min_score, pre_max, max)) in cases.into_iter().enumerate() {
        let (list, wide, mut options) =
            (Lists::new(3, &[count], side_for(&[count])), case % 2 == 1, NmsOptions::default());
        (options.threshold, options.min_score, options.pre_max, options.max) = (threshold, min_score, pre_max, max);
        (options.bev, options.per_label) = (case % 3 == 0, case < 5);
        let scores = (0..count).map(|row| if row % nan_step == 0 { f64::NAN } else { list.scores[row] });
        let (narrow_scores, wide_scores) = (upload(gpu, scores.clone().map(|score| score as f32)), upload(gpu, scores));
        let room = [pre_max, max].into_iter().flatten().fold(count, usize::min);
        let (boxes, kept, total) = (list.upload(gpu), gpu.alloc::<i64>(room).unwrap(), gpu.alloc(1).unwrap());
        let scores = if wide { wide_scores.as_slice().into() } else { narrow_scores.as_slice().into() };
        captured(gpu, |gpu| {
            cuda::nms(gpu, boxes.slice(wide), scores, &options, kept.as_slice().into(), total.as_slice())
        })
        .unwrap();

        let scored = Vec::from_iter((0..count).filter(|row| row % nan_step != 0));
        let expected = pcproc::nms(&Device::Cpu, &list.checked(scored.iter().copied()), &options).unwrap();
        assert_eq!(total.download().unwrap(), [expected.len() as u32], "case {case}");
        let padded = expected.iter().map(|&place| scored[place as usize] as i64).chain(std::iter::repeat(-1));
        assert!(kept.download().unwrap().into_iter().eq(padded.take(room)), "case {case}");
    }
}

fn points_in_the_boxes_of_a_batch(device: &Device) {
    let (gpu, random, mut options) = (gpu_of(device), &mut Random(4), CropOptions::default());
    // Enough to hide a negative size, were that not looked at first.
    options.margin = 0.75;
    for (case, [clouds, sizes]) in batches(device).into_iter().enumerate() {
        let (offsets, side) = (offsets(clouds.iter().map(|size| 5 * size)), side_for(&sizes));
        let mut points = vec![[f32::NAN, 1.0, f32::INFINITY]; offsets[clouds.len()]];
        for (_, point) in points.iter_mut().enumerate().filter(|(row, _)| row % 11 != 2) {
            *point = [side as f32, side as f32, 1.0].map(|most| random.between(0.0, most));
        }
        let lists = Lists::new(5, &sizes, side);
        let (boxes, narrow) = (lists.upload(gpu), gpu.upload(&points).unwrap());
        let wide = upload(gpu, points.iter().map(|point| point.map(f64::from)));
        let (owners, counts) = (gpu.alloc::<i32>(points.len()).unwrap(), gpu.alloc(lists.shapes.len()).unwrap());
        let (is_wide, wanted_counts) = (case % 2 == 0, (case != 4).then(|| counts.as_slice()));
        captured(gpu, |gpu| {
            let segments = [&Segments::from_offsets(gpu, &offsets)?, &lists.segments(gpu)];
            let (points, owners) =
                (if is_wide { wide.as_slice().into() } else { narrow.as_slice().into() }, owners.as_slice());
            cuda::points_in_boxes(gpu, points, boxes.slice(is_wide), segments, &options, owners.into(), wanted_counts)
        })
        .unwrap();
        let (owners, counts) = (owners.download().unwrap(), counts.download().unwrap());
        for (list, span) in offsets.windows(2).map(|span| span[0]..span[1]).enumerate() {
            let cloud = Cloud::from_points(&points[span.clone()]).unwrap();
            let expected = pcproc::crop(&Device::Cpu, &cloud, &lists.checked(lists.rows(list)), &options).unwrap();
            assert!(owners[span] == *bytemuck::cast_slice::<u32, i32>(&expected.owners), "{sizes:?}: {list}");
            assert!(wanted_counts.is_none() || counts[lists.rows(list)] == expected.counts, "{sizes:?}: {list}");
        }
    }
}

fn launches_do_not_grow_with_the_batch(device: &Device) {
    for batch in [1, 30] {
        let ((), kernels) = launched(device, |device| {
            let (gpu, each) = (gpu_of(device), Segments::equal(batch, 40).unwrap());
            let (boxes, points) =
                (Lists::new(1, &vec![40; batch], 20.0).upload(gpu), upload(gpu, (0..each.total()).map(|_| [0f32; 3])));
            let (rows, values) = (gpu.alloc::<u32>(each.total()).unwrap(), gpu.alloc(each.total() * 40).unwrap());
            let (boxes, points, rows) = (boxes.slice(false), points.as_slice().into(), rows.as_slice().into());
            cuda::iou_matrix(gpu, boxes, boxes, [&each; 2], &IouOptions::default(), values.as_slice()).unwrap();
            cuda::points_in_boxes(gpu, points, boxes, [&each; 2], &CropOptions::default(), rows, None).unwrap();
            gpu.synchronize().unwrap();
        });
        assert_eq!(kernels.len(), 3, "{kernels:?}");
    }
}

fn wrong_shapes_are_refused(device: &Device) {
    let gpu = gpu_of(device);
    let (boxes, points) = (gpu.alloc::<[f32; 7]>(4).unwrap(), gpu.alloc::<[f32; 3]>(4).unwrap());
    let (values, numbers) = (gpu.alloc::<f32>(16).unwrap(), gpu.alloc::<u32>(5).unwrap());
    let (boxes, points) = (BoxSlice::from(boxes.as_slice()), points.as_slice().into());
    let [one, two, short] = [(1, 4), (2, 2), (1, 3)].map(|(count, size)| Segments::equal(count, size).unwrap());
    let (iou, nms, crop) = (&IouOptions::default(), &NmsOptions::default(), &CropOptions::default());
    let (floats, rows, count) =
        (|len| values.slice(0..len), |len| Rows::from(numbers.slice(0..len)), numbers.slice(4..5));
    for (name, outcome) in [
        ("matrix", cuda::iou_matrix(gpu, boxes, boxes, [&one; 2], iou, floats(15))),
        ("b", cuda::iou_matrix(gpu, boxes, boxes, [&one, &short], iou, floats(12))),
        ("lists[1]", cuda::overlap_matrix(gpu, boxes, boxes, [&one, &two], iou, floats(8))),
        ("a", cuda::iou_aligned(gpu, boxes, boxes, &iou_options(false, true), floats(4))),
        ("values", cuda::overlap_aligned(gpu, boxes, boxes, iou, floats(3))),
        ("rows", cuda::iou_best(gpu, boxes, boxes, [&one; 2], iou, rows(3), floats(4))),
        ("scores", cuda::nms(gpu, boxes, floats(3).into(), nms, rows(4), count)),
        ("kept", cuda::nms(gpu, boxes, floats(4).into(), nms, rows(3), count)),
        ("points", cuda::points_in_boxes(gpu, points, boxes, [&short, &one], crop, rows(3), None)),
        ("counts", cuda::points_in_boxes(gpu, points, boxes, [&one; 2], crop, rows(4), Some(count))),
        ("labels", boxes.with_labels(gpu.alloc::<i64>(3).unwrap().as_slice().into()).map(drop)),
        ("z", Coordinates::columns([floats(2), floats(2), floats(1)]).map(drop)),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::Usage && error.cause().starts_with(&format!("`{name}`")), "{error}");
    }
}
