from typing import Optional

import torch
from torch import Tensor

from ._batches import directed, to_ptr


def knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Optional[Tensor] = None,
    batch_y: Optional[Tensor] = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    """Each row of `y` above each of its k nearest rows of `x`, as (2, E).

    PyG passes `batch_size` only if that word is in this docstring.
    """
    ptr_x, ptr_y = to_ptr(batch_x, batch_size), to_ptr(batch_y, batch_size)
    edges: Tensor = torch.ops.torch_cluster.knn(x, y, ptr_x, ptr_y, k, cosine, num_workers)
    return edges


def knn_graph(
    x: Tensor,
    k: int,
    batch: Optional[Tensor] = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    """The edges between each point and its k nearest."""
    ptr = to_ptr(batch, batch_size)
    edges = torch.ops.torch_cluster.knn(x, x, ptr, ptr, k if loop else k + 1, cosine, num_workers)
    return directed(edges if loop else edges[:, edges[0] != edges[1]], flow)
