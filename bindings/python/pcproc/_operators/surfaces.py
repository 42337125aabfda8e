"""Normals and the outlier filters."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend


def normals(
    backend: Backend,
    points: Array,
    origins: Array | None,
    offsets: Array | None,
    k: int,
    radius: float,
    viewpoint: tuple[float, ...],
    outward: bool,
) -> tuple[Array, Array]:
    """Unit vectors and curvatures. A cloud's normals face `viewpoint` less its row of `origins`; with an empty
    `viewpoint`, up or else `outward`. An infinite `radius` is none."""
    vectors = backend.empty(points, points.shape, backend.float32)
    results = vectors, backend.empty(points, points.shape[:-1], backend.float32)
    layout = backend.layout(points, offsets)
    backend.run(native.normals, (points, origins), results, layout, k, radius, viewpoint or None, outward)
    return results


def statistical_inliers(backend: Backend, points: Array, offsets: Array | None, k: int, std_ratio: float) -> Array:
    keep = backend.empty(points, points.shape[:-1], backend.boolean)
    backend.run(native.statistical_inliers, (points,), (keep,), backend.layout(points, offsets), k, std_ratio)
    return keep


def radius_inliers(backend: Backend, points: Array, offsets: Array | None, radius: float, min_neighbors: int) -> Array:
    keep = backend.empty(points, points.shape[:-1], backend.boolean)
    backend.run(native.radius_inliers, (points,), (keep,), backend.layout(points, offsets), radius, min_neighbors)
    return keep
