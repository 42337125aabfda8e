from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import points_cuda


class ChamferFunction(torch.autograd.Function):
    """Each point's squared distance to the other cloud, both ways."""

    @staticmethod
    def forward(ctx: Any, xyz1: Tensor, xyz2: Tensor) -> tuple[Tensor, Tensor]:
        squared1, squared2, *rows = points_cuda.chamfer_dist(xyz1, xyz2)
        ctx.save_for_backward(xyz1, xyz2, *rows)
        return squared1, squared2

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        return tuple(points_cuda.chamfer_dist_grad(*ctx.saved_tensors, *gradients))


def chamfer_dist(xyz1: Tensor, xyz2: Tensor, ignore_zeros: bool = False) -> Tensor:
    """The sum of the two mean squared distances. In a batch of one, `ignore_zeros` drops points whose sum is 0."""
    if ignore_zeros and len(xyz1) == 1:
        xyz1, xyz2 = (cloud[cloud.sum(2) != 0][None] for cloud in (xyz1, xyz2))
    squared1, squared2 = ChamferFunction.apply(xyz1, xyz2)
    return squared1.mean() + squared2.mean()
