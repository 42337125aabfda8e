"""Stands in for `chamfer_3D`, which is `chamfer` with results that the caller allocates."""

from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat.pointr import chamfer


def forward(xyz1: Tensor, xyz2: Tensor, dist1: Tensor, dist2: Tensor, idx1: Tensor, idx2: Tensor) -> int:
    check = Arguments()
    check.floats("xyz1", xyz1, "B N 3")
    check.floats("xyz2", xyz2, "B M 3")
    check.floats("dist1", dist1, "B N")
    check.floats("dist2", dist2, "B M")
    check.integers("idx1", idx1, "B N")
    check.integers("idx2", idx2, "B M")
    for out, result in zip((dist1, dist2, idx1, idx2), chamfer.forward(xyz1, xyz2)):
        out.copy_(result)
    return 1


def backward(
    xyz1: Tensor,
    xyz2: Tensor,
    gradxyz1: Tensor,
    gradxyz2: Tensor,
    graddist1: Tensor,
    graddist2: Tensor,
    idx1: Tensor,
    idx2: Tensor,
) -> int:
    """Adds to what `gradxyz1` and `gradxyz2` hold."""
    check = Arguments()
    check.floats("xyz1", xyz1, "B N 3")
    check.floats("xyz2", xyz2, "B M 3")
    check.floats("gradxyz1", gradxyz1, "B N 3")
    check.floats("gradxyz2", gradxyz2, "B M 3")
    for out, gradient in zip((gradxyz1, gradxyz2), chamfer.backward(xyz1, xyz2, idx1, idx2, graddist1, graddist2)):
        out.add_(gradient)
    return 1
