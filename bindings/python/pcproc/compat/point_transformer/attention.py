"""Sparse attention: products and sums over the M edges of a graph, for features (N, H, D) of H heads.

Sums are in float32, and in a fixed order. A table of relative positions (L, H, D, 3) gives an edge the sum of
one entry for each axis. It is multiplied with the points and not with the edges, which are many times more.
"""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments


def check_rows(check: Arguments, name: str, rows: Tensor, shape: str, size: int) -> None:
    """PyTorch's indexing meets a stray row on a GPU with an assertion, after which no CUDA call succeeds."""
    check.integers(name, rows, shape)
    lowest, highest = torch.stack(rows.aminmax()).tolist() if rows.numel() else (0, -1)
    if lowest < 0 or highest >= size:
        raise IndexError(f"`{name}` must be from 0 to {size - 1}, but runs from {lowest} to {highest}")


def edge_dots(a: Tensor, a_rows: Tensor, b: Tensor, b_rows: Tensor) -> Tensor:
    """The dot product of each edge's rows of `a` and `b`, as (M, H)."""
    dots: Tensor = call(ops.edge_dots, a.float(), a_rows.int(), b.float(), b_rows.int())
    return dots


def edge_sums(out: Tensor, out_rows: Tensor, weights: Tensor, values: Tensor, value_rows: Tensor) -> Tensor:
    """Sets each row of `out` to the sum over its edges of their rows of `values`, times their weights (M, H)."""
    owners, order = out_rows.int().sort(stable=True)
    offsets = torch.searchsorted(owners, torch.arange(len(out) + 1, dtype=torch.int32, device=out.device))
    weights = call(ops.gather, weights.float(), order, False)
    fill([out], ops.edge_sums, values.float(), value_rows[order].int(), weights, offsets.int())
    return out


def _product(equation: str, a: Tensor, b: Tensor) -> Tensor:
    with torch.autocast(a.device.type, enabled=False):
        return torch.einsum(equation, a, b.to(a.dtype))


def _entries(rows: Tensor, relative: Tensor, length: int) -> Iterator[Tensor]:
    """For each axis, each edge's place in an (N, L) array."""
    return (torch.add(column, rows.long(), alpha=length) for column in relative.unbind(1))


def _histograms(rows: Tensor, size: int, weights: Tensor, relative: Tensor, length: int) -> Iterator[Tensor]:
    """For each axis, the total weight that each row gives to each entry of the table, as (N, L, H)."""
    for entries in _entries(rows, relative, length):
        totals = call(ops.gather_backward, weights, entries, (size * length, weights.shape[1]), False)
        yield totals.view(size, length, weights.shape[1])


def add_table_dots(out: Tensor, x: Tensor, rows: Tensor, table: Tensor, relative: Tensor) -> None:
    """Adds to (M, H) the dot product of each edge's row of `x` with its sum of entries."""
    for axis, entries in enumerate(_entries(rows, relative, len(table))):
        out += call(ops.gather, _product("nhd,lhd->nlh", x, table[..., axis]).flatten(0, 1), entries, False)


def add_table_sums(out: Tensor, rows: Tensor, weights: Tensor, table: Tensor, relative: Tensor) -> None:
    """Adds to each row of (N, H, D) its edges' sums of entries, times their weights."""
    for axis, totals in enumerate(_histograms(rows, len(out), weights, relative, len(table))):
        out += _product("nlh,lhd->nhd", totals, table[..., axis])


def table_gradient(out: Tensor, x: Tensor, rows: Tensor, weights: Tensor, relative: Tensor) -> None:
    """Sets each entry of a table to the sum over the edges that name it of their rows of `x`, times their weights."""
    for axis, totals in enumerate(_histograms(rows, len(x), weights, relative, len(out))):
        # A product for each head would leave most of a GPU idle along N. One for all pairs of heads is split there.
        out[..., axis] = _product("nlh,ngd->lhgd", totals, x).diagonal(0, 1, 2).transpose(1, 2)
