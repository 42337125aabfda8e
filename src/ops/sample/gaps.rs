//! Each point's squared distance to the nearest pick, with the largest of them under every node of the index.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, u32x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::cloud::NO_ROW;
use crate::geom::Point;
use crate::spatial::{FAN, Index, Leaf, distances_squared, lanes};

/// A point that may be picked. A pick's own gap is zero afterwards, like those of spare lanes.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub point: Point,
    pub gap: f32,
    pub row: u32,
}

impl Candidate {
    /// Picks come in falling order of this.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from(self.gap.to_bits()) << 32 | u64::from(!self.row)
    }
}

/// The candidate with the largest key under each child of a node.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Bests {
    pub gaps: [f32; FAN],
    rows: [u32; FAN],
    coordinates: [[f32; FAN]; 3],
}

/// All that changes under one lowest node.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Twig {
    pub bests: Bests,
    gaps: [[[f32; 16]; 2]; FAN],
}

pub struct Gaps<'a> {
    pub index: &'a Index,
    pub twigs: Vec<Twig>,
    /// `upper[level - 1]` goes with the index's nodes of that level.
    pub upper: Vec<Vec<Bests>>,
}

impl Bests {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Candidate {
        let [x, y, z] = &self.coordinates;
        Candidate { point: [x[lane], y[lane], z[lane]], gap: self.gaps[lane], row: self.rows[lane] }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, best: Candidate) {
        let [x, y, z] = &mut self.coordinates;
        ([x[lane], y[lane], z[lane]], self.gaps[lane], self.rows[lane]) = (best.point, best.gap, best.row);
    }

    #[inline(always)]
    pub fn best<S: Simd>(&self, simd: S) -> Candidate {
        let gaps = f32x16::load_array_ref(simd, &self.gaps);
        let tied = gaps.simd_eq(gaps.reduce_max()).to_bitmask();
        let mut best = tied.trailing_zeros() as usize % FAN;
        for lane in lanes(tied & (tied - 1)) {
            best = if self.rows[lane] < self.rows[best] { lane } else { best };
        }
        self.get(best)
    }

    /// The children that hold a larger key than the candidate's, and those of them whose best lies in its ball.
    #[inline(always)]
    pub fn rivals<S: Simd>(&self, simd: S, candidate: &Candidate) -> (u64, u64) {
        let larger = larger_keys(simd, &self.gaps, &self.rows, candidate);
        (
            larger,
            larger & distances_squared(simd, &self.coordinates, candidate.point).simd_lt(candidate.gap).to_bitmask(),
        )
    }
}

#[inline(always)]
fn larger_keys<S: Simd>(simd: S, gaps: &[f32; 16], rows: &[u32; 16], than: &Candidate) -> u64 {
    let (gaps, rows) = (f32x16::load_array_ref(simd, gaps), u32x16::load_array_ref(simd, rows));
    (gaps.simd_gt(than.gap) | (gaps.simd_eq(than.gap) & rows.simd_lt(than.row))).to_bitmask()
}

impl Twig {
    /// Lowers the gaps inside a pick's ball, and only there. This is twig `number` of `index`.
    #[inline(always)]
    pub fn lower<S: Simd>(&mut self, simd: S, index: &Index, number: usize, pick: &Candidate) {
        let limits = f32x16::load_array_ref(simd, &self.bests.gaps).min(pick.gap);
        for lane in lanes(index.levels[0][number].reach(simd, pick.point).simd_lt(limits).to_bitmask()) {
            let leaf = &index.leaves[number * FAN + lane];
            let mut gaps = leaf.distances_squared(simd, pick.point);
            for (gap, old) in gaps.iter_mut().zip(&self.gaps[lane]) {
                let old = f32x16::load_array_ref(simd, old);
                *gap = gap.simd_lt(pick.gap).select(gap.min(old), old);
            }
            self.store(lane, leaf, gaps);
        }
    }

