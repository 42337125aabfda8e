"""PointNet++'s operators. As in the original, sampling and ball queries are random on the CPU and not on a GPU."""

from __future__ import annotations

from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments
from pcproc.compat.pointnet2_ops import pointnet2_utils

from . import points_cpu, points_cuda

ThreeInterpolate = pointnet2_utils.ThreeInterpolate
three_interpolate = pointnet2_utils.three_interpolate


def furthest_point_sample(xyz: Tensor, npoint: int) -> Tensor:
    Arguments().floats("xyz", xyz, "B N 3")
    if npoint > xyz.shape[1]:
        raise ValueError(f"cannot sample {npoint} points from clouds of {xyz.shape[1]}")
    return points_cuda.furthest_point_sampling(xyz, npoint) if xyz.is_cuda else points_cpu.fps(xyz, npoint, True)


def three_nn(unknown: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """The plain distances and the rows of the three nearest `known` points."""
    Arguments().floats("unknown", unknown, "B N 3")
    if unknown.shape[1] < 3:
        raise ValueError(f"`unknown` must have at least 3 points, not {unknown.shape[1]}")
    if unknown.is_cuda:
        squared, rows = points_cuda.three_nn(unknown, known)
    else:
        rows, squared = points_cpu.dense_knn(known, unknown, 3)
    return squared.sqrt_(), rows


def grouping_operation(features: Tensor, idx: Tensor) -> Tensor:
    """(B, C, N) by rows (B, M, K), to (B, C, M, K)."""
    check = Arguments()
    check.numbers("features", features, "B C N")
    check.integers("idx", idx, "B M K")
    grouped: Tensor = call(ops.gather, features, idx, True)
    return grouped


def ball_query_dense(
    radius: float,
    nsample: int,
    xyz: Tensor,
    new_xyz: Tensor,
    batch_xyz: Tensor | None = None,
    batch_new_xyz: Tensor | None = None,
    sort: bool | None = False,
) -> tuple[Tensor, Tensor]:
    if new_xyz.is_cuda and not sort:
        return points_cuda.ball_query_dense(new_xyz, xyz, radius, nsample)
    return points_cpu.dense_ball_query(new_xyz, xyz, radius, nsample, sorted=bool(sort))


def ball_query_partial_dense(
    radius: float, nsample: int, x: Tensor, y: Tensor, batch_x: Tensor, batch_y: Tensor, sort: bool | None = False
) -> tuple[Tensor, Tensor]:
    if x.is_cuda and not sort:
        return points_cuda.ball_query_partial_dense(x, y, batch_x, batch_y, radius, nsample)
    return points_cpu.batch_ball_query(x, y, batch_x, batch_y, radius, nsample, sorted=bool(sort))


def ball_query(
    radius: float,
    nsample: int,
    x: Tensor,
    y: Tensor,
    mode: str | None = "dense",
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    sort: bool | None = False,
) -> tuple[Tensor, Tensor]:
    """The rows of `x` around each of `y`, and their squared distances. `sort` takes the nearest, in order."""
    layout = str(mode).lower()
    if layout == "dense" and batch_x is None and batch_y is None:
        return ball_query_dense(radius, nsample, x, y, sort=sort)
    if layout == "partial_dense" and batch_x is not None and batch_y is not None:
        return ball_query_partial_dense(radius, nsample, x, y, batch_x, batch_y, sort)
    raise ValueError('`mode` must be "dense", without `batch_x` and `batch_y`, or "partial_dense", with both')
