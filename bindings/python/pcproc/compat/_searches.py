"""PointNet++'s sampling and searches, which most of the extensions copied, with their ties and padding.

The arguments have been checked. Indices are int32, nothing has a gradient, and no result is a view.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._checks import MOST_NEIGHBORS
from pcproc._torch import call

# Points with no more than this squared norm are taken for padding by some of the family.
NEAR_ORIGIN = 1e-3
# The most pairs of points that tensor code holds at once.
MOST_PAIRS = 1 << 24


def coordinates(points: Tensor) -> Tensor:
    """Points as the searches take them."""
    return points.detach().float()


def thread_count(size: int, most_threads: int) -> int:
    """The size of the block that the originals sample a cloud with."""
    return min(1 << (max(size, 1).bit_length() - 1), most_threads)


def tie_ranks(rows: Tensor, threads: int) -> Tensor:
    """The originals' tree reduction prefers, on a tie, the thread whose number is least with its bits reversed."""
    bits = threads.bit_length() - 1
    places = torch.arange(bits, device=rows.device)
    return (((rows[:, None] >> places) & 1) << (bits - 1 - places)).sum(1)


@functools.lru_cache(maxsize=32)
def tie_order(size: int, threads: int, device: torch.device, stream: object) -> Tensor:
    """A cloud's rows in the order in which they win ties. A result is ready only for the `stream` that made it."""
    return tie_ranks(torch.arange(size, device=device), threads).sort(stable=True).indices.int()


def farthest_points(points: Tensor, count: int, *, most_threads: int, skip_origin: bool) -> Tensor:
    """Farthest point sampling of (B, N, 3) from row 0, to (B, count).

    Once the distinct points run out, the row that wins a tie among all that can be picked repeats.
    """
    batch, size, _ = points.shape
    if batch * count == 0:
        return points.new_zeros((batch, count), dtype=torch.int32)
    if size == 0:
        raise ValueError(f"cannot sample {count} points from clouds that have none")
    # A CUDA graph must own its constants, which a cache could free.
    capturing = points.is_cuda and torch.cuda.is_current_stream_capturing()
    stream = torch.cuda.current_stream(points.device) if points.is_cuda else None
    order = (tie_order.__wrapped__ if capturing else tie_order)(
        size, thread_count(size, most_threads), points.device, stream
    )
    # Our ties go to the lowest row, so sampling the rows in that order settles them as the originals do.
    points = coordinates(points).index_select(1, order)
    filler: Tensor | int = 0
    if skip_origin:
        skipped = points.square().sum(2) <= NEAR_ORIGIN
        filler = skipped.view(torch.uint8).argmin(1, keepdim=True)
        points[:, 1:].masked_fill_(skipped[:, 1:, None], math.nan)
    picks = call(ops.distinct_fps, points, None, (count,))
    return order[torch.where(picks < 0, filler, picks)]


def farthest_points_packed(points: Tensor, offsets: Sequence[int], counts: Sequence[int], *, threads: int) -> Tensor:
    """The same for packed clouds (N, 3), none skipped, to global rows. A cloud's first row is its filler."""
    sizes = [end - start for start, end in zip(offsets, offsets[1:])]
    for cloud, (size, count) in enumerate(zip(sizes, counts)):
        if count and not size:
            raise ValueError(f"cannot sample {count} points from cloud {cloud}, which has none")
    if not any(counts):
        return points.new_zeros(0, dtype=torch.int32)
    starts, lengths, shares = torch.tensor([offsets[:-1], sizes, counts]).to(points.device, non_blocking=True)
    first_rows = starts.repeat_interleave(lengths, output_size=len(points))
    local_rows = torch.arange(len(points), device=points.device) - first_rows
    order = (first_rows * threads + tie_ranks(local_rows, threads)).sort(stable=True).indices
    picks = call(ops.distinct_fps, coordinates(points)[order], list(offsets), tuple(counts))
    return order[torch.where(picks < 0, starts.repeat_interleave(shares, output_size=sum(counts)), picks)].int()