    /// Whether a point of this leaf lies in the candidate's ball and has a larger key.
    #[inline(always)]
    pub fn has_rival<S: Simd>(&self, simd: S, lane: usize, leaf: &Leaf, candidate: &Candidate) -> bool {
        let mut rivals = 0;
        for (half, distances) in leaf.distances_squared(simd, candidate.point).into_iter().enumerate() {
            let inside = distances.simd_lt(candidate.gap).to_bitmask();
            rivals |= inside & larger_keys(simd, &self.gaps[lane][half], &leaf.rows[half], candidate);
        }
        rivals != 0
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, lane: usize, leaf: &Leaf, [first, second]: [f32x16<S>; 2]) {
        self.gaps[lane] = [first.to_array(), second.to_array()];
        let gap = first.max(second).reduce_max();
        let place = (first.simd_eq(gap).to_bitmask() | second.simd_eq(gap).to_bitmask() << 16).trailing_zeros();
        let place = place as usize % 32;
        self.bests.set(lane, Candidate { point: leaf.point(place), gap, row: leaf.row(place) });
    }
}

impl<'a> Gaps<'a> {
    /// The gaps after the first pick.
    pub fn around(index: &'a Index, start: Point) -> Self {
        let upper = index.levels[1..].iter().map(|nodes| crate::memory::zeroed(nodes.len())).collect();
        let mut gaps = Self { index, twigs: crate::memory::zeroed(index.levels[0].len()), upper };
        (gaps.upper[0].par_iter_mut().zip(gaps.twigs.par_chunks_mut(FAN)).zip(index.leaves.par_chunks(FAN * FAN)))
            .for_each(
                |((bests, twigs), leaves)| dispatch!(Level::new(), simd => measure(simd, bests, twigs, leaves, start)),
            );
        gaps.refresh_above_branches();
        gaps
    }

    /// The next pick of plain farthest point sampling.
    #[inline(always)]
    pub fn best<S: Simd>(&self, simd: S) -> Candidate {
        self.upper[self.upper.len() - 1][0].best(simd)
    }

    /// Brings the levels above the first up to date, and returns the overall best.
    pub fn refresh_above_branches(&mut self) -> Candidate {
        dispatch!(Level::new(), simd => {
            for level in 1..self.upper.len() {
                for child in 0..self.upper[level - 1].len() {
                    self.refresh_parent(simd, level, child);
                }
            }
            self.best(simd)
        })
    }

    /// Tells the parent of node `child` of `level` about that node's best.
    #[inline(always)]
    pub fn refresh_parent<S: Simd>(&mut self, simd: S, level: usize, child: usize) {
        let bests = if level == 0 { &self.twigs[child].bests } else { &self.upper[level - 1][child] };
        let best = bests.best(simd);
        self.upper[level][child / FAN].set(child % FAN, best);
    }

    /// Leaves in `nodes` the twigs where a pick may lower a gap, in ascending order.
    /// With `UNLESS_BEATEN`, gives up and returns false at the first node whose bests show that it is no winner.
    #[inline(always)]
    pub fn find_twigs<S: Simd, const UNLESS_BEATEN: bool>(
        &self,
        simd: S,
        pick: &Candidate,
        nodes: &mut Vec<u32>,
    ) -> bool {
        nodes.clear();
        nodes.push(0);
        let mut parents = 0..1;
        for (level, bests) in self.index.levels[1..].iter().zip(&self.upper).rev() {
            for parent in parents.clone() {
                let node = nodes[parent] as usize;
                if UNLESS_BEATEN && bests[node].rivals(simd, pick).1 != 0 {
                    return false;
                }
                let limits = f32x16::load_array_ref(simd, &bests[node].gaps).min(pick.gap);
                for lane in lanes(level[node].reach(simd, pick.point).simd_lt(limits).to_bitmask()) {
                    nodes.push((node * FAN + lane) as u32);
                }
            }
            parents = parents.end..nodes.len();
        }
        nodes.drain(..parents.start);
        true
    }
}

#[simd]
fn measure<S: Simd>(simd: S, bests: &mut Bests, twigs: &mut [Twig], leaves: &[Leaf], start: Point) {
    for (number, (twig, leaves)) in twigs.iter_mut().zip(leaves.chunks(FAN)).enumerate() {
        for (lane, leaf) in leaves.iter().enumerate() {
            let mut gaps = leaf.distances_squared(simd, start);
            for (gap, rows) in gaps.iter_mut().zip(&leaf.rows) {
                *gap = u32x16::load_array_ref(simd, rows).simd_eq(NO_ROW).select(f32x16::splat(simd, 0.0), *gap);
            }
            twig.store(lane, leaf, gaps);
        }
        bests.set(number, twig.bests.best(simd));
    }
}
