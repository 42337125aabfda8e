"""`pointops2_cuda`: Point Transformer's functions, and Stratified Transformer's attention over a list of edges.

An edge joins a query (`index0`) to a key (`index1`). The first versions of the functions name each edge's query, and
the later ones take the edges sorted by query, with offsets. Sizes that the tensors already give are ignored.
"""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat.point_transformer.attention import (
    add_table_dots,
    add_table_sums,
    check_rows,
    edge_dots,
    edge_sums,
    table_gradient,
)
from pcproc.compat.point_transformer.pointops import *  # noqa: F403


def _queries_of(offsets: Tensor, index1: Tensor) -> Tensor:
    """Each edge's query."""
    check = Arguments()
    check.integers("offsets", offsets, "Q")
    check.integers("index1", index1, "M")
    counts = offsets.diff()
    if not len(offsets) or (offsets[0] != 0) | (offsets[-1] != len(index1)) | (counts < 0).any():
        raise ValueError(f"`offsets` must ascend from 0 to the number of edges, {len(index1)}")
    return torch.repeat_interleave(counts, output_size=len(index1))


def _check_side(check: Arguments, name: str, rows: Tensor, **features: Tensor) -> None:
    """Checks one end of the edges, and the arrays (rows, H, D) that it indexes."""
    for label, tensor in features.items():
        check.floats(label, tensor, f"{name}_size H D")
    check_rows(check, name, rows, "M", check[f"{name}_size"])


def _check_edges(m: int, h: int, **values: Tensor) -> Arguments:
    check = Arguments(M=m, H=h)
    for label, tensor in values.items():
        check.floats(label, tensor, "M H")
    return check


def _check_tables(check: Arguments, rel_idx: Tensor, **tables: Tensor) -> None:
    for label, table in tables.items():
        check.floats(label, table, "L H D 3")
    check_rows(check, "rel_idx", rel_idx, "M 3", check["L"])


@torch.no_grad()
def attention_step1_forward_cuda(
    n: int, m: int, h: int, c: int, q: Tensor, k: Tensor, index0: Tensor, index1: Tensor, out: Tensor
) -> None:
    """The dot product of each edge's query and key, for each head."""
    check = _check_edges(m, h, out=out)
    _check_side(check, "index0", index0, q=q)
    _check_side(check, "index1", index1, k=k)
    out.copy_(edge_dots(q, index0, k, index1))


@torch.no_grad()
def attention_step1_backward_cuda(
    n: int,
    m: int,
    h: int,
    c: int,
    grad_out: Tensor,
    index0: Tensor,
    index1: Tensor,
    q: Tensor,
    k: Tensor,
    grad_q: Tensor,
    grad_k: Tensor,
) -> None:
    check = _check_edges(m, h, grad_out=grad_out)
    _check_side(check, "index0", index0, q=q, grad_q=grad_q)
    _check_side(check, "index1", index1, k=k, grad_k=grad_k)
    edge_sums(grad_q, index0, grad_out, k, index1)
    edge_sums(grad_k, index1, grad_out, q, index0)


def attention_step1_forward_cuda_v2(
    n: int, m: int, h: int, c: int, n_max: int, q: Tensor, k: Tensor, offsets: Tensor, index1: Tensor, out: Tensor
) -> None:
    attention_step1_forward_cuda(n, m, h, c, q, k, _queries_of(offsets, index1), index1, out)


def attention_step1_backward_cuda_v2(
    n: int,
    m: int,
    h: int,
    c: int,
    n_max: int,
    grad_out: Tensor,
    offsets: Tensor,
    index1: Tensor,
    q: Tensor,
    k: Tensor,
    grad_q: Tensor,
    grad_k: Tensor,
) -> None:
    attention_step1_backward_cuda(n, m, h, c, grad_out, _queries_of(offsets, index1), index1, q, k, grad_q, grad_k)


@torch.no_grad()
def attention_step2_forward_cuda(
    n: int, m: int, h: int, c: int, attn: Tensor, v: Tensor, index0: Tensor, index1: Tensor, out: Tensor
) -> None:
    """For each query, the sum of its keys' values times their attention."""
    check = _check_edges(m, h, attn=attn)
    _check_side(check, "index0", index0, out=out)
    _check_side(check, "index1", index1, v=v)
    edge_sums(out, index0, attn, v, index1)


