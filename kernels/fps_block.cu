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

constexpr u32 OWNED = 16, CANDIDATES = 128, HELD = CANDIDATES / 32;

// The best point of one group of threads. The tag is its row above its place among the candidates.
struct __align__(16) Candidate {
    Point point;
    u32 tag;
};

// The largest gap among some points, the lowest tag that has it, and the largest gap among the rest. Gaps are bits.
struct Leader {
    u32 gap, tag, runner_up;

    __device__ Leader with(Leader other) const {
        bool behind = other.gap > gap || (other.gap == gap && other.tag < tag);
        return {max(gap, other.gap), behind ? other.tag : tag, max(max(runner_up, other.runner_up), min(gap, other.gap))};
    }
};

// A warp's copy of all candidates, HELD to a lane.
struct Shortlist {
    Candidate candidates[HELD];
    float gaps[HELD];

    __device__ void lower(Point pick) {
        for (u32 i = 0; i < HELD; i++) gaps[i] = fminf(gaps[i], distance_squared(candidates[i].point, pick));
    }
    __device__ Leader leader() const {
        u32 gap = warp_max(__float_as_uint(fmaxf(fmaxf(gaps[0], gaps[1]), fmaxf(gaps[2], gaps[3])))), tag = ~0u;
        for (u32 i = 0; i < HELD; i++) tag = min(tag, __float_as_uint(gaps[i]) == gap ? candidates[i].tag : ~0u);
        return {gap, warp_min(tag), 0};
    }
};

// A block of 128, 256 or 512 threads owns a cloud, and a thread holds OWNED of its points and their gaps in registers.
//
// A reduction over the block takes longer than a pick's arithmetic, so one is made to last for many picks. The threads
// form 128 groups, and each puts forward its best point. Every warp then samples those candidates by itself, which is
// exact as long as their largest gap exceeds every gap that was not put forward.
extern "C" __global__ void __launch_bounds__(512) fps_block(
    const Point* __restrict__ points, const Job* __restrict__ jobs, u32* picks, u32* counts) {
    // Two of each, used in turn, so that one barrier is enough.
    __shared__ Candidate candidates[2][CANDIDATES];
    __shared__ u32 candidate_gaps[2][CANDIDATES], other_gaps[2][CANDIDATES];
    const Job job = jobs[blockIdx.x];
    points += job.first, picks += job.first_pick;
    Point own[OWNED];
    float gaps[OWNED];
#pragma unroll
    for (u32 i = 0; i < OWNED; i++) {
        u32 row = i * blockDim.x + threadIdx.x;
        own[i] = points[min(row, job.n - 1)];
        gaps[i] = row < job.n && is_finite(own[i]) ? distance_squared(own[i], points[job.start]) : 0.0f;
    }
    if (threadIdx.x == 0) picks[0] = job.start;
    const u32 group_size = blockDim.x / CANDIDATES, group = threadIdx.x / group_size;
    const u32 floor = __float_as_uint(fmaxf(job.spacing_squared, 0.0f));
    u32 count = 1;
    for (u32 turn = 0; count < job.wanted; turn ^= 1) {
        Leader best = {__float_as_uint(gaps[0]), 0, 0};
#pragma unroll
        for (u32 i = 1; i < OWNED; i++) best = best.with({__float_as_uint(gaps[i]), i, 0});
        best.tag = best.tag * blockDim.x + threadIdx.x;
        for (u32 step = 1; step < group_size; step *= 2) {
            best = best.with({__shfl_xor_sync(ALL_LANES, best.gap, step), __shfl_xor_sync(ALL_LANES, best.tag, step),
                              __shfl_xor_sync(ALL_LANES, best.runner_up, step)});
        }
        if (threadIdx.x == group * group_size) {
            candidates[turn][group] = {points[min(best.tag, job.n - 1)], best.tag * CANDIDATES + group};
            candidate_gaps[turn][group] = best.gap, other_gaps[turn][group] = best.runner_up;
        }
        __syncthreads();

        Shortlist shortlist;
        u32 others = floor;
        for (u32 i = 0; i < HELD; i++) {
            shortlist.candidates[i] = candidates[turn][32 * i + lane_id()];
            shortlist.gaps[i] = __uint_as_float(candidate_gaps[turn][32 * i + lane_id()]);
            others = max(others, other_gaps[turn][32 * i + lane_id()]);
        }
        others = warp_max(others);
        Leader next = shortlist.leader();
        if (next.gap <= floor) break;
        do {
            Point pick = candidates[turn][next.tag % CANDIDATES].point;
            if (threadIdx.x == 0) picks[count] = next.tag / CANDIDATES;
            shortlist.lower(pick);
            next = shortlist.leader();
#pragma unroll
            for (u32 i = 0; i < OWNED; i++) gaps[i] = fminf(gaps[i], distance_squared(own[i], pick));
        } while (++count < job.wanted && next.gap > others);
    }
    if (count < job.wanted && job.spacing_squared < 0) {
        append_remaining<512 * OWNED>(points, job, picks, count);
        count = job.wanted;
    }
    if (threadIdx.x == 0) counts[job.cloud] = count;
}
