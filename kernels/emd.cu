// The earth mover's distance by an auction with ε-scaling, and the same auction cut off after some rounds.
// Both kernels are cooperative: a team of blocks owns a pair of clouds, and each thread has a shared `Choice`.
#include "auction.cuh"
#include "hilbert.cuh"

// The same as in src/ops/emd/rules.rs, which explains them.
constexpr double CUT_OFF_MARGIN = 1e30, LEAST_START = 1e-30, ROUNDING = 5e-7, SCALING = 4, AIM = 1.6, DEEPEST = 0x1p-38;

struct EmdBounds {
    double emd, lower_bound;
};

// Each thread of the block gets the number of a cloud's finite points, and their extent.
__device__ inline u32 survey(const Clouds& clouds, u32 pair, Extent& extent) {
    const Span span = clouds.segments.span(pair);
    extent = {};
    for (u32 leaf = lane_id(); 32 * leaf < span.size; leaf += 32) {
        extent.include(Extent::of(read_slot(clouds.low + clouds.first_entry(pair, 0) + leaf).point));
        extent.include(Extent::of(read_slot(clouds.high + clouds.first_entry(pair, 0) + leaf).point));
    }
    extent.include_warp();
    u32 finite = 0;
    for (u32 start = 0; start < span.size; start += blockDim.x) {
        const u32 row = start + threadIdx.x;
        finite += __syncthreads_count(row < span.size && is_finite(clouds.points[span.first + row]));
    }
    return finite;
}

__device__ inline float diagonal(const Extent& extent) {
    return sqrtf(length_squared(extent.high(0) - extent.low(0), extent.high(1) - extent.low(1), extent.high(2) - extent.low(2)));
}

extern "C" __global__ void __launch_bounds__(1024) emd_cut_off(
    Clouds bidders, Clouds targets, Scratch scratch, double epsilon, u32 rounds, Rows partners, float* squared_distances) {
    const Teams teams(bidders.segments.count);
    for (u32 pair = teams.own; pair < bidders.segments.count; pair += teams.count) {
        Extent extent, other;
        survey(bidders, pair, extent);
        const bool has_targets = survey(targets, pair, other);
        extent.include(other);
        const bool is_defined = has_targets && diagonal(extent) < infinity();
        Auction auction = teams.auction(scratch, bidders, targets, pair);
        auction.rules = {epsilon, CUT_OFF_MARGIN, 0.0f};
        if (is_defined) auction.reset(), auction.run(rounds);
        const Span span = bidders.segments.span(pair);
        for (u32 row = auction.team.thread(); row < span.size; row += auction.team.threads()) {
            const Point point = auction.bidders[row];
            const u32 partner = is_defined && is_finite(point) ? row_of(auction.bid(row).target) : NO_ROW;
            partners.store(span.first + row, span, partner);
            squared_distances[span.first + row] =
                partner == NO_ROW ? __uint_as_float(0x7fc00000) : distance_squared(point, targets.points[span.first + partner]);
        }
    }
}

// A finished auction's mean and longest distance, and the mean by which a bidder's value exceeds its best.
struct Matching {
    double mean, longest, slack;
};

// A warp measures each bidder into `terms`. Then every warp adds them all: lane i takes rows i, i + 32 and so on, and
// lanes pair up 16 apart, 8 apart, down to 1.
__device__ inline Matching measure(const Auction& auction, u32 finite, double2* terms) {
    for (u32 bidder = auction.team.warp(); bidder < auction.size; bidder += auction.team.warps()) {
        const Point point = auction.bidders[bidder];
        double2 term = {0, 0};
        if (is_finite(point)) {
            const u32 slot = slot_of(auction.bid(bidder).target);
            const Point partner = read_slot(auction.slots + slot).point;
            const double x = (double)point.x - partner.x, y = (double)point.y - partner.y, z = (double)point.z - partner.z;
            const double value = sqrtf(distance_squared(point, partner)) + auction.price(slot);
            term = {sqrt((x * x + y * y) + z * z), value - from_bits(least(auction.scan(bidder, 0.0f, bits_of(value)).value))};
        }
        if (lane_id() == 0) terms[bidder] = term;
    }
    auction.sync();
    double total = 0, longest = 0, slack = 0;
    for (u32 bidder = lane_id(); bidder < auction.size; bidder += 32) {
        const double2 term = terms[bidder];
        total += term.x, longest = fmax(longest, term.x), slack += term.y;
    }
    for (u32 step = 16; step; step >>= 1) {
        total += __shfl_xor_sync(ALL_LANES, total, step);
        slack += __shfl_xor_sync(ALL_LANES, slack, step);
        longest = fmax(longest, __shfl_xor_sync(ALL_LANES, longest, step));
    }
    return {total / finite, longest, slack / finite};
}

