"""The Chamfer distance, and the gradients of distances."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend
from .shapes import batch_shape, layouts, table

_METRICS = 6
"""The library gives this many for each pair: the Chamfer distances of norm 1 and 2 come first."""


def chamfer(
    backend: Backend, a: Array, b: Array, offsets: Array | None, query_offsets: Array | None, norm: int
) -> tuple[Array, Array, Array]:
    """Each pair's value, and the int32 index of each point's nearest for `a` and for `b`."""
    indices = backend.empty(a, a.shape[:-1], backend.int32), backend.empty(a, b.shape[:-1], backend.int32)
    metrics = backend.empty(a, (*batch_shape(a, offsets), _METRICS), backend.float64)
    backend.run(native.chamfer, (a, b), (*indices, None, None, metrics), layouts(backend, a, b, offsets, query_offsets))
    return backend.cast(metrics[..., norm - 1], backend.float32), *indices


def nearest(backend: Backend, a: Array, b: Array, narrow: bool) -> tuple[Array, Array, Array, Array]:
    """Each point's squared distance to the other cloud, for `a` and for `b`; and then the indices."""
    dtype, shapes = backend.int32 if narrow else backend.int64, (a.shape[:-1], b.shape[:-1])
    squared = backend.empty(a, shapes[0], backend.float32), backend.empty(a, shapes[1], backend.float32)
    indices = backend.empty(a, shapes[0], dtype), backend.empty(a, shapes[1], dtype)
    metrics = backend.empty(a, (*a.shape[:-2], _METRICS), backend.float64)
    backend.run(native.chamfer, (a, b), (*indices, *squared, metrics), layouts(backend, a, b, None, None))
    return *squared, *indices


def chamfer_backward(
    backend: Backend,
    a: Array,
    b: Array,
    nearest_a: Array,
    nearest_b: Array,
    gradient: Array,
    offsets: Array | None,
    query_offsets: Array | None,
    norm: int,
) -> tuple[Array, Array]:
    results = backend.empty(a, a.shape, a.dtype), backend.empty(a, b.shape, a.dtype)
    both = layouts(backend, a, b, offsets, query_offsets)
    backend.run(native.chamfer_backward, (a, b, nearest_a, nearest_b, gradient), results, both, norm)
    return results


def squared_distances_backward(
    backend: Backend, points: Array, queries: Array, indices: Array, gradient: Array
) -> tuple[Array, Array]:
    results = backend.empty(points, points.shape, points.dtype), backend.empty(points, queries.shape, points.dtype)
    inputs = points, queries, indices, gradient
    backend.run(native.squared_distances_backward, inputs, results, table(indices, points.shape))
    return results
