"""OpenPCDet's test of a point against a box, where every box that holds the point counts."""

from __future__ import annotations

from torch import Tensor

# How far the four side faces are moved outward.
GPU_MARGIN = 1e-5
CPU_MARGIN = 1e-2


def local_coordinates(boxes: Tensor, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Points (..., 3) along the length, width and height of boxes (..., 7), broadcast together."""
    x, y, z = (points[..., axis] - boxes[..., axis] for axis in range(3))
    cos, sin = boxes[..., 6].cos(), boxes[..., 6].sin()
    return (x * cos).addcmul_(y, sin), (y * cos).addcmul_(x, sin, value=-1), z


def holds(boxes: Tensor, points: Tensor, margin: float) -> Tensor:
    """Which of boxes (..., T, 7) hold which of points (..., N, 3), as (..., T, N). Only top and bottom are included."""
    boxes = boxes.float().unsqueeze(-2)
    x, y, z = local_coordinates(boxes, points.float().unsqueeze(-3))
    half = boxes[..., 3:6] / 2
    return (x.abs_() < half[..., 0] + margin) & (y.abs_() < half[..., 1] + margin) & (z.abs_() <= half[..., 2])
