//! The bounding volume hierarchy (BVH) that FPS and every neighbor search share.
//!
//! Points are sorted along a Hilbert curve and cut into leaves of 32, under a wide tree of bounding boxes. Within a
//! leaf, rows ascend, so the first lane of a tie is the lowest row. The two devices build different trees (16 and 32
//! children a node); results do not depend on the tree, because a box is skipped only by a lower bound that is rounded
//! exactly as the distances themselves are.

pub mod boxes;
mod bvh;
pub mod coordinates;
pub mod cuda;
mod curve;
pub mod packet;
pub mod radix;

pub use bvh::{Bvh, FAN, Leaf, Node, distances_squared};

/// The positions of a mask's set bits, lowest first.
#[inline(always)]
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
