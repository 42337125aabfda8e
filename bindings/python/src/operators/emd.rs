//! The earth mover's distance, and the cut-off auction.

use pcproc::cuda::Clouds;
use pcproc::{MAX_EMD_POINTS, cpu, cuda};
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::{Result, invalid};
use crate::layout::Layout;
use crate::place::Place;

/// `bounds` has the distance and its lower bound for each pair. Partners are int32.
#[pyfunction]
pub fn emd(
    py: Python,
    place: Place,
    a: Array,
    b: Array,
    mut a_partners: Array,
    mut b_partners: Array,
    mut bounds: Array,
    layout: Layout,
    tolerance: f64,
) -> Result<()> {
    require_within_limit(&layout)?;
    let (layout, packed) = (&layout, layout.is_packed());
    let on_cpu = move || {
        let (offsets, [there, back]) = (layout.offsets()?, [a_partners.host_mut()?, b_partners.host_mut()?]);
        cpu::emd(&offsets, [a.host()?, b.host()?], tolerance, [there, back], bounds.host_mut()?)?;
        if packed {
            [there, back].into_iter().for_each(|partners| count_from_the_array(partners, &offsets));
        }
        Ok(())
    };
    place.run(py, a.len + b.len, on_cpu, move |gpu| {
        let segments = layout.segments(gpu)?;
        let clouds = [&Clouds::new(a.device()?, &segments)?, &Clouds::new(b.device()?, &segments)?];
        let partners = [a_partners.device_rows(packed)?, b_partners.device_rows(packed)?];
        Ok(cuda::emd(gpu, clouds, tolerance, partners, bounds.device()?)?)
    })
}

fn count_from_the_array(partners: &mut [i32], offsets: &[usize]) {
    for span in offsets.windows(2) {
        partners[span[0]..span[1]].iter_mut().filter(|row| **row >= 0).for_each(|row| *row += span[0] as i32);
    }
}

/// Partners are int32, and count from the start of their cloud.
#[pyfunction]
pub fn cut_off_auction(
    py: Python,
    place: Place,
    bidders: Array,
    targets: Array,
    mut squared: Array,
    mut partners: Array,
    layout: Layout,
    epsilon: f64,
    rounds: u32,
) -> Result<()> {
    require_within_limit(&layout)?;
    let layout = &layout;
    let on_cpu = move || {
        let (offsets, clouds) = (layout.offsets()?, [bidders.host()?, targets.host()?]);
        Ok(cpu::cut_off_auction(&offsets, clouds, epsilon, rounds, partners.host_mut()?, squared.host_mut()?)?)
    };
    place.run(py, bidders.len + targets.len, on_cpu, move |gpu| {
        let segments = layout.segments(gpu)?;
        let clouds = [&Clouds::new(bidders.device()?, &segments)?, &Clouds::new(targets.device()?, &segments)?];
        Ok(cuda::cut_off_auction(gpu, clouds, epsilon, rounds, partners.device_rows(false)?, squared.device()?)?)
    })
}

/// The library's own refusal would be a `MemoryError` that names a command.
fn require_within_limit(layout: &Layout) -> Result<()> {
    let largest = match layout {
        Layout::Equal(_, size) => *size,
        Layout::Packed(offsets) => offsets.windows(2).map(|span| span[1] - span[0]).max().unwrap_or(0),
    };
    if largest <= MAX_EMD_POINTS {
        return Ok(());
    }
    Err(invalid(format!(
        "the earth mover's distance takes at most {MAX_EMD_POINTS} points, but a cloud has {largest}; \
         sample both to one size, for example with `pcproc.fps`"
    )))
}
