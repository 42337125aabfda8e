"""Searches in packed clouds of any dimension, for any number of neighbors.

Up to three dimensions and 1,024 neighbors they run on our kernels, and beyond as tensor code, a chunk at a time.
Rows are global, ties go to the lowest, and nothing has a gradient.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pcproc import _operators as ops
from pcproc._checks import MOST_NEIGHBORS
from pcproc._double import paired_positions
from pcproc._torch import TORCH, call

# The most elements of a temporary in tensor code.
CHUNK = 1 << 24
# The radii whose squares are normal float32 numbers.
SMALLEST_RADIUS = 1.1e-19
LARGEST_RADIUS = 1.8e19


class Clouds(NamedTuple):
    points: Tensor
    offsets: list[int]
    """Where each cloud begins, and then the number of points."""

    @classmethod
    def from_offsets(cls, name: str, points: Tensor, offsets: list[int]) -> Clouds:
        if offsets[:1] != [0] or offsets != sorted(offsets):
            raise ValueError(f"`{name}` must divide the points into clouds that follow one another from row 0")
        if offsets[-1] != len(points):
            raise ValueError(f"`{name}` accounts for {offsets[-1]} rows, but there are {len(points)}")
        return cls(points, offsets)

    @classmethod
    def from_counts(cls, name: str, points: Tensor, counts: Tensor) -> Clouds:
        return cls.from_offsets(name, points, [0, *accumulate(counts.tolist())])

    @classmethod
    def from_ends(cls, name: str, points: Tensor, ends: Tensor) -> Clouds:
        return cls.from_offsets(name, points, [0, *ends.tolist()])

    @classmethod
    def from_batch(cls, points: Tensor) -> Clouds:
        """Packs (B, N, D)."""
        return cls(points.flatten(0, 1), [cloud * points.shape[1] for cloud in range(len(points) + 1)])

    @property
    def sizes(self) -> list[int]:
        return [end - start for start, end in zip(self.offsets, self.offsets[1:])]

    def spans_for(self, queries: Clouds) -> Tensor:
        """For each query, the rows at which its cloud begins and ends here, as int32 (M, 2)."""
        table = torch.tensor([self.offsets[:-1], self.offsets[1:], queries.sizes], dtype=torch.int32)
        table = table.to(self.points.device, non_blocking=True)
        return table[:2].T.repeat_interleave(table[2], 0, output_size=len(queries.points))

    def first_rows_for(self, queries: Clouds) -> Tensor:
        return self.spans_for(queries)[:, :1]


class Edges(NamedTuple):
    """Pairs of a query and a point, in the order of the queries."""

    queries: Tensor
    rows: Tensor
    squared: Tensor

    def select(self, places: Tensor) -> Edges:
        return Edges(self.queries[places], self.rows[places], self.squared[places])

    def table(self, queries: int, k: int, spare: float, *, spread: bool = False) -> tuple[Tensor, Tensor]:
        """The first k rows of each query and their squared distances, then -1 and `spare`.

        With `spread`, a query that has more gets evenly spaced ones.
        """
        bounds = torch.searchsorted(self.queries, torch.arange(queries + 1, device=self.rows.device))
        slots, counts = torch.arange(k, device=self.rows.device), bounds.diff()[:, None]
        if spread:
            slots = (counts.clamp(min=k) / counts.new_tensor(k) * slots).long()
        places = torch.where(slots < counts, bounds[:-1, None] + slots, -1)
        return pad(self.rows, (0, 1), value=-1)[places], pad(self.squared, (0, 1), value=spare)[places]


def ranks(groups: Tensor) -> Tensor:
    """Numbers the members of each run of an ascending tensor from 0."""
    return torch.arange(len(groups), device=groups.device) - torch.searchsorted(groups, groups)


def chunks(count: int, width: int, start: int = 0) -> Iterator[slice]:
    """Divides `count` rows from `start`, each of which needs `width` temporary elements."""
    step, end = max(CHUNK // max(width, 1), 1), start + count
    return (slice(first, min(first + step, end)) for first in range(start, end, step))


def blocks(clouds: Clouds, queries: Clouds) -> Iterator[tuple[slice, slice]]:
    """The rows of each cloud that has any, with those of each chunk of its queries."""
    for start, size, query_start, count in zip(clouds.offsets, clouds.sizes, queries.offsets, queries.sizes):
        if size:
            yield from ((slice(start, start + size), part) for part in chunks(count, size, query_start))


def including(radius: float) -> float:
    """The radius at which a strict search also finds the points at exactly `radius`."""
    return float(np.nextafter(np.float32(min(max(radius, SMALLEST_RADIUS), LARGEST_RADIUS)), np.float32(math.inf)))


def at_least_3d(points: Tensor) -> Tensor:
    """(N, D) as float32 or float64, with columns of zeros if it has fewer than three."""
    points = points.detach() if points.dtype == torch.float64 else points.detach().float()
    return pad(points, (0, 3 - points.shape[1])) if points.shape[1] < 3 else points


def search(
    clouds: Clouds, queries: Clouds, k: int, radius: float = math.inf, *, by_row: bool = False
) -> tuple[Tensor, Tensor]:
    """The k nearest or lowest rows strictly within a radius, as int32 (M, k), and their squared distances.

    Spare places have -1 and infinity.
    """
    same = queries.points is clouds.points and queries.offsets == clouds.offsets
    points, centers = at_least_3d(clouds.points), at_least_3d(queries.points)
    radius = min(radius, LARGEST_RADIUS) if by_row or radius < math.inf else radius
    possible = k and len(points) and len(centers) and radius >= SMALLEST_RADIUS
    if possible and points.shape[1] == 3 and k <= MOST_NEIGHBORS:
        points, centers = paired_positions(TORCH, points, centers, clouds.offsets, queries.offsets)
        asked, asked_offsets = (None, None) if same else (centers, queries.offsets)
        squared, rows, _ = call(
            ops.neighbors, points, asked, clouds.offsets, asked_offsets, k, radius, by_row, False, True
        )
        return rows, squared
    rows = centers.new_full((len(centers), k), -1, dtype=torch.int32)
    squared = centers.new_full((len(centers), k), math.inf, dtype=torch.float32)
    for cloud, part in blocks(clouds, queries) if possible else ():
        found, distances = brute_force(points[cloud], centers[part], k, radius, by_row)
        rows[part, : found.shape[1]] = torch.where(distances < math.inf, found + cloud.start, -1)
        squared[part, : found.shape[1]] = distances
    return rows, squared


def brute_force(points: Tensor, queries: Tensor, k: int, radius: float, by_row: bool) -> tuple[Tensor, Tensor]:
    # In float64 the product loses less than the differences would in float32, and needs no (M, N, D) temporary.
    points, queries = points.double(), queries.double()
    norms = queries.square().sum(1, keepdim=True) + points.square().sum(1)
    squared = norms.addmm_(queries, points.T, alpha=-2).float().abs_()
    outside = ~(squared < float(np.float32(radius) ** 2))
    squared.masked_fill_(outside, math.inf)
    # Floats from zero up have the order of their bits. With the row below them, no two keys are equal.
    keys = (outside if by_row else squared.view(torch.int32)).long()
    keys = torch.add(torch.arange(len(points), device=points.device), keys, alpha=1 << 32)
    rows = keys.topk(min(k, len(points)), largest=False).indices
    return rows, squared.gather(1, rows)


def edges(clouds: Clouds, queries: Clouds, radius: float, limit: int | None, *, by_row: bool) -> Edges:
    """What `search` finds, up to `limit` for each query or else all, in memory that follows the number found."""
    largest = max(clouds.sizes, default=0)
    limit = largest if limit is None else min(limit, largest)
    k = limit if limit <= 128 or radius == math.inf else 64
    pending = torch.arange(len(queries.points), device=queries.points.device)
    parts = []
    while True:
        rows, squared = search(clouds, queries, k, radius, by_row=by_row)
        found = rows >= 0
        # A query whose places are all taken may have more, and is asked again with more room.
        again = found[:, -1].nonzero()[:, 0] if k < limit else pending[:0]
        if len(again):
            found[again] = False
        places = found.view(-1).nonzero()[:, 0]
        asker = pending[places.div(max(k, 1), rounding_mode="floor")]
        parts.append(Edges(asker, rows.view(-1)[places].long(), squared.view(-1)[places]))
        if not len(again):
            break
        offsets = torch.searchsorted(again, again.new_tensor(queries.offsets)).tolist()
        queries, pending, k = Clouds(queries.points[again], offsets), pending[again], min(4 * k, limit)
    if len(parts) == 1:
        return parts[0]
    joined = Edges(*map(torch.cat, zip(*parts)))
    return joined.select(joined.queries.sort(stable=True).indices)
