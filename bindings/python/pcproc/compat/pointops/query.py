"""Sampling and searches. A search gives int32 rows, with -1 for none, and then plain distances."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments, integer
from pcproc.compat._packed import Clouds
from pcproc.compat._searches import farthest_points_packed, thread_count

from . import _C


def _clouds(xyz: Tensor, offset: Tensor) -> Clouds:
    Arguments().floats("xyz", xyz, "N 3")
    Arguments().integers("offset", offset, "B")
    return Clouds.from_ends("offset", xyz, offset)


def farthest_point_sampling(xyz: Tensor, offset: Tensor, new_offset: Tensor) -> Tensor:
    """Samples each cloud from its first row. `new_offset` holds the end of each cloud's picks."""
    clouds = _clouds(xyz, offset)
    Arguments(B=len(offset)).integers("new_offset", new_offset, "B")
    counts = new_offset.diff(prepend=new_offset.new_zeros(1)).tolist()
    if min(counts, default=0) < 0:
        raise ValueError("`new_offset` must ascend from 0")
    threads = thread_count(max(clouds.sizes, default=0), 1024)
    return farthest_points_packed(xyz, clouds.offsets, counts, threads=threads)


def _query(
    native: Callable[..., None],
    nsample: int,
    options: tuple[object, ...],
    xyz: Tensor,
    offset: Tensor,
    new_xyz: Tensor | None,
    new_offset: Tensor | None,
) -> tuple[Tensor, Tensor]:
    if new_xyz is None or new_offset is None:
        new_xyz, new_offset = xyz, offset
    Arguments().floats("new_xyz", new_xyz, "M 3")
    shape = len(new_xyz), integer("nsample", nsample)
    idx, squared = (new_xyz.new_empty(shape, dtype=dtype) for dtype in (torch.int32, torch.float32))
    native(*shape, *options, xyz, new_xyz, offset, new_offset, idx, squared)
    return idx, squared.sqrt_()


def knn_query(
    nsample: int, xyz: Tensor, offset: Tensor, new_xyz: Tensor | None = None, new_offset: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return _query(_C.knn_query_cuda, nsample, (), xyz, offset, new_xyz, new_offset)


def ball_query(
    nsample: int,
    max_radius: float,
    min_radius: float,
    xyz: Tensor,
    offset: Tensor,
    new_xyz: Tensor | None = None,
    new_offset: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The points between two radii, nearest first. Of more than `nsample` it takes evenly spaced ones."""
    return _query(_C.ball_query_cuda, nsample, (min_radius, max_radius), xyz, offset, new_xyz, new_offset)


def random_ball_query(
    nsample: int,
    max_radius: float,
    min_radius: float,
    xyz: Tensor,
    offset: Tensor,
    new_xyz: Tensor | None = None,
    new_offset: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Random points between two radii."""
    clouds = _clouds(xyz, offset)
    orders = [torch.randperm(size, device=xyz.device) + start for start, size in zip(clouds.offsets, clouds.sizes)]
    options = min_radius, max_radius, torch.cat(orders) if orders else offset
    return _query(_C.random_ball_query_cuda, nsample, options, xyz, offset, new_xyz, new_offset)
