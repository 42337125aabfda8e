"""Sparse attention's products over M edges, for float32 features (N, H, D) and int32 rows."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend


def edge_dots(backend: Backend, a: Array, a_rows: Array, b: Array, b_rows: Array) -> Array:
    dots = backend.empty(a, (a_rows.shape[0], a.shape[1]), backend.float32)
    backend.run(native.edge_dots, (a, a_rows, b, b_rows), (dots,), *a.shape[1:])
    return dots


def edge_sums(backend: Backend, values: Array, rows: Array, weights: Array, offsets: Array) -> Array:
    """`offsets` divides the edges among the rows of the result."""
    sums = backend.empty(values, (offsets.shape[0] - 1, *values.shape[1:]), backend.float32)
    backend.run(native.edge_sums, (values, rows, weights, offsets), (sums,), *values.shape[1:])
    return sums
