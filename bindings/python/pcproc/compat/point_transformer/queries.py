"""The arguments that all searches of the pointops family share."""

from __future__ import annotations

from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat._packed import Clouds

# The squared distance in a place that has no neighbor.
SPARE_DISTANCE = 1e10


def checked_query(
    m: int, k: int, xyz: Tensor, new_xyz: Tensor, offset: Tensor, new_offset: Tensor, idx: Tensor, dist2: Tensor
) -> tuple[Clouds, Clouds]:
    """The searched clouds, and their queries."""
    check = Arguments(M=m, K=k)
    check.floats("xyz", xyz, "N 3")
    check.floats("new_xyz", new_xyz, "M 3")
    check.integers("offset", offset, "B")
    check.integers("new_offset", new_offset, "B")
    check.integers("idx", idx, "M K")
    check.floats("dist2", dist2, "M K")
    clouds = Clouds.from_ends("offset", xyz, offset)
    if new_xyz is xyz and new_offset is offset:
        return clouds, clouds
    return clouds, Clouds.from_ends("new_offset", new_xyz, new_offset)
