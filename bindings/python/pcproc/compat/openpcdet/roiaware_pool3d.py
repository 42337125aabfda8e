"""`roiaware_pool3d_cuda`: points in boxes, and Part-A2's pooling into a grid of cells in each box."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments
from pcproc.compat._packed import ranks
from pcproc.compat.openpcdet.membership import CPU_MARGIN, GPU_MARGIN, pairs, regions_of, spans_of

_MAX, _MEAN = 0, 1


def points_in_boxes_gpu(boxes: Tensor, points: Tensor, out: Tensor) -> int:
    """Gives each point the lowest box that holds it, or -1."""
    check = Arguments()
    check.floats("boxes", boxes, "B T 7")
    check.floats("points", points, "B M 3")
    check.integers("out", out, "B M")
    grown = boxes.detach().to(torch.float32, copy=True)
    grown[..., 3:5] += 2 * GPU_MARGIN
    fill([out], ops.points_in_boxes, points.detach().float(), grown, None, None, 0.0, True)
    return 1


@torch.no_grad()
def points_in_boxes_cpu(boxes: Tensor, points: Tensor, out: Tensor) -> int:
    """Marks with 1 each pair of a box and a point that it holds."""
    check = Arguments()
    check.floats("boxes", boxes, "T 7")
    check.floats("points", points, "M 3")
    check.integers("out", out, "T M")
    # Few points of a scan are near any box, and only those are tested against all.
    owners = call(ops.points_in_boxes, points.float(), boxes.float(), None, None, 2 * CPU_MARGIN, True)
    near, regions = (owners >= 0).nonzero()[:, 0], regions_of(boxes, CPU_MARGIN)
    holders, rows = pairs(points[near], regions, spans_of(regions, 1, len(near)))
    out.zero_()[holders, near[rows]] = 1
    return 1


def _check_grids(check: Arguments, argmax: Tensor, members: Tensor, method: int) -> None:
    check.integers("argmax", argmax, "R X Y Z C")
    check.integers("pts_idx_of_voxels", members, "R X Y Z K")
    if not all(check[size] for size in "XYZK"):
        raise ValueError(f"`pts_idx_of_voxels` must have cells and a slot for the count, not {tuple(members.shape)}")
    if method not in (_MAX, _MEAN):
        raise ValueError(f"`pool_method` must be {_MAX} (max) or {_MEAN} (mean), not {method!r}")


def _cells(rois: Tensor, points: Tensor, shape: torch.Size) -> tuple[Tensor, Tensor]:
    """Each pair of a cell, counted through all boxes, and a row in it, ascending."""
    regions = regions_of(rois, GPU_MARGIN)
    owners, rows = pairs(points, regions, spans_of(regions, 1, len(points)))
    centers, sizes, cos, sin = torch.cat([rois[:, :6], regions[:, 6:]], 1)[owners].split([3, 3, 1, 1], 1)
    x, y, z = (points[rows] - centers).split(1, 1)
    counts = torch.tensor(shape).to(rois.device, non_blocking=True)
    places = (torch.cat([x * cos + y * sin, y * cos - x * sin, z], 1) + sizes / 2) / (sizes / counts)
    cells = owners
    for place, count in zip(places.nan_to_num_().clamp_(min=0).minimum(counts - 1).long().unbind(1), shape):
        cells = place.add(cells, alpha=count)
    cells, order = cells.sort(stable=True)
    return cells, rows[order]


@torch.no_grad()
def forward(
    rois: Tensor, points: Tensor, features: Tensor, argmax: Tensor, members: Tensor, pooled: Tensor, method: int
) -> int:
    """Pools the K - 1 lowest rows of each cell. `members` gets their number, and then the rows."""
    check = Arguments()
    check.floats("rois", rois, "R 7")
    check.floats("pts", points, "P 3")
    check.floats("pts_feature", features, "P C")
    check.floats("pooled_features", pooled, "R X Y Z C")
    _check_grids(check, argmax, members, method)
    total, channels = math.prod(pooled.shape[:4]), check["C"]

    cells, rows = _cells(rois.float(), points.float(), pooled.shape[1:4])
    slots = ranks(cells) + 1
    cells, rows, slots = torch.stack([cells, rows, slots])[:, slots < check["K"]]
    counts = torch.searchsorted(cells, torch.arange(total + 1, device=cells.device)).diff()
    members[..., 0] = counts.view(members.shape[:4])
    members.put_(slots.add(cells, alpha=check["K"]), rows.to(members.dtype))

    values = call(ops.gather, features.float(), rows, False)
    if method == _MEAN:
        sums = call(ops.gather_backward, values, cells, (total, channels), False)
        pooled.copy_((sums / counts.clamp(min=1)[:, None]).view(pooled.shape))
        return 1
    # NaN never wins, and a cell without a winner counts as empty.
    values.nan_to_num_(-math.inf, math.inf, -math.inf)
    targets, none = cells[:, None].expand(-1, channels), check["P"]
    best = values.new_full((total, channels), -math.inf).scatter_reduce_(0, targets, values, "amax")
    winners = torch.where(values == best[cells], rows[:, None], none)
    first = rows.new_full((total, channels), none).scatter_reduce_(0, targets, winners, "amin")
    vacant = best == -math.inf
    argmax.copy_(first.masked_fill_(vacant, -1).view(argmax.shape))
    pooled.copy_(best.masked_fill_(vacant, 0).view(pooled.shape))
    return 1


@torch.no_grad()
def backward(members: Tensor, argmax: Tensor, grad_out: Tensor, grad_in: Tensor, method: int) -> int:
    check = Arguments()
    check.floats("grad_out", grad_out, "R X Y Z C")
    check.floats("grad_in", grad_in, "P C")
    _check_grids(check, argmax, members, method)
    members = members.flatten(0, 3)
    occupied = members[:, 0].nonzero()[:, 0]
    gradient = grad_out.flatten(0, 3)[occupied]
    if method == _MAX:
        winners, channels = argmax.flatten(0, 3)[occupied], torch.arange(check["C"], device=argmax.device)
        targets = channels.add(winners, alpha=check["C"]).clamp_(min=-1)
        fill([grad_in], ops.gather_backward, gradient.view(-1, 1), targets.view(-1), (grad_in.numel(), 1), False)
    else:
        counts, rows = members[occupied].tensor_split([1], 1)
        cells, slots = (torch.arange(check["K"] - 1, device=rows.device) < counts).nonzero().unbind(1)
        fill([grad_in], ops.gather_backward, (gradient / counts)[cells], rows[cells, slots], grad_in.shape, False)
    return 1
