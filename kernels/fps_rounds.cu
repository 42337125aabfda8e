// Farthest point sampling of one large cloud in parallel rounds. docs/sampling.md has the method and its proof.
//
// A point's key is its gap's bits above its inverted row. A round has three steps, with a grid barrier after each:
// `refresh` the largest keys, `elect` the winners, and `lower` the gaps around them.
#include "index.cuh"

// Picked and spare slots. As integers, gaps order as they do as floats.
constexpr int GONE = -1;

// Zero at the start.
struct Progress {
    u32 recorded;     // Picks after the start, in no order.
    u32 round_start;  // The first of them from this round.
    u32 settled;      // Those whose key exceeds every remaining key.
    u32 finished, arrivals;
};

// These change the speed, never the picks.
struct Tuning {
    float early_share, late_share;  // Of the largest gap, that a candidate needs before and after enough are recorded.
    u32 items_per_thread, unused;   // See `lower`.
};

struct Sampler {
    Tree tree;
    int* gaps;       // One per slot.
    u64* keys;       // The largest key under each entry of the tree, or zero if no gap there is positive.
    Slot* bests;     // Each leaf's best point. It has no row if the best of a sibling leaf beats it.
    u32* changed;    // One flag per leaf.
    Slot* winners;   // This round's.
    u64* recorded;   // The picks' keys.
    Progress* progress;
    u32 wanted;      // Picks after the start.
    int floor;       // No gap up to this one wins.
    Tuning tuning;
};

__device__ inline u64 key_of(int gap, u32 row) { return pack(gap, ~row); }
__device__ inline float gap_of(u64 key) { return __uint_as_float(high_half(key)); }

// Consecutive items go to different blocks, so a run of busy items spreads over the GPU.
__device__ inline u32 spread_warp() { return (threadIdx.x >> 5) * gridDim.x + blockIdx.x; }
__device__ inline u32 warp_count() { return thread_count() >> 5; }

// One lane's point of a leaf.
struct Member {
    u32 leaf;
    Slot slot;
    int gap;
};

// Walks the entries of LEVEL under `node` that `visitor.enters`, down to `visitor.meets` for the points of leaves,
// until that returns true. Levels from `top` up are passed through, so a walk can start at any node.
template <int LEVEL, class Visitor> __device__ inline bool walk(const Sampler& s, Visitor& visitor, u32 node, u32 top) {
    u32 entered = 1;
    if (LEVEL < top) {
        node *= 32;
        u32 child = node + lane_id();
        entered = __ballot_sync(ALL_LANES, child < s.tree.counts[LEVEL] && visitor.enters(LEVEL, s.tree.starts[LEVEL] + child));
    }
    while (entered) {
        if constexpr (LEVEL > 0) {
            if (walk<LEVEL - 1>(s, visitor, node + pop_lane(entered), top)) return true;
        } else {
            // A walk is a chain of waits for memory, so several leaves are loaded at once.
            constexpr int AT_ONCE = 4;
            Member members[AT_ONCE];
            int count = __popc(entered);
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                if (i >= count) break;
                u32 leaf = node + pop_lane(entered);
                members[i] = {leaf, read_slot(s.tree.slots + 32 * leaf + lane_id()), s.gaps[32 * leaf + lane_id()]};
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                if (i < count && visitor.meets(members[i])) return true;
            }
        }
    }
    return false;
}

__device__ inline float reach(const Tree& tree, u32 entry, Point p) {
    return reach(p, read_slot(tree.low + entry).point, read_slot(tree.high + entry).point);
}

