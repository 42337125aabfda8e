"""PointGroup's clustering (Jiang et al., 2020): regions grow from each point to its neighbors."""

from __future__ import annotations

from collections.abc import Container

from torch import Tensor

from pcproc.compat._checks import Arguments

from .torchpoints import ball_query_partial_dense


def grow_proximity(
    pos: Tensor, batch: Tensor, nsample: int = 16, radius: float = 0.02, min_cluster_size: int = 32
) -> list[list[int]]:
    """The rows of each region that is large enough."""
    neighbors = ball_query_partial_dense(radius, nsample, pos, pos, batch, batch)[0].tolist()
    # The last entry is that of -1.
    taken, regions = [False] * len(neighbors) + [True], []
    for seed in range(len(neighbors)):
        if taken[seed]:
            continue
        taken[seed], region = True, [seed]
        for member in region:
            for neighbor in neighbors[member]:
                if not taken[neighbor]:
                    taken[neighbor] = True
                    region.append(neighbor)
        if len(region) >= min_cluster_size:
            regions.append(sorted(region))
    return regions


def region_grow(
    pos: Tensor,
    labels: Tensor,
    batch: Tensor,
    ignore_labels: Container[int] = (),
    nsample: int = 16,
    radius: float = 0.02,
    min_cluster_size: int = 32,
) -> list[Tensor]:
    """`grow_proximity` among the points of each label."""
    check = Arguments(N=len(pos))
    check.integers("labels", labels, "N")
    check.integers("batch", batch, "N")
    regions = []
    for label in labels.unique().tolist():
        if label not in ignore_labels:
            rows = (labels == label).nonzero()[:, 0]
            regions += [
                rows[region] for region in grow_proximity(pos[rows], batch[rows], nsample, radius, min_cluster_size)
            ]
    return regions
