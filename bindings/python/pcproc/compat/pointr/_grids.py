"""What the grid modules of GRNet (Xie et al., 2020) share: trilinear splatting, and its derivative.

Vertices and a cell's corners are both numbered with x slowest. A vertex outside the grid is -1, and takes no part.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments, real, widened

BOUNDS = ("min_x", "max_x", "min_y", "max_y", "min_z", "max_z")


def cube(side: int, device: torch.device) -> Tensor:
    """The (side³, 3) whole coordinates from 0, with x slowest."""
    steps = torch.arange(side, device=device)
    return torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"), 3).view(-1, 3)


def vertex_numbers(vertices: Tensor, lows: Sequence[float], sides: Sequence[int]) -> Tensor:
    """Numbers the vertices (..., 3) of a grid that starts at `lows`."""
    numbers = torch.zeros_like(vertices[..., 0], dtype=torch.int64)
    inside = torch.ones_like(numbers, dtype=torch.bool)
    for coordinate, low, side in zip(vertices.unbind(-1), lows, sides):
        step = coordinate - low
        inside &= (step >= 0) & (step < side)
        numbers = numbers * side + step.long()
    return numbers.masked_fill_(~inside, -1)


def splat(bounds: Sequence[float], cloud: Tensor, slots: int) -> list[Tensor]:
    """The grid, the weights (B, N, 8, 3) and the indexes (B, N, 8).

    With one slot the grid is (B, V). With 8 it is (B, V, 8), and each corner of a cell has its own.
    """
    Arguments().floats("ptcloud", cloud, "B N 3")
    limits = [real(name, bound) for name, bound in zip(BOUNDS, bounds)]
    lows, highs = limits[::2], limits[1::2]
    size = math.prod(high - low + 1 for low, high in zip(lows, highs)) * slots
    if not (all(low <= high for low, high in zip(lows, highs)) and size < 2**31):
        raise ValueError(f"the bounds from {lows} to {highs} must ascend, and hold fewer than 2^31 values")
    sides = [int(high - low + 1) for low, high in zip(lows, highs)]

    (points,) = widened(cloud.unsqueeze(2))
    corners = points.floor() + cube(2, cloud.device)
    weights = 1 - (points - corners).abs()
    indexes = vertex_numbers(corners, lows, sides)
    outside = indexes < 0
    if slots > 1:
        indexes = (indexes * slots + torch.arange(slots, device=cloud.device)).masked_fill_(outside, -1)
    shares = weights.prod(3).masked_fill_(outside, 0)
    grid = points.new_zeros(len(cloud), math.prod(sides), *([slots] if slots > 1 else []))
    grid.flatten(1).scatter_add_(1, indexes.clamp(min=0).flatten(1), shares.flatten(1))
    return [grid, weights, indexes.int()]


def splat_backward(weights: Tensor, indexes: Tensor, grad_grid: Tensor, grid_shape: str) -> Tensor:
    """The gradient of the cloud, (B, N, 3)."""
    check = Arguments()
    check.floats("grid_pt_weights", weights, "B N 8 3")
    check.integers("grid_pt_indexes", indexes, "B N 8")
    check.floats("grad_grid", grad_grid, grid_shape)
    weights, grad_grid = widened(weights, grad_grid)
    at_corners = call(ops.gather, grad_grid.flatten(1).unsqueeze(2), indexes, False)
    # A corner's share is a product of three weights, each of which rises or falls by 1 along its own axis.
    slopes = (2 * cube(2, weights.device) - 1) * weights.roll(1, 3) * weights.roll(2, 3)
    to_cloud: Tensor = (at_corners * slopes).sum(2)
    return to_cloud