@torch.no_grad()
def attention_step2_backward_cuda(
    n: int,
    m: int,
    h: int,
    c: int,
    grad_out: Tensor,
    index0: Tensor,
    index1: Tensor,
    attn: Tensor,
    v: Tensor,
    grad_attn: Tensor,
    grad_v: Tensor,
) -> None:
    check = _check_edges(m, h, attn=attn, grad_attn=grad_attn)
    _check_side(check, "index0", index0, grad_out=grad_out)
    _check_side(check, "index1", index1, v=v, grad_v=grad_v)
    grad_attn.copy_(edge_dots(grad_out, index0, v, index1))
    edge_sums(grad_v, index1, attn, grad_out, index0)


attention_step2_forward_cuda_v2 = attention_step2_forward_cuda
attention_step2_backward_cuda_v2 = attention_step2_backward_cuda


@torch.no_grad()
def attention_step2_with_rel_pos_value_forward_cuda(
    n: int,
    m: int,
    h: int,
    d: int,
    attn: Tensor,
    v: Tensor,
    index0: Tensor,
    index1: Tensor,
    table: Tensor,
    rel_idx: Tensor,
    out: Tensor,
) -> None:
    """`attention_step2` with each edge's sum of table entries added to its value."""
    check = _check_edges(m, h, attn=attn)
    check.floats("v", v, "N H D")
    _check_tables(check, rel_idx, table=table)
    attention_step2_forward_cuda(n, m, h, h * d, attn, v, index0, index1, out)
    add_table_sums(out, index0, attn, table, rel_idx)


@torch.no_grad()
def attention_step2_with_rel_pos_value_backward_cuda(
    n: int,
    m: int,
    h: int,
    d: int,
    grad_out: Tensor,
    index0: Tensor,
    index1: Tensor,
    attn: Tensor,
    v: Tensor,
    table: Tensor,
    rel_idx: Tensor,
    grad_attn: Tensor,
    grad_v: Tensor,
    grad_table: Tensor,
) -> None:
    check = _check_edges(m, h, attn=attn)
    check.floats("v", v, "N H D")
    _check_tables(check, rel_idx, table=table, grad_table=grad_table)
    attention_step2_backward_cuda(n, m, h, h * d, grad_out, index0, index1, attn, v, grad_attn, grad_v)
    add_table_dots(grad_attn, grad_out, index0, table, rel_idx)
    table_gradient(grad_table, grad_out, index0, attn, rel_idx)


def attention_step2_with_rel_pos_value_forward_cuda_v2(
    n: int,
    m: int,
    h: int,
    d: int,
    n_max: int,
    attn: Tensor,
    v: Tensor,
    offsets: Tensor,
    index1: Tensor,
    table: Tensor,
    rel_idx: Tensor,
    out: Tensor,
) -> None:
    index0 = _queries_of(offsets, index1)
    attention_step2_with_rel_pos_value_forward_cuda(n, m, h, d, attn, v, index0, index1, table, rel_idx, out)


def attention_step2_with_rel_pos_value_backward_cuda_v2(
    n: int,
    m: int,
    h: int,
    d: int,
    n_max: int,
    grad_out: Tensor,
    offsets: Tensor,
    index1: Tensor,
    attn: Tensor,
    v: Tensor,
    table: Tensor,
    rel_idx: Tensor,
    grad_attn: Tensor,
    grad_v: Tensor,
    grad_table: Tensor,
) -> None:
    index0 = _queries_of(offsets, index1)
    attention_step2_with_rel_pos_value_backward_cuda(
        n, m, h, d, grad_out, index0, index1, attn, v, table, rel_idx, grad_attn, grad_v, grad_table
    )


@torch.no_grad()
def _add_dot_prod(m: int, h: int, x: Tensor, index: Tensor, table: Tensor, rel_idx: Tensor, out: Tensor) -> None:
    check = _check_edges(m, h, out=out)
    _check_side(check, "index", index, x=x)
    _check_tables(check, rel_idx, table=table)
    add_table_dots(out, x, index, table, rel_idx)


