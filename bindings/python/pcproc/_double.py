"""float64 coordinates, which are searched as float32 around each cloud's middle."""

from __future__ import annotations

from . import _operators as ops
from ._backend import Array, Backend


def positions(backend: Backend, points: Array, offsets: Array | None) -> Array:
    """`points` as float32."""
    if points.dtype is backend.float32:
        return points
    return backend.call(ops.recenter, points, backend.call(ops.origins, points, offsets, "offsets"), offsets, "offsets")


def paired_positions(
    backend: Backend, points: Array, queries: Array, offsets: Array | None, query_offsets: Array | None
) -> tuple[Array, Array]:
    """Both as float32, around the origins of the first that is float64."""
    if points.dtype is backend.float32 and queries.dtype is backend.float32:
        return points, queries
    sides = (points, offsets, "offsets"), (queries, query_offsets, "query_offsets")
    origins = backend.call(ops.origins, *sides[0 if points.dtype is backend.float64 else 1])
    first, second = [
        backend.call(ops.recenter, backend.cast(rows, backend.float64), origins, own, name) for rows, own, name in sides
    ]
    return first, second
