"""float64 coordinates, which are searched as float32 around an origin, and then measured again."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend
from .shapes import batch_shape, layouts, table


def origins(backend: Backend, points: Array, offsets: Array | None, name: str) -> Array:
    """Each cloud's origin. `name` is that of the offsets, for errors."""
    result = backend.empty(points, (*batch_shape(points, offsets), 3), backend.float64)
    backend.run(native.origins, (points,), (result,), backend.layout(points, offsets, name))
    return result


def recenter(backend: Backend, points: Array, origins: Array, offsets: Array | None, name: str) -> Array:
    positions = backend.empty(points, points.shape, backend.float32)
    backend.run(native.recenter, (points, origins), (positions,), backend.layout(points, offsets, name))
    return positions


def double_distances(backend: Backend, points: Array, queries: Array, indices: Array) -> Array:
    """The squared distance from each query to each of its neighbors."""
    squared = backend.empty(points, indices.shape, backend.float64)
    backend.run(native.double_distances, (points, queries, indices), (squared,), table(indices, points.shape))
    return squared


def double_chamfer(
    backend: Backend,
    a: Array,
    b: Array,
    nearest_a: Array,
    nearest_b: Array,
    offsets: Array | None,
    query_offsets: Array | None,
    norm: int,
) -> Array:
    values = backend.empty(a, batch_shape(a, offsets), backend.float64)
    both = layouts(backend, a, b, offsets, query_offsets)
    backend.run(native.double_chamfer, (a, b, nearest_a, nearest_b), (values,), both, norm)
    return values
