"""`pointnet2_stack_cuda`: PointNet++ on packed clouds, with features channels last, and the voxel query."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments, integer, real
from pcproc.compat._packed import search
from pcproc.compat._searches import coordinates, farthest_points_packed
from pcproc.compat.openpcdet import pointnet2_batch, vector_pool
from pcproc.compat.openpcdet.stacks import points_and_queries, stacked

farthest_point_sampling_wrapper = furthest_point_sampling_wrapper = pointnet2_batch.farthest_point_sampling_wrapper
query_stacked_local_neighbor_idxs_wrapper_stack = vector_pool.list_neighbors
query_three_nn_by_stacked_local_idxs_wrapper_stack = vector_pool.three_nn_in_lists
vector_pool_wrapper = vector_pool.pool
vector_pool_grad_wrapper = vector_pool.pool_backward


def stack_farthest_point_sampling_wrapper(xyz: Tensor, temp: Tensor, counts: Tensor, idx: Tensor, picks: Tensor) -> int:
    """Gives global rows."""
    check = Arguments()
    check.floats("xyz", xyz, "N 3")
    check.integers("idx", idx, "M")
    offsets, shares = stacked(check, "xyz", xyz, counts).offsets, stacked(check, "idx", idx, picks).sizes
    idx.copy_(farthest_points_packed(xyz, offsets, shares, threads=1024))
    return 1


def ball_query_wrapper(
    b: int, m: int, radius: float, k: int, new_xyz: Tensor, new_counts: Tensor, xyz: Tensor, counts: Tensor, idx: Tensor
) -> int:
    """Gives rows local to the cloud, padded with the first. An empty ball has -1 and then zeros."""
    check = Arguments(B=b, M=m, K=k)
    clouds, queries = points_and_queries(check, xyz, counts, new_xyz, new_counts)
    check.integers("idx", idx, "M K")
    rows, _ = search(clouds, queries, check["K"], real("radius", radius, 0), by_row=True)
    # The first member is the lowest, so a maximum pads with it.
    idx.copy_(rows.maximum(rows[:, :1]).sub_(clouds.first_rows_for(queries)).clamp_(min=-1))
    idx[:, 1:].clamp_(min=0)
    return 1


def voxel_query_wrapper(
    m: int,
    z: int,
    y: int,
    x: int,
    k: int,
    radius: float,
    z_range: int,
    y_range: int,
    x_range: int,
    new_xyz: Tensor,
    xyz: Tensor,
    new_coords: Tensor,
    point_indices: Tensor,
    idx: Tensor,
) -> int:
    """Gives global rows, padded with the first. An empty ball has -1 and then zeros."""
    check = Arguments(M=m, Z=z, Y=y, X=x, K=k)
    check.floats("new_xyz", new_xyz, "M 3")
    check.floats("xyz", xyz, "N 3")
    check.integers("new_coords", new_coords, "M 4")
    check.integers("point_indices", point_indices, "B Z Y X")
    check.integers("idx", idx, "M K")
    ranges = integer("z_range", z_range), integer("y_range", y_range), integer("x_range", x_range)
    tensors = coordinates(xyz), point_indices.int(), coordinates(new_xyz), new_coords.int()
    fill([idx], ops.voxel_query, *tensors, ranges, real("radius", radius, 0), check["K"])
    idx[:, 1:].clamp_(min=0)
    return 1


def _global_rows(check: Arguments, features: Tensor, counts: Tensor, idx: Tensor, idx_counts: Tensor) -> Tensor:
    check.floats("features", features, "N C")
    check.integers("idx", idx, "M K")
    return idx + stacked(check, "features", features, counts).first_rows_for(stacked(check, "idx", idx, idx_counts))


def group_points_wrapper(
    b: int, m: int, c: int, k: int, features: Tensor, counts: Tensor, idx: Tensor, idx_counts: Tensor, out: Tensor
) -> int:
    check = Arguments(B=b, M=m, C=c, K=k)
    check.floats("out", out, "M C K")
    rows = _global_rows(check, features, counts, idx, idx_counts)
    out.copy_(call(ops.gather, features.detach(), rows, False).transpose(1, 2))
    return 1


def group_points_grad_wrapper(
    b: int,
    m: int,
    c: int,
    n: int,
    k: int,
    grad_out: Tensor,
    idx: Tensor,
    idx_counts: Tensor,
    counts: Tensor,
    grad: Tensor,
) -> int:
    check = Arguments(B=b, M=m, C=c, N=n, K=k)
    check.floats("grad_out", grad_out, "M C K")
    rows = _global_rows(check, grad, counts, idx, idx_counts)
    fill([grad], ops.gather_backward, grad_out.transpose(1, 2), rows, grad.shape, False)
    return 1


def three_nn_wrapper(
    unknown: Tensor, unknown_counts: Tensor, known: Tensor, known_counts: Tensor, dist2: Tensor, idx: Tensor
) -> None:
    """Gives global rows. Spare places have the cloud's first, and infinity."""
    check = Arguments()
    clouds, queries = points_and_queries(check, known, known_counts, unknown, unknown_counts)
    check.floats("dist2", dist2, "M 3")
    check.integers("idx", idx, "M 3")
    rows, squared = search(clouds, queries, 3)
    dist2.copy_(squared)
    idx.copy_(torch.maximum(rows, clouds.first_rows_for(queries)))


def _check_interpolation(known: Tensor, idx: Tensor, weight: Tensor, unknown: Tensor) -> None:
    check = Arguments()
    check.floats("features", known, "M C")
    check.integers("idx", idx, "N 3")
    check.floats("weight", weight, "N 3")
    check.floats("out", unknown, "N C")


def three_interpolate_wrapper(features: Tensor, idx: Tensor, weight: Tensor, out: Tensor) -> None:
    _check_interpolation(features, idx, weight, out)
    fill([out], ops.weighted_sum, features, idx, weight.float(), False)


def three_interpolate_grad_wrapper(grad_out: Tensor, idx: Tensor, weight: Tensor, grad: Tensor) -> None:
    _check_interpolation(grad, idx, weight, grad_out)
    fill([grad], ops.weighted_sum_backward, grad_out, idx, weight.float(), grad.shape, False)
