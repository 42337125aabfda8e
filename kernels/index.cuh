// The spatial index on the device: leaves of 32 points under a tree of 32 children a node, so that a warp tests all
// of a node's children, or all of a leaf's points, in one step.
#pragma once
#include "common.cuh"

constexpr int MAX_LEVELS = 6;

// A point and its row. Rows ascend within a leaf. Spare and non-finite slots lie at infinity and have no row.
struct __align__(16) Slot {
    Point point;
    u32 row;
};

// Entry e of a level bounds entries 32e to 32e + 31 of the level below; level 0 bounds the leaves. There are at least
// two levels, and the last has at most 32 entries.
struct Tree {
    Slot* slots;
    Slot* low;  // With the lowest row inside.
    Slot* high;
    u32 levels, starts[MAX_LEVELS + 1], counts[MAX_LEVELS];
};

__device__ inline Slot to_slot(float4 v) { return {{v.x, v.y, v.z}, __float_as_uint(v.w)}; }

// One 16-byte load, through the read-only cache.
__device__ inline Slot read_slot(const Slot* slot) { return to_slot(__ldg((const float4*)slot)); }

__device__ inline Slot no_slot() { return {{infinity(), infinity(), infinity()}, NO_ROW}; }

// A lower bound of the squared distance from `p` to any point in a box, rounded as the distances are.
__device__ inline float reach(Point p, Point low, Point high) {
    return distance_squared(p, {fminf(fmaxf(p.x, low.x), high.x), fminf(fmaxf(p.y, low.y), high.y),
                                fminf(fmaxf(p.z, low.z), high.z)});
}

__device__ inline Point shuffle(Point p, u32 lane) {
    return {__shfl_sync(ALL_LANES, p.x, lane), __shfl_sync(ALL_LANES, p.y, lane), __shfl_sync(ALL_LANES, p.z, lane)};
}
