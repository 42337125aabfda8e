// Normals by principal component analysis (PCA) of each point's neighbors, as in Hoppe et al., "Surface Reconstruction
// from Unorganized Points" (1992). `src/ops/normals/plane.rs` has the same arithmetic, and its reasons.
#include "self_search.cuh"

enum Toward : u32 { UP, VIEWPOINT, OUTWARD };

struct Normals {
    u64 limit;  // Every neighbor's key is below this.
    u32 k;
    Toward toward;
    double viewpoint[3];
    const double* origins;    // Three for each cloud, which are taken from the viewpoint. May be null.
    const double* centroids;  // Three for each cloud, for OUTWARD.
    Point* vectors;
    float* curvature;  // May be null.

    __device__ void store(u32 position, Point vector, float own_curvature) const {
        vectors[position] = vector;
        if (curvature) curvature[position] = own_curvature;
    }
    __device__ void store_none(u32 position) const { store(position, {fixed_nan(), fixed_nan(), fixed_nan()}, fixed_nan()); }
};

// Exact sums of the neighbors' offsets from the query, in fixed point, and of their products.
struct Moments {
    Point query;
    float scale;
    int count = 0;
    i64 sums[3] = {}, products[6] = {};

    // `farthest` is the bits of the largest squared distance.
    __device__ Moments(Point query, u32 farthest) : query(query), scale(__uint_as_float((211 - ((farthest >> 23) + 1) / 2) << 23)) {}

    __device__ void add(Point p) {
        const int x = (int)rintf((p.x - query.x) * scale), y = (int)rintf((p.y - query.y) * scale), z = (int)rintf((p.z - query.z) * scale);
        count++, sums[0] += x, sums[1] += y, sums[2] += z;
        products[0] += (i64)x * x, products[1] += (i64)y * y, products[2] += (i64)z * z;
        products[3] += (i64)y * z, products[4] += (i64)z * x, products[5] += (i64)x * y;
    }
};

