"""What the functions share, in the part of Python that TorchScript compiles."""

from typing import Optional

import torch
from torch import Tensor


def to_ptr(batch: Optional[Tensor], batch_size: Optional[int]) -> Optional[Tensor]:
    """Each cloud's start and then the total, from each point's cloud."""
    if batch is None:
        return None
    if batch.dim() != 1 or bool((batch[1:] < batch[:-1]).any()):
        raise ValueError("a `batch` must be a sorted vector")
    if batch_size is None:
        batch_size = int(batch[-1]) + 1 if batch.numel() > 0 else 1
    return torch.searchsorted(batch.contiguous(), torch.arange(batch_size + 1, dtype=batch.dtype, device=batch.device))


def directed(edges: Tensor, flow: str) -> Tensor:
    """Pairs of a query and a neighbor, with the neighbor first if that is the source."""
    if flow == "source_to_target":
        return edges.flip([0])
    if flow != "target_to_source":
        raise ValueError("`flow` must be source_to_target or target_to_source")
    return edges
