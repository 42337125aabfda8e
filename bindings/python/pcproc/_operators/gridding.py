"""From points to the vertices of a regular grid, and back. Vertices and corners are numbered with x slowest."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend


def grid_corners(
    backend: Backend, points: Array, low: tuple[float, ...], sides: tuple[int, ...], slots: int, reach: int
) -> tuple[Array, Array, Array]:
    """For the (2 reach)³ vertices around each point: the weights along each axis, their product, and the index."""
    shape = (*points.shape[:-1], (2 * reach) ** 3)
    weights, shares = backend.empty(points, (*shape, 3), points.dtype), backend.empty(points, shape, points.dtype)
    indices = backend.empty(points, shape, backend.int32)
    backend.run(native.grid_corners, (points,), (indices, weights, shares), low, sides, slots, reach)
    return weights, shares, indices


def grid_corners_backward(backend: Backend, weights: Array, gradient: Array) -> Array:
    """From the gradient of the products to that of the points, for a reach of 1."""
    to_points = backend.empty(weights, (*weights.shape[:-2], 3), weights.dtype)
    backend.run(native.grid_corners_backward, (weights, gradient), (to_points,))
    return to_points


def cell_centroids(backend: Backend, grid: Array) -> Array:
    """Weights (B, S, S, S) to points (B, S³, 3)."""
    side = grid.shape[1]
    points = backend.empty(grid, (grid.shape[0], side**3, 3), grid.dtype)
    backend.run(native.cell_centroids, (grid,), (points,), side)
    return points


def cell_centroids_backward(backend: Backend, grid: Array, points: Array, gradient: Array) -> Array:
    """The gradient of the grid, as (B, S³)."""
    to_grid = backend.empty(grid, points.shape[:2], grid.dtype)
    backend.run(native.cell_centroids_backward, (grid, points, gradient), (to_grid,), grid.shape[1])
    return to_grid
