"""`pointops_cuda`: Point Transformer's ten functions."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments, integer
from pcproc.compat._packed import Clouds, search
from pcproc.compat._searches import farthest_points_packed, thread_count
from pcproc.compat.point_transformer.queries import SPARE_DISTANCE, checked_query

__all__ = [
    "aggregation_backward_cuda",
    "aggregation_forward_cuda",
    "furthestsampling_cuda",
    "grouping_backward_cuda",
    "grouping_forward_cuda",
    "interpolation_backward_cuda",
    "interpolation_forward_cuda",
    "knnquery_cuda",
    "subtraction_backward_cuda",
    "subtraction_forward_cuda",
]


def knnquery_cuda(
    m: int, k: int, xyz: Tensor, new_xyz: Tensor, offset: Tensor, new_offset: Tensor, idx: Tensor, dist2: Tensor
) -> None:
    """Spare places have the cloud's first row."""
    clouds, queries = checked_query(m, k, xyz, new_xyz, offset, new_offset, idx, dist2)
    rows, squared = search(clouds, queries, idx.shape[1])
    dist2.copy_(squared.nan_to_num_(posinf=SPARE_DISTANCE))
    idx.copy_(torch.maximum(rows, clouds.first_rows_for(queries)))


def furthestsampling_cuda(
    b: int, n_max: int, xyz: Tensor, offset: Tensor, new_offset: Tensor, tmp: Tensor | None, idx: Tensor
) -> None:
    check = Arguments(B=b)
    check.floats("xyz", xyz, "N 3")
    check.integers("offset", offset, "B")
    check.integers("new_offset", new_offset, "B")
    check.integers("idx", idx, "M")
    clouds, picks = Clouds.from_ends("offset", xyz, offset), Clouds.from_ends("new_offset", idx, new_offset)
    threads = thread_count(integer("n_max", n_max), 1024)
    idx.copy_(farthest_points_packed(xyz, clouds.offsets, picks.sizes, threads=threads))


def _check_groups(check: Arguments, features: Tensor, idx: Tensor, groups: Tensor) -> None:
    check.floats("input", features, "N C")
    check.integers("idx", idx, "M K")
    check.floats("groups", groups, "M K C")


def grouping_forward_cuda(m: int, k: int, c: int, features: Tensor, idx: Tensor, out: Tensor) -> None:
    _check_groups(Arguments(M=m, K=k, C=c), features, idx, out)
    fill([out], ops.gather, features, idx, False)


def grouping_backward_cuda(m: int, k: int, c: int, grad_out: Tensor, idx: Tensor, grad: Tensor) -> None:
    _check_groups(Arguments(M=m, K=k, C=c), grad, idx, grad_out)
    fill([grad], ops.gather_backward, grad_out, idx, grad.shape, False)


def _check_interpolation(check: Arguments, features: Tensor, idx: Tensor, weight: Tensor, out: Tensor) -> None:
    check.floats("input", features, "N C")
    check.integers("idx", idx, "M K")
    check.floats("weight", weight, "M K")
    check.floats("output", out, "M C")


def interpolation_forward_cuda(
    m: int, c: int, k: int, features: Tensor, idx: Tensor, weight: Tensor, out: Tensor
) -> None:
    _check_interpolation(Arguments(M=m, K=k, C=c), features, idx, weight, out)
    fill([out], ops.weighted_sum, features, idx, weight.float(), False)


def interpolation_backward_cuda(
    m: int, c: int, k: int, grad_out: Tensor, idx: Tensor, weight: Tensor, grad: Tensor
) -> None:
    _check_interpolation(Arguments(M=m, K=k, C=c), grad, idx, weight, grad_out)
    fill([grad], ops.weighted_sum_backward, grad_out, idx, weight.float(), grad.shape, False)


@torch.no_grad()
def subtraction_forward_cuda(m: int, k: int, c: int, a: Tensor, b: Tensor, idx: Tensor, out: Tensor) -> None:
    """Each row of `a` less each of its neighbors in `b`."""
    grouping_forward_cuda(m, k, c, b, idx, out)
    Arguments(M=m, C=c).floats("input1", a, "M C")
    torch.sub(a[:, None], out, out=out)


@torch.no_grad()
def subtraction_backward_cuda(
    m: int, k: int, c: int, idx: Tensor, grad_out: Tensor, grad_a: Tensor, grad_b: Tensor
) -> None:
    grouping_backward_cuda(m, k, c, grad_out, idx, grad_b)
    Arguments(M=m, C=c).floats("grad_input1", grad_a, "M C")
    grad_a.copy_(grad_out.sum(1))
    grad_b.neg_()


def _weighted_terms(check: Arguments, features: Tensor, position: Tensor, weight: Tensor, idx: Tensor) -> Tensor:
    """Neighbor plus position, as (M, K, C / W, W), so that the W weights repeat along the channels."""
    _check_groups(check, features, idx, position)
    check.floats("weight", weight, "M K W")
    if not check["W"] or check["C"] % check["W"]:
        raise ValueError(f"the {check['W']} channels of `weight` must divide the {check['C']} of `input`")
    terms: Tensor = call(ops.gather, features, idx, False)
    return terms.add_(position).view(*idx.shape, check["C"] // check["W"], check["W"])


@torch.no_grad()
def aggregation_forward_cuda(
    m: int, k: int, c: int, w_c: int, features: Tensor, position: Tensor, weight: Tensor, idx: Tensor, out: Tensor
) -> None:
    check = Arguments(M=m, K=k, C=c, W=w_c)
    check.floats("output", out, "M C")
    out.copy_(_weighted_terms(check, features, position, weight, idx).mul_(weight[:, :, None]).sum(1).flatten(1))


@torch.no_grad()
def aggregation_backward_cuda(
    m: int,
    k: int,
    c: int,
    w_c: int,
    features: Tensor,
    position: Tensor,
    weight: Tensor,
    idx: Tensor,
    grad_out: Tensor,
    grad_features: Tensor,
    grad_position: Tensor,
    grad_weight: Tensor,
) -> None:
    check = Arguments(M=m, K=k, C=c, W=w_c)
    check.floats("grad_output", grad_out, "M C")
    check.floats("grad_weight", grad_weight, "M K W")
    _check_groups(check, grad_features, idx, grad_position)
    terms = _weighted_terms(check, features, position, weight, idx)
    gradient = grad_out.unflatten(1, terms.shape[2:])[:, None]
    grad_weight.copy_(terms.mul_(gradient).sum(2))
    grad_position.copy_((gradient * weight[:, :, None]).flatten(2))
    fill([grad_features], ops.gather_backward, grad_position, idx, grad_features.shape, False)
