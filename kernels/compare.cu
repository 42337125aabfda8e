// Each point's squared distance to the nearest point of another cloud, and sums of those in a fixed order.
// Results start as all ones, a NaN, which a non-finite query keeps.
#include "search.cuh"

constexpr u32 THREADS = 128, OWNED = 4, TILE = 512, CHUNK = 1024;

// A result set that keeps only the least distance, so ties are never looked at.
struct Closest {
    u64 worst;
    __device__ void offer(u64 key) { worst = pack(min(high_half(worst), warp_min(high_half(key))), 0); }
};

// A warp owns a query. `order`, unless null, lists the queries in spatial order.
extern "C" __global__ void __launch_bounds__(128) compare_tree(
    Tree tree, Pair pair, const Point* __restrict__ queries, const u32* __restrict__ order, u32* nearest) {
    if (warp_id() >= pair.queries) return;
    u32 query = pair.first_query + (order ? order[warp_id()] : warp_id());
    Point center = queries[query];
    if (!is_finite(center)) return;
    const Search search = {1, false, false, infinity(), pack(INFINITY_BITS, 0)};
    Closest set = {search.limit};
    search_tree<MAX_LEVELS - 1>(tree, search, center, 0, set);
    if (lane_id() == 0) nearest[query] = high_half(set.worst);
}

// Brute force. A row of the grid owns a pair, a block one tile of targets for THREADS × OWNED queries, and a thread
// OWNED of those queries. Tiles meet in an atomic minimum, which does not depend on their order.
extern "C" __global__ void __launch_bounds__(THREADS) compare_tiles(
    const Pair* __restrict__ pairs, const Point* __restrict__ targets, const Point* __restrict__ queries, u32* nearest) {
    __shared__ float4 tile[TILE];
    const Pair pair = pairs[blockIdx.y];
    u32 tiles = (pair.targets + TILE - 1) / TILE;
    if (!tiles) return;
    u32 first_target = blockIdx.x % tiles * TILE, first_query = blockIdx.x / tiles * THREADS * OWNED;
    if (first_query >= pair.queries) return;
    for (u32 i = threadIdx.x; i < TILE; i += THREADS) {
        Point p = targets[pair.first_target + min(first_target + i, pair.targets - 1)];
        tile[i] = make_float4(p.x, p.y, p.z, 0);
    }
    Point own[OWNED];
    float best[OWNED];
#pragma unroll
    for (u32 j = 0; j < OWNED; j++) {
        own[j] = queries[pair.first_query + min(first_query + j * THREADS + threadIdx.x, pair.queries - 1)];
        best[j] = infinity();
    }
    __syncthreads();
#pragma unroll 8
    for (u32 i = 0; i < TILE; i++) {
        float4 target = tile[i];
#pragma unroll
        for (u32 j = 0; j < OWNED; j++) best[j] = fminf(best[j], distance_squared({target.x, target.y, target.z}, own[j]));
    }
#pragma unroll
    for (u32 j = 0; j < OWNED; j++) {
        u32 query = first_query + j * THREADS + threadIdx.x;
        if (query < pair.queries && is_finite(own[j])) atomicMin(&nearest[pair.first_query + query], __float_as_uint(best[j]));
    }
}

struct Sums {
    double distance, squared;
    u32 largest_bits, close, count, unused;
};

// A warp owns a chunk: lane i adds elements i, i + 32 and so on, and then lanes pair up 16 apart, 8 apart, down to 1.
extern "C" __global__ void __launch_bounds__(128) compare_sums(
    const float* __restrict__ nearest, u32 n, double threshold, Sums* chunks) {
    u32 first = warp_id() * CHUNK;
    if (first >= n) return;
    Sums sums = {};
#pragma unroll 8
    for (u32 i = first + lane_id(); i < first + CHUNK; i += 32) {
        float squared = i < n ? nearest[i] : __uint_as_float(~0u);
        if (squared != squared) continue;
        double distance = sqrt((double)squared);
        sums.distance += distance, sums.squared += squared;
        sums.largest_bits = max(sums.largest_bits, __float_as_uint(squared)), sums.close += distance < threshold, sums.count++;
    }
    for (int step = 16; step; step >>= 1) {
        sums.distance += __shfl_xor_sync(ALL_LANES, sums.distance, step);
        sums.squared += __shfl_xor_sync(ALL_LANES, sums.squared, step);
    }
    sums.largest_bits = warp_max(sums.largest_bits), sums.close = warp_sum(sums.close), sums.count = warp_sum(sums.count);
    if (lane_id() == 0) chunks[warp_id()] = sums;
}
