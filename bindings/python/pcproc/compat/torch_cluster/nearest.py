from typing import Optional

import torch
from torch import Tensor

from ._batches import to_ptr


def nearest(x: Tensor, y: Tensor, batch_x: Optional[Tensor] = None, batch_y: Optional[Tensor] = None) -> Tensor:
    """The nearest row of `y` for each row of `x`."""
    rows: Tensor = torch.ops.torch_cluster.nearest(x, y, to_ptr(batch_x, None), to_ptr(batch_y, None))
    return rows
