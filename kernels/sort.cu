// A stable sort of 64-bit keys with 32-bit values, and a prefix sum.
//
// Both make one pass over memory per launch. A tile publishes its own total at once, then adds up its predecessors'
// until it meets one that already knows its running total. Tiles are handed out by a ticket, so a tile only ever waits
// for blocks that have started.
#include "common.cuh"

constexpr u32 DIGITS = 256, THREADS = 512, WARPS = THREADS / 32, ITEMS = 8, TILE = THREADS * ITEMS;
constexpr u32 MAX_PASSES = 8;

// Zero at the start. `totals` follows it: one word per tile and digit, with a stamp above the count.
struct SortState {
    u32 tickets[MAX_PASSES];
    u32 counts[MAX_PASSES][DIGITS];
};

// Stamps rise from pass to pass, so one clearing serves them all.
__device__ inline u32 own_stamp(u32 pass) { return 2 * pass + 1; }
__device__ inline u32 running_stamp(u32 pass) { return 2 * pass + 2; }

__device__ inline u32 digit_of(u64 key, u32 pass) { return (u32)(key >> 8 * pass) & (DIGITS - 1); }

__device__ inline u32 take_ticket(u32* tickets) {
    __shared__ u32 ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1u);
    __syncthreads();
    return ticket;
}

// For short inputs. A warp owns one key, and counts the keys that go before it.
extern "C" __global__ void __launch_bounds__(256) sort_by_rank(
    const u64* __restrict__ keys, const u32* __restrict__ values, u32 n, u64* sorted_keys, u32* sorted_values) {
    u32 own = warp_id();
    if (own >= n) return;
    u64 key = keys[own];
    u32 before = 0;
#pragma unroll 8
    for (u32 other = lane_id(); other < n; other += 32) before += keys[other] < key || (keys[other] == key && other < own);
    u32 rank = warp_sum(before);
    if (lane_id() == 0) {
        sorted_keys[rank] = key;
        if (values) sorted_values[rank] = values[own];
    }
}

// Counts the digits of all passes at once. Threads stride over the keys.
extern "C" __global__ void __launch_bounds__(THREADS) sort_count(
    const u64* __restrict__ keys, u32 n, u32 passes, SortState* state) {
    __shared__ u32 counts[MAX_PASSES * DIGITS];
    for (u32 i = threadIdx.x; i < passes * DIGITS; i += THREADS) counts[i] = 0;
    __syncthreads();
    for (u32 i = thread_id(); i < n; i += thread_count()) {
        u64 key = keys[i];
        for (u32 pass = 0; pass < passes; pass++) atomicAdd(&counts[pass * DIGITS + digit_of(key, pass)], 1u);
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < passes * DIGITS; i += THREADS) {
        if (counts[i]) atomicAdd(&state->counts[i / DIGITS][i % DIGITS], counts[i]);
    }
}

__device__ inline u32 lanes_with_digit(u32 digit) {
    u32 lanes = ALL_LANES;
#pragma unroll
    for (u32 bit = 1; bit < DIGITS; bit <<= 1) {
        u32 set = __ballot_sync(ALL_LANES, digit & bit);
        lanes &= digit & bit ? set : ~set;
    }
    return lanes;
}

// How many keys with this thread's digit lie in earlier tiles. `totals` points at that digit's word of tile 0.
__device__ inline u32 sum_earlier_tiles(volatile u64* totals, u32 tile, u32 pass) {
    constexpr int WINDOW = 8;
    u32 sum = 0;
    for (int next = (int)tile - 1;; spin_pause()) {
        u64 seen[WINDOW];
#pragma unroll
        for (int i = 0; i < WINDOW; i++) {
            seen[i] = next >= i ? totals[(u64)(next - i) * DIGITS] : pack(running_stamp(pass), 0);
        }
#pragma unroll
        for (int i = 0; i < WINDOW; i++) {
            if (high_half(seen[i]) < own_stamp(pass)) break;
            sum += (u32)seen[i];
            if (high_half(seen[i]) == running_stamp(pass)) return sum;
            next--;
        }
    }
}

