"""Gathering and interpolating features."""

from __future__ import annotations

from typing import Any

from . import _checks as check
from . import _operators as ops
from ._backend import Array, ArrayT, Backend
from ._double import paired_positions


def gather(features: ArrayT, indices: ArrayT, *, channels_first: bool = False, device: str | None = None) -> ArrayT:
    """Copies the features of the points that `indices` name. The gradient is the same on every run.

    Args:
        features: (N, C) or (B, N, C); with `channels_first`, (C, N) or (B, C, N). Floats or integers.
        indices: (...) or (B, ...). -1 gives zeros. So does an index out of range on a GPU; a CPU raises `IndexError`.

    Returns:
        (..., C) or (B, ..., C); with `channels_first`, (C, ...) or (B, C, ...).
    """
    backend = check.backend_of("features", features, device)
    _check_features(backend, features, features, channels_first)
    rows = check.indices(backend, "indices", indices, features)
    if features.ndim == 3 and rows.shape[:1] != features.shape[:1]:
        expected = f"({features.shape[0]}, ...), for as many clouds as features has"
        raise ValueError(f"indices must have the shape {expected}, not {tuple(rows.shape)}")
    dtype = features.dtype
    if dtype in backend.floats or dtype in backend.integers:
        return backend.call(ops.gather, features, rows, bool(channels_first))
    if dtype not in backend.other_integers:
        raise TypeError(f"features must hold floats or integers, not {dtype}")
    wide = backend.cast(features, backend.int64)
    return backend.cast(backend.call(ops.gather, wide, rows, bool(channels_first)), dtype)


def interpolate(
    points: ArrayT,
    features: ArrayT,
    queries: ArrayT,
    *,
    k: int = 3,
    channels_first: bool = False,
    offsets: Any = None,
    query_offsets: Any = None,
    device: str | None = None,
) -> ArrayT:
    """The mean of the features of each query's k nearest points, weighted by 1 / (d + 1e-8) as in PointNet++.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        features: (N, C) or (B, N, C); with `channels_first`, (C, N) or (B, C, N). Only these get a gradient.
        queries: (M, 3), (B, M, 3), or (M, 3) with `query_offsets`. One that has no neighbor gets zeros.

    Returns:
        (M, C) or (B, M, C); with `channels_first`, (C, M) or (B, C, M).
    """
    backend = check.backend_of("points", points, device)
    known, unknown = check.rows(backend, "points", points, points), check.rows(backend, "queries", queries, points)
    check.same_batch("queries", unknown, "points", known)
    _check_features(backend, features, points, channels_first)
    check.same_batch("features", features, "points", known)
    size = known.shape[-2]
    if features.shape[-1 if channels_first else -2] != size:
        expected = f"(..., C, {size})" if channels_first else f"(..., {size}, C)"
        raise ValueError(f"features must have the shape {expected}, to match points, not {tuple(features.shape)}")
    if features.dtype not in backend.floats:
        raise TypeError(f"features must hold floating-point numbers, not {features.dtype}")
    k = check.integer("k", k, 1, check.MOST_NEIGHBORS)
    offsets, query_offsets = check.paired_offsets(backend, known, offsets, "query_offsets", unknown, query_offsets)
    known, unknown = paired_positions(backend, known, unknown, offsets, query_offsets)
    indices, distances = backend.call(ops.neighbor_distances, known, unknown, offsets, query_offsets, k)
    if features.dtype == backend.float32 and not channels_first:
        return backend.call(ops.interpolate, features, indices, distances)
    weights = backend.call(ops.inverse_distance_weights, indices, distances, size)
    return backend.call(ops.weighted_sum, features, indices, weights, bool(channels_first))


def _check_features(backend: Backend, features: Array, like: Array, channels_first: bool) -> None:
    backend.check("features", features, like)
    if features.ndim not in (2, 3):
        expected = "(C, N) or (B, C, N)" if channels_first else "(N, C) or (B, N, C)"
        raise ValueError(f"features must have the shape {expected}, not {tuple(features.shape)}")
