// Deterministic scatter-add, the backward pass of a gather: a stable sort by row, then a segmented sum.
//
// `ops/scatter/mod.rs` defines the two orders of addition, by runs and by tiles, which the CPU follows too.
#include "features.cuh"

constexpr u32 THREADS = 256, RUN = 64;

// The sort's input: each slot, under the point that it names or under `points` for none. A thread owns a slot.
extern "C" __global__ void __launch_bounds__(THREADS) scatter_keys(
    Neighborhoods links, u32 count, u32 points, u64* __restrict__ keys, u32* __restrict__ slots) {
    u32 slot = thread_id();
    if (slot >= count) return;
    keys[slot] = min(links.point(slot, links.cloud_of(slot / (u32)links.k)), points);
    slots[slot] = slot;
}

// Where a point's slots begin among the sorted ones.
__device__ inline u32 find_start(const u64* __restrict__ keys, u32 count, u32 point) {
    u32 low = 0;
    for (u32 high = count; low < high;) {
        u32 middle = low + (high - low) / 2;
        if (keys[middle] < point) low = middle + 1;
        else high = middle;
    }
    return low;
}

// That of each point, and where the last one's end. A thread owns a point.
extern "C" __global__ void __launch_bounds__(THREADS) scatter_starts(
    const u64* __restrict__ keys, u32 count, u32 points, u32* __restrict__ starts) {
    if (thread_id() <= points) starts[thread_id()] = find_start(keys, count, thread_id());
}

// The terms to add up, in sorted order. `vectors` of them make up the channels.
struct Terms {
    const u32* slots;
    const void* gradient;
    const float* weights;  // Null if each slot has a gradient of its own; k is then 1.
    u32 k, vectors;
    u32 input_size, output_size;  // Those of a plane, or 0 with channels last.
    Type type;
    u32 wide;

    // Sums the terms `first..end` of one vector of `point`.
    template <class V> __device__ Sums<V> sum(u32 point, u32 vector, u32 first, u32 end) const {
        u64 base = output_size ? ((u64)(point / output_size) * (vectors - 1) + vector) * input_size : vector;
        const V* column = (const V*)gradient + base;
        u32 stride = output_size ? 1 : vectors;
        // Each batch of values is loaded together with the next batch's slots.
        constexpr u32 BATCH = sizeof(V) > 4 ? 4 : 8;
        Sums<V> sums;
        if (first == end) return sums;
        u32 slot[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) slot[i] = __ldg(slots + min(first + i, end - 1));
#pragma unroll 1
        for (; first < end; first += BATCH) {
            float weight[BATCH];
            V values[BATCH];
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) weight[i] = weights && first + i < end ? __ldg(weights + slot[i]) : 1.0f;
            if (k > 1) {
#pragma unroll
                for (u32 i = 0; i < BATCH; i++) slot[i] /= k;
            }
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) values[i] = first + i < end ? column[(u64)slot[i] * stride] : V{};
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) slot[i] = __ldg(slots + min(first + BATCH + i, end - 1));
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) sums.add(weight[i], values[i]);
        }
        return sums;
    }
};

// Sums every full run. Each holds one sorted position that is a multiple of RUN, and is stored under that. A thread
// owns one vector of one such position. `starts` may be null.
extern "C" __global__ void __launch_bounds__(THREADS) scatter_sum_runs(
    Terms terms, const u64* __restrict__ keys, u32 count, const u32* __restrict__ starts, u32 points, u64 cells,
    void* __restrict__ runs) {
    u64 cell = (u64)blockIdx.x * THREADS + threadIdx.x;
    if (cell >= cells) return;
    u32 position = cell / terms.vectors * RUN, point = keys[position];
    if (point == points) return;
    u32 first = position - (position - (starts ? starts[point] : find_start(keys, count, point))) % RUN;
    if (first + RUN > count || keys[first + RUN - 1] != point) return;
    WITH_VECTOR(terms.type, terms.wide, ((Sums<V>*)runs)[cell] = terms.sum<V>(point, cell % terms.vectors, first, first + RUN))
}

