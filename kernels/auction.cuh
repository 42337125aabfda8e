// Bertsekas's auction for the assignment problem, with simultaneous (Jacobi) bids. See docs/emd.md.
// A target's value to a bidder is its cost plus its price, and lower is better. Values are never negative, so they are
// kept and compared as the bits of a double.
#pragma once
#include "bvh.cuh"
#include "team.cuh"

constexpr u64 NO_VALUE = 0x7ff0000000000000;
// With at most this many bidders left, one block goes on alone.
constexpr u32 TAIL = 32;
// The most warps that share a scan, and how many rounds of the tail share the leaves' floors.
constexpr u32 MOST_SHARES = 16, ROUNDS_PER_FLOORS = 32;

__device__ inline u64 bits_of(double value) { return __double_as_longlong(value); }
__device__ inline double from_bits(u64 bits) { return __longlong_as_double(bits); }

// A target is named by its row above its slot in the BVH, so names compare as rows do.
__device__ inline u32 slot_of(u32 target) { return target & 0xffff; }
__device__ inline u32 row_of(u32 target) { return target >> 16; }

struct __align__(8) Candidate {
    u32 target;
    float cost;
};

struct __align__(16) Bid {
    double raise;
    u32 target, bidder;

    // The highest raise wins, and then the lowest row.
    __device__ u64 claim() const { return pack(__float_as_uint((float)raise), ~bidder); }
};

// An element for each slot of the batch's BVH, unless said. Bidders are found by row, and targets by slot.
struct Scratch {
    Candidate* candidates;  // 32 each.
    u64* bounds;            // No target but a bidder's candidates has a lower value.
    Bid* bids;              // Each bidder's latest.
    u32* queues;            // 2 each: the bidders of this round and of the next.
    double* prices;
    u64* claims;
    u32* owners;
    u32* floors;    // One for each leaf: the high half of a price that none in it is below.
    u32* counters;  // 3 for each pair, zero at the launch: a team's arrivals, and the lengths of the queues.
};

// `Rules` in src/ops/emd/rules.rs.
struct Rules {
    double epsilon, most_margin;
    float jitter;
};

// A lane's best target, and a value that none of its others is below.
struct Choice {
    u64 value, bound;
    Candidate candidate;

    __device__ void include(u64 other_value, Candidate other) {
        bound = min(bound, max(value, other_value));
        if (other_value < value || (other_value == value && other.target < candidate.target)) value = other_value, candidate = other;
    }
};

// The lane with the lowest value, and then the lowest target.
__device__ inline u32 best_lane(u64 value, u32 target = 0) {
    bool leads = high_half(value) == warp_min(high_half(value));
    u32 leaders = __ballot_sync(ALL_LANES, leads);
    if (leaders & (leaders - 1)) {
        leads &= (u32)value == warp_min(leads ? (u32)value : ~0u);
        leads &= target == warp_min(leads ? target : ~0u);
        leaders = __ballot_sync(ALL_LANES, leads);
    }
    return __ffs(leaders) - 1;
}

__device__ inline u64 least(u64 value) { return __shfl_sync(ALL_LANES, value, best_lane(value)); }

// One pair's auction, as a team sees it.
struct Auction {
    const Scratch& scratch;
    Team team;
    const Point* bidders;
    const Slot *slots, *low, *high;
    u32 pair, size, leaves, first;  // `first` is the pair's first element of the scratch arrays.
    Rules rules;

    __device__ double& price(u32 slot) const { return scratch.prices[first + slot]; }
    __device__ u32& owner(u32 slot) const { return scratch.owners[first + slot]; }
    __device__ u32& floor(u32 leaf) const { return scratch.floors[first / 32 + leaf]; }
    __device__ Bid& bid(u32 bidder) const { return scratch.bids[first + bidder]; }
    __device__ Candidate& candidate(u32 bidder) const { return scratch.candidates[32 * (u64)(first + bidder) + lane_id()]; }
    __device__ u32* queue(u32 turn) const { return scratch.queues + 2 * (u64)first + turn * 32 * leaves; }
    __device__ u32* queue_length(u32 turn) const { return scratch.counters + 3 * (u64)pair + 1 + turn; }

