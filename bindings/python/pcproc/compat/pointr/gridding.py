"""Stands in for GRNet's `gridding`: a cloud to the weights of a grid's vertices, and back."""

from __future__ import annotations

import itertools

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments, widened
from pcproc.compat.pointr._grids import cube, splat, splat_backward

# A cell whose vertices weigh less than this has no point.
_LEAST_WEIGHT = 1e-6


def forward(
    min_x: float, max_x: float, min_y: float, max_y: float, min_z: float, max_z: float, ptcloud: Tensor
) -> list[Tensor]:
    return splat((min_x, max_x, min_y, max_y, min_z, max_z), ptcloud, slots=1)


def backward(grid_pt_weights: Tensor, grid_pt_indexes: Tensor, grad_grid: Tensor) -> Tensor:
    return splat_backward(grid_pt_weights, grid_pt_indexes, grad_grid, "B V")


def rev_forward(scale: int, grid: Tensor) -> Tensor:
    """For each vertex, the weighted mean of the corners of the cell below it, as (B, S³, 3) around the middle."""
    Arguments(S=scale).floats("grid", grid, "B S S S")
    (grid,) = widened(grid)
    corners = _corners(grid)
    total = sum(corners.values(), grid.new_zeros(()))
    # The mean lies short of the vertex, along each axis, by the share of the weight that is on the cell's low side.
    low = [
        sum((weight for corner, weight in corners.items() if not corner[axis]), total.new_zeros(()))
        for axis in range(3)
    ]
    points = _positions(grid)[1:, 1:, 1:] - torch.stack(low, 4) / total.unsqueeze(4)
    cloud = grid.new_zeros(len(grid), grid.shape[1] ** 3, 3)
    cloud.view(*grid.shape, 3)[:, 1:, 1:, 1:] = points.masked_fill_(total.unsqueeze(4) < _LEAST_WEIGHT, 0)
    return cloud


def rev_backward(ptcloud: Tensor, grid: Tensor, grad_ptcloud: Tensor) -> Tensor:
    """The gradient of the grid, (B, S³)."""
    check = Arguments()
    check.floats("grid", grid, "B S S S")
    check.floats("ptcloud", ptcloud, f"B {check['S'] ** 3} 3")
    check.floats("grad_ptcloud", grad_ptcloud, f"B {check['S'] ** 3} 3")
    grid, ptcloud, grad_ptcloud = widened(grid, ptcloud, grad_ptcloud)
    points, gradient = (tensor.reshape(*grid.shape, 3)[:, 1:, 1:, 1:] for tensor in (ptcloud, grad_ptcloud))
    total = sum(_corners(grid).values(), grid.new_zeros(())).unsqueeze(4)
    gradient = (gradient / total).masked_fill_(total < _LEAST_WEIGHT, 0)
    to_highest = (gradient * (_positions(grid)[1:, 1:, 1:] - points)).sum(4)
    to_grid = grid.new_zeros(len(grid), check["S"] ** 3)
    for corner, to_corner in _corners(to_grid.view(grid.shape)).items():
        to_corner += to_highest - sum(gradient[..., axis] for axis in range(3) if not corner[axis])
    return to_grid


def _corners(grid: Tensor) -> dict[tuple[int, ...], Tensor]:
    """For each corner of a cell, a view (B, S - 1, S - 1, S - 1) of every cell's vertex there."""
    sides = (slice(None, -1), slice(1, None))
    return {(x, y, z): grid[:, sides[x], sides[y], sides[z]] for x, y, z in itertools.product((0, 1), repeat=3)}


def _positions(grid: Tensor) -> Tensor:
    side = grid.shape[1]
    return cube(side, grid.device).view(side, side, side, 3) - side // 2
