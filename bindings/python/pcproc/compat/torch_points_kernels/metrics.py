from __future__ import annotations

import torch
from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat.point_transformer.attention import check_rows


def instance_iou(instance_idx: list[Tensor], gt_instances: Tensor, batch: Tensor | None = None) -> Tensor:
    """The IoU of each proposal, a list of rows, with each true instance, cloud after cloud. Instances count from 1."""
    check = Arguments()
    check.integers("gt_instances", gt_instances, "N")
    batch = torch.zeros_like(gt_instances) if batch is None else batch
    check.integers("batch", batch, "N")
    truth, batch = gt_instances.long(), batch.long()
    rows = torch.cat(instance_idx) if instance_idx else truth[:0]
    check_rows(check, "instance_idx", rows, "M", len(truth))

    counts = truth.new_zeros(len(batch.bincount())).scatter_reduce_(0, batch, truth, "amax")
    total = int(counts.sum())
    # Column 0 gathers the points that are in no instance.
    columns = torch.where(truth > 0, (counts.cumsum(0) - counts)[batch] + truth, 0)
    sizes = truth.new_tensor([len(proposal) for proposal in instance_idx])
    cells = torch.repeat_interleave(sizes) * (total + 1) + columns[rows.long()]
    shared = cells.bincount(minlength=len(sizes) * (total + 1)).view(len(sizes), total + 1)
    union = sizes[:, None] + columns.bincount(minlength=total + 1) - shared
    return shared[:, 1:] / union[:, 1:].clamp(min=1)
