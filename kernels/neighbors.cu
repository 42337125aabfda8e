// k nearest neighbors and ball queries, and what is computed from them: gathered groups and interpolated features.
#include "search.cuh"

constexpr u32 TILE = 1024;

// k rows and k distances for each query, and how many of them are real.
struct Results {
    u32* rows;
    float* distances;
    u32* counts;

    __device__ void store(const Search& search, u32 query, u32 place, u64 key) const {
        u32 row = search.by_row ? high_half(key) : (u32)key, bits = search.by_row ? (u32)key : high_half(key);
        rows[(u64)query * search.k + place] = key < search.limit ? row : NO_ROW;
        distances[(u64)query * search.k + place] = key < search.limit ? sqrtf(__uint_as_float(bits)) : infinity();
    }

    template <class Set> __device__ void store(const Search& search, u32 query, const Set& set) const {
        u64 filler = search.pad ? __shfl_sync(ALL_LANES, set.get(0), 0) : search.limit;
        u32 count = 0;
        for (u32 place = lane_id(); place - lane_id() < search.k; place += 32) {
            u64 key = place < search.k ? set.get(place) : search.limit;
            count += __popc(__ballot_sync(ALL_LANES, key < search.limit));
            if (place < search.k) store(search, query, place, key < search.limit ? key : filler);
        }
        if (lane_id() == 0) counts[query] = count;
    }
};

// A warp owns a query. `order`, unless null, lists the queries in spatial order.
template <class Set>
__device__ void search_indexed(const Tree& tree, const Search& search, const Pair& pair, const Point* __restrict__ queries,
                               const u32* __restrict__ order, const Results& results) {
    if (warp_id() >= pair.queries) return;
    u32 query = pair.first_query + (order ? order[warp_id()] : warp_id());
    Point center = queries[query];
    Set set(search);
    if (is_finite(center)) search_tree<MAX_LEVELS - 1>(tree, search, center, 0, set);
    results.store(search, query, set);
}

extern "C" __global__ void __launch_bounds__(128) neighbors_tree_32(
    Tree tree, Search search, Pair pair, const Point* queries, const u32* order, Results results) {
    search_indexed<LaneSet>(tree, search, pair, queries, order, results);
}

extern "C" __global__ void __launch_bounds__(128) neighbors_tree_any(
    Tree tree, Search search, Pair pair, const Point* queries, const u32* order, Results results) {
    search_indexed<SharedSet>(tree, search, pair, queries, order, results);
}

// Brute force stages the targets in shared memory, a tile at a time. A row of the grid owns a pair and a warp a query.
// Spare and non-finite targets are staged as NaN, which is near nothing. A gap after every 32 lets a warp read
// without bank conflicts both 32 consecutive points and every 32nd.
struct Tile {
    float xs[TILE / 32][33], ys[TILE / 32][33], zs[TILE / 32][33];

    __device__ void stage(const Pair& pair, const Point* __restrict__ targets, u32 first) {
#pragma unroll 4
        for (u32 i = threadIdx.x; i < TILE; i += blockDim.x) {
            Point p = targets[pair.first_target + min(first + i, pair.targets - 1)];
            xs[i / 32][i % 32] = first + i < pair.targets && is_finite(p) ? p.x : __uint_as_float(0x7fffffff);
            ys[i / 32][i % 32] = p.y, zs[i / 32][i % 32] = p.z;
        }
        __syncthreads();
    }
    __device__ float distance(u32 run, u32 place, Point center) const {
        return distance_squared({xs[run][place], ys[run][place], zs[run][place]}, center);
    }
};

// The warp's query, or NaN, which finds nothing, if it has none or a non-finite one.
__device__ inline Point own_query(const Pair& pair, const Point* __restrict__ queries) {
    Point center = queries[pair.first_query + min(warp_id(), pair.queries - 1)];
    if (warp_id() >= pair.queries || !is_finite(center)) center.x = __uint_as_float(0x7fffffff);
    return center;
}

__device__ inline bool block_is_spare(const Pair& pair) { return blockIdx.x * (blockDim.x >> 5) >= pair.queries; }

template <class Set>
__device__ void search_nearest(Search search, const Pair* pairs, const Point* targets, const Point* queries, const Results& results) {
    const Pair pair = pairs[blockIdx.y];
    if (block_is_spare(pair)) return;
    search.by_row = false;
    Set set(search);
    __shared__ Tile tile;
    Point center = own_query(pair, queries);
    for (u32 first = 0; first < pair.targets; first += TILE) {
        tile.stage(pair, targets, first);
        for (u32 run = 0; run < TILE / 32 && first + 32 * run < pair.targets; run += 4) {
            float distances[4];
#pragma unroll
            for (u32 i = 0; i < 4; i++) distances[i] = tile.distance(run + i, lane_id(), center);
#pragma unroll
            for (u32 i = 0; i < 4; i++) set.offer(search.key(distances[i], first + 32 * (run + i) + lane_id()));
        }
        __syncthreads();
    }
    if (warp_id() < pair.queries) results.store(search, pair.first_query + warp_id(), set);
}

