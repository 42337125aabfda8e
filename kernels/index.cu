// Builds the spatial index: bounds, Hilbert codes, (a sort,) leaves, upper levels.
//
// A key is a cell's first position above a 31-bit code. If a far outlier leaves many points in one cell, the host
// orders each such cell again on a curve of its own, until none is crowded.
#include "index.cuh"

constexpr u32 CROWDED = 256, CODE_BITS = 31, NOT_FINITE = 1u << 30;

// Ordered bits, inverted for the low corner, so that all six grow from zero under a maximum.
struct Extent {
    u32 words[6];

    __device__ static Extent of(Point p) {
        if (!is_finite(p)) return {};
        u32 x = ordered_bits(p.x), y = ordered_bits(p.y), z = ordered_bits(p.z);
        return {{~x, ~y, ~z, x, y, z}};
    }
    __device__ void include(const Extent& other) {
        for (int i = 0; i < 6; i++) words[i] = max(words[i], other.words[i]);
    }
    __device__ void include_warp() {
        for (int i = 0; i < 6; i++) words[i] = warp_max(words[i]);
    }
    __device__ void add_to(Extent* total) const {
        for (int i = 0; i < 6; i++) atomicMax(&total->words[i], words[i]);
    }
    // An empty extent has its corners at opposite infinities, where nothing reaches it.
    __device__ float low(int axis) const { return words[3] ? from_ordered_bits(~words[axis]) : infinity(); }
    __device__ float high(int axis) const { return words[3] ? from_ordered_bits(words[3 + axis]) : -infinity(); }
};

__device__ inline u32 spread_bits(u32 bits) {
    bits = (bits | bits << 16) & 0x030000ff;
    bits = (bits | bits << 8) & 0x0300f00f;
    bits = (bits | bits << 4) & 0x030c30c3;
    return (bits | bits << 2) & 0x09249249;
}

// A point's place on the curve through a cube around `extent`, by Skilling's transform.
__device__ inline u32 hilbert_code(Point p, const Extent& extent) {
    if (!is_finite(p)) return NOT_FINITE;
    // Halves, so that no difference overflows.
    float side = 1e-30f, at[3] = {p.x, p.y, p.z};
    for (int axis = 0; axis < 3; axis++) side = fmaxf(side, 0.5f * extent.high(axis) - 0.5f * extent.low(axis));
    float scale = 1023.5f / side;
    u32 cell[3];
    for (int axis = 0; axis < 3; axis++) cell[axis] = (u32)((0.5f * at[axis] - 0.5f * extent.low(axis)) * scale);
#pragma unroll
    for (u32 bit = 512; bit > 1; bit >>= 1) {
        for (int axis = 0; axis < 3; axis++) {
            u32 reflect = cell[axis] & bit ? bit - 1 : 0, exchange = (cell[0] ^ cell[axis]) & ((bit - 1) ^ reflect);
            cell[0] ^= reflect | exchange;
            cell[axis] ^= exchange;
        }
    }
    u32 code = spread_bits(cell[0]) << 2 | spread_bits(cell[1]) << 1 | spread_bits(cell[2]);
    for (int shift = 1; shift < 32; shift <<= 1) code ^= code >> shift;
    return code;
}

// Threads stride over the points. `total` is zero at the start.
extern "C" __global__ void __launch_bounds__(1024) index_cloud_bounds(
    const Point* __restrict__ points, u32 n, Extent* total) {
    __shared__ Extent of_warps[32];
    Extent extent = {};
#pragma unroll 4
    for (u32 i = thread_id(); i < n; i += thread_count()) extent.include(Extent::of(points[i]));
    extent.include_warp();
    if (lane_id() == 0) of_warps[threadIdx.x >> 5] = extent;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    extent = of_warps[lane_id()];
    extent.include_warp();
    if (threadIdx.x == 0) extent.add_to(total);
}

// A thread owns a point.
extern "C" __global__ void __launch_bounds__(256) index_cloud_codes(
    const Point* __restrict__ points, u32 n, const Extent* __restrict__ extent, u64* keys, u32* rows) {
    u32 i = thread_id();
    if (i >= n) return;
    keys[i] = hilbert_code(points[i], *extent);
    rows[i] = i;
}

// The first position of the sorted keys that has the key at `i`.
__device__ inline u32 cell_start(const u64* __restrict__ keys, u32 i) {
    u32 step = 1;
    u64 key = keys[i];
    for (; step <= i && keys[i - step] == key; step <<= 1) i -= step;
    for (; step; step >>= 1) i -= step <= i && keys[i - step] == key ? step : 0;
    return i;
}

