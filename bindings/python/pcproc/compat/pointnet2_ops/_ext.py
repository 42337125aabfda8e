"""The nine native functions of `pointnet2_ops`. Features are channels first, and nothing here records a gradient."""

from __future__ import annotations

from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat import _searches
from pcproc.compat._checks import Arguments, integer, real

__all__ = [
    "ball_query",
    "furthest_point_sampling",
    "gather_points",
    "gather_points_grad",
    "group_points",
    "group_points_grad",
    "three_interpolate",
    "three_interpolate_grad",
    "three_nn",
]


def furthest_point_sampling(xyz: Tensor, npoint: int) -> Tensor:
    Arguments().floats("xyz", xyz, "B N 3")
    return _searches.farthest_points(xyz, integer("npoint", npoint), most_threads=512, skip_origin=True)


def ball_query(new_xyz: Tensor, xyz: Tensor, radius: float, nsample: int) -> Tensor:
    check = Arguments()
    check.floats("xyz", xyz, "B N 3")
    check.floats("new_xyz", new_xyz, "B M 3")
    return _searches.ball_query(xyz, new_xyz, real("radius", radius, 0), integer("nsample", nsample))


def three_nn(unknown: Tensor, known: Tensor) -> list[Tensor]:
    check = Arguments()
    check.floats("unknown", unknown, "B n 3")
    check.floats("known", known, "B m 3")
    return list(_searches.three_nn(unknown, known))


def gather_points(features: Tensor, idx: Tensor) -> Tensor:
    return _gather(features, idx, "M")


def gather_points_grad(grad_out: Tensor, idx: Tensor, n: int) -> Tensor:
    return _scatter(grad_out, idx, n, "M")


def group_points(features: Tensor, idx: Tensor) -> Tensor:
    return _gather(features, idx, "M K")


def group_points_grad(grad_out: Tensor, idx: Tensor, n: int) -> Tensor:
    return _scatter(grad_out, idx, n, "M K")


def three_interpolate(features: Tensor, idx: Tensor, weight: Tensor) -> Tensor:
    check = Arguments()
    check.floats("features", features, "B C m")
    check.integers("idx", idx, "B n 3")
    check.floats("weight", weight, "B n 3")
    mixed: Tensor = call(ops.weighted_sum, features.detach(), idx, weight.detach().float(), True)
    return mixed


def three_interpolate_grad(grad_out: Tensor, idx: Tensor, weight: Tensor, m: int) -> Tensor:
    check = Arguments(m=m)
    check.floats("grad_out", grad_out, "B C n")
    check.integers("idx", idx, "B n 3")
    check.floats("weight", weight, "B n 3")
    shape = check["B"], check["C"], check["m"]
    sums: Tensor = call(ops.weighted_sum_backward, grad_out.detach(), idx, weight.detach().float(), shape, True)
    return sums


def _gather(features: Tensor, idx: Tensor, axes: str) -> Tensor:
    check = Arguments()
    check.floats("features", features, "B C N")
    check.integers("idx", idx, f"B {axes}")
    gathered: Tensor = call(ops.gather, features.detach(), idx, True)
    return gathered


def _scatter(grad_out: Tensor, idx: Tensor, n: int, axes: str) -> Tensor:
    check = Arguments(n=n)
    check.floats("grad_out", grad_out, f"B C {axes}")
    check.integers("idx", idx, f"B {axes}")
    sums: Tensor = call(ops.gather_backward, grad_out.detach(), idx, (check["B"], check["C"], check["n"]), True)
    return sums
