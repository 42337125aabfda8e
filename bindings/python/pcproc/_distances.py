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


def emd(a: ArrayT, b: ArrayT, *, tolerance: float = 1e-3, offsets: Any = None, device: str | None = None) -> ArrayT:
    """The earth mover's distance of each pair: the mean distance under the best one-to-one matching.

    Gradients go to both clouds, and are finite at distance 0.

    Args:
        a: (N, 3), (B, N, 3), or (N, 3) with `offsets`. A cloud has at most 65,536 points.
        b: The same shape, divided by the same `offsets`.
        tolerance: The share by which a result may exceed the optimum, from 1e-6 to 1. It is never below it.

    Returns:
        () for one pair, or (B,). It is NaN where the clouds have no finite points, or unequal numbers of them.
    """
    backend = check.backend_of("a", a, device)
    first, second = check.rows(backend, "a", a, a), check.rows(backend, "b", b, a)
    check.same_batch("b", second, "a", first)
    if first.shape[-2] != second.shape[-2]:
        counts = f"{first.shape[-2]} points, like a, not {second.shape[-2]}"
        raise ValueError(f"b must have {counts}; sample both to one size, for example with `pcproc.fps`")
    tolerance, offsets = check.real("tolerance", tolerance), check.offsets(backend, "offsets", offsets, first)
    both = offsets, offsets
    values, *partners = backend.call(ops.emd, *paired_positions(backend, first, second, *both), offsets, tolerance)
    if first.dtype is backend.float64 or second.dtype is backend.float64:
        values = backend.call(ops.double_chamfer, *check.same_precision(backend, first, second), *partners, *both, 1)
    return values
