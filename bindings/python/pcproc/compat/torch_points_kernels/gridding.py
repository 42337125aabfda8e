from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments

from . import points_cuda


class GriddingFunction(torch.autograd.Function):
    """Spreads each point over the vertices around it, in a grid from -scale to scale - 1."""

    @staticmethod
    def forward(ctx: Any, ptcloud: Tensor, scale: int) -> Tensor:
        grid, *corners = points_cuda.gridding(-scale, scale - 1, -scale, scale - 1, -scale, scale - 1, ptcloud)
        ctx.save_for_backward(*corners)
        return grid

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        weights, vertices = ctx.saved_tensors
        return points_cuda.gridding_grad(weights, vertices, gradient), None


def gridding(ptcloud: Tensor, scale: int) -> Tensor:
    """The grid (B, (2 scale)³) of clouds from -1 to 1, without the points whose sum is 0."""
    Arguments().floats("ptcloud", ptcloud, "B N 3")
    return torch.cat([GriddingFunction.apply(cloud[cloud.sum(1) != 0][None], scale) for cloud in ptcloud * scale])
