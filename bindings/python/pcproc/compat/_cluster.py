"""The geometric operators of `torch.ops.torch_cluster`, which PyG from 2.8 looks for in `torch.ops.pyg`.

Points have any dimension, a `ptr` holds each cloud's start and then the total, and results are int64 global rows.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from types import ModuleType

import torch
from torch import Tensor
from torch.nn.functional import normalize

from pcproc import _operators as ops
from pcproc._double import positions
from pcproc._torch import TORCH, call
from pcproc.compat._checks import Arguments, integer, real
from pcproc.compat._hook import refusal
from pcproc.compat._packed import Clouds, at_least_3d, edges, ranks, search


def clouds_of(check: Arguments, name: str, points: Tensor, ptr: Tensor | None) -> Clouds:
    points = points[:, None] if points.ndim == 1 else points
    check.floats(name, points, f"{name}_size D")
    if ptr is None:
        return Clouds(points, [0, len(points)])
    Arguments().integers("ptr", ptr, "B")
    return Clouds.from_offsets("ptr", points, ptr.tolist())


def pair_of(x: Tensor, y: Tensor, ptr_x: Tensor | None, ptr_y: Tensor | None) -> tuple[Clouds, Clouds]:
    """Both with as many clouds as the one that has more."""
    check = Arguments()
    pair = clouds_of(check, "x", x, ptr_x), clouds_of(check, "y", y, ptr_y)
    length = max(len(clouds.offsets) for clouds in pair)
    for clouds in pair:
        clouds.offsets.extend(clouds.offsets[-1:] * (length - len(clouds.offsets)))
    return pair


def fps(src: Tensor, ptr: Tensor, ratio: Tensor, random_start: bool) -> Tensor:
    clouds = clouds_of(Arguments(), "src", src.flatten(1) if src.ndim > 2 else src, ptr)
    ratio, sizes = ratio.detach().cpu().flatten(), torch.tensor(clouds.sizes)
    if len(ratio) not in (1, len(sizes)) or not ((ratio >= 0) & (ratio <= 1)).all():
        raise ValueError(f"`ratio` must be one number from 0 to 1, or one for each of the {len(sizes)} clouds")
    # The product is rounded in the ratio's type, as in the original: 0.3 of 50 points is 16 in float32.
    counts = (sizes.to(torch.promote_types(ratio.dtype, torch.float32)) * ratio).ceil().long().minimum(sizes.long())
    if not counts.any():
        return src.new_zeros(0, dtype=torch.int64)
    filled = sizes > 0
    firsts, sizes, counts = torch.tensor(clouds.offsets[:-1])[filled], sizes[filled], counts[filled]
    starts = firsts + torch.randint(1 << 62, sizes.shape) % sizes if random_start else firsts
    points = at_least_3d(clouds.points)
    if points.shape[1] > 3:
        return fps_by_steps(points, firsts, sizes, counts, starts)
    offsets = [*firsts.tolist(), len(points)]
    points = positions(TORCH, points, offsets)
    picks: Tensor = call(
        ops.fps, points, offsets, tuple(counts.tolist()), starts.tolist() if random_start else None, -1, False
    )
    return picks.maximum(firsts.repeat_interleave(counts).to(picks.device, non_blocking=True))


def fps_by_steps(points: Tensor, firsts: Tensor, sizes: Tensor, counts: Tensor, starts: Tensor) -> Tensor:
    """Samples all clouds side by side, each padded with its last row, which loses every tie. Bounds are on the CPU."""
    rows = (firsts[:, None] + torch.arange(int(sizes.max())).minimum(sizes[:, None] - 1)).to(points.device)
    padded, picks = points[rows], [starts.to(points.device)[:, None]]
    nearest = padded.new_full(rows.shape, math.inf).masked_fill_(~padded.isfinite().all(2), -1)
    for _ in range(int(counts.max()) - 1):
        nearest = nearest.fmin((padded - points[picks[-1]]).square_().sum(2))
        picks.append(rows.gather(1, nearest.argmax(1, keepdim=True)))
    return torch.cat(picks, 1)[(torch.arange(len(picks)) < counts[:, None]).to(points.device)]


def knn(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    k: int = 1,
    cosine: bool = False,
    num_workers: int = 1,
) -> Tensor:
    pair = pair_of(x, y, ptr_x, ptr_y)
    # Between unit vectors, the distance rises with the angle.
    clouds, queries = (Clouds(normalize(one.points.float()), one.offsets) if cosine else one for one in pair)
    return torch.stack(edges(clouds, queries, math.inf, integer("k", k), by_row=False)[:2])


def radius(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    r: float = 1.0,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    ignore_same_index: bool = False,
) -> Tensor:
    most = integer("max_num_neighbors", max_num_neighbors)
    found = edges(*pair_of(x, y, ptr_x, ptr_y), real("r", r, 0), most + ignore_same_index, by_row=True)
    pairs = torch.stack(found[:2])
    if ignore_same_index:
        pairs = pairs[:, pairs[0] != pairs[1]]
        pairs = pairs[:, ranks(pairs[0].contiguous()) < most]
    return pairs


def nearest(x: Tensor, y: Tensor, ptr_x: Tensor | None = None, ptr_y: Tensor | None = None) -> Tensor:
    queries, clouds = pair_of(x, y, ptr_x, ptr_y)
    for cloud, (asked, searched) in enumerate(zip(queries.sizes, clouds.sizes)):
        if bool(asked) != bool(searched):
            raise ValueError(f"cloud {cloud} has {asked} points in `x` and {searched} in `y`, and needs some in both")
    rows, _ = search(clouds, queries, 1)
    return rows.maximum(clouds.first_rows_for(queries))[:, 0].long()


def grid(pos: Tensor, size: Tensor, start: Tensor | None = None, end: Tensor | None = None) -> Tensor:
    pos = (pos[:, None] if pos.ndim == 1 else pos.flatten(1)).detach()
    check = Arguments()
    check.numbers("pos", pos, "N D")
    for name, vector in (("size", size), ("start", start), ("end", end)):
        if vector is not None:
            check.numbers(name, vector.flatten(), "D")
    if not len(pos):
        return pos.new_zeros(0, dtype=torch.int64)
    start = pos.amin(0) if start is None else start.flatten()
    end = pos.amax(0) if end is None else end.flatten()
    extent = (end - start).div(size.flatten(), rounding_mode="trunc")
    if not ((size.flatten() > 0) & extent.isfinite()).all():
        raise ValueError("`size` must be above 0, and the bounds of `pos` must be finite")
    counts = extent.long() + 1
    strides = torch.cat([counts.new_ones(1), counts[:-1].cumprod(0)])
    return ((pos - start).div(size.flatten(), rounding_mode="trunc").long() * strides).sum(1)


def pyg_fps(src: Tensor, ptr: Tensor, ratio: float = 0.5, random_start: bool = True) -> Tensor:
    return fps(src, ptr, torch.tensor(ratio, dtype=torch.float32), random_start)


PAIR = "Tensor x, Tensor y, Tensor? ptr_x=None, Tensor? ptr_y=None"
KNN = f"({PAIR}, int k=1, bool cosine=False, int num_workers=1) -> Tensor"
RADIUS = f"({PAIR}, float r=1.0, int max_num_neighbors=32, int num_workers=1, bool ignore_same_index=False) -> Tensor"
NEAREST = f"({PAIR}) -> Tensor"
GRID = "(Tensor pos, Tensor size, Tensor? start=None, Tensor? end=None) -> Tensor"

Operators = dict[str, tuple[str, Callable[..., object]]]
TORCH_CLUSTER: Operators = {
    "fps": ("(Tensor src, Tensor ptr, Tensor ratio, bool random_start) -> Tensor", fps),
    "knn": (KNN, knn),
    "radius": (RADIUS, radius),
    "nearest": (NEAREST, nearest),
    "grid": (GRID, grid),
    # PyG 1.7 looks this one up as it is imported.
    "random_walk": (
        "(Tensor rowptr, Tensor col, Tensor start, int walk_length, float p, float q) -> (Tensor, Tensor)",
        refusal("torch_cluster", "random_walk"),
    ),
}
PYG: Operators = {
    "fps": ("(Tensor src, Tensor ptr, float ratio=0.5, bool random_start=True) -> Tensor", pyg_fps),
    "knn": (KNN, knn),
    "radius": (RADIUS, radius),
    "nearest": (NEAREST, nearest),
    "grid_cluster": (GRID, grid),
}


@functools.cache
def register(namespace: str) -> torch.library.Library:
    """Serves a namespace's operators, also those that an original has defined. The cache keeps them alive."""
    library = torch.library.Library(namespace, "FRAGMENT" if torch.__version__ >= "2.1" else "DEF")
    for name, (schema, function) in (PYG if namespace == "pyg" else TORCH_CLUSTER).items():
        if not hasattr(getattr(torch.ops, namespace), name):
            library.define(name + schema)
        for device in ("CPU", "CUDA"):
            library.impl(name, function, device)
    return library


def serve_pyg(flags: ModuleType) -> None:
    """Registers the operators under PyG's names, and turns them on in `torch_geometric.typing`."""
    register("pyg")
    for name in PYG:
        setattr(flags, f"WITH_{name.upper()}", True)