template <class V>
__device__ V sum_point(const Terms& terms, u32 first, u32 end, const Sums<V>* __restrict__ runs, u32 point, u32 vector, const V* less) {
    u32 full = (end - first) / RUN;
    const Sums<V>* column = runs + (u64)((first + RUN - 1) / RUN) * terms.vectors + vector;
    Sums<V> total;
#pragma unroll(sizeof(total) > 8 ? 2 : 16)
    for (u32 run = 0; run < full; run++) total.add(column[(u64)run * terms.vectors]);
    total.add(terms.sum<V>(point, vector, first + full * RUN, end));
    if (less) total.add(-1.0f, *less);
    return total.narrowed();
}

// Adds up each point's runs, and subtracts `less` unless it is null. A thread owns one vector of the output.
extern "C" __global__ void __launch_bounds__(THREADS) scatter_sum_points(
    Terms terms, const u32* __restrict__ starts, const void* __restrict__ runs, const void* __restrict__ less, u64 cells,
    void* __restrict__ output) {
    u64 cell = (u64)blockIdx.x * THREADS + threadIdx.x;
    if (cell >= cells) return;
    u32 size = max(terms.output_size, 1u);
    u64 plane = cell / size;
    u32 point = plane / terms.vectors * size + cell % size, vector = plane % terms.vectors;
    u32 first = starts[point], end = starts[point + 1];
    WITH_VECTOR(terms.type, terms.wide,
                ((V*)output)[cell] = sum_point(terms, first, end, (const Sums<V>*)runs, point, vector, less ? (const V*)less + cell : nullptr))
}

// The same for only the points that a slot names, with nothing to subtract. A thread owns one vector of a sorted slot,
// and works if that is its point's first.
extern "C" __global__ void __launch_bounds__(THREADS) scatter_sum_named(
    Terms terms, const u64* __restrict__ keys, u32 count, u32 points, const void* __restrict__ runs, void* __restrict__ output) {
    u64 cell = (u64)blockIdx.x * THREADS + threadIdx.x;
    if (cell >= (u64)count * terms.vectors) return;
    u32 first = cell / terms.vectors, vector = cell % terms.vectors, point = keys[first];
    if (point == points || (first && keys[first - 1] == point)) return;
    u32 size = max(terms.output_size, 1u), end = find_start(keys, count, point + 1);
    u64 place = ((u64)(point / size) * terms.vectors + vector) * size + point % size;
    WITH_VECTOR(terms.type, terms.wide,
                ((V*)output)[place] = sum_point<V>(terms, first, end, (const Sums<V>*)runs, point, vector, nullptr))
}

// By tiles. A thread owns PIECE sorted slots of a tile, so that all have the same work however the rows repeat.
constexpr u32 TILE_SHIFT = 12, TILE = 1 << TILE_SHIFT, PIECE = 8, TILE_THREADS = TILE / PIECE;

// An entry is a sorted slot: its row in the high half, then what to do with the sum so far, then its gradient's place
// in shared memory. A sum is carried if its row began in an earlier thread, which then adds it.
constexpr u32 NO_TILE_ROW = 0xffff, CARRY = 1 << 14, ADD = 1 << 13, PLACE = ADD - 1;

// Sorted neighbors often lie a multiple of 32 slots apart. A gap after every 32 puts them in different banks.
__device__ constexpr u32 spread(u32 index) { return index + index / 32; }

struct Tiles {
    Vector<u32, 4>* entries;
    Vector<float, 4>* weights;  // In sorted order. Null if each slot has a gradient of its own; k is then 1.
    u16* followers;             // For each thread, how many of the next ones carry a sum for its last row.
    u32 per_cloud, k;

    // Where a thread keeps each half of its piece.
    __device__ static u64 half(u32 tile, u32 which) { return (2ull * tile + which) * TILE_THREADS + threadIdx.x; }
};

