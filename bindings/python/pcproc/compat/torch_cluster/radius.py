from typing import Optional

import torch
from torch import Tensor

from ._batches import directed, to_ptr


def radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Optional[Tensor] = None,
    batch_y: Optional[Tensor] = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
    ignore_same_index: bool = False,
) -> Tensor:
    """Each row of `y` above each of the lowest rows of `x` that are nearer than `r`, as (2, E)."""
    ptr_x, ptr_y = to_ptr(batch_x, batch_size), to_ptr(batch_y, batch_size)
    edges: Tensor = torch.ops.torch_cluster.radius(
        x, y, ptr_x, ptr_y, r, max_num_neighbors, num_workers, ignore_same_index
    )
    return edges


def radius_graph(
    x: Tensor,
    r: float,
    batch: Optional[Tensor] = None,
    loop: bool = False,
    max_num_neighbors: int = 32,
    flow: str = "source_to_target",
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    """The edges between each point and the lowest rows that are nearer than `r`."""
    ptr = to_ptr(batch, batch_size)
    return directed(torch.ops.torch_cluster.radius(x, x, ptr, ptr, r, max_num_neighbors, num_workers, not loop), flow)