extern "C" __global__ void __launch_bounds__(256) neighbors_tiles_32(
    const Pair* pairs, Search search, const Point* targets, const Point* queries, Results results) {
    search_nearest<LaneSet>(search, pairs, targets, queries, results);
}

extern "C" __global__ void __launch_bounds__(128) neighbors_tiles_any(
    const Pair* pairs, Search search, const Point* targets, const Point* queries, Results results) {
    search_nearest<SharedSet>(search, pairs, targets, queries, results);
}

// Rows first needs no sorting: a lane tests a run of 32 rows, and a prefix sum gives its finds their places.
extern "C" __global__ void __launch_bounds__(512) neighbors_tiles_by_row(
    const Pair* pairs, Search search, const Point* targets, const Point* queries, Results results) {
    __shared__ Tile tile;
    const Pair pair = pairs[blockIdx.y];
    if (block_is_spare(pair)) return;
    search.by_row = true;
    Point center = own_query(pair, queries);
    u32 query = pair.first_query + warp_id(), count = 0;
    u64 filler = search.limit;
    for (u32 first = 0; first < pair.targets; first += TILE) {
        tile.stage(pair, targets, first);
        if (count < search.k) {
            u32 inside = 0;
#pragma unroll
            for (u32 i = 0; i < 32; i++) {
                if (tile.distance(lane_id(), i, center) < search.radius_squared) inside |= 1u << i;
            }
            u32 end = count + warp_inclusive_sum(__popc(inside));
            for (u32 place = end - __popc(inside); inside && place < search.k; place++) {
                u32 i = pop_lane(inside);
                u64 key = pack(first + 32 * lane_id() + i, __float_as_uint(tile.distance(lane_id(), i, center)));
                results.store(search, query, place, key);
                if (place == 0 && search.pad) filler = key;
            }
            count = min(__shfl_sync(ALL_LANES, end, 31), search.k);
        }
        if (!__syncthreads_or(count < search.k)) break;
    }
    if (warp_id() >= pair.queries) return;
    if (search.pad) filler = ~warp_max(~filler);
    for (u32 place = count + lane_id(); place < search.k; place += 32) results.store(search, query, place, filler);
    if (lane_id() == 0) results.counts[query] = count;
}

// Copies the points of each pair's `rows`, which stand where its queries will. A thread owns a row.
extern "C" __global__ void __launch_bounds__(256) neighbors_centers(
    const Pair* __restrict__ pairs, const Point* __restrict__ points, const u32* __restrict__ rows, Point* centers) {
    const Pair pair = pairs[blockIdx.y];
    u32 query = pair.first_query + thread_id();
    if (thread_id() < pair.queries) centers[query] = points[pair.first_target + rows[query]];
}

// Each neighbor's offset from its center, then its features; zeros where there is none. A warp owns a query.
extern "C" __global__ void __launch_bounds__(256) neighbors_gather(
    const Pair* __restrict__ pairs, const float* __restrict__ points, const float* __restrict__ centers,
    const float* __restrict__ features, u32 channels, const u32* __restrict__ rows, u32 k, float* grouped) {
    const Pair pair = pairs[blockIdx.y];
    if (warp_id() >= pair.queries) return;
    u64 query = pair.first_query + warp_id();
    u32 width = 3 + channels;
    for (u32 i = lane_id(); i < k * width; i += 32) {
        u32 row = rows[query * k + i / width], column = i % width;
        u64 point = (u64)pair.first_target + row;
        grouped[query * k * width + i] = row == NO_ROW ? 0.0f
                                         : column < 3  ? points[3 * point + column] - centers[3 * query + column]
                                                       : features[point * channels + column - 3];
    }
}

// Weighs the neighbors' features by inverse distance. Threads stride over a pair's queries and channels.
extern "C" __global__ void __launch_bounds__(256) neighbors_interpolate(
    const Pair* __restrict__ pairs, const float* __restrict__ features, u32 channels, Results neighbors, u32 k, float* blended) {
    const Pair pair = pairs[blockIdx.y];
    for (u64 i = thread_id(); i < (u64)pair.queries * channels; i += thread_count()) {
        u64 query = pair.first_query + i / channels, channel = i % channels;
        double sum = 0, weights = 0;
        for (u32 place = 0; place < neighbors.counts[query]; place++) {
            double weight = 1.0f / (neighbors.distances[query * k + place] + 1e-8f);
            sum += weight * features[((u64)pair.first_target + neighbors.rows[query * k + place]) * channels + channel];
            weights += weight;
        }
        // Devices disagree on the bits of a NaN that they compute.
        float value = (float)(sum / weights);
        blended[query * channels + channel] = value == value ? value : __uint_as_float(0x7fc00000);
    }
}
