"""Stands in for GRNet's `gridding`: a cloud to the weights of a grid's vertices, and back."""

from __future__ import annotations

from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments, widened
from pcproc.compat.pointr._grids import splat, splat_backward


def forward(
    min_x: float, max_x: float, min_y: float, max_y: float, min_z: float, max_z: float, ptcloud: Tensor
) -> list[Tensor]:
    return splat((min_x, max_x, min_y, max_y, min_z, max_z), ptcloud, slots=1)


def backward(grid_pt_weights: Tensor, grid_pt_indexes: Tensor, grad_grid: Tensor) -> Tensor:
    return splat_backward(grid_pt_weights, grid_pt_indexes, grad_grid, "B V")


def rev_forward(scale: int, grid: Tensor) -> Tensor:
    """For each vertex, the weighted mean of the corners of the cell below it, as (B, S³, 3) around the middle."""
    Arguments(S=scale).floats("grid", grid, "B S S S")
    cloud: Tensor = call(ops.cell_centroids, *widened(grid))
    return cloud


def rev_backward(ptcloud: Tensor, grid: Tensor, grad_ptcloud: Tensor) -> Tensor:
    """The gradient of the grid, (B, S³)."""
    check = Arguments()
    check.floats("grid", grid, "B S S S")
    check.floats("ptcloud", ptcloud, f"B {check['S'] ** 3} 3")
    check.floats("grad_ptcloud", grad_ptcloud, f"B {check['S'] ** 3} 3")
    to_grid: Tensor = call(ops.cell_centroids_backward, *widened(grid, ptcloud, grad_ptcloud))
    return to_grid
