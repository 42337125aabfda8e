"""PointNet++'s operators as autograd functions, and the two ways to group."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor, nn
from torch.autograd import Function

from pcproc.compat._checks import Arguments

from . import _ext


class _Search(Function):
    """An operator whose results are constants to autograd."""

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, ...]:
        return (None,) * len(ctx.needs_input_grad)


class FurthestPointSampling(_Search):
    """(B, N, 3) and a count, to int32 rows (B, npoint)."""

    @staticmethod
    def forward(ctx: Any, xyz: Tensor, npoint: int) -> Tensor:
        return _ext.furthest_point_sampling(xyz, npoint)


class BallQuery(_Search):
    """The lowest rows of `xyz` around each of `new_xyz` (B, M, 3), as int32 (B, M, nsample)."""

    @staticmethod
    def forward(ctx: Any, radius: float, nsample: int, xyz: Tensor, new_xyz: Tensor) -> Tensor:
        return _ext.ball_query(new_xyz, xyz, radius, nsample)


class ThreeNN(_Search):
    """The plain distances and the rows, each (B, n, 3), of the three nearest `known` points."""

    @staticmethod
    def forward(ctx: Any, unknown: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        squared, rows = _ext.three_nn(unknown, known)
        distances = squared.sqrt_()
        ctx.mark_non_differentiable(distances)
        return distances, rows


class GatherOperation(Function):
    """(B, C, N) by rows (B, M), to (B, C, M)."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, idx: Tensor) -> Tensor:
        gathered = _ext.gather_points(features, idx)
        ctx.save_for_backward(idx)
        ctx.size = features.shape[2]
        return gathered

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (idx,) = ctx.saved_tensors
        return _ext.gather_points_grad(gradient, idx, ctx.size), None


class GroupingOperation(Function):
    """(B, C, N) by rows (B, M, K), to (B, C, M, K)."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, idx: Tensor) -> Tensor:
        grouped = _ext.group_points(features, idx)
        ctx.save_for_backward(idx)
        ctx.size = features.shape[2]
        return grouped

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (idx,) = ctx.saved_tensors
        return _ext.group_points_grad(gradient, idx, ctx.size), None


class ThreeInterpolate(Function):
    """(B, C, m) by rows and weights (B, n, 3), to (B, C, n). As in the original, the weights' gradient is zero."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, idx: Tensor, weight: Tensor) -> Tensor:
        mixed = _ext.three_interpolate(features, idx, weight)
        ctx.save_for_backward(idx, weight)
        ctx.size = features.shape[2]
        return mixed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor | None]:
        idx, weight = ctx.saved_tensors
        to_weight = torch.zeros_like(weight) if ctx.needs_input_grad[2] else None
        return _ext.three_interpolate_grad(gradient, idx, weight, ctx.size), None, to_weight


furthest_point_sample: Callable[[Tensor, int], Tensor] = FurthestPointSampling.apply
ball_query: Callable[[float, int, Tensor, Tensor], Tensor] = BallQuery.apply
three_nn: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] = ThreeNN.apply
gather_operation: Callable[[Tensor, Tensor], Tensor] = GatherOperation.apply
grouping_operation: Callable[[Tensor, Tensor], Tensor] = GroupingOperation.apply
three_interpolate: Callable[[Tensor, Tensor, Tensor], Tensor] = ThreeInterpolate.apply


class QueryAndGroup(nn.Module):
    """Groups by ball query, to (B, 3 + C, M, nsample): offsets from the center, and then features."""

    def __init__(self, radius: float, nsample: int, use_xyz: bool = True) -> None:
        super().__init__()
        self.radius = radius
        self.nsample = nsample
        self.use_xyz = use_xyz

    def forward(self, xyz: Tensor, new_xyz: Tensor, features: Tensor | None = None) -> Tensor:
        rows = ball_query(self.radius, self.nsample, xyz, new_xyz)
        if not self.use_xyz:
            if features is None:
                raise AssertionError("there is nothing to group: `features` is None and `use_xyz` is false")
            return grouping_operation(features, rows)
        # Joining before grouping spares a copy of the groups, which are many times the size of the cloud.
        groups = grouping_operation(_under_coordinates(xyz, features), rows)
        # Autograd would copy the groups' gradient for this step, which only the centers' gradient needs.
        with torch.set_grad_enabled(torch.is_grad_enabled() and new_xyz.requires_grad):
            groups[:, :3].sub_(new_xyz.transpose(1, 2).unsqueeze(3))
        return groups


class GroupAll(nn.Module):
    """Makes one group of each cloud, (B, 3 + C, 1, N), with the coordinates as they are."""

    def __init__(self, use_xyz: bool = True) -> None:
        super().__init__()
        self.use_xyz = use_xyz

    def forward(self, xyz: Tensor, new_xyz: Tensor | None, features: Tensor | None = None) -> Tensor:
        joined = _under_coordinates(xyz, features) if self.use_xyz or features is None else features
        return joined.unsqueeze(2)


def _under_coordinates(xyz: Tensor, features: Tensor | None) -> Tensor:
    if features is None:
        return xyz.transpose(1, 2)
    check = Arguments()
    check.floats("xyz", xyz, "B N 3")
    check.floats("features", features, "B C N")
    return torch.cat([xyz.transpose(1, 2), features], 1)
