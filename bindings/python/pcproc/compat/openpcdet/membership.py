"""OpenPCDet's test of a point against a box, where every box that holds the point counts."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._packed import chunks

# How far the four side faces are moved outward.
GPU_MARGIN = 1e-5
CPU_MARGIN = 1e-2


def regions_of(boxes: Tensor, margin: float) -> Tensor:
    """Boxes (T, 7) as `region_members` takes them. Top and bottom are included, and the moved sides are not."""
    centers, sides, heights, headings = boxes.detach().float().split([3, 2, 1, 1], 1)
    sides = sides / 2 + margin
    return torch.cat([centers, sides.nextafter(sides - 1), heights / 2, headings.cos(), headings.sin()], 1)


def spans_of(regions: Tensor, clouds: int, size: int) -> Tensor:
    """The rows that each region looks at, for clouds of one size that have equally many regions."""
    bounds = torch.arange(clouds + 1, dtype=torch.int32, device=regions.device) * size
    return bounds.unfold(0, 2, 1).repeat_interleave(len(regions) // clouds, 0)


def pairs(
    points: Tensor, regions: Tensor, spans: Tensor, radius: float = math.inf, most: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each region with each of its lowest rows, up to `most` or else all, ascending and as int64."""
    points = points.detach().float().contiguous()
    _, counts = call(ops.region_members, points, regions, spans, radius, 0)
    k = min(int(counts.max()) if len(counts) else 0, len(points) if most is None else most)
    owners = torch.repeat_interleave(counts.clamp_(max=k).long())
    rows = [owners[:0]]
    for part in chunks(len(regions), k):
        members, _ = call(ops.region_members, points, regions[part], spans[part], radius, k)
        rows.append(members[members >= 0])
    return owners, torch.cat(rows)
