"""Workloads, and the cached files that they read."""

import json
import math
import shutil
import struct
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from workloads import MAKERS, Array, ply_header, save, torus_faces

Change = Literal["", "first", "farthest", "noisy", "dropouts", "sorted", "tiled", "guess", "truth"]
Form = Literal["f32", "npy", "ply", "ascii.ply", "compressed.pcd", "mesh.ply", "stack.npy", "bin-folder", "ply-folder"]
# The largest cloud of a ragged batch is this many times the smallest.
RAGGED_SPREAD = 16
MOST_TASKS_PER_INPUT = 64


@dataclass(frozen=True)
class Input:
    """`clouds` outputs of a generator, from `seed` on, each changed by `change` with the amount `by`.

    Ragged clouds have `size` rows on average, and at least a ninth of that.
    """

    maker: str
    size: int
    seed: int = 0
    clouds: int = 1
    change: Change = ""
    by: int = 0
    form: Form = "f32"
    shuffled: bool = False
    ragged: bool = False

    @property
    def name(self) -> str:
        change = f"-{self.change}{self.by or ''}" if self.change else ""
        kind = "-shuffled" * self.shuffled + "-ragged" * self.ragged
        return f"{self.maker}-{self.size}x{self.clouds}-seed{self.seed}{kind}{change}.{self.form}"

    @property
    def columns(self) -> int:
        return 8 if self.maker == "boxes" else 3

    @property
    def offsets(self) -> list[int]:
        """The row at which each cloud begins, and at which the last one ends."""
        if self.change in ("first", "farthest", "guess", "truth"):
            return [cloud * self.by for cloud in range(self.clouds + 1)]
        weights = np.random.default_rng(0).permutation(
            np.geomspace(1, RAGGED_SPREAD if self.ragged else 1, self.clouds)
        )
        total = self.size * self.clouds * (self.by if self.change == "tiled" else 1)
        return [0, *(round(end) for end in weights.cumsum() / weights.sum() * total)]

    @property
    def is_folder(self) -> bool:
        return self.form.endswith("-folder")

    @property
    def plain(self) -> "Input":
        """What this input is derived from."""
        return self if self.is_folder else replace(self, change="", by=0, form="f32")

    def load(self, folder: Path) -> Array:
        """The rows of every cloud in the raw form, end to end."""
        return np.fromfile(folder / self.name, "<f4").reshape(-1, self.columns)


@dataclass(frozen=True)
class Workload:
    """A call of one operator, or a whole command whose `{input}` and `{output}` words stand for paths."""

    name: str
    operator: str
    inputs: dict[str, Input]
    options: dict[str, Any] = field(default_factory=dict)
    command: str = ""


@dataclass(frozen=True)
class Case:
    """A workload as a peer sees it. A slow peer is asked for only the first `share` of the result."""

    workload: Workload
    folder: Path
    share: float = 1.0

    def path(self, name: str) -> Path:
        return self.folder / self.workload.inputs[name].name

    def clouds(self, name: str) -> Array:
        """Clouds of one size, as (clouds, rows, columns)."""
        made = self.workload.inputs[name]
        if made.ragged and made.change not in ("first", "farthest"):
            raise ValueError("takes only clouds of one size")
        return self.rows(name).reshape(made.clouds, -1, made.columns)

    def rows(self, name: str) -> Array:
        return self.workload.inputs[name].load(self.folder)

    def offsets(self, name: str) -> Array:
        return np.array(self.workload.inputs[name].offsets, np.int32)

    def each(self, name: str) -> list[Array]:
        return np.split(self.rows(name), self.offsets(name)[1:-1])

    def centers(self) -> Array:
        centers = self.clouds("centers" if "centers" in self.workload.inputs else "points")
        return np.ascontiguousarray(centers[:, : self.part(centers.shape[1])])

    def option(self, name: str) -> Any:
        return self.workload.options.get(name)

    def part(self, count: int) -> int:
        return math.ceil(count * self.share)

    def words(self, command: str, output: Path) -> list[str]:
        paths = {name: self.path(name) for name in self.workload.inputs}
        return [word.format(output=output, **paths) for word in command.split()]


def prepare(workloads: Iterable[Workload], folder: Path) -> None:
    """Makes the missing inputs on every core, and describes each workload for the `operators` binary."""
    folder.mkdir(parents=True, exist_ok=True)
    inputs: set[Input] = set()
    for workload in workloads:
        inputs.update(workload.inputs.values())
        files = {role: {"file": made.name, "offsets": made.offsets} for role, made in workload.inputs.items()}
        description = {"operator": workload.operator, "inputs": files, "options": workload.options}
        (folder / f"{workload.name}.json").write_text(json.dumps(description))
    inputs = {made for made in inputs if not (folder / made.name).exists()}
    with ProcessPoolExecutor() as pool:
        for stage in ({made.plain for made in inputs}, inputs):
            missing = sorted((made for made in stage if not (folder / made.name).exists()), key=lambda made: -made.size)
            for made, tasks in [(made, _start(pool, made, folder)) for made in missing]:
                _finish(made, tasks, folder)


def spatial_order(points: Array) -> Array:
    """An order in which neighbors in space are mostly neighbors in memory: along a Morton curve."""
    cells = ((points - points.min(axis=0)) / np.ptp(points, axis=0).max() * 1023).astype(np.uint32)
    keys = np.zeros(len(points), np.uint32)
    for bit in range(10):
        for axis in range(3):
            keys |= (cells[:, axis] >> bit & 1) << (3 * bit + axis)
    return np.argsort(keys, kind="stable")


