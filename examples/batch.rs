//! One PointNet++ layer, down and back up, on a batch of clouds of different sizes.

use pcproc::{Batch, Centers, Device, GroupOptions, InterpolateOptions, Order, Point};

const NEIGHBORS: usize = 32;

fn main() -> pcproc::Result<()> {
    let device = Device::cuda(0).unwrap_or_else(|reason| {
        println!("using the CPU: {reason}");
        Device::Cpu
    });
    let batch = Batch::pack(&[sphere(2048), sphere(5000), sphere(20_000)])?;
    let heights: Vec<f32> = batch.points().iter().map(|point| point[2]).collect();

    // Down: sample centers, query a ball around each, and gather offsets and features.
    let mut ball = GroupOptions::new(NEIGHBORS);
    ball.radius = Some(0.2);
    ball.order = Order::Row;
    ball.pad = true;
    ball.gather = Some(&heights);
    let groups = pcproc::group_batch(&device, &batch, Centers::Sampled(512), &ball)?;

    // A network would run here. This one keeps each group's greatest height.
    let highest = |group: &[f32]| group.chunks(3 + 1).map(|neighbor| neighbor[3]).fold(f32::MIN, f32::max);
    let pooled: Vec<f32> =
        groups.iter().flat_map(|groups| groups.grouped.chunks(NEIGHBORS * (3 + 1)).map(highest)).collect();

    // Up: carry the centers' features back to every point.
    let centers = Batch::pack(&groups.iter().map(|groups| &groups.centers).collect::<Vec<_>>())?;
    let features = pcproc::interpolate_batch(&device, &centers, &pooled, &batch, &InterpolateOptions::default())?;

    for (groups, features) in groups.iter().zip(&features) {
        let found: u32 = groups.counts.iter().sum();
        println!("{} points: {} groups with {found} neighbors, on {device}", features.len(), groups.centers.len());
    }
    Ok(())
}

/// Points on a spiral over the unit sphere.
fn sphere(count: usize) -> Vec<Point> {
    let point = |index: usize| {
        let (z, angle) = (1.0 - 2.0 * index as f32 / count as f32, 2.399_963 * index as f32);
        let radius = (1.0 - z * z).sqrt();
        [radius * angle.cos(), radius * angle.sin(), z]
    };
    (0..count).map(point).collect()
}