// One radix pass. A block owns a tile, a warp a run of it, and each of the first 256 threads a digit.
// Keys are ordered in shared memory first, so that stores to one digit's range are contiguous. `values` may be null.
extern "C" __global__ void __launch_bounds__(THREADS, 2) sort_pass(
    const u64* __restrict__ keys, const u32* __restrict__ values, u32 n, u32 pass, SortState* state, u64* sorted_keys,
    u32* sorted_values) {
    __shared__ u64 staged[TILE];
    __shared__ u16 warp_starts[WARPS][DIGITS];
    __shared__ u32 shifts[DIGITS], tile_scratch[32], grid_scratch[32];
    u32 warp = threadIdx.x >> 5;
    for (u32 digit = lane_id(); digit < DIGITS; digit += 32) warp_starts[warp][digit] = 0;
    u32 tile = take_ticket(&state->tickets[pass]);
    u32 first = tile * TILE + warp * 32 * ITEMS + lane_id(), filled = min(TILE, n - tile * TILE);

    // Padding has the largest digit and comes last, so it stays behind every real key.
    u64 key[ITEMS];
    u32 place[ITEMS];
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) key[i] = first + 32 * i < n ? keys[first + 32 * i] : ~0ull;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        u32 digit = digit_of(key[i], pass), peers = lanes_with_digit(digit);
        place[i] = warp_starts[warp][digit] + __popc(peers & lanes_below());
        __syncwarp();
        if (peers >> lane_id() == 1) warp_starts[warp][digit] = (u16)(place[i] + 1);
        __syncwarp();
    }
    __syncthreads();

    bool owns_digit = threadIdx.x < DIGITS;
    volatile u64* totals = (u64*)(state + 1) + threadIdx.x;
    u32 count = 0;
    if (owns_digit) {
        for (u32 w = 0; w < WARPS; w++) count += warp_starts[w][threadIdx.x];
        totals[(u64)tile * DIGITS] = pack(own_stamp(pass), count);
    }
    u32 tile_start = block_exclusive_sum(count, tile_scratch);
    u32 grid_start = block_exclusive_sum(owns_digit ? state->counts[pass][threadIdx.x] : 0u, grid_scratch);
    if (owns_digit) {
        for (u32 w = 0, start = tile_start; w < WARPS; w++) {
            u32 of_warp = warp_starts[w][threadIdx.x];
            warp_starts[w][threadIdx.x] = (u16)start;
            start += of_warp;
        }
        u32 earlier = sum_earlier_tiles(totals, tile, pass);
        totals[(u64)tile * DIGITS] = pack(running_stamp(pass), earlier + count);
        shifts[threadIdx.x] = grid_start + earlier - tile_start;
    }
    __syncthreads();

#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        place[i] += warp_starts[warp][digit_of(key[i], pass)];
        staged[place[i]] = key[i];
    }
    u32 value[ITEMS], target[ITEMS];
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) value[i] = values && first + 32 * i < n ? values[first + 32 * i] : 0;
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        u32 slot = i * THREADS + threadIdx.x;
        target[i] = shifts[digit_of(staged[slot], pass)] + slot;
        if (slot < filled) sorted_keys[target[i]] = staged[slot];
    }
    if (!values) return;
    __syncthreads();
    u32* staged_values = (u32*)staged;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) staged_values[place[i]] = value[i];
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        u32 slot = i * THREADS + threadIdx.x;
        if (slot < filled) sorted_values[target[i]] = staged_values[slot];
    }
}

// Replaces each number by the sum of those before it. A block owns a tile and a thread ITEMS numbers in a row.
// `state` is zero at the start: the ticket, then one word per tile.
extern "C" __global__ void __launch_bounds__(THREADS) scan_exclusive(u32* numbers, u32 n, u64* state) {
    __shared__ u32 scratch[32], tile_total, earlier_tiles;
    u32 tile = take_ticket((u32*)state), first = tile * TILE + threadIdx.x * ITEMS;
    u32 number[ITEMS], sum = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) sum += number[i] = first + i < n ? numbers[first + i] : 0;
    u32 running = block_exclusive_sum(sum, scratch);
    volatile u64* totals = state + 1;
    if (threadIdx.x == THREADS - 1) totals[tile] = pack(own_stamp(0), tile_total = running + sum);
    __syncthreads();
    if (threadIdx.x < 32) {
        u32 earlier = 0;
        for (int next = (int)tile - 1 - (int)lane_id();; next -= 32) {
            u64 seen = pack(running_stamp(0), 0);
            while (next >= 0 && !high_half(seen = totals[next])) spin_pause();
            u32 complete = __ballot_sync(ALL_LANES, high_half(seen) == running_stamp(0));
            earlier += warp_sum(complete & lanes_below() ? 0u : (u32)seen);
            if (complete) break;
        }
        if (threadIdx.x == 0) totals[tile] = pack(running_stamp(0), (earlier_tiles = earlier) + tile_total);
    }
    __syncthreads();
    running += earlier_tiles;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        if (first + i < n) numbers[first + i] = running;
        running += number[i];
    }
}
