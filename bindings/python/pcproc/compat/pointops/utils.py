"""A search and its grouping in one call, and conversions of batches. Given `idx`, the search is skipped."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments, integer
from pcproc.compat._packed import Clouds

from .features import grouping
from .query import ball_query, knn_query


def knn_query_and_group(
    feat: Tensor,
    xyz: Tensor,
    offset: Tensor | None = None,
    new_xyz: Tensor | None = None,
    new_offset: Tensor | None = None,
    idx: Tensor | None = None,
    nsample: int | None = None,
    with_xyz: bool = False,
) -> tuple[Tensor, Tensor]:
    if idx is None:
        if offset is None or nsample is None:
            raise ValueError("give `idx`, or else `offset` and `nsample`")
        idx, _ = knn_query(nsample, xyz, offset, new_xyz, new_offset)
    return grouping(idx, feat, xyz, new_xyz, with_xyz), idx


def ball_query_and_group(
    feat: Tensor,
    xyz: Tensor,
    offset: Tensor | None = None,
    new_xyz: Tensor | None = None,
    new_offset: Tensor | None = None,
    idx: Tensor | None = None,
    max_radio: float | None = None,
    min_radio: float = 0,
    nsample: int | None = None,
    with_xyz: bool = False,
) -> tuple[Tensor, Tensor]:
    if idx is None:
        if offset is None or nsample is None or max_radio is None:
            raise ValueError("give `idx`, or else `offset`, `nsample` and `max_radio`")
        idx, _ = ball_query(nsample, max_radio, min_radio, xyz, offset, new_xyz, new_offset)
    return grouping(idx, feat, xyz, new_xyz, with_xyz), idx


def query_and_group(
    nsample: int,
    xyz: Tensor,
    new_xyz: Tensor | None,
    feat: Tensor,
    idx: Tensor | None,
    offset: Tensor,
    new_offset: Tensor,
    dilation: int = 0,
    with_feat: bool = True,
    with_xyz: bool = True,
) -> Tensor | tuple[Tensor, Tensor]:
    """Skips `dilation` nearest neighbors after each that it takes, or fewer in a cloud that is too small for that."""
    new_xyz = xyz if new_xyz is None else new_xyz
    if idx is None:
        reach = 1 + (integer("nsample", nsample, 1) - 1) * (integer("dilation", dilation) + 1)
        idx, _ = knn_query(reach, xyz, offset, new_xyz, new_offset)
        steps = [
            max(min(size, reach) - 1, 0) / max(nsample - 1, 1) for size in Clouds.from_ends("offset", xyz, offset).sizes
        ]
        columns = idx.new_tensor([[int(step * slot) for slot in range(nsample)] for step in steps], dtype=torch.int64)
        idx = idx.gather(1, columns[offset2batch(new_offset)])
    return (grouping(idx, feat, xyz, new_xyz, with_xyz), idx) if with_feat else idx


def offset2batch(offset: Tensor) -> Tensor:
    """Each point's cloud."""
    Arguments().integers("offset", offset, "B")
    return torch.repeat_interleave(offset.long().diff(prepend=offset.new_zeros(1)))


def batch2offset(batch: Tensor) -> Tensor:
    Arguments().integers("batch", batch, "N")
    return batch.bincount().cumsum(0, dtype=torch.int32)