__device__ inline bool is_crowded(const u64* __restrict__ keys, u32 n, u32 start) {
    return start + CROWDED < n && keys[start + CROWDED] == keys[start];
}

// A thread owns a position. Crowded cells start more than CROWDED apart, so each has an extent to itself.
extern "C" __global__ void __launch_bounds__(256) index_cell_bounds(
    const Point* __restrict__ points, u32 n, const u64* __restrict__ keys, const u32* __restrict__ rows, Extent* extents) {
    u32 i = min(thread_id(), n - 1), start = cell_start(keys, i);
    bool crowded = is_crowded(keys, n, start);
    Extent extent = crowded ? Extent::of(points[rows[i]]) : Extent{};
    bool one_cell = __all_sync(ALL_LANES, start == __shfl_sync(ALL_LANES, start, 0));
    if (one_cell) extent.include_warp();
    if (crowded && (!one_cell || lane_id() == 0)) extent.add_to(&extents[start / CROWDED]);
}

// A thread owns a position.
extern "C" __global__ void __launch_bounds__(256) index_cell_codes(
    const Point* __restrict__ points, u32 n, const u64* __restrict__ keys, const u32* __restrict__ rows,
    const Extent* __restrict__ extents, u64* finer_keys) {
    u32 i = thread_id();
    if (i >= n) return;
    u32 start = cell_start(keys, i);
    u32 code = is_crowded(keys, n, start) ? hilbert_code(points[rows[i]], extents[start / CROWDED]) : 0;
    finer_keys[i] = (u64)start << CODE_BITS | code;
}

// Merges the lanes' boxes, and has lane 0 store the result as an entry.
__device__ inline void store_entry(const Tree& tree, u32 entry, Extent& extent, u32& first_row) {
    extent.include_warp();
    first_row = warp_min(first_row);
    if (lane_id() != 0) return;
    tree.low[entry] = {{extent.low(0), extent.low(1), extent.low(2)}, first_row};
    tree.high[entry] = {{extent.high(0), extent.high(1), extent.high(2)}, 0};
}

// A warp owns a leaf, and a block the level 1 entry above 32 of them. Sets `crowded` if a cell needs refining.
extern "C" __global__ void __launch_bounds__(1024) index_leaves(
    const Point* __restrict__ points, u32 n, const u64* __restrict__ keys, const u32* __restrict__ rows, Tree tree,
    u32* crowded) {
    __shared__ Extent extents[32];
    __shared__ u32 first_rows[32];
    u32 i = thread_id(), leaf = warp_id();
    Slot slot = i < n ? Slot{points[rows[i]], rows[i]} : no_slot();
    if (!is_finite(slot.point)) slot = no_slot();
    if (slot.row != NO_ROW && i >= CROWDED && keys[i - CROWDED] == keys[i]) {
        if (distance_squared(slot.point, points[rows[i - 1]]) > 0) *crowded = 1;
    }
    Extent extent = Extent::of(slot.point);
    u32 first_row = slot.row;
    if (leaf < tree.counts[0]) {
        u32 order = slot.row == NO_ROW ? 0x80000000u + lane_id() : slot.row, rank = 0;
#pragma unroll
        for (u32 lane = 0; lane < 32; lane++) rank += __shfl_sync(ALL_LANES, order, lane) < order;
        tree.slots[32 * leaf + rank] = slot;
        store_entry(tree, leaf, extent, first_row);
    }
    if (lane_id() == 0) extents[leaf % 32] = extent, first_rows[leaf % 32] = first_row;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    extent = extents[lane_id()], first_row = first_rows[lane_id()];
    store_entry(tree, tree.starts[1] + blockIdx.x, extent, first_row);
}

// One block builds level 2 and all above it. A warp owns an entry at a time.
extern "C" __global__ void __launch_bounds__(1024) index_upper_levels(Tree tree) {
#pragma unroll
    for (u32 level = 2; level < MAX_LEVELS; level++) {
        for (u32 entry = threadIdx.x >> 5; entry < tree.counts[level]; entry += 32) {
            u32 child = tree.starts[level - 1] + min(32 * entry + lane_id(), tree.counts[level - 1] - 1);
            Extent extent = Extent::of(tree.low[child].point);
            extent.include(Extent::of(tree.high[child].point));
            u32 first_row = tree.low[child].row;
            store_entry(tree, tree.starts[level] + entry, extent, first_row);
        }
        __syncthreads();
    }
}
