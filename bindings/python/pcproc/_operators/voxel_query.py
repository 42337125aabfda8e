"""Voxel R-CNN's voxel query."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend


def voxel_query(
    backend: Backend,
    points: Array,
    grid: Array,
    queries: Array,
    cells: Array,
    ranges: tuple[int, ...],
    radius: float,
    k: int,
) -> Array:
    """The first k points within `radius`, among the voxels of `grid` (B, Z, Y, X) within `ranges` of each of `cells`
    (M, 4). Indices are int32, padded with the first, and -1 if there is none."""
    indices = backend.empty(points, (queries.shape[0], k), backend.int32)
    backend.run(native.voxel_query, (points, grid, queries, cells), (indices,), tuple(grid.shape), ranges, radius, k)
    return indices
