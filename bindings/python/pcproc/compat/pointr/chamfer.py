"""Stands in for PoinTr's `chamfer`: each point's squared distance to the other cloud, and its gradient."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments, widened
from pcproc.compat._searches import coordinates


def forward(xyz1: Tensor, xyz2: Tensor) -> list[Tensor]:
    """Squared distances (B, N) and (B, M), and then the nearest rows. All are zero if a cloud is empty."""
    _check_clouds(xyz1, xyz2)
    if xyz1.numel() == 0 or xyz2.numel() == 0:
        types = (widened(xyz1, xyz2)[0].dtype, torch.int32)
        return [cloud.new_zeros(cloud.shape[:2], dtype=dtype) for dtype in types for cloud in (xyz1, xyz2)]
    squared1, squared2, idx1, idx2 = call(ops.nearest, coordinates(xyz1), coordinates(xyz2), True)
    if torch.float64 in (xyz1.dtype, xyz2.dtype):
        xyz1, xyz2 = widened(xyz1, xyz2)
        squared1 = (xyz1 - call(ops.gather, xyz2, idx1, False)).square().sum(2)
        squared2 = (xyz2 - call(ops.gather, xyz1, idx2, False)).square().sum(2)
    return [squared1, squared2, idx1, idx2]


def backward(
    xyz1: Tensor, xyz2: Tensor, idx1: Tensor, idx2: Tensor, grad_dist1: Tensor, grad_dist2: Tensor
) -> list[Tensor]:
    """The gradients of both clouds."""
    check = _check_clouds(xyz1, xyz2)
    check.integers("idx1", idx1, "B N")
    check.integers("idx2", idx2, "B M")
    check.floats("grad_dist1", grad_dist1, "B N")
    check.floats("grad_dist2", grad_dist2, "B M")
    xyz1, xyz2, grad_dist1, grad_dist2 = widened(xyz1, xyz2, grad_dist1, grad_dist2)
    if xyz1.numel() == 0 or xyz2.numel() == 0:
        return [torch.zeros_like(xyz1), torch.zeros_like(xyz2)]
    found2, own1 = call(ops.squared_distances_backward, xyz2, xyz1, idx1.unsqueeze(2), grad_dist1.unsqueeze(2))
    found1, own2 = call(ops.squared_distances_backward, xyz1, xyz2, idx2.unsqueeze(2), grad_dist2.unsqueeze(2))
    return [own1.add_(found1), own2.add_(found2)]


def _check_clouds(xyz1: Tensor, xyz2: Tensor) -> Arguments:
    check = Arguments()
    check.floats("xyz1", xyz1, "B N 3")
    check.floats("xyz2", xyz2, "B M 3")
    return check
