// The cost volume of two feature maps, and its backward pass. Sums are in the order of src/ops/correlation/cpu.rs.
#include "features.cuh"

// The sums that a thread keeps: one row of shifts at CMRNet's and PWC-Net's radius of 4. `RUN` on the host.
constexpr u32 RUN = 9;

// Coordinates are unsigned, so one that is shifted below 0 wraps to beyond the map.
struct Maps {
    u32 channels, height, width, radius, step;

    __device__ u32 pixels() const { return height * width; }
    __device__ u32 side() const { return 2 * radius + 1; }
    __device__ u32 offset(u32 shift) const { return (shift - radius) * step; }
};

template <class T> __device__ void correlate(Maps maps, const T* __restrict__ first, const T* __restrict__ second, T* volume) {
    u32 pixels = maps.pixels(), side = maps.side(), runs = (side + RUN - 1) / RUN;
    u32 pixel = thread_id() % pixels, task = thread_id() / pixels;
    u32 column = task % runs * RUN, row = task / runs % side, image = task / runs / side;
    u32 y = pixel / maps.width + maps.offset(row), others[RUN], inside = 0;
#pragma unroll
    for (u32 i = 0; i < RUN; i++) {
        u32 x = pixel % maps.width + maps.offset(column + i);
        bool lands = x < maps.width && y < maps.height;
        // A shift that leaves the map reads a pixel anyway, which keeps branches out of the loop.
        others[i] = lands ? y * maps.width + x : pixel;
        inside |= lands << i;
    }
    T sums[RUN] = {};
    first += (u64)image * maps.channels * pixels + pixel;
    second += (u64)image * maps.channels * pixels;
#pragma unroll 4
    for (u32 left = inside ? maps.channels : 0; left; left--, first += pixels, second += pixels) {
#pragma unroll
        for (u32 i = 0; i < RUN; i++) sums[i] += *first * second[others[i]];
    }
    volume += ((image * side + row) * side + column) * pixels + pixel;
#pragma unroll
    for (u32 i = 0; i < RUN; i++) {
        if (column + i < side) volume[i * pixels] = inside >> i & 1 ? narrow<T>(sums[i] / (T)maps.channels) : 0;
    }
}

// A thread owns one pixel under a run of horizontal shifts.
extern "C" __global__ void __launch_bounds__(128)
correlation(Maps maps, Type type, const void* first, const void* second, void* volume, u32 threads) {
    if (thread_id() >= threads) return;
    WITH_REAL(type, correlate(maps, (const T*)first, (const T*)second, (T*)volume))
}

template <class T> __device__ void correlate_back(
    Maps maps, bool is_second, const T* __restrict__ other, const T* __restrict__ gradient, T* to_own) {
    u32 pixels = maps.pixels(), side = maps.side(), runs = (maps.channels + RUN - 1) / RUN;
    u32 pixel = thread_id() % pixels, task = thread_id() / pixels, channel = task % runs * RUN, image = task / runs;
    u32 count = min(RUN, maps.channels - channel), direction = is_second ? ~0u : 1u;
    u64 start = ((u64)image * maps.channels + channel) * pixels;
    T sums[RUN] = {};
    for (u32 row = 0; row < side; row++) {
        u32 y = pixel / maps.width + direction * maps.offset(row);
        if (y >= maps.height) continue;
        for (u32 column = 0; column < side; column++) {
            u32 x = pixel % maps.width + direction * maps.offset(column), partner = y * maps.width + x;
            if (x >= maps.width) continue;
            T weight = gradient[((image * side + row) * side + column) * pixels + (is_second ? partner : pixel)];
#pragma unroll
            for (u32 i = 0; i < RUN; i++) sums[i] += weight * (other + start)[min(i, count - 1) * pixels + partner];
        }
    }
#pragma unroll
    for (u32 i = 0; i < RUN; i++) {
        if (i < count) to_own[start + i * pixels + pixel] = narrow<T>(sums[i] / (T)maps.channels);
    }
}

// A thread owns one pixel of a run of channels: of the first map in the grid's row 0, and of the second in row 1.
extern "C" __global__ void __launch_bounds__(128) correlation_backward(
    Maps maps, Type type, const void* first, const void* second, const void* gradient, void* to_first, void* to_second,
    u32 threads) {
    if (thread_id() >= threads) return;
    bool is_second = blockIdx.y;
    WITH_REAL(type, correlate_back(maps, is_second, (const T*)(is_second ? first : second), (const T*)gradient,
                                   (T*)(is_second ? to_second : to_first)))
}
