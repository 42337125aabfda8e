// Between points and the vertices of a regular grid. Every formula mirrors src/ops/gridding/cpu.rs bit for bit.
#include "features.cuh"

constexpr double LEAST_WEIGHT = 1e-6;

struct Lattice {
    double low[3];
    u32 sides[3], slots, reach, unused;
};

struct Triple {
    u32 at[3];
};

// The coordinates of a place in a cube, with x slowest.
__device__ inline Triple unravel(u32 place, u32 side) { return {{place / side / side, place / side % side, place % side}}; }

__device__ inline u32 ravel(Triple triple, u32 side) { return (triple.at[0] * side + triple.at[1]) * side + triple.at[2]; }

template <class T> __device__ void find_corner(const Lattice& grid, const T* points, int* indices, T* weights, T* shares) {
    u32 side = 2 * grid.reach, corners = side * side * side, corner = thread_id() % corners, index = 0;
    Triple steps = unravel(corner, side);
    bool inside = true;
    T share = 1;
#pragma unroll
    for (u32 axis = 0; axis < 3; axis++) {
        T coordinate = points[(u64)(thread_id() / corners) * 3 + axis];
        T vertex = (T)floor((double)coordinate) + ((T)(steps.at[axis] + 1) - (T)grid.reach);
        T weight = 1 - (T)fabs((double)(coordinate - vertex));
        double step = (double)vertex - grid.low[axis];
        inside &= step >= 0 && step < grid.sides[axis];
        index = index * grid.sides[axis] + (inside ? (u32)step : 0);
        share *= weight;
        weights[(u64)thread_id() * 3 + axis] = narrow<T>(weight);
    }
    indices[thread_id()] = inside ? (int)(index * grid.slots + corner % grid.slots) : -1;
    shares[thread_id()] = narrow<T>(share);
}

// A thread owns one corner of one point.
extern "C" __global__ void __launch_bounds__(256)
grid_corners(Lattice grid, Type type, const void* points, int* indices, void* weights, void* shares, u32 threads) {
    if (thread_id() >= threads) return;
    WITH_REAL(type, find_corner(grid, (const T*)points, indices, (T*)weights, (T*)shares))
}

template <class T> __device__ T slope(const T* weights, const T* gradient) {
    u32 axis = thread_id() % 3;
    T sum = 0;
    for (u32 corner = 0; corner < 8; corner++) {
        u64 place = (u64)(thread_id() / 3) * 8 + corner;
        T term = gradient[place] * (weights[place * 3 + (axis + 1) % 3] * weights[place * 3 + (axis + 2) % 3]);
        sum = corner << axis & 4 ? sum + term : sum - term;
    }
    return narrow<T>(sum);
}

// A thread owns one coordinate of one point.
extern "C" __global__ void __launch_bounds__(256)
grid_corners_backward(Type type, const void* weights, const void* gradient, void* to_points, u32 threads) {
    if (thread_id() >= threads) return;
    WITH_REAL(type, ((T*)to_points)[thread_id()] = slope((const T*)weights, (const T*)gradient))
}

// The cell whose highest corner is a given vertex.
template <class T> struct Cell {
    T total = 0, low[3] = {};

    __device__ Cell(const T* vertex, u32 side) {
#pragma unroll
        for (u32 corner = 0; corner < 8; corner++) {
            T weight = *(vertex - ravel(unravel(7 - corner, 2), side));
            total += weight;
#pragma unroll
            for (u32 axis = 0; axis < 3; axis++) {
                if (!(corner << axis & 4)) low[axis] += weight;
            }
        }
    }

    __device__ bool is_empty() const { return (double)total < LEAST_WEIGHT; }
};

template <class T> __device__ T position(u32 step, u32 side) { return (T)step - (T)(side / 2); }

template <class T> __device__ void find_centroid(u32 side, const T* grid, T* points) {
    Triple vertex = unravel(thread_id() % (side * side * side), side);
    T point[3] = {};
    if (vertex.at[0] && vertex.at[1] && vertex.at[2]) {
        Cell<T> cell(grid + thread_id(), side);
#pragma unroll
        for (u32 axis = 0; axis < 3; axis++) {
            if (!cell.is_empty()) point[axis] = position<T>(vertex.at[axis], side) - cell.low[axis] / cell.total;
        }
    }
#pragma unroll
    for (u32 axis = 0; axis < 3; axis++) points[(u64)thread_id() * 3 + axis] = narrow<T>(point[axis]);
}

// A thread owns a vertex.
extern "C" __global__ void __launch_bounds__(256)
cell_centroids(u32 side, Type type, const void* grid, void* points, u32 threads) {
    if (thread_id() >= threads) return;
    WITH_REAL(type, find_centroid(side, (const T*)grid, (T*)points))
}

template <class T> __device__ T pull(u32 side, const T* grid, const T* points, const T* gradient) {
    Triple vertex = unravel(thread_id() % (side * side * side), side);
    T sum = 0;
#pragma unroll 1
    for (u32 corner = 0; corner < 8; corner++) {
        Triple steps = unravel(corner, 2);
        bool exists = true;
#pragma unroll
        for (u32 axis = 0; axis < 3; axis++) exists &= vertex.at[axis] + steps.at[axis] - 1 < side - 1;
        if (!exists) continue;
        u64 place = thread_id() + ravel(steps, side);
        Cell<T> cell(grid + place, side);
        if (cell.is_empty()) continue;
        T dot = 0;
#pragma unroll
        for (u32 axis = 0; axis < 3; axis++) {
            dot += gradient[place * 3 + axis] * (position<T>(vertex.at[axis], side) - points[place * 3 + axis]);
        }
        sum += dot / cell.total;
    }
    return narrow<T>(sum);
}

// A thread owns a vertex, and adds up what the eight cells around it send.
extern "C" __global__ void __launch_bounds__(256) cell_centroids_backward(
    u32 side, Type type, const void* grid, const void* points, const void* gradient, void* to_grid, u32 threads) {
    if (thread_id() >= threads) return;
    WITH_REAL(type, ((T*)to_grid)[thread_id()] = pull(side, (const T*)grid, (const T*)points, (const T*)gradient))
}
