"""Runs pcproc through its Python package: on NumPy arrays for the CPU, and on tensors for a GPU."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .inputs import Case, Workload
from .measure import Measurement
from .ours import Pcproc
from .peers import Call, Peer
from .peers.gpu import fresh_torch, torch_call
from .worker import Worker

OPERATORS = ("fps", "neighbors", "knn-all", "chamfer")


@dataclass(frozen=True)
class Package(Pcproc):
    worker: Worker

    def measure(self, workload: Workload, device: str, threads: int | None = None) -> Measurement:
        if device == "cpu":
            # The peak memory is the process's.
            self.worker.stop()
        saved = self.scratch / "package.npy"
        caller = Peer("pcproc", "pcproc", partial(_call, device=device))
        measured = self.worker.measure(caller, Case(workload, self.inputs), saved)
        np.load(saved).tofile(self.answer(workload))
        return measured

    def measure_operators(
        self, workloads: list[Workload], device: str, threads: int | None = None
    ) -> dict[str, Measurement]:
        return {}


def _call(case: Case, device: str) -> Call:
    import pcproc

    move: Callable[[Any], Any] = np.asarray if device == "cpu" else partial(fresh_torch().as_tensor, device=device)
    arrays = {name: move(case.clouds(name)) for name in case.workload.inputs}
    points, centers, k = arrays.get("points"), arrays.get("centers"), case.option("k")

    def host(array: Any) -> Any:
        return array if device == "cpu" else array.cpu().numpy()

    def answer(result: Any) -> Any:
        if case.workload.operator == "chamfer":
            return np.stack([host(pcproc.chamfer(arrays["a"], arrays["b"], norm=1)), host(result)], 1).astype("<f8")
        return host(result).astype("<i4")

    def run() -> Any:
        if points is None:
            return pcproc.chamfer(arrays["a"], arrays["b"])
        if case.workload.operator == "fps":
            return pcproc.fps(points, case.option("samples"))
        if case.option("radius"):
            return pcproc.ball_query(points, centers, case.option("radius"), k, order=case.option("order")).indices
        return pcproc.knn(points, k, queries=centers).indices

    return Call(run, answer) if device == "cpu" else torch_call(run, answer)
