"""Stands in for `pointnet2._ext`: the functions of `pointnet2_ops._ext`, and GraspNet's cylinder query."""

from __future__ import annotations

from torch import Tensor

from pcproc.compat._checks import Arguments, integer, real
from pcproc.compat._searches import coordinates, lowest_members
from pcproc.compat.pointnet2_ops._ext import *  # noqa: F403


def cylinder_query(
    new_xyz: Tensor, xyz: Tensor, rot: Tensor, radius: float, hmin: float, hmax: float, nsample: int
) -> Tensor:
    """A ball query with cylinders. The columns of each of `rot` (B, M, 9) are the cylinder's axes, its own first."""
    check = Arguments()
    check.floats("xyz", xyz, "B N 3")
    check.floats("new_xyz", new_xyz, "B M 3")
    check.floats("rot", rot, "B M 3 3" if isinstance(rot, Tensor) and rot.ndim == 4 else "B M 9")
    radius, hmin, hmax = real("radius", radius, 0), real("hmin", hmin), real("hmax", hmax)
    axes = coordinates(rot).reshape(check["B"], check["M"], 3, 3, 1)

    def inside(queries: slice, dx: Tensor, dy: Tensor, dz: Tensor) -> Tensor:
        # Not a matrix product, which TF32 and autocast would round.
        x, y, z = (
            (dx * axis[:, :, 0]).addcmul_(dy, axis[:, :, 1]).addcmul_(dz, axis[:, :, 2])
            for axis in axes[:, queries].unbind(3)
        )
        return (y.square_().addcmul_(z, z) < radius * radius) & (x > hmin) & (x < hmax)

    return lowest_members(xyz, new_xyz, inside, integer("nsample", nsample))