// Bitonic sort of a block's keys. A thread ends with consecutive ones.
__device__ inline void sort_tile(u32 (&keys)[PIECE], u32 (&shared)[PIECE][TILE_THREADS]) {
#pragma unroll 1
    for (u32 size = 2; size <= TILE; size *= 2) {
#pragma unroll 1
        for (u32 distance = size / 2 / PIECE; distance; distance /= 2) {
            u32 others[PIECE];
            if (distance >= 32) {
#pragma unroll
                for (u32 i = 0; i < PIECE; i++) shared[i][threadIdx.x] = keys[i];
                __syncthreads();
#pragma unroll
                for (u32 i = 0; i < PIECE; i++) others[i] = shared[i][threadIdx.x ^ distance];
                __syncthreads();
            } else {
#pragma unroll
                for (u32 i = 0; i < PIECE; i++) others[i] = __shfl_xor_sync(ALL_LANES, keys[i], distance);
            }
            bool keeps_lower = !(threadIdx.x & distance) == !(threadIdx.x * PIECE & size);
#pragma unroll
            for (u32 i = 0; i < PIECE; i++) keys[i] = keeps_lower ? min(keys[i], others[i]) : max(keys[i], others[i]);
        }
#pragma unroll
        for (u32 stride = PIECE / 2; stride; stride /= 2) {
#pragma unroll
            for (u32 i = 0; i < PIECE; i++) {
                if (i & stride || stride >= size) continue;
                u32 lower = min(keys[i], keys[i | stride]), higher = max(keys[i], keys[i | stride]);
                bool falls = (threadIdx.x * PIECE + i) & size;
                keys[i] = falls ? higher : lower;
                keys[i | stride] = falls ? lower : higher;
            }
        }
    }
}

// Makes the entries, which all channels share. A block owns a tile. Each cloud has `points` points and `slots` slots.
extern "C" __global__ void __launch_bounds__(TILE_THREADS) scatter_sort_tiles(
    Rows rows, u32 points, u32 slots, const float* __restrict__ weights, Tiles tiles) {
    __shared__ u32 shared[PIECE][TILE_THREADS];
    u32 cloud = blockIdx.x / tiles.per_cloud, first = blockIdx.x % tiles.per_cloud * TILE, keys[PIECE];
    u64 base = (u64)cloud * slots + first;
#pragma unroll
    for (u32 i = 0; i < PIECE; i++) {
        u32 slot = i * TILE_THREADS + threadIdx.x;
        u32 row = rows.load(base + min(slot, slots - first - 1), {cloud * points, points});
        keys[i] = (first + slot < slots ? min(row, NO_TILE_ROW) : NO_TILE_ROW) << TILE_SHIFT | slot;
    }
    sort_tile(keys, shared);

    u32 *first_rows = shared[0], *last_rows = shared[1];
    first_rows[threadIdx.x] = keys[0] >> TILE_SHIFT;
    u32 last_row = last_rows[threadIdx.x] = keys[PIECE - 1] >> TILE_SHIFT;
    __syncthreads();
    u32 carried_row = threadIdx.x ? last_rows[threadIdx.x - 1] : NO_TILE_ROW, last_follower = threadIdx.x;
    if (last_row != carried_row && last_row != NO_TILE_ROW) {
        for (u32 step = TILE_THREADS / 2; step; step /= 2) {
            if (last_follower + step < TILE_THREADS && first_rows[last_follower + step] == last_row) last_follower += step;
        }
    }
    tiles.followers[(u64)blockIdx.x * TILE_THREADS + threadIdx.x] = last_follower - threadIdx.x;

    Vector<u32, 4> entries;
    Vector<float, 4> sorted_weights;
#pragma unroll
    for (u32 i = 0; i < PIECE; i++) {
        u32 row = keys[i] >> TILE_SHIFT, slot = keys[i] % TILE;
        bool ends = i == PIECE - 1 || keys[(i + 1) % PIECE] >> TILE_SHIFT != row;
        u32 action = !ends ? 0 : row == carried_row ? CARRY : ADD, source = (first % tiles.k + slot) / tiles.k;
        entries.at[i % 4] = row == NO_TILE_ROW ? 0 : row << 16 | action | spread(source);
        sorted_weights.at[i % 4] = weights && row != NO_TILE_ROW ? weights[base + slot] : 0.0f;
        if (i % 4 < 3) continue;
        tiles.entries[Tiles::half(blockIdx.x, i / 4)] = entries;
        if (weights) tiles.weights[Tiles::half(blockIdx.x, i / 4)] = sorted_weights;
    }
}

