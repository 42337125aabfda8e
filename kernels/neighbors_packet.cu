// Exact kNN for small k by packet traversal: a thread owns a query and keeps its list in registers, and a warp walks the
// BVH once for a packet of 32 queries that lie together. Targets with no BVH are all scanned.
#include "packet_search.cuh"

// Passes the lists through shared memory, so that each query's results are written by neighboring lanes.
template <int K>
__device__ inline void store_lists(const Results& results, const Search& search, Span targets, u32 query, const SortedList<K>& list) {
    __shared__ u64 lists[WARPS][32][K | 1];
    auto& of_warp = lists[threadIdx.x >> 5];
    const u32 unused = K - search.k;
    u32 count = 0;
#pragma unroll
    for (int i = 0; i < K; i++) of_warp[lane_id()][i] = list.keys[i], count += i >= unused && list.keys[i] < search.limit;
    if (query != NO_ROW) results.store_count(query, count);
    __syncwarp();
    for (u32 i = lane_id(); i < 32 * K; i += 32) {
        const u32 lane = i / K, place = i % K, theirs = __shfl_sync(ALL_LANES, query, lane);
        if (theirs == NO_ROW || place < unused) continue;
        u64 key = of_warp[lane][place];
        results.store(search, targets, theirs, place - unused, search.pad && key >= search.limit ? of_warp[lane][unused] : key);
    }
}

// A warp owns a tile of 32 queries: a leaf, if they have a BVH.
template <int K>
__device__ inline void search_small_k(const Clouds& targets, const Clouds& queries, Search search, const Results& results) {
    __shared__ Slot staged[WARPS][32];
    if (warp_id() >= queries.segments.tiles(5)) return;
    search.by_row = false;
    const Tile tile = queries.segments.tile(warp_id(), 5);
    Slot query = take_query(queries, tile, tile.offset + lane_id(), search, results, 0, 1);
    const bool idle = query.row == NO_ROW;
    if (__all_sync(ALL_LANES, idle)) return;
    if (idle) query.point = {};
    const Span span = targets.segments.span(tile.cloud);
    SortedList<K> list(search.k, idle ? 0 : search.limit);
    if (targets.slots) {
        search_packet(targets, targets.tree(tile.cloud, span.size), query, list, staged[threadIdx.x >> 5]);
    } else {
        for (u32 row = lane_id(); row - lane_id() < span.size; row += 32) {
            Point p = targets.points[span.first + min(row, span.size - 1)];
            list.scan(query.point, row < span.size && is_finite(p) ? Slot{p, row} : no_slot(), staged[threadIdx.x >> 5]);
        }
    }
    store_lists(results, search, span, idle ? NO_ROW : tile.span.first + query.row, list);
}

#define PACKET_KERNEL(K)                                                              \
    extern "C" __global__ void __launch_bounds__(32 * WARPS) neighbors_packet_##K(    \
        Clouds targets, Clouds queries, Search search, Results results) {             \
        search_small_k<K>(targets, queries, search, results);                         \
    }

PACKET_KERNEL(1)
PACKET_KERNEL(3)
PACKET_KERNEL(8)
PACKET_KERNEL(16)
PACKET_KERNEL(24)
