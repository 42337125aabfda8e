// Sparse attention's two products over the edges of a graph. Features are rows of `heads` times `channels` numbers.
#include "features.cuh"

// A thread owns one head of one edge.
extern "C" __global__ void __launch_bounds__(256) edge_dots(
    u32 heads, u32 channels, const float* a, u32 a_count, const u32* a_rows, const float* b, u32 b_count,
    const u32* b_rows, float* dots, u32 total) {
    if (thread_id() >= total) return;
    u32 edge = thread_id() / heads, head = thread_id() % heads, a_row = a_rows[edge], b_row = b_rows[edge];
    float sum = 0;
    if (a_row < a_count && b_row < b_count) {
        a += ((u64)a_row * heads + head) * channels;
        b += ((u64)b_row * heads + head) * channels;
        u32 channel = 0;
        // Each thread reads a run of its own, so wide loads save most of the trips to the cache.
        if (((u64)a | (u64)b) % 16 == 0) {
            for (; channel + 4 <= channels; channel += 4) {
                float4 p = *(const float4*)(a + channel), q = *(const float4*)(b + channel);
                sum = (((sum + p.x * q.x) + p.y * q.y) + p.z * q.z) + p.w * q.w;
            }
        }
        for (; channel < channels; channel++) sum += a[channel] * b[channel];
    }
    dots[thread_id()] = narrow<float>(sum);
}

// A thread owns one number of the result, and adds its row's edges in order.
extern "C" __global__ void __launch_bounds__(256) edge_sums(
    u32 heads, u32 channels, const float* values, u32 value_count, const u32* rows, const float* weights, u32 edges,
    const u32* offsets, float* sums, u32 total) {
    if (thread_id() >= total) return;
    u32 width = heads * channels, owner = thread_id() / width, column = thread_id() % width, head = column / channels;
    float sum = 0;
    for (u32 edge = offsets[owner], end = min(offsets[owner + 1], edges); edge < end; edge++) {
        u32 row = rows[edge];
        if (row < value_count) sum += weights[(u64)edge * heads + head] * values[(u64)row * width + column];
    }
    sums[thread_id()] = narrow<float>(sum);
}
