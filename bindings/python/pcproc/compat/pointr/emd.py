"""Stands in for `emd`, the auction that is cut off after some rounds. `pcproc.emd` is the true distance."""

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments, integer, real


def forward(
    xyz1: Tensor,
    xyz2: Tensor,
    dist: Tensor,
    assignment: Tensor,
    price: Tensor,
    assignment_inv: Tensor,
    bid: Tensor,
    bid_increments: Tensor,
    max_increments: Tensor,
    unass_idx: Tensor,
    unass_cnt: Tensor,
    unass_cnt_sum: Tensor,
    cnt_tmp: Tensor,
    max_idx: Tensor,
    eps: float,
    iters: int,
) -> int:
    """Fills `dist` with squared distances and `assignment` with rows. The original's scratch tensors go unused."""
    check = Arguments()
    check.floats("xyz1", xyz1, "B N 3")
    check.floats("xyz2", xyz2, "B N 3")
    check.floats("dist", dist, "B N")
    check.integers("assignment", assignment, "B N")
    options = real("eps", eps, 0), integer("iters", iters, 1)
    fill((dist, assignment), ops.cut_off_auction, xyz1.detach().float(), xyz2.detach().float(), *options)
    return 1


def backward(xyz1: Tensor, xyz2: Tensor, gradxyz1: Tensor, graddist: Tensor, assignment: Tensor) -> int:
    """Adds to what `gradxyz1` holds. The second cloud gets no gradient."""
    check = Arguments()
    check.floats("xyz1", xyz1, "B N 3")
    check.floats("xyz2", xyz2, "B N 3")
    check.floats("gradxyz1", gradxyz1, "B N 3")
    check.floats("graddist", graddist, "B N")
    check.integers("assignment", assignment, "B N")
    with torch.no_grad():
        gradient = (xyz1 - call(ops.gather, xyz2, assignment, False)) * graddist[..., None]
        gradxyz1.add_(gradient.masked_fill_(assignment[..., None] < 0, 0), alpha=2)
    return 1