// A symmetric matrix on its way to diagonal form, by the cyclic Jacobi method. `off[i]` is in neither row nor column i.
struct Eigen {
    double diagonal[3], off[3], vectors[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

    template <int R> __device__ void rotate() {
        constexpr int P = (R + 1) % 3, Q = (R + 2) % 3;
        const double gap = diagonal[Q] - diagonal[P], twice = off[R] + off[R];
        const double spread = copysign(sqrt(gap * gap + twice * twice) + 1e-100, gap), adjacent = gap + spread;
        const double inverse = 1 / sqrt(adjacent * adjacent + twice * twice), c = adjacent * inverse, s = twice * inverse;
        const double trace = diagonal[P] + diagonal[Q];
        diagonal[P] = (trace - spread) * 0.5, diagonal[Q] = (trace + spread) * 0.5, off[R] = 0;
        auto turn = [&](double& p, double& q) {
            const double turned = c * p - s * q;
            q = s * p + c * q, p = turned;
        };
        turn(off[Q], off[P]);
#pragma unroll
        for (int axis = 0; axis < 3; axis++) turn(vectors[P][axis], vectors[Q][axis]);
    }
};

__device__ inline void store_normal(const Normals& normals, const OwnQuery& query, const Moments& moments, u32 farthest) {
    if (moments.count < 3 || farthest == 0) return normals.store_none(query.position());
    Eigen eigen;
    const double count = moments.count, sums[3] = {(double)moments.sums[0], (double)moments.sums[1], (double)moments.sums[2]};
#pragma unroll
    for (int i = 0; i < 3; i++) {
        eigen.diagonal[i] = count * (double)moments.products[i] - sums[i] * sums[i];
        eigen.off[i] = count * (double)moments.products[3 + i] - sums[(i + 1) % 3] * sums[(i + 2) % 3];
    }
    const double trace = (eigen.diagonal[0] + eigen.diagonal[1]) + eigen.diagonal[2];
#pragma unroll 1
    for (int sweep = 0; sweep < 4; sweep++) eigen.rotate<0>(), eigen.rotate<1>(), eigen.rotate<2>();

    double least = eigen.diagonal[2], n[3] = {eigen.vectors[2][0], eigen.vectors[2][1], eigen.vectors[2][2]};
#pragma unroll
    for (int i = 1; i >= 0; i--) {
        if (eigen.diagonal[i] < least) least = eigen.diagonal[i], n[0] = eigen.vectors[i][0], n[1] = eigen.vectors[i][1], n[2] = eigen.vectors[i][2];
    }
    const Point p = query.slot.point;
    auto facing = [&](const double* at) { return (n[0] * (at[0] - p.x) + n[1] * (at[1] - p.y)) + n[2] * (at[2] - p.z); };
    double side = 0;
    if (normals.toward == VIEWPOINT) {
        auto shifted = [&](int axis) { return normals.viewpoint[axis] - (normals.origins ? normals.origins[3 * (u64)query.tile.cloud + axis] : 0); };
        const double viewpoint[3] = {shifted(0), shifted(1), shifted(2)};
        side = facing(viewpoint);
    }
    if (normals.toward == OUTWARD) side = -facing(normals.centroids + 3 * (u64)query.tile.cloud);
#pragma unroll
    for (int axis = 2; axis >= 0; axis--) side = side == 0 ? n[axis] : side;
    // Adding zero leaves no negative zero.
    auto oriented = [&](double value) { return (float)(side < 0 ? -value : value) + 0.0f; };
    normals.store(query.position(), {oriented(n[0]), oriented(n[1]), oriented(n[2])}, (float)((least > 0 ? least : 0) / trace));
}

// A warp owns a leaf, and a thread one of its points.
template <int K> __device__ inline void estimate_small_k(const Clouds& clouds, const Normals& normals) {
    if (warp_id() >= clouds.segments.tiles(5)) return;
    const OwnQuery query = OwnQuery::of_thread(clouds);
    if (query.unindexed_row != NO_ROW) normals.store_none(query.tile.span.first + query.unindexed_row);
    SortedList<K> list(normals.k, query.exists() ? normals.limit : 0);
    query.search_by_packet(clouds, list);
    if (!query.exists()) return;
    u32 farthest = 0;
#pragma unroll
    for (int i = 0; i < K; i++) farthest = list.keys[i] < normals.limit ? high_half(list.keys[i]) : farthest;
    Moments moments(query.slot.point, farthest);
    const Point* __restrict__ points = clouds.points + query.tile.span.first;
#pragma unroll
    for (int i = 0; i < K; i++) {
        // Loading the query in place of none needs no branch, so the loads overlap. Its offset adds nothing.
        const bool real = i + normals.k >= K && list.keys[i] < normals.limit;
        moments.add(points[real ? (u32)list.keys[i] : query.slot.row]);
        moments.count -= !real;
    }
    store_normal(normals, query, moments, farthest);
}

#define NORMALS_KERNEL(K)                                                                                          \
    extern "C" __global__ void __launch_bounds__(32 * WARPS) normals_##K(Clouds clouds, Normals normals) {         \
        estimate_small_k<K>(clouds, normals);                                                                      \
    }

NORMALS_KERNEL(12)
NORMALS_KERNEL(20)
NORMALS_KERNEL(32)

// A block of 4 warps owns a tile of 4 queries, and each warp k + 32 keys of dynamic shared memory.
extern "C" __global__ void __launch_bounds__(128) normals_any(Clouds clouds, Normals normals) {
    const OwnQuery query = OwnQuery::of_warp(clouds);
    if (query.unindexed_row != NO_ROW && lane_id() == 0) normals.store_none(query.tile.span.first + query.unindexed_row);
    if (!query.exists()) return;
    const SharedSet set = query.search_by_warp(clouds, normals.k, normals.limit);
    const u32 farthest = set.filled ? high_half(set.list[set.filled - 1]) : 0;
    Moments moments(query.slot.point, farthest);
    for (u32 i = lane_id(); i < set.filled; i += 32) moments.add(clouds.points[query.tile.span.first + (u32)set.list[i]]);
    moments.count = set.filled;
#pragma unroll
    for (i64& sum : moments.sums) sum = sum_lanes(sum);
#pragma unroll
    for (i64& sum : moments.products) sum = sum_lanes(sum);
    if (lane_id() == 0) store_normal(normals, query, moments, farthest);
}

// A block owns a cloud, and finds the mean of its finite points.
extern "C" __global__ void __launch_bounds__(1024) normals_centroids(Clouds clouds, double* centroids) {
    const Span span = clouds.segments.span(blockIdx.x);
    double sums[4] = {};
    ordered_sums(clouds.points + span.first, span.size, sums, [](double (&sums)[4], Point p) {
        if (is_finite(p)) sums[0] += p.x, sums[1] += p.y, sums[2] += p.z, sums[3] += 1;
    });
    if (threadIdx.x != 0) return;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) centroids[3 * (u64)blockIdx.x + axis] = sums[axis] / sums[3];
}
