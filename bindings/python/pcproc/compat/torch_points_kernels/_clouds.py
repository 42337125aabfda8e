"""The two ways in which the searches take their clouds. Coordinates may be integers."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat._packed import Clouds


def dense(support: Tensor, query: Tensor) -> tuple[Clouds, Clouds]:
    """Packs (B, N, 3) and (B, M, 3)."""
    check = Arguments()
    check.numbers("support", support, "B N 3")
    check.numbers("query", query, "B M 3")
    return Clouds.from_batch(support), Clouds.from_batch(query)


def unpacked(table: Tensor, query: Tensor) -> Tensor:
    """(B * M, K) as (B, M, K), which is no view."""
    return table.view(*query.shape[:2], table.shape[1]).clone()


def local_rows(rows: Tensor, clouds: Clouds, queries: Clouds) -> Tensor:
    """int64 rows within their clouds. Spare places repeat the first, or have 0 if it is spare too."""
    padded = torch.where(rows < 0, rows[:, :1], rows).long()
    return padded.sub_(clouds.first_rows_for(queries)).clamp_(min=0)


def partial_dense(support: Tensor, query: Tensor, support_batch: Tensor, query_batch: Tensor) -> tuple[Clouds, Clouds]:
    """Takes (N, 3) and (M, 3), with the cloud of each row."""
    check = Arguments()
    check.numbers("support", support, "N 3")
    check.numbers("query", query, "M 3")
    check.integers("batch_x", support_batch, "N")
    check.integers("batch_y", query_batch, "M")
    if (support_batch.diff() < 0).any() | (query_batch.diff() < 0).any():
        raise ValueError("`batch_x` and `batch_y` must be sorted")
    numbers = torch.arange(max([-1, *support_batch[-1:].tolist(), *query_batch[-1:].tolist()]) + 2, device=query.device)
    offsets = [
        torch.searchsorted(batch.long().contiguous(), numbers).tolist() for batch in (support_batch, query_batch)
    ]
    return Clouds.from_offsets("batch_x", support, offsets[0]), Clouds.from_offsets("batch_y", query, offsets[1])
