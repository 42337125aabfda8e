// Double-precision coordinates: the origin that they are searched around, and distances to the rows that were found.
#include "features.cuh"

constexpr u32 TILE_SHIFT = 8, THREADS = 1 << TILE_SHIFT;
// `ORIGIN_SAMPLES` on the host.
constexpr u32 SAMPLES = 1024;
constexpr u64 NO_SAMPLE = ~0ull, SIGN = 1ull << 63;

__device__ inline double double_infinity() { return __longlong_as_double(0x7ff0000000000000); }

__device__ inline double distance_squared(const double* a, const double* b) {
    double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return (x * x + y * y) + z * z;
}

// A coordinate of the first finite row of `first..end`, as an integer of the same order.
__device__ inline u64 sample(const double* __restrict__ points, u32 first, u32 end, u32 axis) {
    for (u32 row = first; row < end; row++) {
        const double* point = points + 3ull * row;
        if (fabs(point[0]) < double_infinity() && fabs(point[1]) < double_infinity() && fabs(point[2]) < double_infinity()) {
            u64 bits = __double_as_longlong(point[axis]);
            return bits & SIGN ? ~bits : bits | SIGN;
        }
    }
    return NO_SAMPLE;
}

// A block owns one axis of one cloud. It finds the median of the samples bit by bit, as the largest number that at
// most half of them lie below.
extern "C" __global__ void __launch_bounds__(THREADS) double_origins(const double* __restrict__ points, Segments clouds, double* origins) {
    constexpr u32 EACH = SAMPLES / THREADS;
    Span cloud = clouds.span(blockIdx.x);
    u32 stride = (cloud.size + SAMPLES - 1) / SAMPLES, count = 0;
    u64 samples[EACH], median = 0;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        u32 first = (i * THREADS + threadIdx.x) * stride;
        samples[i] = sample(points + 3ull * cloud.first, first, min(first + stride, cloud.size), blockIdx.y);
        count += __syncthreads_count(samples[i] != NO_SAMPLE);
    }
    for (u64 bit = SIGN; bit; bit >>= 1) {
        u32 below = 0;
#pragma unroll
        for (u32 i = 0; i < EACH; i++) below += __syncthreads_count(samples[i] < (median | bit));
        if (below <= count / 2) median |= bit;
    }
    if (threadIdx.x == 0) origins[3ull * blockIdx.x + blockIdx.y] = count ? __longlong_as_double(median & SIGN ? median ^ SIGN : ~median) : 0;
}

// A block owns a tile, and a thread a point.
extern "C" __global__ void __launch_bounds__(THREADS) double_recenter(
    const double* __restrict__ points, Segments clouds, const double* __restrict__ origins, float* __restrict__ positions) {
    Tile tile = clouds.tile(blockIdx.x, TILE_SHIFT);
    if (tile.offset + threadIdx.x >= tile.span.size) return;
    u64 row = tile.span.first + tile.offset + threadIdx.x;
    for (u32 axis = 0; axis < 3; axis++) {
        positions[3 * row + axis] = narrow<float>((float)(points[3 * row + axis] - origins[3ull * tile.cloud + axis]));
    }
}

// A thread owns a slot.
extern "C" __global__ void __launch_bounds__(THREADS) double_distances(
    Neighborhoods links, u64 slots, const double* __restrict__ points, const double* __restrict__ queries, double* __restrict__ squared) {
    u64 slot = (u64)blockIdx.x * THREADS + threadIdx.x;
    if (slot >= slots) return;
    u64 query = slot / links.k, point = links.point(slot, links.cloud_of(query));
    squared[slot] = point == NO_ROW ? double_infinity() : narrow<double>(distance_squared(points + 3 * point, queries + 3 * query));
}

// The mean distance one way in the block's pair of clouds. Every thread gets it.
__device__ inline double mean(const Neighborhoods& links, const double* __restrict__ points, const double* __restrict__ queries, bool squared) {
    __shared__ double sums[THREADS];
    __shared__ u32 counts[THREADS];
    Span own = links.queries.span(blockIdx.x), other = links.points.span(blockIdx.x);
    double sum = 0;
    u32 count = 0;
    for (u32 row = threadIdx.x; row < own.size; row += THREADS) {
        u64 query = own.first + row, point = links.point(query, other);
        if (point == NO_ROW) continue;
        double distance = distance_squared(points + 3 * point, queries + 3 * query);
        sum += squared ? distance : sqrt(distance);
        count++;
    }
    __syncthreads();
    sums[threadIdx.x] = sum, counts[threadIdx.x] = count;
    for (u32 step = THREADS / 2; step; step >>= 1) {
        __syncthreads();
        if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step], counts[threadIdx.x] += counts[threadIdx.x + step];
    }
    __syncthreads();
    return sums[0] / counts[0];
}

// A block owns a pair of clouds.
extern "C" __global__ void __launch_bounds__(THREADS) double_chamfer(
    Neighborhoods there, Neighborhoods back, const double* __restrict__ a, const double* __restrict__ b, u32 squared, double* values) {
    double first = mean(there, b, a, squared), second = mean(back, a, b, squared);
    if (threadIdx.x == 0) values[blockIdx.x] = narrow<double>(squared ? first + second : (first + second) / 2);
}
