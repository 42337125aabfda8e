// Farthest point sampling of small clouds, one pick after another, with a block for each cloud.
#include "common.cuh"

struct Job {
    u32 first, n;    // The cloud, within the packed points.
    u32 start;       // The first pick.
    u32 wanted;      // At most the number of finite points.
    u32 first_pick;  // Where its picks go.
    u32 cloud;       // Where their count goes.
    float spacing_squared;  // Stop once no gap is larger. Negative to go on through gaps of zero.
};

// Once every gap is zero, the finite rows not yet picked follow in row order. Warp 0 writes them.
template <int MAX_POINTS>
__device__ void append_remaining(const Point* points, const Job& job, u32* picks, u32 count) {
    __shared__ u32 picked[MAX_POINTS / 32];
    for (u32 i = threadIdx.x; i < MAX_POINTS / 32; i += blockDim.x) picked[i] = 0;
    __syncthreads();
    for (u32 i = threadIdx.x; i < count; i += blockDim.x) atomicOr(&picked[picks[i] / 32], 1u << picks[i] % 32);
    __syncthreads();
    for (u32 row = threadIdx.x; threadIdx.x < 32 && row - lane_id() < job.n; row += 32) {
        bool remains = row < job.n && !(picked[row / 32] >> lane_id() & 1) && is_finite(points[row]);
        u32 lanes = __ballot_sync(ALL_LANES, remains), place = count + __popc(lanes & lanes_below());
        if (remains && place < job.wanted) picks[place] = row;
        count += __popc(lanes);
    }
}

constexpr int OWNED = 16;

struct Farthest {
    u32 gap_bits, row;
    __device__ Farthest unless_beaten_by(Farthest later) const { return later.gap_bits > gap_bits ? later : *this; }
    __device__ Farthest of_warp() const {
        u32 largest = warp_max(gap_bits);
        return {largest, warp_min(gap_bits == largest ? row : NO_ROW)};
    }
};

// Up to 2,048 points. With one warp for each scheduler nothing hides latency, so the points are also in shared memory
// and every thread compares the four warps' bests by itself.
struct FourWarps {
    static constexpr u32 THREADS = 128;
    __device__ static float4* staged() {
        __shared__ float4 points[THREADS * OWNED];
        return points;
    }
    __device__ static void stage(const Point* points, u32 n) {
#pragma unroll
        for (u32 row = threadIdx.x; row < THREADS * OWNED; row += THREADS) {
            Point p = points[min(row, n - 1)];
            staged()[row] = make_float4(p.x, p.y, p.z, 0);
        }
        __syncthreads();
    }
    __device__ static Point point(const Point*, u32 row) {
        float4 p = staged()[row];
        return {p.x, p.y, p.z};
    }
    __device__ static Farthest best(const Farthest* warps) {
        return warps[0].unless_beaten_by(warps[1]).unless_beaten_by(warps[2].unless_beaten_by(warps[3]));
    }
};

// Up to 8,192 points.
struct ManyWarps {
    static constexpr u32 THREADS = 512;
    __device__ static void stage(const Point*, u32) {}
    __device__ static Point point(const Point* points, u32 row) { return points[row]; }
    __device__ static Farthest best(const Farthest* warps) { return warps[min(lane_id(), (blockDim.x >> 5) - 1)].of_warp(); }
};

// A thread holds OWNED consecutive points and their gaps in registers.
// A pick costs one barrier: the warps' bests alternate between two shared arrays.
template <class Block>
__device__ void sample_block(const Point* __restrict__ points, const Job* __restrict__ jobs, u32* picks, u32* counts) {
    __shared__ __align__(16) Farthest bests[2][Block::THREADS / 32];
    const Job job = jobs[blockIdx.x];
    points += job.first, picks += job.first_pick;
    Block::stage(points, job.n);
    Point own[OWNED];
    float gap[OWNED];
#pragma unroll
    for (int i = 0; i < OWNED; i++) {
        u32 row = threadIdx.x * OWNED + i;
        own[i] = Block::point(points, min(row, job.n - 1));
        gap[i] = row < job.n && is_finite(own[i]) ? infinity() : 0.0f;
    }
    u32 row = job.start, count = 0, floor = __float_as_uint(fmaxf(job.spacing_squared, 0.0f));
    while (true) {
        Point pick = Block::point(points, row);
        if (threadIdx.x == 0) picks[count] = row;
        if (++count == job.wanted) break;
        float best[OWNED];
        u32 place[OWNED];
#pragma unroll
        for (int i = 0; i < OWNED; i++) best[i] = gap[i] = fminf(gap[i], distance_squared(own[i], pick)), place[i] = i;
#pragma unroll
        for (int step = 1; step < OWNED; step *= 2) {
#pragma unroll
            for (int i = 0; i < OWNED; i += 2 * step) {
                place[i] = best[i + step] > best[i] ? place[i + step] : place[i];
                best[i] = fmaxf(best[i], best[i + step]);
            }
        }
        Farthest farthest = Farthest{__float_as_uint(best[0]), threadIdx.x * OWNED + place[0]}.of_warp();
        Farthest* warps = bests[count & 1];
        if (lane_id() == 0) warps[threadIdx.x >> 5] = farthest;
        __syncthreads();
        farthest = Block::best(warps);
        row = farthest.row;
        if (farthest.gap_bits <= floor) break;
    }
    if (count < job.wanted && job.spacing_squared < 0) {
        append_remaining<Block::THREADS * OWNED>(points, job, picks, count);
        count = job.wanted;
    }
    if (threadIdx.x == 0) counts[job.cloud] = count;
}

extern "C" __global__ void __launch_bounds__(128) fps_block_2k(const Point* points, const Job* jobs, u32* picks, u32* counts) {
    sample_block<FourWarps>(points, jobs, picks, counts);
}

extern "C" __global__ void __launch_bounds__(512) fps_block_8k(const Point* points, const Job* jobs, u32* picks, u32* counts) {
    sample_block<ManyWarps>(points, jobs, picks, counts);
}