    __device__ void sync() const {
        if (team.blocks > 1) team.sync();
        else __syncthreads();
    }

    // Sets prices to zero, and forgets all candidates. A barrier must follow.
    __device__ void reset() const {
        for (u32 slot = team.thread(); slot < 32 * leaves; slot += team.threads()) {
            price(slot) = read_slot(slots + slot).row == NO_ROW ? from_bits(NO_VALUE) : 0.0;
            scratch.claims[first + slot] = 0;
            if (slot < leaves) floor(slot) = 0;
        }
        for (u32 bidder = team.warp(); bidder < size; bidder += team.warps()) candidate(bidder) = {0, infinity()};
    }

    // Prices only rise, so a bidder may see the old floor or the new one.
    __device__ void raise_floors(u32 warp, u32 warps) const {
        for (u32 leaf = warp; leaf < leaves; leaf += warps) {
            u32 lowest = warp_min(high_half(bits_of(price(32 * leaf + lane_id()))));
            if (lane_id() == 0) floor(leaf) = lowest;
        }
    }

    // A warp finds each lane's best target in every `shares`-th leaf from `share` on. It skips leaves whose values are
    // all above a lane's bound, which starts at `limit`.
    __device__ Choice scan(u32 bidder, float jitter, u64 limit, u32 share = 0, u32 shares = 1) const {
        const Point point = bidders[bidder];
        u32 stride = (bidder + 1) * 0x9e3779b1;
        stride = (stride ^ stride >> 15) * 0x85ebca6b;
        stride = (stride ^ stride >> 13) | 1;
        Choice choice = {NO_VALUE, limit, {0, infinity()}};
        for (u32 start = share; start < leaves; start += 32 * shares) {
            const u32 own = start + lane_id() * shares, leaf = min(own, leaves - 1);
            const float reach = sqrtf(box_distance_squared(point, read_slot(low + leaf).point, read_slot(high + leaf).point));
            const u32 lowest = high_half(bits_of(reach + from_bits(pack(floor(leaf), 0))));
            const u32 highest = warp_min(high_half(choice.bound));
            for (u32 near = __ballot_sync(ALL_LANES, own < leaves && lowest <= highest); near;) {
                const u32 slot = 32 * (start + pop_lane(near) * shares) + lane_id();
                const Slot target = read_slot(slots + slot);
                const double paid = price(slot);
                const float cost = sqrtf(distance_squared(point, target.point)) + (float)(stride * (target.row + 1) >> 8) * jitter;
                choice.include(bits_of(cost + paid), {target.row << 16 | slot, cost});
            }
        }
        return choice;
    }

    // A warp's view of a bidder's candidates at today's prices.
    __device__ Choice recall(u32 bidder) const {
        const Candidate own = candidate(bidder);
        const u64 bound = scratch.bounds[first + bidder];
        return {bits_of(own.cost + price(slot_of(own.target))), bound, own};
    }

    // Makes the bid for the best candidate, and says whether no other target can change it. All lanes have one bound.
    __device__ bool choose(u32 bidder, const Choice& choice, Bid& bid) const {
        const u32 lane = best_lane(choice.value, choice.candidate.target);
        const u64 best = __shfl_sync(ALL_LANES, choice.value, lane), second = least(lane == lane_id() ? NO_VALUE : choice.value);
        const double margin = fmin(from_bits(min(second, choice.bound)) - from_bits(best), rules.most_margin);
        bid = {margin + rules.epsilon, __shfl_sync(ALL_LANES, choice.candidate.target, lane), bidder};
        return second < choice.bound;
    }

