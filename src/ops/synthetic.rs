//! Seeded numbers, and the small clouds that self-tests make of them.

use crate::geom::Point;

/// SplitMix64. Users' seeds must give the same sample in every release, which no random crate promises.
pub struct Random(pub u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        ((u128::from(self.bits()) * end as u128) >> 64) as usize
    }
}

/// Points in the unit cube.
pub fn points(count: usize) -> Vec<Point> {
    let mut random = Random(count as u64);
    (0..count).map(|_| [(); 3].map(|()| random.below(1000) as f32 / 1000.0)).collect()
}

/// Repeats of 300 points, and one far outlier.
pub fn clusters(count: usize) -> Vec<Point> {
    points(300).into_iter().cycle().take(count - 1).chain([[1e5; 3]]).collect()
}
