from typing import Optional, Union

import torch
from torch import Tensor

from ._batches import to_ptr


def fps(
    src: Tensor,
    batch: Optional[Tensor] = None,
    ratio: Union[Tensor, float, None] = None,
    random_start: bool = True,
    batch_size: Optional[int] = None,
    ptr: Union[Tensor, list[int], None] = None,
) -> Tensor:
    """Farthest point sampling of `ratio` of each cloud, rounded up; half by default."""
    if isinstance(ratio, Tensor):
        share = ratio
    else:
        share = torch.tensor(
            0.5 if ratio is None else float(ratio), dtype=torch.promote_types(src.dtype, torch.float32)
        )
    if ptr is None:
        bounds = to_ptr(batch, batch_size)
    elif isinstance(ptr, Tensor):
        bounds = ptr
    else:
        bounds = torch.tensor(ptr)
    if bounds is None:
        bounds = torch.tensor([0, src.size(0)])
    picks: Tensor = torch.ops.torch_cluster.fps(src, bounds, share, random_start)
    return picks
