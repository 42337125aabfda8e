//! Sampling, neighbor search, comparison, normals and outliers. Every timed call builds its own BVH.

use pcproc::cuda::{self, Buffer, FpsOptions, Nearest, NeighborsOut, Search, Segments, Slice};
use pcproc::{
    Amount, Centers, CompareOptions, Device, EmdOptions, Gpu, GroupOptions, NormalsOptions, Order, Point,
    RadiusOptions, SampleOptions, StatisticalOptions,
};

use crate::case::Clouds;
use crate::{Case, Result};

/// A batch on the device.
struct Resident(Buffer<Point>, Segments);

impl Resident {
    fn upload(gpu: &Gpu, clouds: &Clouds) -> pcproc::Result<Self> {
        Ok(Self(gpu.upload(&clouds.points)?, Segments::from_offsets(gpu, &clouds.offsets)?))
    }

    /// With no BVH yet.
    fn clouds(&self) -> pcproc::Result<cuda::Clouds<'_>> {
        cuda::Clouds::new(self.0.as_slice(), &self.1)
    }
}

pub fn fps(case: &mut Case) -> Result<()> {
    let (clouds, samples) = (case.clouds("points")?, case.option::<usize>("samples")?);
    let rows = match case.device {
        Device::Cuda(gpu) => {
            let points = Resident::upload(gpu, &clouds)?;
            let mut offsets = vec![0];
            points.1.spans().for_each(|span| offsets.push(offsets[offsets.len() - 1] + samples.min(span.len())));
            let shares = Segments::from_offsets(gpu, &offsets)?;
            let picks = gpu.alloc::<u32>(shares.total())?;
            case.time(|| cuda::fps(gpu, &points.clouds()?, &FpsOptions::default(), &shares, picks.as_slice().into()))?;
            picks.download()?
        }
        device => {
            let (batch, options) = (clouds.batch()?, SampleOptions::new(Amount::Count(samples)));
            case.time(|| pcproc::sample_batch(device, &batch, &options))?.concat()
        }
    };
    case.save(&rows)
}

pub fn neighbors(case: &mut Case) -> Result<()> {
    search(case, Some("centers"))
}

pub fn knn_all(case: &mut Case) -> Result<()> {
    search(case, None)
}

fn search(case: &mut Case, centers: Option<&str>) -> Result<()> {
    let (clouds, centers) = (case.clouds("points")?, centers.map(|name| case.clouds(name)).transpose()?);
    let mut options = GroupOptions::new(case.option("k")?);
    options.radius = case.option("radius")?;
    if case.option::<Option<String>>("order")?.as_deref() == Some("row") {
        options.order = Order::Row;
    }
    let rows = match case.device {
        Device::Cuda(gpu) => {
            let mut search = Search::nearest(options.k);
            (search.radius, search.order) = (options.radius, options.order);
            let points = Resident::upload(gpu, &clouds)?;
            let given = centers.as_ref().map(|centers| Resident::upload(gpu, centers)).transpose()?;
            let slots = given.as_ref().unwrap_or(&points).0.len() * search.k;
            let (rows, squared) = (gpu.alloc::<u32>(slots)?, gpu.alloc(slots)?);
            let mut out = NeighborsOut::new(rows.as_slice());
            out.squared_distances = Some(squared.as_slice());
            case.time(|| {
                let (targets, queries) = (points.clouds()?, given.as_ref().map(Resident::clouds).transpose()?);
                cuda::neighbors(gpu, &targets, queries.as_ref().unwrap_or(&targets), &search, &out)
            })?;
            rows.download()?
        }
        device => {
            let (batch, given) = (clouds.batch()?, centers.as_ref().map(|centers| centers.batch()).transpose()?);
            let centers = given.as_ref().map_or(Centers::All, Centers::Given);
            let groups = case.time(|| pcproc::group_batch(device, &batch, centers, &options))?;
            groups.into_iter().flat_map(|groups| groups.neighbors).collect()
        }
    };
    case.save(&rows)
}

pub fn chamfer(case: &mut Case) -> Result<()> {
    let (a, b, options) = (case.clouds("a")?, case.clouds("b")?, CompareOptions::default());
    let values: Vec<_> = match case.device {
        Device::Cuda(gpu) => {
            let (forward, both) = (a.points.len(), a.points.len() + b.points.len());
            let (a, b) = (Resident::upload(gpu, &a)?, Resident::upload(gpu, &b)?);
            let (rows, squared, metrics) = (gpu.alloc::<u32>(both)?, gpu.alloc(both)?, gpu.alloc(a.1.count())?);
            let nearest = [0..forward, forward..both]
                .map(|part| Nearest { rows: rows.slice(part.clone()).into(), squared_distances: squared.slice(part) });
            case.time(|| {
                cuda::chamfer(gpu, &a.clouds()?, &b.clouds()?, options.threshold, nearest, metrics.as_slice())
            })?;
            metrics.download()?.iter().map(|pair| [pair.chamfer_l1, pair.chamfer_l2]).collect()
        }
        device => {
            let (a, b) = (a.batch()?, b.batch()?);
            let pairs = case.time(|| pcproc::compare_batch(device, &a, &b, &options))?;
            pairs.iter().map(|pair| [pair.chamfer_l1, pair.chamfer_l2]).collect()
        }
    };
    case.save(&values)
}

