"""What the grid modules of GRNet (Xie et al., 2020) share: trilinear splatting, and its derivative.

Vertices and a cell's corners are both numbered with x slowest. A vertex outside the grid is -1, and takes no part.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments, real, widened

BOUNDS = ("min_x", "max_x", "min_y", "max_y", "min_z", "max_z")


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
    sides = tuple(int(high - low + 1) for low, high in zip(lows, highs))

    weights, shares, indexes = call(ops.grid_corners, *widened(cloud), tuple(lows), sides, slots, 1)
    vertices = math.prod(sides)
    grid = shares.new_empty(len(cloud), vertices, *([slots] if slots > 1 else []))
    fill([grid], ops.gather_backward, shares.unsqueeze(3), indexes, (len(cloud), vertices * slots, 1), False)
    return [grid, weights, indexes]


def splat_backward(weights: Tensor, indexes: Tensor, grad_grid: Tensor, grid_shape: str) -> Tensor:
    """The gradient of the cloud, (B, N, 3)."""
    check = Arguments()
    check.floats("grid_pt_weights", weights, "B N 8 3")
    check.integers("grid_pt_indexes", indexes, "B N 8")
    check.floats("grad_grid", grad_grid, grid_shape)
    weights, grad_grid = widened(weights, grad_grid)
    at_corners = call(ops.gather, grad_grid.flatten(1).unsqueeze(2), indexes, False)
    to_cloud: Tensor = call(ops.grid_corners_backward, weights, at_corners)
    return to_cloud
