"""Operators on boxes, whose rows are x, y, z, dx, dy, dz and heading: the center, full sizes, and radians about z."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _checks as check
from . import _operators as ops
from ._backend import ArrayT

_BOX = 7


def box_iou(a: ArrayT, b: ArrayT, *, bev: bool = False, aligned: bool = False, device: str | None = None) -> ArrayT:
    """The intersection over union of rotated boxes. One with a negative size or a non-finite number overlaps nothing.

    Args:
        a: (N, 7) or (B, N, 7): x, y, z, dx, dy, dz and heading, as in OpenPCDet.
        b: (M, 7) or (B, M, 7).
        bev: Compare footprints, and ignore heights.
        aligned: Compare row with row, and not all pairs.

    Returns:
        float32 (..., N, M), or (..., N) if `aligned`.
    """
    backend = check.backend_of("a", a, device)
    first, second = check.rows(backend, "a", a, a, _BOX), check.rows(backend, "b", b, a, _BOX)
    check.same_batch("b", second, "a", first)
    if aligned and first.shape != second.shape:
        raise ValueError(f"b must have a's shape {tuple(first.shape)} to be aligned with it, not {tuple(second.shape)}")
    first, second = check.same_precision(backend, first, second)
    return backend.call(ops.box_overlap, first, second, bool(bev), bool(aligned), True)


def nms(
    boxes: ArrayT, scores: ArrayT, threshold: float, *, bev: bool = False, labels: Any = None, device: str | None = None
) -> ArrayT:
    """Greedy non-maximum suppression. It waits for the GPU once, to learn how many boxes are kept.

    Args:
        boxes: (N, 7), as for `box_iou`.
        scores: (N,). A box whose score is NaN is left out.
        threshold: A box is dropped if its IoU with a better, kept one is above this.
        bev: Compare footprints, and ignore heights.
        labels: (N,) integers, or with NumPy also names. A box then drops only boxes of its own label.

    Returns:
        The indices of the kept boxes, best first.
    """
    backend = check.backend_of("boxes", boxes, device)
    rows = check.rows(backend, "boxes", boxes, boxes, _BOX)
    if rows.ndim != 2:
        raise ValueError(f"boxes must have the shape (N, 7), not {tuple(rows.shape)}; for a batch, label them by frame")
    values = check.floats(backend, "scores", scores, boxes)
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "US":
        labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
    labels = None if labels is None else check.indices(backend, "labels", labels, boxes)
    for name, array in ("scores", values), ("labels", labels):
        if array is not None and array.shape != rows.shape[:1]:
            raise ValueError(
                f"{name} must have the shape ({rows.shape[0]},), one for each box, not {tuple(array.shape)}"
            )
    kept, count = backend.call(ops.nms, rows, values, labels, check.real("threshold", threshold), bool(bev))
    return kept[: count.item()]


def points_in_boxes(
    points: ArrayT,
    boxes: ArrayT,
    *,
    margin: float = 0.0,
    offsets: Any = None,
    box_offsets: Any = None,
    device: str | None = None,
) -> ArrayT:
    """The lowest box that holds each point, faces included.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        boxes: (M, 7), (B, M, 7), or (M, 7) with `box_offsets`; as for `box_iou`.
        margin: Moves each face outward by this much.

    Returns:
        Indices (N,) or (B, N) of boxes, with -1 for a point in none.
    """
    backend = check.backend_of("points", points, device)
    rows, shapes = check.rows(backend, "points", points, points), check.rows(backend, "boxes", boxes, points, _BOX)
    check.same_batch("boxes", shapes, "points", rows)
    both = check.paired_offsets(backend, rows, offsets, "box_offsets", shapes, box_offsets)
    return backend.call(ops.points_in_boxes, rows, shapes, *both, check.real("margin", margin), False)
