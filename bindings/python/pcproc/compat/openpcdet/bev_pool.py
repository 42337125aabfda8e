"""`bev_pool_ext`: BEVFusion's sum of the image features that fall into each cell."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments


def _cells(check: Arguments, coords: Tensor, lengths: Tensor, starts: Tensor) -> Tensor:
    """For each row, the cell of the first row of its run, or -1 if it is in none."""
    check.integers("geom_feats", coords, "N 4")
    check.integers("interval_lengths", lengths, "R")
    check.integers("interval_starts", starts, "R")
    if not check["R"]:
        return coords.new_full((check["N"],), -1)
    ends = starts + lengths
    if ((lengths < 1) | (starts < 0) | (ends > check["N"])).any() | (starts[1:] < ends[:-1]).any():
        raise ValueError(f"the intervals must follow one another within the {check['N']} rows")
    places, sizes = coords[starts.long()].long(), [check[axis] for axis in "HWDB"]
    if ((places < 0) | (places >= places.new_tensor(sizes))).any():
        raise ValueError(f"`geom_feats` must name cells (h, w, d, b) of a grid of {tuple(sizes)}")
    h, w, d, b = places.unbind(1)
    cells = ((b * check["D"] + d) * check["H"] + h) * check["W"] + w
    rows = torch.arange(check["N"], dtype=starts.dtype, device=starts.device)
    runs = torch.searchsorted(starts.contiguous(), rows, right=True) - 1
    return torch.where((runs >= 0) & (rows < ends[runs]), cells[runs], -1)


def bev_pool_forward(
    x: Tensor, coords: Tensor, lengths: Tensor, starts: Tensor, b: int, d: int, h: int, w: int
) -> Tensor:
    check = Arguments(B=b, D=d, H=h, W=w)
    check.floats("x", x, "N C")
    out = x.new_empty([check[axis] for axis in "BDHWC"])
    fill([out], ops.gather_backward, x, _cells(check, coords, lengths, starts), out.flatten(0, 3).shape, False)
    return out


def bev_pool_backward(
    grad_out: Tensor, coords: Tensor, lengths: Tensor, starts: Tensor, b: int, d: int, h: int, w: int
) -> Tensor:
    check = Arguments(B=b, D=d, H=h, W=w)
    check.floats("out_grad", grad_out, "B D H W C")
    grad: Tensor = call(ops.gather, grad_out.detach().flatten(0, 3), _cells(check, coords, lengths, starts), False)
    return grad
