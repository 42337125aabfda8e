// Packet traversal: a warp walks the BVH once for 32 queries that lie together, and each thread fills a list of its own.
// A list has `worst`, the key that a candidate must be below, and `scan`, which takes a leaf.
#pragma once
#include "search.cuh"

constexpr u32 WARPS = 4;

// Keys order the same as doubles. Where those are fast, comparing them so takes one instruction on an otherwise idle unit.
__device__ inline bool precedes(u64 a, u64 b) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
    return __longlong_as_double(a) < __longlong_as_double(b);
#else
    return a < b;
#endif
}

// Lets every lane see each lane's slot.
__device__ inline void stage(Slot own, Slot* staged) {
    __syncwarp();
    staged[lane_id()] = own;
    __syncwarp();
}

// The K smallest keys in order. For a smaller k the first ones are zero, so that the worst is always the last.
template <int K> struct SortedList {
    u64 keys[K];

    __device__ SortedList(u32 k, u64 limit) {
#pragma unroll
        for (int i = 0; i < K; i++) keys[i] = i + k < K ? 0 : limit;
    }
    __device__ u64 worst() const { return keys[K - 1]; }

    __device__ void insert(u64 key) {
        bool before = precedes(key, keys[K - 1]);
#pragma unroll
        for (int i = K - 1; i > 0; i--) {
            bool further = precedes(key, keys[i - 1]);
            if (before) keys[i] = further ? keys[i - 1] : key;
            before = further;
        }
        if (before) keys[0] = key;
    }

    // Takes a slot from each lane. `staged` is the warp's 32 shared slots.
    __device__ void scan(Point query, Slot own, Slot* staged) {
        stage(own, staged);
        auto key = [&](Slot slot) { return pack(__float_as_uint(distance_squared(slot.point, query)), slot.row); };
        if constexpr (K == 1) {
#pragma unroll
            for (u32 i = 0; i < 32; i++) insert(key(staged[i]));
        } else {
            // An insertion costs the whole warp its time, so each lane first finds its own few and all then insert together.
            u32 too_far = 0;
#pragma unroll
            for (int i = 31; i >= 0; i--) {
                Slot slot = staged[i];
                too_far = too_far << 1 | (high_half(worst()) - __float_as_uint(distance_squared(slot.point, query))) >> 31;
            }
            for (u32 hopeful = ~too_far; hopeful;) insert(key(staged[pop_lane(hopeful)]));
        }
    }
};

// A lane's child of the node that is being visited.
struct Child {
    u32 bound;     // The bits of a lower bound of its squared distance from any query.
    u32 priority;  // Lowest first; NO_ROW once visited.
};

// The box around a warp's queries.
struct Packet {
    Point low, high;

    __device__ explicit Packet(Slot query) {
        auto least = [&](float x) { return from_ordered_bits(warp_min(query.row == NO_ROW ? ~0u : ordered_bits(x))); };
        auto most = [&](float x) { return from_ordered_bits(warp_max(query.row == NO_ROW ? 0u : ordered_bits(x))); };
        low = {least(query.point.x), least(query.point.y), least(query.point.z)};
        high = {most(query.point.x), most(query.point.y), most(query.point.z)};
    }

    __device__ Child child(const Clouds& targets, u32 entry) const {
        const Slot first = read_slot(targets.low + entry);
        const Point from = first.point, to = read_slot(targets.high + entry).point;
        auto apart = [](float a, float b) { return fmaxf(fmaxf(a, b), 0.0f); };
        float bound = length_squared(apart(from.x - high.x, low.x - to.x), apart(from.y - high.y, low.y - to.y),
                                     apart(from.z - high.z, low.z - to.z));
        // Many boxes touch the packet. The one around its middle shrinks the lists most, and so goes first.
        const Point middle = {0.5f * low.x + 0.5f * high.x, 0.5f * low.y + 0.5f * high.y, 0.5f * low.z + 0.5f * high.z};
        const Point center = {0.5f * from.x + 0.5f * to.x, 0.5f * from.y + 0.5f * to.y, 0.5f * from.z + 0.5f * to.z};
        float priority = box_distance_squared(middle, from, to) + 0.0625f * distance_squared(middle, center);
        return {__float_as_uint(bound), first.row == NO_ROW ? NO_ROW : __float_as_uint(priority)};
    }
};

// Depth first. The packet's box rules out most children at once, and one is entered only if some query needs it.
template <class List>
__device__ inline void search_packet(const Clouds& targets, const Tree& tree, Slot query, List& list, Slot* staged) {
    __shared__ Child stack[MAX_LEVELS][32 * WARPS];
    // Lane l holds level l, because registers cannot be indexed.
    u32 first_of_level = 0, count_of_level = 0;
#pragma unroll
    for (u32 level = 0; level < MAX_LEVELS; level++) {
        if (level == lane_id()) first_of_level = tree.firsts[level], count_of_level = tree.counts[level];
    }
    const Packet packet(query);
    u32 level = tree.levels - 1, node = 0, first, farthest = warp_max(high_half(list.worst()));
    auto expand = [&]() -> Child {
        first = __shfl_sync(ALL_LANES, first_of_level, level) + 32 * node;
        bool exists = 32 * node + lane_id() < __shfl_sync(ALL_LANES, count_of_level, level);
        return exists ? packet.child(targets, first + lane_id()) : Child{0, NO_ROW};
    };
    for (Child own = expand();;) {
        const u32 priority = own.bound <= farthest ? own.priority : NO_ROW, least = warp_min(priority);
        if (least == NO_ROW) {
            if (++level == tree.levels) return;
            node >>= 5, own = stack[level][threadIdx.x];
            first = __shfl_sync(ALL_LANES, first_of_level, level) + 32 * node;
            continue;
        }
        const u32 lane = __ffs(__ballot_sync(ALL_LANES, priority == least)) - 1;
        if (lane == lane_id()) own.priority = NO_ROW;
        const Slot low = read_slot(targets.low + first + lane), high = read_slot(targets.high + first + lane);
        u64 bound = pack(__float_as_uint(box_distance_squared(query.point, low.point, high.point)), low.row);
        if (!__any_sync(ALL_LANES, bound < list.worst())) continue;
        if (level == 0) {
            list.scan(query.point, read_slot(targets.leaf(first + lane) + lane_id()), staged);
            farthest = warp_max(high_half(list.worst()));
        } else {
            stack[level--][threadIdx.x] = own;
            node = 32 * node + lane, own = expand();
        }
    }
}