template <class T> __device__ void sum_tiles(const Tiles& tiles, const Planes& planes, const T* __restrict__ gradient, T* __restrict__ output) {
    Sum<T>*staged = (Sum<T>*)dynamic_shared, *carries = staged + spread(TILE), *totals = carries + TILE_THREADS;
    const Planes::Share share = planes.share();
    for (u32 i = threadIdx.x; i < share.planes * share.size; i += TILE_THREADS) totals[i] = 0;

    // A step is one tile of one plane. Its loads are issued during the step before.
    T ahead[PIECE] = {};
    Vector<u32, 4> entries[2];
    Vector<float, 4> weights[2] = {{1, 1, 1, 1}, {1, 1, 1, 1}};
    u32 followers, first_source, sources;
    auto fetch_gradient = [&](u32 tile, u32 plane) {
        if (plane == 0) {
            first_source = tile * TILE / tiles.k;
            sources = min((tile * TILE + TILE - 1) / tiles.k + 1, planes.input_size) - first_source;
        }
        const T* source = gradient + share.input + (u64)plane * planes.input_size + first_source + threadIdx.x;
        int left = sources - threadIdx.x;
#pragma unroll
        for (int i = 0; i < (int)TILE; i += TILE_THREADS) {
            if (i < left) ahead[i / TILE_THREADS] = source[i];
        }
    };
    auto fetch_entries = [&](u32 tile) {
        tile += share.cloud * tiles.per_cloud;
        followers = tiles.followers[(u64)tile * TILE_THREADS + threadIdx.x];
#pragma unroll
        for (u32 which = 0; which < 2; which++) {
            entries[which] = tiles.entries[Tiles::half(tile, which)];
            if (tiles.weights) weights[which] = tiles.weights[Tiles::half(tile, which)];
        }
    };
    fetch_gradient(0, 0);
    fetch_entries(0);

#pragma unroll 1
    for (u32 tile = 0, plane = 0; tile < tiles.per_cloud;) {
        Sum<T>*column = staged + spread(threadIdx.x), *own = totals + plane * share.size;
#pragma unroll
        for (u32 i = 0; i < PIECE; i++) column[spread(i * TILE_THREADS)] = widen(ahead[i]);
        if (++plane == share.planes) plane = 0, tile++;
        if (tile < tiles.per_cloud) fetch_gradient(tile, plane);
        __syncthreads();

        Sum<T> terms[PIECE], sum = 0;
#pragma unroll
        for (u32 i = 0; i < PIECE; i++) terms[i] = weights[i / 4].at[i % 4] * staged[entries[i / 4].at[i % 4] & PLACE];
        u32 row;
#pragma unroll
        for (u32 i = 0; i < PIECE; i++) {
            u32 entry = entries[i / 4].at[i % 4];
            row = (entry >> 16) - share.first;
            sum += terms[i];
            if (entry & CARRY) carries[threadIdx.x] = sum;
            if (entry & ADD && row < share.size) own[row] += sum;
            if (entry & (ADD | CARRY)) sum = 0;
        }
        int left = row < share.size ? followers : 0;
        if (plane == 0 && tile < tiles.per_cloud) fetch_entries(tile);
        __syncthreads();

        if (left) {
            sum = own[row];
#pragma unroll 1
            for (const Sum<T>* next = carries + threadIdx.x + 1; left > 0; left -= PIECE, next += PIECE) {
#pragma unroll
                for (int i = 0; i < (int)PIECE; i++) terms[i] = i < left ? next[i] : 0;
#pragma unroll
                for (u32 i = 0; i < PIECE; i++) sum += terms[i];
            }
            own[row] = sum;
        }
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < share.planes * share.size; i += TILE_THREADS) {
        output[share.output + (u64)(i / share.size) * planes.output_size + share.first + i % share.size] = narrow<T>(totals[i]);
    }
}

// A block owns a share of the planes, whose totals it keeps in shared memory while its cloud's tiles pass through.
extern "C" __global__ void __launch_bounds__(TILE_THREADS, 2) scatter_sum_tiles(
    Tiles tiles, Planes planes, const void* gradient, Type type, void* output) {
    WITH_TYPE(type, sum_tiles(tiles, planes, (const T*)gradient, (T*)output))
}