    // Keeps the result of a whole scan as a bidder's candidates.
    __device__ Bid choose_afresh(u32 bidder, Choice choice) const {
        choice.bound = least(choice.bound);
        candidate(bidder) = choice.candidate;
        if (lane_id() == 0) scratch.bounds[first + bidder] = choice.bound;
        Bid bid;
        choose(bidder, choice, bid);
        return bid;
    }

    // A value that eight of the old candidates do not exceed, and so neither does the second best target.
    __device__ static u64 scan_limit(const Choice& choice) {
        u32 limit = high_half(choice.value);
        for (u32 step = 16; step; step >>= 1) {
            const u32 other = __shfl_xor_sync(ALL_LANES, limit, step);
            limit = step >= 8 ? min(limit, other) : max(limit, other);
        }
        return min(pack(limit, ~0u), NO_VALUE);
    }

    // Gives a target to its highest bidder, and returns its former owner.
    __device__ u32 award(const Bid& bid) const {
        const u32 slot = slot_of(bid.target), former = owner(slot);
        price(slot) += bid.raise;
        owner(slot) = bid.bidder;
        return former;
    }

    // A round of the whole team: a warp makes each bid, and then a thread settles it.
    __device__ void team_round(u32 turn, u32 count) const {
        if (team.thread() == 0) atomicExch(queue_length(turn ^ 1), 0u);
        for (u32 place = team.warp(); place < count; place += team.warps()) {
            const u32 bidder = queue(turn)[place];
            const Choice choice = recall(bidder);
            Bid own;
            if (!choose(bidder, choice, own)) own = choose_afresh(bidder, scan(bidder, rules.jitter, scan_limit(choice)));
            if (lane_id() != 0) continue;
            bid(bidder) = own;
            atomicMax(scratch.claims + first + slot_of(own.target), own.claim());
        }
        raise_floors(team.warps() - 1 - team.warp(), team.warps());
        sync();
        for (u32 place = team.thread(); place < count; place += team.threads()) {
            const Bid own = bid(queue(turn)[place]);
            const bool wins = atomicCAS(scratch.claims + first + slot_of(own.target), own.claim(), 0ull) == own.claim();
            const u32 unmatched = wins ? award(own) : own.bidder;
            if (unmatched != NO_ROW) queue(turn ^ 1)[atomicAdd(queue_length(turn ^ 1), 1u)] = unmatched;
        }
        sync();
    }

    // A warp settles the tail's bids, leaves the next bidders in their place, and returns their number.
    __device__ u32 settle(Bid* bids, u32 count) const {
        u32 unmatched = NO_ROW;
        if (lane_id() < count) {
            const Bid own = bids[lane_id()];
            bool wins = true;
            for (u32 other = 0; count > 1 && other < count; other++) {
                if (bids[other].target == own.target && bids[other].claim() > own.claim()) wins = false;
            }
            unmatched = wins ? award(own) : own.bidder;
            bid(own.bidder) = own;
        }
        const u32 left = __ballot_sync(ALL_LANES, unmatched != NO_ROW);
        __syncwarp();
        if (unmatched != NO_ROW) bids[__popc(left & lanes_below())].bidder = unmatched;
        __syncwarp();
        return __popc(left);
    }

