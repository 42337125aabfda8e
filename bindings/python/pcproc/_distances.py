"""Distances between clouds."""

from __future__ import annotations

from typing import Any

from . import _checks as check
from . import _operators as ops
from ._backend import ArrayT
from ._double import paired_positions


def chamfer(
    a: ArrayT, b: ArrayT, *, norm: int = 2, offsets: Any = None, query_offsets: Any = None, device: str | None = None
) -> ArrayT:
    """The Chamfer distance of each pair of clouds, with gradients to both that are finite at distance 0.

    Args:
        a: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        b: (M, 3), (B, M, 3), or (M, 3) with `query_offsets`.
        norm: 2 for the sum of the two mean squared distances; 1 for half the sum of the two mean distances.

    Returns:
        () for one pair, or (B,). It is NaN where a cloud has no finite point.
    """
    backend = check.backend_of("a", a, device)
    first, second = check.rows(backend, "a", a, a), check.rows(backend, "b", b, a)
    check.same_batch("b", second, "a", first)
    norm = check.integer("norm", norm, 1, 2)
    both = check.paired_offsets(backend, first, offsets, "query_offsets", second, query_offsets)
    values, *nearest = backend.call(ops.chamfer, *paired_positions(backend, first, second, *both), *both, norm)
    if first.dtype is backend.float64 or second.dtype is backend.float64:
        values = backend.call(ops.double_chamfer, *check.same_precision(backend, first, second), *nearest, *both, norm)
    return values