def dot_prod_with_idx_forward_cuda(
    n: int, m: int, h: int, d: int, q: Tensor, index: Tensor, table: Tensor, rel_idx: Tensor, out: Tensor
) -> None:
    """The dot product of each edge's row of `q` with its sum of table entries."""
    _add_dot_prod(m, h, q, index, table, rel_idx, out.zero_())


@torch.no_grad()
def dot_prod_with_idx_backward_cuda(
    n: int,
    m: int,
    h: int,
    d: int,
    grad_out: Tensor,
    q: Tensor,
    index: Tensor,
    table: Tensor,
    rel_idx: Tensor,
    grad_q: Tensor,
    grad_table: Tensor,
) -> None:
    check = _check_edges(m, h, grad_out=grad_out)
    _check_side(check, "index", index, q=q, grad_q=grad_q)
    _check_tables(check, rel_idx, table=table, grad_table=grad_table)
    add_table_sums(grad_q.zero_(), index, grad_out, table, rel_idx)
    table_gradient(grad_table, q, index, grad_out, rel_idx)


def dot_prod_with_idx_forward_cuda_v2(
    n: int,
    m: int,
    h: int,
    d: int,
    n_max: int,
    t: int,
    q: Tensor,
    index_q: Tensor,
    k: Tensor,
    index_k: Tensor,
    table_q: Tensor,
    table_k: Tensor,
    rel_idx: Tensor,
    rel_offsets: Tensor,
    order: Tensor,
    out: Tensor,
) -> None:
    """`dot_prod_with_idx` of the queries, plus that of the keys. The edges' order by `rel_idx` is not needed."""
    dot_prod_with_idx_forward_cuda(n, m, h, d, q, index_q, table_q, rel_idx, out)
    _add_dot_prod(m, h, k, index_k, table_k, rel_idx, out)


def dot_prod_with_idx_backward_cuda_v2(
    n: int,
    m: int,
    h: int,
    d: int,
    n_max: int,
    t: int,
    grad_out: Tensor,
    q: Tensor,
    index_q: Tensor,
    k: Tensor,
    index_k: Tensor,
    table_q: Tensor,
    table_k: Tensor,
    rel_idx: Tensor,
    rel_offsets: Tensor,
    order: Tensor,
    grad_q: Tensor,
    grad_k: Tensor,
    grad_table_q: Tensor,
    grad_table_k: Tensor,
) -> None:
    dot_prod_with_idx_backward_cuda(n, m, h, d, grad_out, q, index_q, table_q, rel_idx, grad_q, grad_table_q)
    dot_prod_with_idx_backward_cuda(n, m, h, d, grad_out, k, index_k, table_k, rel_idx, grad_k, grad_table_k)


def dot_prod_with_idx_forward_cuda_v3(
    n: int,
    m: int,
    h: int,
    d: int,
    n_max: int,
    q: Tensor,
    offsets: Tensor,
    k: Tensor,
    index_k: Tensor,
    table_q: Tensor,
    table_k: Tensor,
    rel_idx: Tensor,
    out: Tensor,
) -> None:
    """`dot_prod_with_idx` of the queries, plus that of the keys."""
    dot_prod_with_idx_forward_cuda(n, m, h, d, q, _queries_of(offsets, index_k), table_q, rel_idx, out)
    _add_dot_prod(m, h, k, index_k, table_k, rel_idx, out)


def dot_prod_with_idx_backward_cuda_v3(
    n: int,
    m: int,
    h: int,
    d: int,
    n_max: int,
    grad_out: Tensor,
    q: Tensor,
    offsets: Tensor,
    k: Tensor,
    index_k: Tensor,
    table_q: Tensor,
    table_k: Tensor,
    rel_idx: Tensor,
    grad_q: Tensor,
    grad_k: Tensor,
    grad_table_q: Tensor,
    grad_table_k: Tensor,
) -> None:
    index_q = _queries_of(offsets, index_k)
    dot_prod_with_idx_backward_cuda(n, m, h, d, grad_out, q, index_q, table_q, rel_idx, grad_q, grad_table_q)
    dot_prod_with_idx_backward_cuda(n, m, h, d, grad_out, k, index_k, table_k, rel_idx, grad_k, grad_table_k)
