"""What the package does with CPU tensors. Rows are int64, distances are squared, and a missing distance is -1."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._double import positions
from pcproc._torch import TORCH, call
from pcproc.compat._checks import Arguments, integer, real, widened
from pcproc.compat._packed import Clouds, edges, ranks, search
from pcproc.compat.pointnet2_ops import _ext

from ._clouds import dense, local_rows, partial_dense, unpacked

_TABLE, _PAIRS = 0, 1

knn_interpolate = _ext.three_interpolate
knn_interpolate_grad = _ext.three_interpolate_grad


def fps(points: Tensor, num_samples: int, random: bool) -> Tensor:
    """Farthest point sampling of (B, N, 3), from a random row or from the first."""
    check, count = Arguments(), integer("num_samples", num_samples)
    check.floats("points", points, "B N 3")
    if count and not check["N"]:
        raise ValueError(f"cannot sample {count} points from clouds that have none")
    starts = torch.randint(check["N"], (check["B"],)).tolist() if random and count else None
    picks: Tensor = call(ops.fps, positions(TORCH, widened(points)[0], None), None, (count,), starts, -1, False)
    return picks.clamp_(min=0)


def dense_knn(support: Tensor, query: Tensor, k: int) -> tuple[Tensor, Tensor]:
    clouds, queries = dense(support, query)
    if integer("k", k) > support.shape[1]:
        raise RuntimeError(f"`k` is {k}, but there are only {support.shape[1]} points to search")
    rows, squared = search(clouds, queries, int(k), math.inf)
    return unpacked(local_rows(rows, clouds, queries), query), unpacked(squared, query)


def _balls(
    clouds: Clouds, queries: Clouds, radius: float, most: int, nearest: bool, *, least: int = 1
) -> tuple[Tensor, Tensor]:
    """The nearest points in each ball, or else random ones, padded with -1.

    With `most` below 1 it takes all, and has `least` columns if every ball is empty.
    """
    limit = integer("max_num", most) if most > 0 else None
    found = edges(clouds, queries, real("radius", radius, 0), limit if nearest else None, by_row=not nearest)
    if not nearest:
        found = found.select(torch.randint_like(found.rows, 1 << 24).add_(found.queries, alpha=1 << 24).argsort())
    width = limit or (int(ranks(found.queries).max()) + 1 if len(found.rows) else least)
    return found.table(len(queries.points), width, -1)


def _in_mode(mode: int, rows: Tensor, squared: Tensor) -> tuple[Tensor, Tensor]:
    """The tables as they are, or the pairs (row, query) above their distances."""
    if mode not in (_TABLE, _PAIRS):
        raise ValueError(f"`mode` must be {_TABLE} (a table) or {_PAIRS} (pairs), not {mode!r}")
    if mode == _TABLE:
        return rows, squared
    found = rows >= 0
    return torch.stack([rows[found], found.nonzero()[:, 0]], 1), squared[found][:, None]


def ball_query(
    support: Tensor, query: Tensor, radius: float, max_num: int = -1, mode: int = _TABLE, sorted: bool = False
) -> tuple[Tensor, Tensor]:
    """For one cloud. A short ball repeats its first member, and an empty one has row 0, also as a pair."""
    clouds, queries = dense(support[None], query[None])
    rows, squared = _balls(clouds, queries, radius, max_num, sorted)
    rows[:, 0].clamp_(min=0)
    return _in_mode(mode, local_rows(rows, clouds, queries) if mode == _TABLE else rows, squared)


def dense_ball_query(
    query: Tensor, support: Tensor, radius: float, max_num: int = -1, mode: int = _TABLE, sorted: bool = False
) -> tuple[Tensor, Tensor]:
    """`ball_query` for each cloud of a batch."""
    clouds, queries = dense(support, query)
    if mode != _TABLE:
        pairs, squared = zip(*(ball_query(*pair, radius, max_num, mode, sorted) for pair in zip(support, query)))
        return torch.stack(pairs), torch.stack(squared)
    rows, table = _balls(clouds, queries, radius, max_num, sorted)
    return unpacked(local_rows(rows, clouds, queries), query), unpacked(table, query)


def batch_ball_query(
    support: Tensor,
    query: Tensor,
    support_batch: Tensor,
    query_batch: Tensor,
    radius: float,
    max_num: int = -1,
    mode: int = _TABLE,
    sorted: bool = False,
) -> tuple[Tensor, Tensor]:
    """For packed clouds. Rows are global, and padded with -1."""
    clouds, queries = partial_dense(support, query, support_batch, query_batch)
    if len(support) and len(query) and support_batch[-1] != query_batch[-1]:
        raise RuntimeError("`batch_x` and `batch_y` must have the same number of clouds")
    return _in_mode(mode, *_balls(clouds, queries, radius, max_num, sorted, least=0))