def _unfinished(made: Input, folder: Path) -> Path:
    return folder / f"unfinished.{made.name}"


def _start(pool: ProcessPoolExecutor, made: Input, folder: Path) -> list[Future[None]]:
    path = _unfinished(made, folder)
    if made.is_folder:
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
    elif made.form == "f32":
        path.write_bytes(b"")
    else:
        return [pool.submit(_write_file, made, folder, path)]
    step = math.ceil(made.clouds / MOST_TASKS_PER_INPUT)
    shares = (range(made.clouds)[start : start + step] for start in range(0, made.clouds, step))
    return [pool.submit(_write_clouds, made, clouds, folder, path) for clouds in shares]


def _finish(made: Input, tasks: list[Future[None]], folder: Path) -> None:
    try:
        for task in tasks:
            task.result()
        _unfinished(made, folder).rename(folder / made.name)
    except (ImportError, OSError) as error:
        print(f"warning: cannot make {made.name}: {error}", file=sys.stderr)


def _clouds(made: Input, clouds: range, folder: Path) -> Iterator[Array]:
    offsets = made.plain.offsets
    for cloud in clouds:
        start, size = offsets[cloud], offsets[cloud + 1] - offsets[cloud]
        if made == made.plain:
            rows = MAKERS[made.maker](size, made.seed + cloud)
            yield np.random.default_rng(made.seed + cloud).permutation(rows) if made.shuffled else rows
        else:
            rows = np.fromfile(folder / made.plain.name, "<f4", size * made.columns, offset=start * made.columns * 4)
            yield _changed(rows.reshape(size, -1), made.change, made.by)


def _write_clouds(made: Input, clouds: range, folder: Path, path: Path) -> None:
    """Some of the clouds, each to a file of its own or to its place in the raw form."""
    if made.is_folder:
        for cloud, rows in zip(clouds, _clouds(made, clouds, folder), strict=True):
            save(str(path / f"{made.seed + cloud:05}.{made.form.removesuffix('-folder')}"), rows)
        return
    with path.open("r+b") as file:
        file.seek(made.offsets[clouds.start] * made.columns * 4)
        for rows in _clouds(made, clouds, folder):
            rows.tofile(file)


def _write_file(made: Input, folder: Path, path: Path) -> None:
    rows = np.concatenate(list(_clouds(made, range(made.clouds), folder)))
    match made.form:
        case "ascii.ply":
            np.savetxt(path, rows, "%.6f", header=ply_header(len(rows), "ascii").decode().strip(), comments="")
        case "compressed.pcd":
            path.write_bytes(_compressed_pcd(rows))
        case "mesh.ply":
            corners = torus_faces(len(rows))
            faces = np.empty(len(corners), "u1,(3,)<i4")
            faces["f0"], faces["f1"] = 3, corners
            path.write_bytes(ply_header(len(rows), faces=len(faces)) + rows.tobytes() + faces.tobytes())
        case "stack.npy":
            save(str(path), rows.reshape(made.clouds, -1, made.columns))
        case _:
            save(str(path), rows)


def _compressed_pcd(rows: Array) -> bytes:
    """As PCL writes it. pypcd4 would write `binary` instead, since noisy coordinates do not shrink."""
    import lzf

    columns = rows.T.tobytes()
    packed: bytes = lzf.compress(columns, 2 * len(columns))
    header = "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
    header += f"WIDTH {len(rows)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(rows)}\nDATA binary_compressed\n"
    return header.encode() + struct.pack("<II", len(packed), len(columns)) + packed


def _changed(rows: Array, change: Change, by: int) -> Array:
    match change:
        case "first":
            return rows[:by]
        case "farthest":
            return _farthest(rows, by)
        case "guess":
            return (0.5 * rows[:by] + np.random.default_rng(0).normal(0, 0.005, (by, 3))).astype(np.float32)
        case "truth":
            return 0.5 * rows[-by:]
        case "noisy":
            return (rows + np.random.default_rng(1).normal(0, 0.01, rows.shape)).astype(np.float32)
        case "dropouts":
            # Many sensors write a beam with no return as the origin.
            return np.where(np.arange(len(rows))[:, None] % 10 == 0, np.float32(0), rows)
        case "sorted":
            return rows[spatial_order(rows)]
        case "tiled":
            step = np.array([np.ptp(rows[:, 0]), 0, 0], np.float32)
            return np.concatenate([rows + step * tile for tile in range(by)])
        case "":
            return rows


def _farthest(points: Array, count: int) -> Array:
    """Farthest point sampling from row 0. Sorted along x, the points that a pick can affect are one slice."""
    order = np.argsort(points[:, 0], kind="stable")
    x, y, z = np.ascontiguousarray(points[order].T)
    min_squared = np.full(len(points), np.inf, np.float32)
    picks = [int(order.argmin())]
    while len(picks) < count:
        pick = picks[-1]
        reach = np.sqrt(min_squared[pick]) * np.float32(1.01)
        near = slice(x.searchsorted(x[pick] - reach), x.searchsorted(x[pick] + reach, "right"))
        distances = (x[near] - x[pick]) ** 2 + (y[near] - y[pick]) ** 2 + (z[near] - z[pick]) ** 2
        np.minimum(min_squared[near], distances, out=min_squared[near])
        picks.append(int(min_squared.argmax()))
    return points[order[picks]]
