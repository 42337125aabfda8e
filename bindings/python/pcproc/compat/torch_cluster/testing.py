"""What `torch_cluster`'s own tests import."""

from __future__ import annotations

import torch

grad_dtypes = [torch.float16, torch.float32, torch.float64]
floating_dtypes = [*grad_dtypes, torch.bfloat16]
dtypes = [*floating_dtypes, torch.int32, torch.int64]
devices = [torch.device(name) for name in ("cpu", "cuda:0") if name == "cpu" or torch.cuda.is_available()]


def tensor(x: object, dtype: torch.dtype, device: torch.device) -> torch.Tensor | None:
    return None if x is None else torch.tensor(x, dtype=dtype, device=device)
