// The statistical outlier filter of Rusu et al., "Towards 3D Point Cloud Based Object Maps for Household Environments"
// (2008), and the radius filter. Neither needs to know which points the neighbors are.
#include "self_search.cuh"

// The bits of no distance, above those of infinity.
constexpr u32 NO_DISTANCE = 0x7fffffff;

// Adds up distances nearest first. The first is the point's own.
struct MeanDistance {
    double sum = 0;
    u32 count = 0;

    __device__ void add(u32 squared_bits) { sum += sqrtf(__uint_as_float(squared_bits)), count++; }
    __device__ float value() const { return count > 1 ? (float)(sum / (count - 1)) : infinity(); }
};

// As SortedList, for the bits of squared distances alone.
template <int K> struct SortedDistances {
    u32 keys[K];

    __device__ explicit SortedDistances(u32 k) {
#pragma unroll
        for (int i = 0; i < K; i++) keys[i] = i + k < K ? 0 : NO_DISTANCE;
    }
    __device__ u64 worst() const { return pack(keys[K - 1], 0); }

    __device__ void scan(Point query, Slot own, Slot* staged) {
        const u32 filled = __ballot_sync(ALL_LANES, own.row != NO_ROW);
        stage(own, staged);
        auto key = [&](u32 i) { return __float_as_uint(distance_squared(staged[i].point, query)); };
        u32 hopeful = 0;
#pragma unroll
        for (int i = 31; i >= 0; i--) hopeful = hopeful << 1 | (key(i) - keys[K - 1]) >> 31;
        for (hopeful &= filled; hopeful;) {
            const u32 arriving = key(pop_lane(hopeful));
#pragma unroll
            for (int i = K - 1; i > 0; i--) keys[i] = min(keys[i], max(keys[i - 1], arriving));
            keys[0] = min(keys[0], arriving);
        }
    }
};

// Each point's mean distance to the others among its k nearest. A warp owns a leaf, and a thread one of its points.
template <int K> __device__ inline void mean_distances(const Clouds& clouds, u32 k, float* means) {
    if (warp_id() >= clouds.segments.tiles(5)) return;
    const OwnQuery query = OwnQuery::of_thread(clouds);
    if (query.unindexed_row != NO_ROW) means[query.tile.span.first + query.unindexed_row] = infinity();
    SortedDistances<K> list(query.exists() ? k : 0);
    query.search_by_packet(clouds, list);
    MeanDistance mean;
#pragma unroll
    for (int i = 0; i < K; i++) {
        if (i + k >= K && list.keys[i] != NO_DISTANCE) mean.add(list.keys[i]);
    }
    if (query.exists()) means[query.position()] = mean.value();
}

#define MEANS_KERNEL(K)                                                                                                \
    extern "C" __global__ void __launch_bounds__(32 * WARPS) outliers_means_##K(Clouds clouds, u32 k, float* means) {  \
        mean_distances<K>(clouds, k, means);                                                                           \
    }

MEANS_KERNEL(12)
MEANS_KERNEL(24)
MEANS_KERNEL(36)
MEANS_KERNEL(64)

// The same for any k. A block of 4 warps owns a tile of 4 queries, and each warp k + 32 keys of dynamic shared memory.
extern "C" __global__ void __launch_bounds__(128) outliers_means_any(Clouds clouds, u32 k, float* means) {
    const OwnQuery query = OwnQuery::of_warp(clouds);
    if (query.unindexed_row != NO_ROW && lane_id() == 0) means[query.tile.span.first + query.unindexed_row] = infinity();
    if (!query.exists()) return;
    const SharedSet set = query.search_by_warp(clouds, k, pack(INFINITY_BITS, NO_ROW));
    if (lane_id() != 0) return;
    MeanDistance mean;
    for (u32 i = 0; i < set.filled; i++) mean.add(high_half(set.list[i]));
    means[query.position()] = mean.value();
}

// A block owns a cloud. It finds the mean and the sample standard deviation of the finite means, and applies them.
extern "C" __global__ void __launch_bounds__(1024) outliers_threshold(
    Segments segments, const float* __restrict__ means, double std_ratio, u8* __restrict__ keep) {
    const Span span = segments.span(blockIdx.x);
    double sums[3] = {};
    ordered_sums(means + span.first, span.size, sums, [](double (&sums)[3], double mean) {
        if (mean < infinity()) sums[0] += 1, sums[1] += mean, sums[2] += mean * mean;
    });
    const double count = sums[0], mean = sums[1] / count;
    const double variance = count > 1 ? (sums[2] - sums[1] * mean) / (count - 1) : 0;
    const double threshold = mean + std_ratio * sqrt(variance > 0 ? variance : 0);
#pragma unroll 8
    for (u32 i = threadIdx.x; i < span.size; i += 1024) {
        const float own = means[span.first + i];
        keep[span.first + i] = own < infinity() && own <= threshold;
    }
}

// Counts down the points that a query still needs within the radius, and then asks for no more.
struct Quota {
    float radius_squared;
    int missing;

    __device__ u64 worst() const { return missing > 0 ? pack(__float_as_uint(radius_squared), 0) : 0; }

    __device__ void scan(Point query, Slot own, Slot* staged) {
        stage(own, staged);
        int found = 0;
#pragma unroll
        for (u32 i = 0; i < 32; i++) found += distance_squared(staged[i].point, query) < radius_squared;
        missing = max(missing - found, 0);
    }
};

// Keeps the points with `needed` within the radius, their own included. A warp owns a leaf, and a thread one of its points.
extern "C" __global__ void __launch_bounds__(32 * WARPS) outliers_radius(Clouds clouds, float radius_squared, int needed, u8* keep) {
    if (warp_id() >= clouds.segments.tiles(5)) return;
    const OwnQuery query = OwnQuery::of_thread(clouds);
    if (query.unindexed_row != NO_ROW) keep[query.tile.span.first + query.unindexed_row] = false;
    Quota quota = {radius_squared, query.exists() ? needed : 0};
    query.search_by_packet(clouds, quota);
    if (query.exists()) keep[query.position()] = quota.missing == 0;
}
