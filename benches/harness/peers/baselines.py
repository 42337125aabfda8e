"""Launches the kernels of `baselines.cu`, and measures what no kernel can beat."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from workloads import Array

from ..inputs import Case
from . import Call
from .gpu import cupy_call, fresh_cupy

COPY_BYTES = 1 << 30


@cache
def _kernel(name: str) -> Any:
    import cupy

    return cupy.RawKernel(Path(__file__).with_suffix(".cu").read_text(), name)


def _blocks(items: int, per_block: int) -> int:
    return -(-items // per_block)


def empty_launch(_: Case) -> Call:
    kernel = _kernel("nothing")
    return cupy_call(lambda: kernel((1,), (1,), ()), lambda _: np.empty(0))


def device_copy(_: Case) -> Call:
    """Reads `COPY_BYTES` and writes as many."""
    cupy = fresh_cupy()
    source, target = cupy.zeros(COPY_BYTES, cupy.uint8), cupy.empty(COPY_BYTES, cupy.uint8)
    return cupy_call(lambda: target.data.copy_from_device(source.data, COPY_BYTES), lambda _: np.empty(0))


def fps(case: Case) -> Call:
    cupy, kernel = fresh_cupy(), _kernel("fps")
    clouds, samples = cupy.asarray(case.clouds("points")), case.part(case.option("samples"))
    count, size, _ = clouds.shape

    def run() -> Any:
        gaps, picks = cupy.full((count, size), np.inf, np.float32), cupy.empty((count, samples), np.int32)
        kernel((count,), (512,), (clouds, np.int32(size), np.int32(samples), gaps, picks))
        return picks

    return cupy_call(run)


def ball(case: Case) -> Call:
    cupy, kernel = fresh_cupy(), _kernel("ball")
    clouds, centers = cupy.asarray(case.clouds("points")), cupy.asarray(case.centers())
    (count, size, _), groups = clouds.shape, centers.shape[1]
    radius, k = np.float32(case.option("radius")), case.option("k")

    def run() -> Any:
        members = cupy.full((count, groups, k), -1, np.int32)
        kernel((count,), (512,), (clouds, np.int32(size), centers, np.int32(groups), radius, np.int32(k), members))
        return members

    return cupy_call(run)


def iou(case: Case) -> Call:
    """The kernel knows only footprints. Heights are array operations, as in the code that this stands for."""
    cupy, kernel = fresh_cupy(), _kernel("overlaps")
    a, b, bev = cupy.asarray(case.rows("a")), cupy.asarray(case.rows("b")), case.option("bev")

    def run() -> Any:
        matrix = cupy.empty((len(a), len(b)), np.float32)
        grid = (_blocks(len(b), 16), _blocks(len(a), 16))
        kernel(grid, (16, 16), (a, np.int32(len(a)), b, np.int32(len(b)), np.int32(bev), matrix))
        if bev:
            return matrix
        top = cupy.minimum(a[:, 2:3] + a[:, 5:6] / 2, b[:, 2] + b[:, 5] / 2)
        bottom = cupy.maximum(a[:, 2:3] - a[:, 5:6] / 2, b[:, 2] - b[:, 5] / 2)
        shared = matrix * cupy.maximum(top - bottom, 0)
        return shared / (a[:, 3:4] * a[:, 4:5] * a[:, 5:6] + b[:, 3] * b[:, 4] * b[:, 5] - shared)

    return cupy_call(run)


def nms(case: Case) -> Call:
    cupy, kernel = fresh_cupy(), _kernel("suppression_mask")
    boxes, threshold = cupy.asarray(case.rows("boxes")), np.float32(case.option("threshold"))
    words = _blocks(len(boxes), 64)

    def run() -> Any:
        order = cupy.argsort(-boxes[:, 7])
        mask = cupy.empty((len(boxes), words), np.uint64)
        kernel((words, words), (64,), (boxes[order], np.int32(len(boxes)), threshold, mask))
        return order[cupy.asarray(_greedy(cupy.asnumpy(mask)))]

    return cupy_call(run)


def _greedy(mask: Array) -> Array:
    dropped = np.zeros(mask.shape[1], np.uint64)
    dropped_bytes, kept = dropped.view(np.uint8).data, []
    for row in range(len(mask)):
        if not dropped_bytes[row >> 3] >> (row & 7) & 1:
            kept.append(row)
            dropped |= mask[row]
    return np.array(kept)


def inbox(case: Case) -> Call:
    cupy, kernel = fresh_cupy(), _kernel("inbox")
    points, boxes = cupy.asarray(case.rows("points")), cupy.asarray(case.rows("boxes"))

    def run() -> Any:
        owners = cupy.empty(len(points), np.int32)
        arguments = (points, np.int32(len(points)), boxes, np.int32(len(boxes)), owners)
        kernel((_blocks(len(points), 256),), (256,), arguments)
        return owners

    return cupy_call(run)
