"""Measures what a call from Python adds to its kernels. Needs PyTorch, pcproc and a GPU.

The kernels' time is that of many calls in one CUDA graph, where neither Python nor a launch is between them. A call's
time runs to the end of the wait for it, so even PyTorch's own `x + 1` adds some microseconds. "In a row" is a call's
time among many with one wait, as in a training step.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import pcproc
from harness.measure import repeat
from workloads import MAKERS

TARGET_MICROSECONDS = 25
CALLS = 50
SECONDS = 0.15


def calls() -> dict[str, Callable[[], object]]:
    """A small training batch, on which the kernels hide nothing."""
    xyz = torch.from_numpy(np.stack([MAKERS["shape"](1024, seed) for seed in range(32)])).cuda()
    boxes = torch.from_numpy(MAKERS["boxes"](512, 0)[:, :7].copy()).cuda()
    centers = pcproc.gather(xyz, pcproc.fps(xyz, 128))
    groups = pcproc.knn(xyz, 16, queries=centers).indices
    features, learned = xyz.repeat(1, 1, 8), xyz.repeat(1, 1, 8).requires_grad_()
    coarse = features[:, :128].contiguous()
    return {
        "x + 1": lambda: xyz + 1,
        "fps": lambda: pcproc.fps(xyz, 128),
        "knn": lambda: pcproc.knn(xyz, 16, queries=centers),
        "ball_query": lambda: pcproc.ball_query(xyz, centers, 0.2, 16, order="row", pad="first"),
        "gather": lambda: pcproc.gather(features, groups),
        "gather, with autograd": lambda: pcproc.gather(learned, groups),
        "interpolate": lambda: pcproc.interpolate(centers, coarse, xyz),
        "chamfer": lambda: pcproc.chamfer(xyz, centers),
        "box_iou": lambda: pcproc.box_iou(boxes, boxes),
        "points_in_boxes": partial(pcproc.points_in_boxes, xyz[0], boxes),
    }


def microseconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    def run() -> float:
        start = time.perf_counter()
        call()
        wait()
        return (time.perf_counter() - start) * 1e3

    return repeat(run, SECONDS).median * 1e3


def many(call: Callable[[], object]) -> None:
    for _ in range(CALLS):
        call()


def main() -> None:
    wait = torch.cuda.current_stream().synchronize
    print(f"{'microseconds':24}{'kernels':>9}{'call':>9}{'added':>9}{'in a row':>10}{'added':>9}")
    for name, call in calls().items():
        alone, in_a_row = microseconds(call, wait), microseconds(partial(many, call), wait) / CALLS
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            many(call)
        kernels = microseconds(graph.replay, wait) / CALLS
        missed = [way for way, own in [("alone", alone), ("in a row", in_a_row)] if own - kernels > TARGET_MICROSECONDS]
        verdict = f"missed {' and '.join(missed)}" if missed else "met"
        times = f"{kernels:9.1f}{alone:9.1f}{alone - kernels:9.1f}{in_a_row:10.1f}{in_a_row - kernels:9.1f}"
        print(f"{name:24}{times}  {TARGET_MICROSECONDS} {verdict}", flush=True)


if __name__ == "__main__":
    main()
