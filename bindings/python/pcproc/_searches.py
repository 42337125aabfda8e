"""Farthest point sampling, kNN and ball queries."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

from . import _checks as check
from . import _operators as ops
from ._backend import ArrayT
from ._double import paired_positions, positions


class Neighbors(NamedTuple):
    """What `knn` and `ball_query` find for M queries. A batch has B in front."""

    indices: Any
    """(M, k) int64, with -1 in an empty place."""
    squared_distances: Any
    """(M, k), infinite in an empty place. Gradients flow to the points and the queries."""
    counts: Any
    """(M,) int32: how many of a query's neighbors are real, and not padding."""


def fps(points: ArrayT, n: Any, *, start: Any = None, offsets: Any = None, device: str | None = None) -> ArrayT:
    """Farthest point sampling: each pick is the point farthest from all picks so far.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        n: The number of picks from each cloud. Packed input may have one for each cloud.
        start: The first pick: one row for every cloud, counted within it, or an index like those of the result for each
            cloud. By default the first finite point. A cloud whose start is not finite gets no picks.

    Returns:
        Indices (n,) or (B, n); for packed input, each cloud's in turn. No point is picked twice, and a cloud that runs
        out of finite points is padded with -1.
    """
    backend = check.backend_of("points", points, device)
    rows = check.rows(backend, "points", points, points)
    offsets = check.offsets(backend, "offsets", offsets, rows)
    if offsets is not None and check.is_sequence(n):
        counts = tuple(check.integer("each of n", count, 0) for count in check.integer_list("n", n))
        if len(counts) != len(offsets) - 1:
            raise ValueError(f"n must have an entry for each of the {len(offsets) - 1} clouds, not {len(counts)}")
    else:
        counts = (check.integer("n", n, 0),)
    starts, first = None, -1
    if start is not None and check.is_sequence(start):
        starts = check.numbers(backend, "start", start, getattr(rows, "is_cuda", False))
    elif start is not None:
        first = check.integer("start", start, 0)
    return backend.call(ops.fps, positions(backend, rows, offsets), offsets, counts, starts, first, False)


def knn(
    points: ArrayT,
    k: int,
    *,
    queries: ArrayT | None = None,
    offsets: Any = None,
    query_offsets: Any = None,
    device: str | None = None,
) -> Neighbors:
    """The exact k nearest neighbors of each query, nearest first.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        k: From 1 to 1,024.
        queries: (M, 3), (B, M, 3), or (M, 3) with `query_offsets`. By default every point, which then finds itself.

    Returns:
        `Neighbors(indices, squared_distances, counts)`, of the shapes (..., M, k), (..., M, k) and (..., M).
    """
    return _search(points, queries, offsets, query_offsets, k, math.inf, False, False, device)


def ball_query(
    points: ArrayT,
    queries: ArrayT | None,
    radius: float,
    k: int,
    *,
    order: Literal["nearest", "row"] = "nearest",
    pad: Literal["first"] | None = None,
    offsets: Any = None,
    query_offsets: Any = None,
    device: str | None = None,
) -> Neighbors:
    """Up to k of the points that are closer than `radius` to each query. `order="row", pad="first"` is PointNet++'s.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        queries: (M, 3), (B, M, 3), or (M, 3) with `query_offsets`; or None for every point.
        k: From 1 to 1,024.
        order: "nearest" keeps the nearest, nearest first; "row" keeps the lowest indices, ascending.
        pad: "first" fills a short list with its first member. An empty one stays -1.

    Returns:
        `Neighbors(indices, squared_distances, counts)`, of the shapes (..., M, k), (..., M, k) and (..., M).
    """
    if order not in ("nearest", "row"):
        raise ValueError(f"order must be 'nearest' or 'row', not {order!r}")
    if pad not in (None, "first"):
        raise ValueError(f"pad must be None or 'first', not {pad!r}")
    radius = check.positive("radius", radius)
    return _search(points, queries, offsets, query_offsets, k, radius, order == "row", pad is not None, device)


def _search(
    points: Any,
    queries: Any,
    offsets: Any,
    query_offsets: Any,
    k: int,
    radius: float,
    by_row: bool,
    pad: bool,
    device: str | None,
) -> Neighbors:
    backend = check.backend_of("points", points, device)
    points = check.rows(backend, "points", points, points)
    k = check.integer("k", k, 1, check.MOST_NEIGHBORS)
    if queries is not None:
        queries = check.rows(backend, "queries", queries, points)
        check.same_batch("queries", queries, "points", points)
        offsets, query_offsets = check.paired_offsets(backend, points, offsets, "query_offsets", queries, query_offsets)
        searched, centers = paired_positions(backend, points, queries, offsets, query_offsets)
    elif query_offsets is not None:
        raise ValueError("query_offsets is given without queries")
    else:
        offsets = check.offsets(backend, "offsets", offsets, points)
        searched, centers = positions(backend, points, offsets), None
    squared, indices, counts = backend.call(
        ops.neighbors, searched, centers, offsets, query_offsets, k, radius, by_row, pad, False
    )
    if searched.dtype is not points.dtype or (queries is not None and queries.dtype is backend.float64):
        points, queries = check.same_precision(backend, points, points if queries is None else queries)
        squared = backend.call(ops.double_distances, points, queries, indices)
    return Neighbors(indices, squared, counts)