pub fn normals(case: &mut Case) -> Result<()> {
    let (clouds, mut options) = (case.clouds("points")?, NormalsOptions::default());
    options.k = case.option("k")?;
    let vectors = match case.device {
        Device::Cuda(gpu) => {
            let points = Resident::upload(gpu, &clouds)?;
            let (vectors, curvature) = (gpu.alloc(points.0.len())?, gpu.alloc(points.0.len())?);
            case.time(|| {
                cuda::normals(gpu, &points.clouds()?, &options, vectors.as_slice(), Some(curvature.as_slice()))
            })?;
            vectors.download()?
        }
        device => {
            let batch = clouds.batch()?;
            let normals = case.time(|| pcproc::normals_batch(device, &batch, &options))?;
            normals.into_iter().flat_map(|normals| normals.vectors).collect()
        }
    };
    case.save(&vectors)
}

pub fn outliers(case: &mut Case) -> Result<()> {
    let options = StatisticalOptions::new(case.option("k")?, case.option("std_ratio")?);
    filter(case, &options, pcproc::statistical_inliers, cuda::statistical_inliers)
}

pub fn isolated(case: &mut Case) -> Result<()> {
    let options = RadiusOptions::new(case.option("radius")?, case.option("min_neighbors")?);
    filter(case, &options, pcproc::radius_inliers, cuda::radius_inliers)
}

/// Saves the rows that stay of one cloud.
fn filter<Options>(
    case: &mut Case,
    options: &Options,
    on_host: impl Fn(&Device, &[Point], &Options) -> pcproc::Result<Vec<u32>>,
    on_device: impl Fn(&Gpu, &cuda::Clouds, &Options, Slice<u8>) -> pcproc::Result<()>,
) -> Result<()> {
    let clouds = case.clouds("points")?;
    let rows = match case.device {
        Device::Cuda(gpu) => {
            let (points, keep) = (Resident::upload(gpu, &clouds)?, gpu.alloc(clouds.points.len())?);
            case.time(|| on_device(gpu, &points.clouds()?, options, keep.as_slice()))?;
            (0..).zip(keep.download()?).filter(|&(_, keep)| keep == 1).map(|(row, _)| row).collect()
        }
        device => case.time(|| on_host(device, &clouds.points, options))?,
    };
    case.save(&rows)
}

pub fn emd(case: &mut Case) -> Result<()> {
    let (a, b, options) = (case.clouds("a")?, case.clouds("b")?, EmdOptions::default());
    let values: Vec<_> = match case.device {
        Device::Cuda(gpu) => {
            let rows = [gpu.alloc::<u32>(a.points.len())?, gpu.alloc(b.points.len())?];
            let (a, b) = (Resident::upload(gpu, &a)?, Resident::upload(gpu, &b)?);
            let (partners, results) = (rows.each_ref().map(|rows| rows.as_slice().into()), gpu.alloc(a.1.count())?);
            case.time(|| {
                cuda::emd(gpu, [&a.clouds()?, &b.clouds()?], options.tolerance, partners, results.as_slice())
            })?;
            results.download()?.iter().map(|pair| pair.emd).collect()
        }
        device => {
            let (a, b) = (a.batch()?, b.batch()?);
            case.time(|| pcproc::emd_batch(device, &a, &b, &options))?.iter().map(|pair| pair.emd).collect()
        }
    };
    case.save(&values)
}

pub fn cut_off_auction(case: &mut Case) -> Result<()> {
    let (a, b, epsilon, rounds) =
        (case.clouds("a")?, case.clouds("b")?, case.option("epsilon")?, case.option("rounds")?);
    let squared = match case.device {
        Device::Cuda(gpu) => {
            let (rows, squared) = (gpu.alloc::<u32>(a.points.len())?, gpu.alloc(a.points.len())?);
            let (a, b, partners) = (Resident::upload(gpu, &a)?, Resident::upload(gpu, &b)?, rows.as_slice().into());
            case.time(|| {
                cuda::cut_off_auction(gpu, [&a.clouds()?, &b.clouds()?], epsilon, rounds, partners, squared.as_slice())
            })?;
            squared.download()?
        }
        _ => {
            let (mut rows, mut squared, points) =
                (vec![0; a.points.len()], vec![0.0; a.points.len()], [&a.points[..], &b.points]);
            case.time(|| pcproc::cpu::cut_off_auction(&a.offsets, points, epsilon, rounds, &mut rows, &mut squared))?;
            squared
        }
    };
    case.save(&squared)
}
