"""Sparse attention: products and sums over the M edges of a graph, for features (N, H, D) of H heads.

No temporary has D numbers for every edge at once. A table of relative positions (L, H, D, 3) gives an edge the sum of
one entry for each axis. It is multiplied with the points and not with the edges, which are many times more.
"""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments
from pcproc.compat._packed import chunks


def check_rows(check: Arguments, name: str, rows: Tensor, shape: str, size: int) -> None:
    """PyTorch's indexing meets a stray row on a GPU with an assertion, after which no CUDA call succeeds."""
    check.integers(name, rows, shape)
    lowest, highest = torch.stack(rows.aminmax()).tolist() if rows.numel() else (0, -1)
    if lowest < 0 or highest >= size:
        raise IndexError(f"`{name}` must be from 0 to {size - 1}, but runs from {lowest} to {highest}")


def _rows_of(features: Tensor, rows: Tensor) -> Tensor:
    gathered: Tensor = call(ops.gather, features.flatten(1), rows, False)
    return gathered.view(len(rows), *features.shape[1:])


def edge_dots(a: Tensor, a_rows: Tensor, b: Tensor, b_rows: Tensor) -> Tensor:
    """The dot product of each edge's rows of `a` and `b`, as (M, H)."""
    a, b = a.contiguous(), b.contiguous()
    dots = a.new_empty((len(a_rows), a.shape[1]))
    for part in chunks(len(a_rows), a.shape[1] * a.shape[2]):
        dots[part] = _rows_of(a, a_rows[part]).mul_(_rows_of(b, b_rows[part])).sum(2)
    return dots


def edge_sums(out: Tensor, out_rows: Tensor, weights: Tensor, values: Tensor, value_rows: Tensor) -> Tensor:
    """Sets each row of `out` to the sum over its edges of their rows of `values`, times their weights (M, H)."""
    values = values.to(out.dtype).contiguous()
    out.zero_()
    for part in chunks(len(out_rows), out.shape[1] * out.shape[2]):
        out.index_add_(0, out_rows[part], _rows_of(values, value_rows[part]).mul_(weights[part, :, None]))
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
        totals = weights.new_zeros((size * length, weights.shape[1])).index_add_(0, entries, weights)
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
        out[..., axis] = _product("nlh,nhd->lhd", totals, x)
