// Voxel query (Deng et al., "Voxel R-CNN", 2021): a ball query among the voxels of a window around each query.
#include "common.cuh"

// `RawSearch` in src/ops/voxel_query/cuda.rs. Axes are z, y, x.
struct VoxelSearch {
    u32 clouds, size[3], range[3], points, queries, k;
    float radius_squared;
};

// A warp owns a query, and tests 32 voxels of its window at a time, until it has k members.
extern "C" __global__ void __launch_bounds__(128) voxel_query(
    VoxelSearch search, const Point* points, const u32* grid, const Point* queries, const int* cells, u32* neighbors) {
    if (warp_id() >= search.queries) return;
    const int* cell = cells + 4 * (u64)warp_id();
    Point query = queries[warp_id()];
    u32* members = neighbors + (u64)warp_id() * search.k;

    u32 cloud = cell[0], low[3], extent[3], volume = cloud < search.clouds;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        i64 start = (i64)cell[1 + axis] - search.range[axis], end = (i64)cell[1 + axis] + search.range[axis] + 1;
        if (start < 0) start = 0;
        if (end > search.size[axis]) end = search.size[axis];
        low[axis] = (u32)start;
        extent[axis] = end > start ? (u32)(end - start) : 0;
        volume *= extent[axis];
    }

    u32 count = 0, first = NO_ROW;
    for (u32 base = 0; base < volume && count < search.k; base += 32) {
        u32 place = base + lane_id(), row = NO_ROW;
        if (place < volume) {
            u32 line = place / extent[2], x = place % extent[2], y = line % extent[1], z = line / extent[1];
            u64 plane = (u64)cloud * search.size[0] + low[0] + z;
            row = __ldg(grid + (plane * search.size[1] + low[1] + y) * search.size[2] + low[2] + x);
        }
        bool inside = row < search.points && distance_squared(points[row], query) <= search.radius_squared;
        u32 lanes = __ballot_sync(ALL_LANES, inside), slot = count + __popc(lanes & lanes_below());
        if (inside && slot < search.k) members[slot] = row;
        if (lanes && !count) first = __shfl_sync(ALL_LANES, row, __ffs(lanes) - 1);
        count += __popc(lanes);
    }
    for (u32 slot = count + lane_id(); slot < search.k; slot += 32) members[slot] = first;
}
