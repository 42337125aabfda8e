from typing import Optional

import torch
from torch import Tensor


def grid_cluster(pos: Tensor, size: Tensor, start: Optional[Tensor] = None, end: Optional[Tensor] = None) -> Tensor:
    """The number of each point's cell, the first axis changing fastest. The grid spans the points by default."""
    cells: Tensor = torch.ops.torch_cluster.grid(pos, size, start, end)
    return cells