// A warp owns a level 1 entry and a lane one of its leaves. Keys above level 1 are zero on entry.
__device__ inline void refresh(const Sampler& s) {
    const Tree& tree = s.tree;
    if (thread_id() == 0) s.progress->round_start = s.progress->recorded, s.progress->settled = 0;
    for (u32 node = spread_warp(); node < tree.counts[1]; node += warp_count()) {
        u32 leaf = min(32 * node + lane_id(), tree.counts[0] - 1);
        u64 key = s.keys[leaf];
        bool changed = s.changed[leaf];
        Slot best = s.bests[leaf];
        if (__any_sync(ALL_LANES, changed)) {
            if (changed) {
                int gap = 0;
                u32 place = 0;
#pragma unroll
                for (u32 i = 0; i < 8; i++) {
                    int4 four = ((const int4*)s.gaps)[8 * (u64)leaf + i];
                    int gaps[4] = {four.x, four.y, four.z, four.w};
                    for (u32 j = 0; j < 4; j++) {
                        if (gaps[j] > gap) gap = gaps[j], place = 4 * i + j;
                    }
                }
                best = read_slot(tree.slots + 32 * leaf + place);
                s.keys[leaf] = key = gap ? key_of(gap, best.row) : 0;
                s.changed[leaf] = 0;
            }
            // This spares most candidates their search, which matters only if they outnumber the warps.
            bool beaten = false;
#pragma unroll 8
            for (u32 lane = 0; lane < (tree.counts[0] > warp_count() ? 32 : 0); lane++) {
                bool near = distance_squared(best.point, shuffle(best.point, lane)) < gap_of(key);
                beaten |= (__shfl_sync(ALL_LANES, key, lane) > key) & near;
            }
            s.bests[leaf] = {best.point, beaten ? NO_ROW : ~(u32)key};
        }
        key = warp_max(key);
        if (lane_id() != 0) continue;
        s.keys[tree.starts[1] + node] = key;
#pragma unroll
        for (u32 level = 2; level < MAX_LEVELS; level++) {
            if (level < tree.levels) atomicMax(&s.keys[tree.starts[level] + (node >> 5 * (level - 1))], key);
        }
    }
}

// Looks for a larger key inside a candidate's ball.
struct RivalSearch {
    const Sampler& s;
    Point center;
    u64 key;

    __device__ bool enters(u32, u32 entry) const { return (s.keys[entry] > key) & (reach(s.tree, entry, center) < gap_of(key)); }
    __device__ bool meets(const Member& member) const {
        bool larger = key_of(max(member.gap, 0), member.slot.row) > key;
        return __any_sync(ALL_LANES, larger & (distance_squared(member.slot.point, center) < gap_of(key)));
    }
};

// A lane's key from the last level. The largest of them is the largest of all.
__device__ inline u64 root_child_key(const Sampler& s) {
    u32 first = 0, count = 0;
#pragma unroll
    for (u32 level = 1; level < MAX_LEVELS; level++) {
        if (level < s.tree.levels) first = s.tree.starts[level], count = s.tree.counts[level];
    }
    return s.keys[first + min(lane_id(), count - 1)];
}

// A lane owns a leaf, whose best point may be a candidate; the warp tries its candidates in turn.
__device__ inline void elect(const Sampler& s) {
    u32 earlier = s.progress->round_start;
    float share = earlier < s.wanted ? s.tuning.early_share : s.tuning.late_share;
    u64 top_key = root_child_key(s);
    for (u32 first = spread_warp(); first < s.tree.counts[0]; first += thread_count()) {
        u32 leaf = first + lane_id() * warp_count();
        u64 key = leaf < s.tree.counts[0] ? s.keys[leaf] : 0;
        Slot best = leaf < s.tree.counts[0] ? s.bests[leaf] : no_slot();
        float threshold = __uint_as_float(warp_max(high_half(top_key))) * share;
        bool candidate = (int)high_half(key) > s.floor && gap_of(key) >= threshold && best.row != NO_ROW;
        u32 won = 0;
        for (u32 candidates = __ballot_sync(ALL_LANES, candidate); candidates;) {
            u32 lane = pop_lane(candidates);
            RivalSearch search = {s, shuffle(best.point, lane), __shfl_sync(ALL_LANES, key, lane)};
            won |= (u32)!walk<MAX_LEVELS - 1>(s, search, 0, s.tree.levels) << lane;
        }
        if (!won) continue;
        u32 place = lane_id() == 0 ? atomicAdd(&s.progress->recorded, (u32)__popc(won)) : 0;
        place = __shfl_sync(ALL_LANES, place, 0) + __popc(won & lanes_below());
        if (won >> lane_id() & 1) s.recorded[place] = key, s.winners[place - earlier] = best;
    }
    if (earlier < s.wanted) return;
    u64 largest = warp_max(top_key);
    u32 settled = 0;
    for (u32 i = thread_id(); i < earlier; i += thread_count()) settled += s.recorded[i] > largest;
    settled = warp_sum(settled);
    if (lane_id() == 0 && settled) atomicAdd(&s.progress->settled, settled);
}

// Lowers the gaps inside a winner's ball, and only there.
struct Lowering {
    const Sampler& s;
    Slot winner;
    float gap;

    __device__ bool enters(u32 level, u32 entry) const {
        return reach(s.tree, entry, winner.point) < (level < 2 ? fminf(gap, gap_of(s.keys[entry])) : gap);
    }
    __device__ bool meets(const Member& member) const {
        float distance = distance_squared(member.slot.point, winner.point);
        int lowered = member.slot.row == winner.row ? GONE : __float_as_int(distance);
        if ((distance < gap) & (lowered < member.gap)) {
            atomicMin(s.gaps + 32 * member.leaf + lane_id(), lowered);
            s.changed[member.leaf] = 1;
        }
        return false;
    }
};

