"""OpenPCDet's stacked clouds: packed, with the number of points in each."""

from __future__ import annotations

from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat._packed import Clouds


def stacked(check: Arguments, name: str, rows: Tensor, counts: Tensor) -> Clouds:
    check.integers(f"{name}_batch_cnt", counts, "B")
    return Clouds.from_counts(f"{name}_batch_cnt", rows, counts)


def points_and_queries(
    check: Arguments, xyz: Tensor, counts: Tensor, new_xyz: Tensor, new_counts: Tensor
) -> tuple[Clouds, Clouds]:
    check.floats("xyz", xyz, "N 3")
    check.floats("new_xyz", new_xyz, "M 3")
    return stacked(check, "xyz", xyz, counts), stacked(check, "new_xyz", new_xyz, new_counts)
