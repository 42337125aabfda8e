"""Shapes that several operators work out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._backend import Array, Backend, Layout


def batch_shape(points: Array, offsets: Array | None) -> Sequence[int]:
    """The shape of a result with one value for each cloud."""
    return points.shape[:-2] if offsets is None else (len(offsets) - 1,)


def layouts(
    backend: Backend, points: Array, queries: Array, offsets: Array | None, query_offsets: Array | None
) -> tuple[Layout, Layout]:
    return backend.layout(points, offsets), backend.layout(queries, query_offsets, "query_offsets")


def table(indices: Array, shape: Sequence[int], channels_first: bool = False) -> tuple[Any, ...]:
    """`Table` in the extension, for indices into an array of this shape. Packed input is one cloud here."""
    batched = len(shape) == 3
    *outer, k = (1, *indices.shape[1:]) if batched else (1, *indices.shape)
    queries = 1
    for size in outer:
        queries *= size
    # Threads share out queries, so a flat list is as many queries as it is long.
    queries, k = (queries, k) if len(outer) > 1 else (k, 1)
    return shape[0] if batched else 1, shape[-1] if channels_first else shape[-2], queries, k