// An item is a winner and an entry, on the lowest level that keeps items few: a handful of early winners, whose balls
// cover the cloud, are then shared by all warps. A lane tests an item, and the warp walks those that pass.
// Returns whether sampling is finished.
__device__ inline bool lower(const Sampler& s) {
    const Tree& tree = s.tree;
    u32 earlier = s.progress->round_start, winners = s.progress->recorded - earlier;
    if (!winners || s.progress->settled >= s.wanted) return true;
    u32 top = tree.levels, entries = 1, first_entry = 0, total = 0;
#pragma unroll
    for (int level = MAX_LEVELS - 1; level >= 0; level--) {
        if (level >= tree.levels) continue;
        total = max(total, tree.starts[level + 1]);
        if ((u64)winners * tree.counts[level] > s.tuning.items_per_thread * thread_count()) continue;
        top = level, entries = tree.counts[level], first_entry = tree.starts[level];
    }
    for (u32 entry = tree.starts[2] + thread_id(); entry < total; entry += thread_count()) s.keys[entry] = 0;
    for (u32 first = spread_warp(); first < winners * entries; first += thread_count()) {
        u32 item = first + lane_id() * warp_count(), winner = min(item / entries, winners - 1), node = item % entries;
        Lowering own = {s, s.winners[winner], gap_of(s.recorded[earlier + winner])};
        bool hit = item < winners * entries && (top == tree.levels || own.enters(top, first_entry + node));
        for (u32 hits = __ballot_sync(ALL_LANES, hit); hits;) {
            u32 lane = pop_lane(hits);
            Slot slot = {shuffle(own.winner.point, lane), __shfl_sync(ALL_LANES, own.winner.row, lane)};
            Lowering shared = {s, slot, __shfl_sync(ALL_LANES, own.gap, lane)};
            walk<MAX_LEVELS - 1>(s, shared, __shfl_sync(ALL_LANES, node, lane), top);
        }
    }
    return false;
}

// A thread owns a slot, and gives it its distance to the start.
extern "C" __global__ void __launch_bounds__(256) fps_start(Sampler s, const Point* __restrict__ points, u32 start) {
    u32 i = thread_id();
    if (i >= 32 * s.tree.counts[0]) return;
    Slot slot = read_slot(s.tree.slots + i);
    s.gaps[i] = slot.row == NO_ROW || slot.row == start ? GONE : __float_as_int(distance_squared(slot.point, points[start]));
    if (lane_id() == 0) s.changed[i / 32] = 1;
}

// All rounds in one cooperative launch.
extern "C" __global__ void __launch_bounds__(1024) fps_rounds(Sampler s) {
    while (true) {
        refresh(s);
        grid_sync(&s.progress->arrivals);
        elect(s);
        grid_sync(&s.progress->arrivals);
        if (lower(s)) return;
        grid_sync(&s.progress->arrivals);
    }
}

// One step a launch, for GPUs with no cooperative launch.
extern "C" __global__ void __launch_bounds__(256) fps_step(Sampler s, u32 step) {
    if (step == 0) refresh(s);
    else if (step == 1) elect(s);
    else if (lower(s)) s.progress->finished = 1;
}

// Records the points left when every gap is zero; their keys put them in row order. A thread owns a slot.
extern "C" __global__ void __launch_bounds__(256) fps_record_remaining(Sampler s) {
    u32 i = thread_id();
    if (i < 32 * s.tree.counts[0] && s.gaps[i] == 0) {
        s.recorded[atomicAdd(&s.progress->recorded, 1u)] = key_of(0, s.tree.slots[i].row);
    }
}

// Turns keys into shorter ones that ascend in the order of picking. A thread owns a key.
extern "C" __global__ void __launch_bounds__(256) fps_order_keys(u64* keys, u32 n, u32 row_bits) {
    u32 i = thread_id();
    if (i < n) keys[i] = (u64)(INFINITY_BITS - high_half(keys[i])) << row_bits | ~(u32)keys[i];
}

// A thread owns a pick.
extern "C" __global__ void __launch_bounds__(256) fps_write_picks(
    const u64* __restrict__ keys, u32 n, u32 row_bits, u32 start, u32* picks, u32* count) {
    u32 i = thread_id();
    if (i < n) picks[i] = i ? (u32)keys[i - 1] & ((1u << row_bits) - 1) : start;
    if (i == 0) *count = n;
}
