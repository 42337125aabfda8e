// The lowest rows in each of many boxes, which may overlap: what RoI pooling and VectorPool begin with.
#include "common.cuh"

// `Region` in src/ops/regions/mod.rs.
struct TurnedBox {
    Point center, half;
    float cos, sin;
};

__device__ inline bool region_holds(const TurnedBox& region, float radius_squared, Point point) {
    float x = point.x - region.center.x, y = point.y - region.center.y, z = point.z - region.center.z;
    float along = x * region.cos + y * region.sin, across = y * region.cos - x * region.sin;
    return fabsf(along) <= region.half.x && fabsf(across) <= region.half.y && fabsf(z) <= region.half.z &&
           length_squared(x, y, z) <= radius_squared;
}

// A warp owns a region, and scans its span in order. Few warps may run, so each keeps several loads in flight.
extern "C" __global__ void __launch_bounds__(128) region_members(
    const Point* points, u32 point_count, const TurnedBox* regions, const int* spans, u32 region_count,
    float radius_squared, u32 k, u32* members, u32* counts) {
    constexpr u32 LOADS = 4;
    if (warp_id() >= region_count) return;
    TurnedBox region = regions[warp_id()];
    int first = spans[2 * (u64)warp_id()], last = spans[2 * (u64)warp_id() + 1];
    u32 start = first < 0 ? 0 : first, end = last < 0 ? 0 : min((u32)last, point_count), count = 0;
    members += (u64)warp_id() * k;
    for (u32 base = start; base < end; base += 32 * LOADS) {
        Point loaded[LOADS];
#pragma unroll
        for (u32 load = 0; load < LOADS; load++) loaded[load] = points[min(base + 32 * load + lane_id(), end - 1)];
#pragma unroll
        for (u32 load = 0; load < LOADS; load++) {
            u32 row = base + 32 * load + lane_id();
            bool inside = row < end && region_holds(region, radius_squared, loaded[load]);
            u32 lanes = __ballot_sync(ALL_LANES, inside), slot = count + __popc(lanes & lanes_below());
            if (inside && slot < k) members[slot] = row;
            count += __popc(lanes);
        }
    }
    for (u32 slot = count + lane_id(); slot < k; slot += 32) members[slot] = NO_ROW;
    if (lane_id() == 0) counts[warp_id()] = count;
}
