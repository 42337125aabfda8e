"""Checks that the speed is general: over threads, sizes, orders of rows, real scans and devices."""

import math
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .catalog import CONTESTS, HALL
from .display import Row
from .inputs import Input, Workload, prepare
from .measure import Failure, Measurement, Timing, output_of
from .ours import Pcproc

# Each about 1.4 times the last, so that every hand-over from one path to another lies close to one.
SIZES = [round(1024 * 2 ** (step / 2)) for step in range(23)]
NOISE = 1.15
HOST_ONLY = ("info", "convert", "transform", "merge", "split", "stack", "unstack")


@dataclass(frozen=True)
class Scaling:
    pcproc: Pcproc
    devices: list[str]
    wanted: Callable[[str], bool]
    largest: int
    scans: Path | None

    def threads(self) -> Iterator[Row]:
        """The room workloads on one thread and on all: at least half of a perfect speedup."""
        most = self.pcproc.threads
        for workload in self._prepared([contest.workload for contest in CONTESTS if "-room" in contest.workload.name]):
            one, many = (self._measure(workload, "cpu", threads).timing.median for threads in (1, most))
            row = {"workload": workload.name, "1 thread": one, f"{most} threads": many, "speedup": one / many}
            yield _judged(row, {f"less than {most / 2:g} times as fast": one / many < most / 2})

    def sizes(self) -> Iterator[Row]:
        """Each operator over many sizes and kinds of cloud: no size is slower than a larger one."""
        series: dict[str, dict[int, Workload]] = {}
        for size in (size for size in SIZES if size <= self.largest):
            room, sweep = Input("room", size), Input("lidar", size)
            kinds = {"uniform": Input("uniform", size), "room": room, "sorted": replace(room, change="sorted")}
            kinds |= {"lidar": sweep, "shuffled": replace(sweep, shuffled=True)}
            workloads = [workload for kind, cloud in kinds.items() for workload in _operators(kind, cloud)]
            for workload in workloads + _box_operators(size // 8):
                series.setdefault(workload.name, {})[size] = replace(workload, name=f"{workload.name}-{size}")
        self._prepared([workload for by_size in series.values() for workload in by_size.values()])
        for by_size in series.values():
            yield from self._operator_rows([one for one in by_size.values() if self.wanted(one.name)], rising=True)

    def scans_folder(self) -> Iterator[Row]:
        """Each operator on every cloud in the folder given by --scans, beside a room of as many points."""
        for path in sorted(self.scans.rglob("*.*")) if self.scans else []:
            if cloud := self._import(path):
                both = _operators(path.stem, cloud) + _operators(f"room-{cloud.size}", Input("room", cloud.size))
                yield from self._operator_rows(self._prepared(both), rising=False)

    def tenfold(self) -> Iterator[Row]:
        """Each command at ten times the size: at most 15 times the time and 12 times the memory."""
        small, large = (self._prepared(_commands(size)) for size in (self.largest // 10, self.largest))
        return self._growth(small, large, most_time=15, most_memory=12)

    def files(self) -> Iterator[Row]:
        """A folder of ten times the files: at most 11 times the time, and about the same memory."""

        def job(files: int) -> list[Workload]:
            inputs = {"cloud": Input("shape", 8192, clouds=files, form="ply-folder")}
            return [Workload(f"files-{files}", "sample", inputs, command="sample {cloud} -n 1024 -o {output}")]

        return self._growth(self._prepared(job(1000)), self._prepared(job(10_000)), most_time=11, most_memory=1.25)

    def copies(self) -> Iterator[Row]:
        """A scan with a tenth of its points at the origin, against a sphere: no slower than the scan without them."""

        # The plain scan is the yardstick, since its own search of a sphere grows faster than its size.
        def searches(kind: str, scan: Input) -> list[Workload]:
            sphere = Input("sphere", scan.size)
            return [
                Workload(f"chamfer-{kind}-{scan.size}", "chamfer", {"a": scan, "b": sphere}),
                Workload(f"knn-{kind}-{scan.size}", "neighbors", {"points": sphere, "centers": scan}, {"k": 16}),
            ]

        scans = [Input("lidar", size) for size in (100_000, 1_000_000) if size <= self.largest]
        pairs = [
            pair
            for scan in scans
            for pair in zip(searches("copies", replace(scan, change="dropouts")), searches("plain", scan), strict=True)
            if self.wanted(pair[0].name)
        ]
        prepare([workload for pair in pairs for workload in pair], self.pcproc.inputs)
        for device in self.devices:
            for pair in pairs:
                ms, plain = (self._measure(workload, device).timing.median for workload in pair)
                row = {"workload": pair[0].name, "device": device, "ms": ms, "without copies": plain}
                yield _judged(row, {"slower than without copies": ms > plain * NOISE})

    def huge(self) -> Iterator[Row]:
        """100 million points, in ten halls side by side, to a million: at most 64 bytes a point."""
        cloud = replace(HALL, change="tiled", by=10, form="ply")
        job = Workload("sample-100M", "sample", {"cloud": cloud}, command="sample {cloud} -n 1000000 -o {output}/o.ply")
        prepare([job], self.pcproc.inputs)
        digests = set()
        for device in self.devices:
            measured = self._measure(job, device)
            digests.add(self.pcproc.digest(job))
            each = _peak(measured) * 1e6 / (cloud.size * cloud.by)
            row = {"workload": job.name, "device": device, "ms": measured.timing.median, "bytes a point": each}
            yield _judged(row, {"over 64 bytes a point": each > 64, "the devices' bytes differ": len(digests) > 1})

    def auto(self) -> Iterator[Row]:
        """Whole commands under `--device auto`: within 20% or 30 ms of the better device."""
        sizes = [size for size in (2048, 120_000, 1_000_000, 3_000_000, 10_000_000) if size <= self.largest]
        jobs = [job for size in sizes for job in _commands(size) if job.operator not in HOST_ONLY]
        for job in self._prepared(jobs):
            times = {device: self._measure(job, device).timing.median for device in [*self.devices, "auto"]}
            best = min(times[device] for device in self.devices)
            yield _judged({"workload": job.name, **times}, {"auto is slow": times["auto"] > max(best * 1.2, best + 30)})

    def _measure(self, workload: Workload, device: str, threads: int | None = None) -> Measurement:
        """A failure costs only its own row, whose figures are then not numbers."""
        try:
            return self.pcproc.measure(workload, device, threads)
        except Failure as failure:
            print(f"{workload.name} on {device}: {failure}", file=sys.stderr)
            return Measurement(Timing(math.nan, math.nan, math.nan, 0), None)

    def _growth(
        self, small: list[Workload], large: list[Workload], most_time: float, most_memory: float
    ) -> Iterator[Row]:
        for device in self.devices:
            for pair in zip(small, large, strict=True):
                before, after = (self._measure(workload, device) for workload in pair)
                time, memory = after.timing.median / before.timing.median, _peak(after) / _peak(before)
                row = {"workload": pair[1].name, "device": device, "ms": after.timing.median, "times": time}
                row |= {"MB": _peak(after), "MB times": memory}
                faults = {f"over {most_time} times the time": time > most_time}
                yield _judged(row, faults | {f"over {most_memory} times the memory": memory > most_memory})

    def _prepared(self, workloads: list[Workload]) -> list[Workload]:
        chosen = [workload for workload in workloads if self.wanted(workload.name)]
        prepare(chosen, self.pcproc.inputs)
        return chosen

    def _operator_rows(self, workloads: list[Workload], rising: bool) -> Iterator[Row]:
        if not workloads:
            return
        rows: dict[str, Row] = {workload.name: {"workload": workload.name, "problems": []} for workload in workloads}
        digests: dict[str, str] = {}
        for device in self.devices:
            measured = self.pcproc.measure_operators(workloads, device)
            quickest_larger = math.inf
            for workload in reversed(workloads):
                row = rows[workload.name]
                if workload.name not in measured:
                    row["problems"].append(f"failed on {device}")
                    continue
                timing, digest = measured[workload.name].timing, self.pcproc.digest(workload)
                self.pcproc.answer(workload).unlink()
                row[device] = timing.median
                if digests.setdefault(workload.name, digest) != digest:
                    row["problems"].append("the devices' bytes differ")
                if rising and timing.low > quickest_larger * NOISE:
                    row["problems"].append(f"slower on {device} than a larger size")
                quickest_larger = min(quickest_larger, timing.median)
        yield from rows.values()

    def _import(self, path: Path) -> Input | None:
        """Puts a scan's finite points among the cached inputs, around their median."""
        converted = self.pcproc.scratch / "scan" / "scan.npy"
        shutil.rmtree(converted.parent, ignore_errors=True)
        try:
            output_of([self.pcproc.command, "convert", str(path), "-o", str(converted)])
        except Failure as failure:
            print(f"skipped: {failure}", file=sys.stderr)
            return None
        points = np.load(converted)[:, :3]
        points = points[np.isfinite(points).all(axis=1)]
        if len(points) < SIZES[0]:
            return None
        cloud = Input(f"scan-{path.name}", len(points))
        self.pcproc.inputs.mkdir(parents=True, exist_ok=True)
        (points - np.median(points, axis=0)).astype("<f4").tofile(self.pcproc.inputs / cloud.name)
        return cloud


CHECKS: dict[str, Callable[[Scaling], Iterator[Row]]] = {
    "threads": Scaling.threads,
    "sizes": Scaling.sizes,
    "scans": Scaling.scans_folder,
    "tenfold": Scaling.tenfold,
    "files": Scaling.files,
    "copies": Scaling.copies,
    "huge": Scaling.huge,
    "auto": Scaling.auto,
}


def _judged(row: Row, faults: dict[str, bool]) -> Row:
    faults["failed"] = any(isinstance(value, float) and math.isnan(value) for value in row.values())
    return row | {"problems": [fault for fault, found in faults.items() if found]}


def _peak(measurement: Measurement) -> float:
    return measurement.peak_mb or math.nan


def _operators(kind: str, cloud: Input) -> list[Workload]:
    points = {"points": cloud}
    return [
        Workload(f"fps-{kind}", "fps", points, {"samples": cloud.size // 8}),
        Workload(f"knn-{kind}", "knn-all", points, {"k": 16}),
        Workload(f"chamfer-{kind}", "chamfer", {"a": cloud, "b": replace(cloud, change="noisy")}),
        Workload(f"voxel-{kind}", "voxel", points, {"size": 0.04}),
    ]


def _box_operators(count: int) -> list[Workload]:
    boxes = Input("boxes", count)
    return [
        Workload("nms-boxes", "nms", {"boxes": boxes}, {"threshold": 0.7}),
        Workload("iou-boxes", "iou", {"a": boxes, "b": Input("boxes", 64, seed=1)}, {"bev": False}),
        Workload("inbox-lidar", "inbox", {"points": Input("lidar", count * 8), "boxes": Input("boxes", 200)}),
    ]


def _commands(size: int) -> list[Workload]:
    """Every command that reads data, on a room of `size` points or on a tenth as many boxes."""
    cloud = Input("room", size, form="ply")
    inputs = {
        "cloud": cloud,
        "noisy": replace(cloud, change="noisy"),
        "part": replace(cloud, change="first", by=size // 10),
        "boxes": Input("boxes", size // 10, form="npy"),
        "few": Input("boxes", 200, form="npy"),
        "mesh": Input("torus", size // 2, form="mesh.ply"),
        "folder": Input("shape", 2048, clouds=size // 2048, form="ply-folder"),
        "stack": Input("shape", 2048, clouds=size // 2048, form="stack.npy"),
    }
    commands = [
        "info {cloud}",
        "convert {cloud} -o {output}/o.pcd",
        "sample {cloud} --ratio 0.1 -o {output}/o.ply",
        "voxel {cloud} --size 0.04 -o {output}/o.ply",
        "group {cloud} -k 16 --centers {part} -o {output}/o.npz",
        "interpolate {part} --onto {cloud} -o {output}/o.ply",
        "compare {noisy} {cloud}",
        "iou {boxes} {boxes} --best -o {output}/o.npy",
        "nms {boxes} --bev -o {output}/o.npy",
        "crop {cloud} --boxes {few} -o {output}/o.ply",
        "render {cloud} -o {output}/o.png",
        "project {cloud} --size 1280x384 --intrinsics 40,40,0,0 --visibility -o {output}/o.png",
        "transform {cloud} --rotate 10,20,30 --normalize sphere -o {output}/o.ply",
        "filter {cloud} --where z<2.5 --isolated 0.1,3 --outliers 20,2 -o {output}/o.ply",
        "normals {cloud} -o {output}/o.ply",
        "split {cloud} --block 1 --stride 0.5 -o {output}",
        "merge {folder} --source -o {output}/o.ply",
        "stack {folder} -o {output}/o.npz",
        "unstack {stack} -o {output}",
    ]
    named = {command.split()[0]: command for command in commands} | {
        "surface": f"sample {{mesh}} --surface -n {size // 40} -o {{output}}/o.ply",
        "objects": "crop {cloud} --boxes {few} --split --local -o {output}/o.ply",
    }
    jobs = []
    for name, command in named.items():
        used = {role: made for role, made in inputs.items() if f"{{{role}}}" in command}
        jobs.append(Workload(f"{name}-{size}", command.split()[0], used, command=command))
    return jobs
