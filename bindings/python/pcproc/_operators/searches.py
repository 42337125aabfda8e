"""Farthest point sampling, kNN and ball queries."""

from __future__ import annotations

from itertools import accumulate

from _pcproc import native

from .._backend import Array, Backend, Layout
from .shapes import layouts


def fps(
    backend: Backend,
    points: Array,
    offsets: Array | None,
    counts: tuple[int, ...],
    starts: Array | None,
    first: int,
    narrow: bool,
) -> Array:
    """`counts` has one number, or one for each cloud. Without `starts`, each cloud begins at its row `first`, or for
    -1 at its first finite one."""
    picks, shares = _picks(backend, points, offsets, counts, narrow)
    layout, rows = backend.layout(points, offsets), None
    if layout is not None and starts is not None and not backend.keeps(starts, True):
        rows = _start_rows(layout, starts if isinstance(starts, list) else starts.tolist())
        starts = None
    elif layout is not None and first >= 0:
        rows = _start_rows(layout, first)
    backend.run(native.fps, (points, starts), (picks,), layout, shares, rows)
    return picks


def distinct_fps(backend: Backend, points: Array, offsets: Array | None, counts: tuple[int, ...]) -> Array:
    """`fps` from each cloud's first finite row, which gives -1 as soon as only copies of its picks are left."""
    picks, shares = _picks(backend, points, offsets, counts, False)
    backend.run(native.fps, (points, None), (picks,), backend.layout(points, offsets), shares, None, True)
    return picks


def _picks(
    backend: Backend, points: Array, offsets: Array | None, counts: tuple[int, ...], narrow: bool
) -> tuple[Array, Layout]:
    """Room for the picks, and how the clouds share it."""
    clouds = len(offsets) - 1 if offsets is not None else points.shape[0] if points.ndim == 3 else 1
    shares = (clouds, counts[0]) if len(counts) == 1 else [0, *accumulate(counts)]
    if offsets is None:
        shape = (*points.shape[:-2], counts[0])
    else:
        shape = (clouds * counts[0] if len(counts) == 1 else shares[-1],)
    return backend.empty(points, shape, backend.int32 if narrow else backend.int64), shares


def _start_rows(layout: Layout, starts: int | list[int]) -> list[int]:
    """Starts that the host knows, checked, as rows within their clouds."""
    spans = [(0, layout[1])] * layout[0] if isinstance(layout, tuple) else list(zip(layout, layout[1:]))
    if isinstance(starts, int):
        starts = [low + starts for low, _ in spans]
    if len(starts) != len(spans):
        raise ValueError(f"start must have an entry for each of the {len(spans)} clouds, not {len(starts)}")
    for cloud, (start, (low, high)) in enumerate(zip(starts, spans)):
        if low < high and not low <= start < high:
            raise ValueError(f"start must be an index of cloud {cloud}, from {low} to {high - 1}, not {start}")
    return [start - low if low < high else 0 for start, (low, high) in zip(starts, spans)]


def neighbors(
    backend: Backend,
    points: Array,
    queries: Array | None,
    offsets: Array | None,
    query_offsets: Array | None,
    k: int,
    radius: float,
    by_row: bool,
    pad: bool,
    narrow: bool,
) -> tuple[Array, Array, Array]:
    """Squared distances, indices and counts. Without `queries`, every point is one. An infinite `radius` is none."""
    shape, both = _searched(backend, points, queries, offsets, query_offsets)
    squared = backend.empty(points, (*shape, k), backend.float32)
    indices = backend.empty(points, (*shape, k), backend.int32 if narrow else backend.int64)
    counts = backend.empty(points, shape, backend.int32)
    backend.run(native.neighbors, (points, queries), (indices, squared, counts), both, k, radius, by_row, pad, True)
    return squared, indices, counts


def neighbor_indices(
    backend: Backend,
    points: Array,
    queries: Array | None,
    offsets: Array | None,
    query_offsets: Array | None,
    k: int,
    radius: float,
    by_row: bool,
    pad: bool,
    narrow: bool,
) -> Array:
    """The indices of `neighbors` alone."""
    shape, both = _searched(backend, points, queries, offsets, query_offsets)
    indices = backend.empty(points, (*shape, k), backend.int32 if narrow else backend.int64)
    backend.run(native.neighbors, (points, queries), (indices, None, None), both, k, radius, by_row, pad, True)
    return indices


def neighbor_distances(
    backend: Backend, points: Array, queries: Array, offsets: Array | None, query_offsets: Array | None, k: int
) -> tuple[Array, Array]:
    """The int32 indices of the k nearest, and their plain distances."""
    shape, both = _searched(backend, points, queries, offsets, query_offsets)
    results = backend.empty(points, (*shape, k), backend.int32), backend.empty(points, (*shape, k), backend.float32)
    backend.run(native.neighbors, (points, queries), (*results, None), both, k, float("inf"), False, False, False)
    return results


def _searched(
    backend: Backend, points: Array, queries: Array | None, offsets: Array | None, query_offsets: Array | None
) -> tuple[tuple[int, ...], tuple[Layout, Layout]]:
    """The shape of the queries, and both layouts."""
    if queries is None:
        layout = backend.layout(points, offsets)
        return points.shape[:-1], (layout, layout)
    return queries.shape[:-1], layouts(backend, points, queries, offsets, query_offsets)
