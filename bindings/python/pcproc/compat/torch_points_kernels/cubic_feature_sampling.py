from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments

from . import points_cuda


class CubicFeatureSamplingFunction(torch.autograd.Function):
    """The features of the vertices around each point, whose coordinates count in cells."""

    @staticmethod
    def forward(ctx: Any, ptcloud: Tensor, cubic_features: Tensor, neighborhood_size: int = 1) -> Tensor:
        ctx.scale, ctx.reach = cubic_features.shape[-1], neighborhood_size
        features, vertices = points_cuda.cubic_feature_sampling(ctx.scale, ctx.reach, ptcloud, cubic_features)
        ctx.save_for_backward(vertices)
        return features

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (vertices,) = ctx.saved_tensors
        return *points_cuda.cubic_feature_sampling_grad(ctx.scale, ctx.reach, gradient, vertices), None


def cubic_feature_sampling(ptcloud: Tensor, cubic_features: Tensor, neighborhood_size: int = 1) -> Tensor:
    """The same for clouds from -1 to 1."""
    Arguments().floats("cubic_features", cubic_features, "B C S S S")
    half = cubic_features.shape[2] / 2
    return CubicFeatureSamplingFunction.apply(ptcloud * half + half, cubic_features, neighborhood_size)