    // Most rounds have a handful of bidders, so their latency is the auction's time. One block runs them in shared
    // memory: a warp tries each bidder's candidates, and then all warps share the scans that are still needed.
    __device__ void tail(const u32* waiting, u32 count, u64 rounds) const {
        __shared__ Bid bids[TAIL];
        __shared__ u64 limits[TAIL], rounds_left;
        __shared__ u32 misses[TAIL], missed, bidders_left;
        Choice* parts = (Choice*)dynamic_shared;  // One for each thread.
        const u32 warp = threadIdx.x >> 5, warps = blockDim.x >> 5;
        auto try_candidates = [&](u32 place, Choice& choice) {
            const u32 bidder = bids[place].bidder;
            Bid own;
            const bool suffice = choose(bidder, choice = recall(bidder), own);
            if (lane_id() == 0) bids[place].raise = own.raise, bids[place].target = own.target;
            __syncwarp();
            return suffice;
        };
        if (threadIdx.x < count) bids[threadIdx.x].bidder = waiting[threadIdx.x];
        if (threadIdx.x == 0) missed = 0;
        __syncthreads();
        for (u32 step = 1; count && rounds; step++) {
            Choice choice;
            if (step % ROUNDS_PER_FLOORS == 0) raise_floors(warp, warps);
            for (u32 place = warp; place < count; place += warps) {
                if (try_candidates(place, choice)) continue;
                const u64 limit = scan_limit(choice);
                if (lane_id() == 0) limits[place] = limit, misses[atomicAdd(&missed, 1u)] = place;
            }
            __syncthreads();
            const u32 scans = missed;
            if (scans) {
                const u32 shares = min(max(warps >> bits_below(scans), 1u), MOST_SHARES), shift = bits_below(shares);
                const u32 share = warp & (shares - 1);
                for (u32 done = 0; done < scans; done += warps >> shift) {
                    const u32 miss = done + (warp >> shift), place = miss < scans ? misses[miss] : NO_ROW;
                    if (place != NO_ROW) parts[threadIdx.x] = choice = scan(bids[place].bidder, rules.jitter, limits[place], share, shares);
                    __syncthreads();
                    if (place != NO_ROW && share == 0) {
                        for (u32 other = 1; other < shares; other++) {
                            const Choice part = parts[threadIdx.x + 32 * other];
                            choice.include(part.value, part.candidate);
                            choice.bound = min(choice.bound, part.bound);
                        }
                        const Bid own = choose_afresh(bids[place].bidder, choice);
                        if (lane_id() == 0) bids[place].raise = own.raise, bids[place].target = own.target;
                    }
                    __syncthreads();
                }
            }
            if (warp == 0) {
                // A lone bidder's chain of evictions needs no other warp until it needs a scan.
                do count = settle(bids, count), rounds--;
                while (count == 1 && rounds && try_candidates(0, choice));
                if (lane_id() == 0) bidders_left = count, rounds_left = rounds;
                if (lane_id() == 0 && scans) missed = 0;
            }
            __syncthreads();
            count = bidders_left, rounds = rounds_left;
        }
    }

    // Frees every target, and bids until all finite points are matched or the rounds are spent.
    // A barrier must come before the next call.
    __device__ void run(u64 rounds) const {
        for (u32 i = team.thread(); i < 32 * leaves; i += team.threads()) {
            owner(i) = NO_ROW;
            scratch.bounds[first + i] = 0;
            if (i < size && is_finite(bidders[i])) queue(0)[atomicAdd(queue_length(0), 1u)] = i;
        }
        sync();
        u32 turn = 0, count;
        for (; (count = __ldcg(queue_length(turn))) > TAIL && rounds; turn ^= 1, rounds--) team_round(turn, count);
        if (team.block == 0 && rounds) tail(queue(turn), count, rounds);
        sync();
        if (team.thread() == 0) atomicExch(queue_length(0), 0u);
    }
};

// The blocks of a cooperative launch divide evenly among the pairs. If they are too few, each takes several in turn.
struct Teams {
    u32 blocks, count, own;

    __device__ explicit Teams(u32 pairs) : blocks(max(gridDim.x / pairs, 1u)), count(gridDim.x / blocks), own(blockIdx.x / blocks) {}

    __device__ Auction auction(const Scratch& scratch, const Clouds& bidders, const Clouds& targets, u32 pair) const {
        const Span span = bidders.segments.span(pair);
        const u32 leaf = targets.first_entry(pair, 0);
        const Team team = {blockIdx.x % blocks, blocks, scratch.counters + 3 * (u64)pair};
        return {scratch, team, bidders.points + span.first, targets.leaf(leaf), targets.low + leaf, targets.high + leaf,
                pair, span.size, divide_up(span.size, 5), 32 * leaf};
    }
};
