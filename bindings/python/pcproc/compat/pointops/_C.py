"""`pointops._C`: the native functions of Pointcept's pointops. Spare places of a search have -1."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments, real
from pcproc.compat._packed import Clouds, Edges, edges, including, search
from pcproc.compat.point_transformer.attention import check_rows, edge_dots, edge_sums
from pcproc.compat.point_transformer.pointops import *  # noqa: F403
from pcproc.compat.point_transformer.pointops import furthestsampling_cuda
from pcproc.compat.point_transformer.queries import SPARE_DISTANCE, checked_query

# A point within this squared distance counts as the query itself, and is in its ball whatever the radii.
_SAME_POINT = 1e-5

farthest_point_sampling_cuda = furthestsampling_cuda


def knn_query_cuda(
    m: int, k: int, xyz: Tensor, new_xyz: Tensor, offset: Tensor, new_offset: Tensor, idx: Tensor, dist2: Tensor
) -> None:
    rows, squared = search(*checked_query(m, k, xyz, new_xyz, offset, new_offset, idx, dist2), idx.shape[1])
    idx.copy_(rows)
    dist2.copy_(squared.nan_to_num_(posinf=SPARE_DISTANCE))


def _shell(clouds: Clouds, queries: Clouds, inner: float, outer: float, limit: int | None, *, by_row: bool) -> Edges:
    """The points from the inner radius to short of the outer. There may be more than `limit` for a query."""
    inner, outer = real("min_radius", inner, 0), real("max_radius", outer, 0)
    radius = max(outer, including(math.sqrt(_SAME_POINT)))
    found = edges(clouds, queries, radius, None if inner else limit, by_row=by_row)
    if not inner:
        return found
    return found.select((found.squared <= _SAME_POINT) | (found.squared >= float(torch.tensor(inner).square())))


def ball_query_cuda(
    m: int,
    k: int,
    min_radius: float,
    max_radius: float,
    xyz: Tensor,
    new_xyz: Tensor,
    offset: Tensor,
    new_offset: Tensor,
    idx: Tensor,
    dist2: Tensor,
) -> None:
    """Nearest first. Of more than k points it takes evenly spaced ones."""
    clouds, queries = checked_query(m, k, xyz, new_xyz, offset, new_offset, idx, dist2)
    found = _shell(clouds, queries, min_radius, max_radius, None, by_row=False)
    rows, squared = found.table(len(idx), idx.shape[1], SPARE_DISTANCE, spread=True)
    idx.copy_(rows)
    dist2.copy_(squared)


def random_ball_query_cuda(
    m: int,
    k: int,
    min_radius: float,
    max_radius: float,
    order: Tensor,
    xyz: Tensor,
    new_xyz: Tensor,
    offset: Tensor,
    new_offset: Tensor,
    idx: Tensor,
    dist2: Tensor,
) -> None:
    """The first k points in the given order, which permutes each cloud's rows."""
    clouds, queries = checked_query(m, k, xyz, new_xyz, offset, new_offset, idx, dist2)
    check_rows(Arguments(N=len(xyz)), "order", order, "N", len(xyz))
    shuffled = Clouds(xyz.index_select(0, order), clouds.offsets)
    found = _shell(shuffled, queries, min_radius, max_radius, idx.shape[1], by_row=True)
    rows, squared = found._replace(rows=order[found.rows]).table(len(idx), idx.shape[1], SPARE_DISTANCE)
    idx.copy_(rows)
    dist2.copy_(squared)


def _check_attention(m: int, g: int, c: int, per_edge: Tensor, *ends: tuple[Tensor, Tensor]) -> None:
    """`ends` are the edges' two indices, each with the features that it names rows of."""
    check = Arguments(M=m, G=g, C=c)
    check.floats("edges", per_edge, "M G")
    for name, (rows, features) in zip(("target", "refer"), ends):
        check.floats(name, features, f"{name}_size G C")
        check_rows(check, f"index_{name}", rows, "M", len(features))


@torch.no_grad()
def attention_relation_step_forward_cuda(
    m: int, g: int, c: int, query: Tensor, key: Tensor, weight: Tensor, target: Tensor, refer: Tensor, out: Tensor
) -> None:
    """The dot product of each edge's query and key, with a weight for each channel."""
    _check_attention(m, g, c, out, (target, query), (refer, key))
    Arguments(C=c).floats("weight", weight, "C")
    out.copy_(edge_dots(query * weight, target, key, refer))


@torch.no_grad()
def attention_relation_step_backward_cuda(
    m: int,
    g: int,
    c: int,
    query: Tensor,
    grad_query: Tensor,
    key: Tensor,
    grad_key: Tensor,
    weight: Tensor,
    grad_weight: Tensor,
    target: Tensor,
    refer: Tensor,
    grad_out: Tensor,
) -> None:
    _check_attention(m, g, c, grad_out, (target, query), (refer, key))
    Arguments(C=c).floats("weight", weight, "C")
    to_weighted_query = edge_sums(torch.empty_like(query), target, grad_out, key, refer)
    grad_weight.copy_((to_weighted_query * query).sum((0, 1)))
    grad_query.copy_(to_weighted_query.mul_(weight))
    grad_key.copy_(edge_sums(torch.empty_like(key), refer, grad_out, query * weight, target))


@torch.no_grad()
def attention_fusion_step_forward_cuda(
    m: int, g: int, c: int, weight: Tensor, value: Tensor, target: Tensor, refer: Tensor, out: Tensor
) -> None:
    """For each target, the sum over its edges of value times weight."""
    _check_attention(m, g, c, weight, (target, out), (refer, value))
    edge_sums(out, target, weight, value, refer)


@torch.no_grad()
def attention_fusion_step_backward_cuda(
    m: int,
    g: int,
    c: int,
    weight: Tensor,
    grad_weight: Tensor,
    value: Tensor,
    grad_value: Tensor,
    target: Tensor,
    refer: Tensor,
    grad_out: Tensor,
) -> None:
    _check_attention(m, g, c, weight, (target, grad_out), (refer, value))
    grad_weight.copy_(edge_dots(grad_out, target, value, refer))
    grad_value.copy_(edge_sums(torch.empty_like(value), refer, weight, grad_out, target))
