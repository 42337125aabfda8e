"""Stands in for GRNet's `gridding_distance`: gridding with a slot at each vertex for each corner of a cell."""

from __future__ import annotations

from torch import Tensor

from pcproc.compat.pointr._grids import splat, splat_backward


def forward(
    min_x: float, max_x: float, min_y: float, max_y: float, min_z: float, max_z: float, ptcloud: Tensor
) -> list[Tensor]:
    return splat((min_x, max_x, min_y, max_y, min_z, max_z), ptcloud, slots=8)


def backward(grid_pt_weights: Tensor, grid_pt_indexes: Tensor, grad_grid: Tensor) -> Tensor:
    return splat_backward(grid_pt_weights, grid_pt_indexes, grad_grid, "B V 8")
