"""`roipoint_pool3d_cuda`: PointRCNN's pooling of the points in each box."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import fill
from pcproc.compat._checks import Arguments
from pcproc.compat._packed import chunks
from pcproc.compat.openpcdet.membership import GPU_MARGIN, holds


@torch.no_grad()
def forward(xyz: Tensor, boxes: Tensor, features: Tensor, pooled: Tensor, empty: Tensor) -> int:
    """Takes the S lowest rows in each box, over and over if there are fewer. An empty box gets zeros and a flag."""
    check = Arguments()
    check.floats("xyz", xyz, "B N 3")
    check.floats("boxes", boxes, "B M 7")
    check.floats("features", features, "B N C")
    check.floats("pooled", pooled, f"B M S {3 + check['C']}")
    check.integers("empty", empty, "B M")
    rows = xyz.new_full(pooled.shape[:3], -1, dtype=torch.int32)
    slots = torch.arange(check["S"], dtype=torch.int32, device=xyz.device)
    empty.fill_(1)
    for part in chunks(check["M"], check["B"] * check["N"]) if check["N"] else ():
        seen = holds(boxes[:, part], xyz, GPU_MARGIN).cumsum(2, dtype=torch.int32)
        counts = seen[..., -1:]
        members = torch.searchsorted(seen, slots % counts.clamp(min=1), right=True, out_int32=True)
        rows[:, part] = members.masked_fill_(counts == 0, -1)
        empty[:, part] = counts[..., 0] == 0
    fill([pooled], ops.gather, torch.cat([xyz, features], 2), rows, False)
    return 1
