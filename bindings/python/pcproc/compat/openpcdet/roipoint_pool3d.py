"""`roipoint_pool3d_cuda`: PointRCNN's pooling of the points in each box."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments
from pcproc.compat.openpcdet.membership import GPU_MARGIN, regions_of, spans_of


@torch.no_grad()
def forward(xyz: Tensor, boxes: Tensor, features: Tensor, pooled: Tensor, empty: Tensor) -> int:
    """Takes the S lowest rows in each box, over and over if there are fewer. An empty box gets zeros and a flag."""
    check = Arguments()
    check.floats("xyz", xyz, "B N 3")
    check.floats("boxes", boxes, "B M 7")
    check.floats("features", features, "B N C")
    check.floats("pooled", pooled, f"B M S {3 + check['C']}")
    check.integers("empty", empty, "B M")
    if not check["B"]:
        return 1
    points, regions = xyz.flatten(0, 1), regions_of(boxes.flatten(0, 1), GPU_MARGIN)
    spans = spans_of(regions, check["B"], check["N"])
    members, counts = call(ops.region_members, points.float(), regions, spans, math.inf, check["S"])
    empty.copy_((counts == 0).view(empty.shape))
    rows = members.gather(1, torch.arange(check["S"], device=xyz.device) % counts.clamp(min=1)[:, None])
    fill([pooled], ops.gather, torch.cat([points, features.flatten(0, 1)], 1), rows, False)
    return 1