def ball_query(points: Tensor, queries: Tensor, radius: float, k: int) -> Tensor:
    """The k lowest rows of (B, N, 3) strictly within a radius of each of (B, M, 3), as (B, M, k).

    A short ball repeats its first member, and an empty one is all 0.
    """
    if radius == 0 or k == 0:
        return points.new_zeros((*queries.shape[:2], k), dtype=torch.int32)
    if k > MOST_NEIGHBORS:
        return lowest_members(points, queries, lambda _, x, y, z: x * x + y * y + z * z < radius * radius, k)
    points, queries = coordinates(points), coordinates(queries)
    indices: Tensor = call(ops.neighbor_indices, points, queries, None, None, k, radius, True, True, True)
    return indices.clamp_(min=0)


def three_nn(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The squared distances and rows, each (B, n, 3), of the nearest of (B, m, 3). Spare places have infinity and 0."""
    points, queries = coordinates(points), coordinates(queries)
    squared, indices, _ = call(ops.neighbors, points, queries, None, None, 3, math.inf, False, False, True)
    return squared, indices.clamp_(min=0)


def query_chunks(points: Tensor, queries: Tensor) -> list[slice]:
    """Divides the queries (B, M, D) so that a part's pairs with the points (B, N, D) fit in memory."""
    step = max(MOST_PAIRS // max(points.shape[0] * points.shape[1], 1), 1)
    return [slice(start, start + step) for start in range(0, queries.shape[1], step)]


def lowest_members(
    points: Tensor, queries: Tensor, inside: Callable[[slice, Tensor, Tensor, Tensor], Tensor], k: int
) -> Tensor:
    """`ball_query` for any region, by brute force. `inside` judges some queries' offsets x, y and z, each (B, m, N)."""
    points, queries = coordinates(points), coordinates(queries)
    indices = points.new_zeros((*queries.shape[:2], k), dtype=torch.int32)
    places = torch.arange(1, k + 1, dtype=torch.int32, device=points.device)
    axes = points.permute(2, 0, 1).contiguous().unsqueeze(2)
    for chunk in query_chunks(points, queries):
        offsets = (axes[axis] - queries[:, chunk, axis, None] for axis in range(3))
        members_so_far = inside(chunk, *offsets).cumsum(2, dtype=torch.int32)
        rows = torch.searchsorted(members_so_far, places.repeat(*members_so_far.shape[:2], 1))
        first = rows[..., :1].masked_fill(rows[..., :1] == points.shape[1], 0)
        indices[:, chunk] = torch.where(rows == points.shape[1], first, rows)
    return indices


def nearest_in_any_dimension(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The plain distances and the int64 rows, each (B, M, k), of the nearest of (B, N, D). Low rows win ties."""
    _, size, dimensions = points.shape
    if k > size:
        raise ValueError(f"`k` is {k}, but there are only {size} points to search")
    points, queries = coordinates(points), coordinates(queries)
    if dimensions <= 3 and 1 <= k <= MOST_NEIGHBORS:
        if dimensions < 3:
            points, queries = (torch.nn.functional.pad(cloud, (0, 3 - dimensions)) for cloud in (points, queries))
        squared, rows, _ = call(ops.neighbors, points, queries, None, None, k, math.inf, False, False, False)
        return squared.sqrt_(), rows.clamp_(min=0)
    distances = points.new_empty((*queries.shape[:2], k))
    rows = torch.empty_like(distances, dtype=torch.int64)
    for chunk in query_chunks(points, queries):
        # A matrix product would be faster, but its cancellation puts near neighbors out of order.
        every = torch.cdist(queries[:, chunk], points, compute_mode="donot_use_mm_for_euclid_dist")
        distances[:, chunk], rows[:, chunk] = (result[..., :k] for result in every.sort(dim=2, stable=True))
    return distances, rows
