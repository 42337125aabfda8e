"""`iou3d_nms_cuda`: the overlap of boxes seen from above, and non-maximum suppression."""

from __future__ import annotations

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments, real


def _overlap(a: Tensor, b: Tensor, out: Tensor, *, aligned: bool, over_union: bool) -> int:
    check = Arguments()
    check.floats("boxes_a", a, "N 7")
    check.floats("boxes_b", b, "N 7" if aligned else "M 7")
    check.floats("out", out, "N 1" if aligned else "N M")
    fill([out], ops.box_overlap, a.detach().float(), b.detach().float(), True, aligned, over_union)
    return 1


def boxes_overlap_bev_gpu(boxes_a: Tensor, boxes_b: Tensor, out: Tensor) -> int:
    return _overlap(boxes_a, boxes_b, out, aligned=False, over_union=False)


def boxes_aligned_overlap_bev_gpu(boxes_a: Tensor, boxes_b: Tensor, out: Tensor) -> int:
    return _overlap(boxes_a, boxes_b, out, aligned=True, over_union=False)


def boxes_iou_bev_gpu(boxes_a: Tensor, boxes_b: Tensor, out: Tensor) -> int:
    return _overlap(boxes_a, boxes_b, out, aligned=False, over_union=True)


def boxes_aligned_iou_bev_cpu(boxes_a: Tensor, boxes_b: Tensor, out: Tensor) -> int:
    return _overlap(boxes_a, boxes_b, out, aligned=True, over_union=True)


paired_boxes_overlap_bev_gpu = boxes_aligned_overlap_bev_gpu
boxes_iou_bev_cpu = boxes_iou_bev_gpu


def _suppress(boxes: Tensor, keep: Tensor, thresh: float, *, rotated: bool) -> int:
    check = Arguments()
    check.floats("boxes", boxes, "N 7")
    # `keep` is on the CPU, wherever the boxes are.
    Arguments(N=check["N"]).integers("keep", keep, "N")
    threshold = min(real("thresh", thresh, 0), 1)
    boxes = boxes.detach().float()
    if not rotated:
        boxes = torch.nn.functional.pad(boxes[:, :6], (0, 1))
    # The boxes come sorted, and equal scores keep their order.
    kept, _ = call(ops.nms, boxes, boxes.new_zeros(len(boxes)), None, threshold, True)
    return int((keep.copy_(kept) >= 0).sum())


def nms_gpu(boxes: Tensor, keep: Tensor, thresh: float) -> int:
    """Puts the kept rows first in `keep`, and returns their number."""
    return _suppress(boxes, keep, thresh, rotated=True)


def nms_normal_gpu(boxes: Tensor, keep: Tensor, thresh: float) -> int:
    """`nms_gpu` with the headings taken as zero."""
    return _suppress(boxes, keep, thresh, rotated=False)