// Runs phases of falling ε until the matching is proved good enough, as `Scaling` in src/ops/emd/rules.rs does.
__device__ inline EmdBounds solve(Auction& auction, u32 finite, float diagonal, double tolerance, double2* terms) {
    double start = fmax(diagonal / 64.0, LEAST_START), epsilon = start;
    for (;;) {
        if (epsilon == start) auction.reset();
        auction.rules = {epsilon, start, (float)(epsilon * 0x1p-25)};
        auction.run(~0ull);
        const Matching matching = measure(auction, finite, terms);
        const double lower_bound = fmax(matching.mean * (1 - ROUNDING) - matching.slack, 0.0);
        if (matching.mean <= lower_bound * (1 + tolerance)) return {matching.mean, lower_bound};
        if (matching.longest < epsilon / 4 || epsilon < start * DEEPEST) {
            epsilon = start = matching.longest / 16;
        } else {
            double next = AIM * tolerance * matching.mean;
            while (next * (2 * SCALING) < epsilon) next *= SCALING;
            epsilon = fmin(next, epsilon / 2);
        }
    }
}

// Each thread of the block learns whether every finite point of `a` is in the same row of `b`.
__device__ inline bool are_identical(const Point* a, const Point* b, u32 size) {
    bool differs = false;
    for (u32 row = threadIdx.x; row < size; row += blockDim.x) {
        differs |= is_finite(a[row]) && (a[row].x != b[row].x || a[row].y != b[row].y || a[row].z != b[row].z);
    }
    return !__syncthreads_count(differs);
}

// `terms` has an element for each slot.
extern "C" __global__ void __launch_bounds__(1024) emd_solve(
    Clouds a, Clouds b, Scratch scratch, double2* terms, double tolerance, Rows a_partners, Rows b_partners, EmdBounds* results) {
    const Teams teams(a.segments.count);
    for (u32 pair = teams.own; pair < a.segments.count; pair += teams.count) {
        Extent extent, other;
        const u32 finite = survey(a, pair, extent);
        const bool are_equal = survey(b, pair, other) == finite, swaps = diagonal(extent) < diagonal(other);
        extent.include(other);
        const bool is_defined = finite && are_equal && diagonal(extent) < infinity();
        Auction auction = teams.auction(scratch, a, b, pair);
        if (swaps) {
            const u32 leaf = a.first_entry(pair, 0);
            auction.bidders = b.points + b.segments.span(pair).first;
            auction.slots = a.leaf(leaf), auction.low = a.low + leaf, auction.high = a.high + leaf;
        }
        const double nan = __longlong_as_double(0x7ff8000000000000);
        EmdBounds result = {nan, nan};
        const Span span = a.segments.span(pair);
        const bool is_identity = are_identical(a.points + span.first, b.points + span.first, span.size);
        if (is_defined && is_identity) result = {0, 0};
        else if (is_defined) result = solve(auction, finite, diagonal(extent), tolerance, terms + auction.first);
        if (auction.team.thread() == 0) results[pair] = result;
        for (u32 row = auction.team.thread(); row < span.size; row += auction.team.threads()) {
            if (!is_defined || !is_finite(a.points[span.first + row])) a_partners.store(span.first + row, span, NO_ROW);
            if (!is_defined || !is_finite(b.points[span.first + row])) b_partners.store(span.first + row, span, NO_ROW);
            if (!is_defined || !is_finite(auction.bidders[row])) continue;
            const u32 partner = is_identity ? row : row_of(auction.bid(row).target);
            const u32 in_a = swaps ? partner : row, in_b = swaps ? row : partner;
            a_partners.store(span.first + in_a, span, in_b);
            b_partners.store(span.first + in_b, span, in_a);
        }
    }
}
