"""Stands in for GRNet's `cubic_feature_sampling`: the features of the vertices around each point."""

from __future__ import annotations

from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments, integer, widened


def forward(scale: int, neighborhood_size: int, ptcloud: Tensor, cubic_features: Tensor) -> list[Tensor]:
    """Features (B, N, (2n)³, C) and their vertices (B, N, (2n)³). Outside the grid those are zeros and -1."""
    check, reach = Arguments(S=scale), integer("neighborhood_size", neighborhood_size, 1)
    check.floats("ptcloud", ptcloud, "B N 3")
    check.floats("cubic_features", cubic_features, "B C S S S")
    *_, indexes = call(ops.grid_corners, *widened(ptcloud), (0.0,) * 3, (check["S"],) * 3, 1, reach)
    return [call(ops.gather, cubic_features.detach().flatten(2).transpose(1, 2), indexes, False), indexes]


def backward(scale: int, neighborhood_size: int, grad_point_features: Tensor, grid_pt_indexes: Tensor) -> list[Tensor]:
    """The gradients of the cloud, which is zero, and of the features."""
    check = Arguments(S=scale, K=(2 * integer("neighborhood_size", neighborhood_size, 1)) ** 3)
    check.floats("grad_point_features", grad_point_features, "B N K C")
    check.integers("grid_pt_indexes", grid_pt_indexes, "B N K")
    side = check["S"]
    shape = check["B"], side**3, check["C"]
    sums = call(ops.gather_backward, grad_point_features.detach(), grid_pt_indexes, shape, False)
    to_features = sums.new_empty(check["B"], check["C"], side, side, side)
    to_features.flatten(2).copy_(sums.transpose(1, 2))
    return [sums.new_zeros(check["B"], check["N"], 3), to_features]
