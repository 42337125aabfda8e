// What the operators share that search a cloud for each of its own points, and keep only a summary of the neighbors.
#pragma once
#include "packet_search.cuh"
#include "warp_search.cuh"

// The query at one place of a cloud's curve. The BVH leaves out non-finite points, so whoever has place i also answers
// for row i if that is one.
struct OwnQuery {
    Tile tile;
    Slot slot;
    u32 unindexed_row;  // Or NO_ROW.

    __device__ OwnQuery(const Clouds& clouds, Tile tile, u32 place) : tile(tile), slot{{}, NO_ROW}, unindexed_row(NO_ROW) {
        if (place >= tile.span.size) return;
        if (!is_finite(clouds.points[tile.span.first + place])) unindexed_row = place;
        const Slot stored = read_slot(clouds.leaf(clouds.first_entry(tile.cloud, 0)) + place);
        if (stored.row != NO_ROW) slot = stored;
    }

    // For a warp that owns a leaf, below `tiles(5)`.
    __device__ static OwnQuery of_thread(const Clouds& clouds) {
        const Tile tile = clouds.segments.tile(warp_id(), 5);
        return {clouds, tile, tile.offset + lane_id()};
    }

    // For a block of 4 warps that owns a tile of 4 queries.
    __device__ static OwnQuery of_warp(const Clouds& clouds) {
        const Tile tile = clouds.segments.tile(blockIdx.x, 2);
        return {clouds, tile, tile.offset + (threadIdx.x >> 5)};
    }

    __device__ bool exists() const { return slot.row != NO_ROW; }
    __device__ u32 position() const { return tile.span.first + slot.row; }

    template <class List> __device__ void search_by_packet(const Clouds& clouds, List& list) const {
        __shared__ Slot staged[WARPS][32];
        if (!__any_sync(ALL_LANES, exists())) return;
        search_packet(clouds, clouds.tree(tile.cloud, tile.span.size), slot, list, staged[threadIdx.x >> 5]);
    }

    __device__ SharedSet search_by_warp(const Clouds& clouds, u32 k, u64 limit) const {
        const Search search = {k, false, false, infinity(), limit};
        SharedSet set(search);
        search_tree<MAX_LEVELS - 1>(clouds, clouds.tree(tile.cloud, tile.span.size), search, slot.point, 0, set);
        return set;
    }
};

__device__ inline float fixed_nan() { return __uint_as_float(0x7fc00000); }

// Lanes pair up 16 apart, 8 apart, down to 1, and each gets the total.
template <class T> __device__ inline T sum_lanes(T value) {
    for (int step = 16; step; step >>= 1) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

// Sums over a cloud in a fixed order, as `ordered_sums` on the host, by a block of 1,024 threads that all get the totals.
// Thread i has called `add(sums, element)` for elements i, i + 1,024 and so on.
template <int N, class T, class Add>
__device__ inline void ordered_sums(const T* __restrict__ elements, u32 count, double (&sums)[N], Add add) {
    constexpr u32 RUN = 8;
    __shared__ double of_warps[N][32];
    for (u32 first = threadIdx.x; first < count; first += 1024 * RUN) {
        T loaded[RUN];
#pragma unroll
        for (u32 i = 0; i < RUN; i++) loaded[i] = elements[min(first + 1024 * i, count - 1)];
#pragma unroll
        for (u32 i = 0; i < RUN; i++) {
            if (first + 1024 * i < count) add(sums, loaded[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < N; i++) {
        const double of_warp = sum_lanes(sums[i]);
        if (lane_id() == 0) of_warps[i][threadIdx.x >> 5] = of_warp;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < N; i++) sums[i] = sum_lanes(of_warps[i][lane_id()]);
}
