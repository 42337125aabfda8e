"""Normals and the outlier filters."""

from __future__ import annotations

import math
from typing import Any, Literal, overload

from . import _checks as check
from . import _operators as ops
from ._backend import Array, ArrayT, Backend
from ._double import positions
from ._operators.shapes import batch_shape

_ZERO = (0.0, 0.0, 0.0)
_SIDES = "three numbers, an array of them for each cloud, 'up' or 'outward'"


@overload
def normals(
    points: ArrayT,
    k: int = 30,
    *,
    toward: Any = None,
    radius: float | None = None,
    return_curvature: Literal[False] = False,
    offsets: Any = None,
    device: str | None = None,
) -> ArrayT: ...
@overload
def normals(
    points: ArrayT,
    k: int = 30,
    *,
    toward: Any = None,
    radius: float | None = None,
    return_curvature: Literal[True],
    offsets: Any = None,
    device: str | None = None,
) -> tuple[ArrayT, ArrayT]: ...
def normals(
    points: Any,
    k: int = 30,
    *,
    toward: Any = None,
    radius: float | None = None,
    return_curvature: bool = False,
    offsets: Any = None,
    device: str | None = None,
) -> Any:
    """Each point's unit normal: the least principal axis of its k nearest points, itself included.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        k: From 3 to 1,024.
        toward: The point that normals face, zero by default, or an array (B, 3) with one for each cloud. "up" is +z,
            and "outward" is away from the cloud's centroid.
        radius: Only points closer than this count.
        return_curvature: Also give (..., N): the least eigenvalue over the sum of all three, from 0 on a plane to 1/3.

    Returns:
        An array of the shape of `points`, with no gradient. It has NaN for a non-finite point, and for one with fewer
        than three neighbors or all of them in one place.
    """
    backend = check.backend_of("points", points, device)
    rows = check.rows(backend, "points", points, points)
    offsets = check.offsets(backend, "offsets", offsets, rows)
    k = check.integer("k", k, 3, check.MOST_NEIGHBORS)
    radius = math.inf if radius is None else check.positive("radius", radius)
    viewpoint, own_viewpoints = _viewpoints(backend, toward, rows, offsets)
    searched, origins = rows, None
    if rows.dtype is backend.float64:
        origins = backend.call(ops.origins, rows, offsets, "offsets")
        searched = backend.call(ops.recenter, rows, origins, offsets, "offsets")
    if own_viewpoints is not None:
        # Counted from its own viewpoint, each cloud faces zero.
        origins = -own_viewpoints if origins is None else origins - own_viewpoints
    outward = not viewpoint and toward == "outward"
    vectors, curvature = backend.call(ops.normals, searched, origins, offsets, k, radius, viewpoint, outward)
    vectors = backend.cast(vectors, rows.dtype)
    return (vectors, backend.cast(curvature, rows.dtype)) if return_curvature else vectors


def _viewpoints(
    backend: Backend, toward: Any, points: Array, offsets: Array | None
) -> tuple[tuple[float, ...], Array | None]:
    """The viewpoint of all clouds, empty for none; or zero, and an array that has each cloud's."""
    if toward is None:
        return _ZERO, None
    if isinstance(toward, str):
        if toward not in ("up", "outward"):
            raise ValueError(f"toward must be {_SIDES}, not {toward!r}")
        return (), None
    each = (*batch_shape(points, offsets), 3)
    # An array that lies with the points is not read here, which would wait for a GPU.
    is_with_points = isinstance(toward, backend.kind) and getattr(toward, "device", 0) == getattr(points, "device", 0)
    if is_with_points:
        array: Array = toward
        backend.check("toward", array, points)
        if tuple(array.shape) not in ((3,), each):
            expected = "(3,)" if each == (3,) else f"(3,) or {each}"
            raise ValueError(f"toward must have the shape {expected}, not {tuple(array.shape)}")
        if array.dtype not in (*backend.floats, *backend.integers):
            raise TypeError(f"toward must hold real numbers, not {array.dtype}")
        own = backend.empty(points, each, backend.float64)
        own[...] = array
        return _ZERO, own
    shape, viewpoint = check.matrix("toward", toward, _SIDES)
    if shape != (3,):
        hint = f"; one for each cloud must be {backend.noun} on the device of points" if len(shape) == 2 else ""
        raise ValueError(f"toward must have the shape (3,), not {shape}{hint}")
    if not all(-math.inf < number < math.inf for number in viewpoint):
        raise ValueError(f"toward must be finite, not {viewpoint}")
    return viewpoint, None


def statistical_inliers(
    points: ArrayT, k: int, std_ratio: float, *, offsets: Any = None, device: str | None = None
) -> ArrayT:
    """PCL's statistical outlier filter, as a mask (..., N) of the points to keep.

    A finite point stays if its mean distance to its k nearest others is at most its cloud's mean of those means, plus
    `std_ratio` sample standard deviations.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        k: From 1 to 1,024. Open3D's `nb_neighbors` counts the point itself, and so is k + 1.
    """
    backend = check.backend_of("points", points, device)
    rows = check.rows(backend, "points", points, points)
    offsets = check.offsets(backend, "offsets", offsets, rows)
    k, std_ratio = check.integer("k", k, 1, check.MOST_NEIGHBORS), check.real("std_ratio", std_ratio)
    if not -math.inf < std_ratio < math.inf:
        raise ValueError(f"std_ratio must be finite, not {std_ratio}")
    return backend.call(ops.statistical_inliers, positions(backend, rows, offsets), offsets, k, std_ratio)


def radius_inliers(
    points: ArrayT, radius: float, min_neighbors: int, *, offsets: Any = None, device: str | None = None
) -> ArrayT:
    """The radius outlier filter: a mask (..., N) of the finite points with `min_neighbors` others closer than `radius`.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
    """
    backend = check.backend_of("points", points, device)
    rows = check.rows(backend, "points", points, points)
    offsets = check.offsets(backend, "offsets", offsets, rows)
    options = check.positive("radius", radius), check.integer("min_neighbors", min_neighbors, 0)
    return backend.call(ops.radius_inliers, positions(backend, rows, offsets), offsets, *options)
