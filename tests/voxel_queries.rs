//! The voxel query against a scan of the whole grid, on every device.

use std::array;

use pcproc::cuda::VoxelSearch;
use pcproc::{Device, ErrorKind, Point, Result, cpu, cuda};

use crate::support::devices::on_every_device;
use crate::support::lending::captured;
use crate::support::neighborhoods::{poisoned, upload};
use crate::support::random::Random;

on_every_device!(it_agrees_with_a_scan_of_the_grid, bad_searches_are_refused);

struct Scene {
    points: Vec<Point>,
    grid: Vec<i32>,
    queries: Vec<Point>,
    cells: Vec<[i32; 4]>,
}

impl Scene {
    /// Points of a lattice, so that some lie exactly at the radius. Some rows and cells are out of range.
    fn new(shape: [usize; 4], random: &mut Random) -> Self {
        let mut lattice = |count| (0..count).map(|_| array::from_fn(|_| random.below(4) as f32)).collect::<Vec<_>>();
        let (mut points, queries) = (lattice(50), lattice(30));
        points[3][1] = f32::NAN;
        points[4][2] = f32::INFINITY;
        let grid = (0..shape.iter().product()).map(|_| random.below(90) as i32 - 30).collect();
        let mut cells: Vec<_> = queries.iter().map(|_| shape.map(|size| random.below(size + 2) as i32 - 1)).collect();
        cells[0] = [0, i32::MAX, i32::MIN, 0];
        Self { points, grid, queries, cells }
    }

    fn search(&self, device: &Device, search: &VoxelSearch) -> Result<Vec<i32>> {
        let mut neighbors = poisoned(self.queries.len() * search.k);
        let Device::Cuda(gpu) = device else {
            cpu::voxel_query(search, &self.points, &self.grid, &self.queries, &self.cells, &mut neighbors)?;
            return Ok(neighbors);
        };
        let [points, queries] = [&self.points, &self.queries].map(|points| upload(gpu, points));
        let [grid, neighbors] = [&self.grid, &neighbors].map(|rows| upload(gpu, rows));
        let cells = upload(gpu, &self.cells);
        captured(gpu, |gpu| {
            let (points, queries) = (points.as_slice(), queries.as_slice());
            cuda::voxel_query(gpu, search, points, grid.as_slice(), queries, cells.as_slice(), neighbors.as_slice())
        })?;
        neighbors.download()
    }

    fn reference(&self, search: &VoxelSearch) -> Vec<i32> {
        let [_, depth, height, width] = search.grid;
        let members = |(query, cell): (&Point, &[i32; 4])| {
            let is_member = |&(at, &row): &(usize, &i32)| {
                let place = [at / width / height / depth, at / width / height % depth, at / width % height, at % width];
                let steps: [_; 4] = array::from_fn(|axis| (place[axis] as i64).abs_diff(cell[axis].into()));
                let Some(point) = usize::try_from(row).ok().and_then(|row| self.points.get(row)) else { return false };
                let squared: f32 = (0..3).map(|axis| (point[axis] - query[axis]).powi(2)).sum();
                let in_window = steps[0] == 0 && (0..3).all(|axis| steps[axis + 1] <= search.range[axis].into());
                in_window && squared.is_finite() && squared <= search.radius.powi(2)
            };
            let mut rows: Vec<_> = self.grid.iter().enumerate().filter(is_member).map(|(_, &row)| row).collect();
            rows.resize(search.k, rows.first().copied().unwrap_or(-1));
            rows
        };
        self.queries.iter().zip(&self.cells).flat_map(members).collect()
    }
}

fn it_agrees_with_a_scan_of_the_grid(device: &Device) {
    let mut random = Random(7);
    for (grid, range, radius, k) in [
        ([3, 5, 6, 7], [1, 2, 3], 2.0, 16),
        ([3, 5, 6, 7], [4, 4, 4], 1.0, 40),
        ([4, 3, 9, 40], [u32::MAX; 3], f32::INFINITY, 70),
        ([4, 6, 6, 6], [2, 0, 5], 0.0, 1),
        ([2, 0, 4, 4], [1, 1, 1], 1.0, 3),
        ([2, 4, 4, 4], [1, 1, 1], 1.0, 0),
    ] {
        let (search, scene) = (VoxelSearch { grid, range, radius, k }, Scene::new(grid, &mut random));
        assert_eq!(scene.search(device, &search).unwrap(), scene.reference(&search), "{search:?}");
    }
}

fn bad_searches_are_refused(device: &Device) {
    let good = VoxelSearch { grid: [2, 3, 4, 5], range: [1; 3], radius: 1.0, k: 4 };
    let scene = Scene::new(good.grid, &mut Random(1));
    for bad in [
        VoxelSearch { radius: f32::NAN, ..good },
        VoxelSearch { radius: -1.0, ..good },
        VoxelSearch { grid: [2, 3, 4, 6], ..good },
    ] {
        assert_eq!(scene.search(device, &bad).unwrap_err().kind(), ErrorKind::Usage, "{bad:?}");
    }
}
