"""IoU, NMS and points in boxes."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend


def box_overlap(backend: Backend, a: Array, b: Array, bev: bool, aligned: bool, over_union: bool) -> Array:
    """The IoU or, without `over_union`, the shared volume or area. `a` and `b` have one type."""
    sizes = None if aligned else (a.shape[0] if a.ndim == 3 else 1, a.shape[-2], b.shape[-2])
    values = backend.empty(a, a.shape[:-1] if aligned else (*a.shape[:-1], b.shape[-2]), backend.float32)
    backend.run(native.box_overlap, (a, b), (values,), sizes, bev, over_union)
    return values


def nms(
    backend: Backend, boxes: Array, scores: Array, labels: Array | None, threshold: float, bev: bool
) -> tuple[Array, Array]:
    """The kept indices, padded with -1, and their number."""
    results = backend.empty(boxes, boxes.shape[:1], backend.int64), backend.empty(boxes, (1,), backend.int32)
    backend.run(native.nms, (boxes, scores, labels), results, threshold, bev)
    return results


def points_in_boxes(
    backend: Backend,
    points: Array,
    boxes: Array,
    offsets: Array | None,
    box_offsets: Array | None,
    margin: float,
    narrow: bool,
) -> Array:
    owners = backend.empty(points, points.shape[:-1], backend.int32 if narrow else backend.int64)
    layouts = backend.layout(points, offsets), backend.layout(boxes, box_offsets, "box_offsets")
    backend.run(native.points_in_boxes, (points, boxes), (owners,), layouts, margin)
    return owners
