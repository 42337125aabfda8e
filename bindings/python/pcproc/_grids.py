"""Voxel-grid downsampling and depth images."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _checks as check
from . import _operators as ops
from ._backend import Array, ArrayT, Backend

_IDENTITY = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0)


class _Voxels(NamedTuple):
    points: Any
    inverse: Any
    counts: Any


class Voxels(_Voxels):
    """What `voxelize` gives. It unpacks into its first three attributes.

    Attributes:
        points: (V, 3) centroids, ordered by z, y and x. A batch has (B, V, 3), padded with NaN.
        inverse: (N,) or (B, N) int64: each input point's voxel, or -1 if it is not finite.
        counts: (V,) or (B, V) int32: each voxel's number of points, padded with 0.
        offsets: For packed input, the list of offsets that divides the voxels into clouds.
    """

    offsets: list[int] | None = None


def voxelize(
    points: ArrayT, size: float, *, origin: Any = None, offsets: Any = None, device: str | None = None
) -> Voxels:
    """The centroid of each occupied cell `floor((p - origin) / size)`. It waits for the GPU once, to count them.

    Args:
        points: (N, 3), (B, N, 3), or (N, 3) with `offsets`.
        size: A cell's side.
        origin: Three numbers, zero by default; or "min" for each cloud's low corner.
    """
    backend = check.backend_of("points", points, device)
    rows = check.rows(backend, "points", points, points)
    offsets = check.offsets(backend, "offsets", offsets, rows)
    corner: tuple[float, ...] = ()
    if not (isinstance(origin, str) and origin == "min"):
        corner = check.vector("origin", (0, 0, 0) if origin is None else origin, 3, "three numbers or 'min'")
    centroids, inverse, counts, bounds = backend.call(ops.voxelize, rows, offsets, check.positive("size", size), corner)
    bounds = bounds.tolist()
    if rows.ndim == 3:
        return Voxels(_padded(backend, centroids, bounds, float("nan")), inverse, _padded(backend, counts, bounds, 0))
    voxels = Voxels(backend.copy(centroids[: bounds[-1]]), inverse, backend.copy(counts[: bounds[-1]]))
    if offsets is not None:
        voxels.offsets = bounds
    return voxels


def _padded(backend: Backend, packed: Array, offsets: list[int], filler: float) -> Array:
    spans = list(zip(offsets, offsets[1:]))
    longest = max((end - start for start, end in spans), default=0)
    padded = backend.empty(packed, (len(spans), longest, *packed.shape[1:]), packed.dtype)
    padded[...] = filler
    for cloud, (start, end) in enumerate(spans):
        padded[cloud, : end - start] = packed[start:end]
    return padded


def project(
    points: ArrayT,
    intrinsics: Any,
    size: Any,
    *,
    pose: Any = None,
    visibility: bool = False,
    max_depth: float = 100.0,
    device: str | None = None,
) -> ArrayT:
    """The depth image that a pinhole camera takes. It looks along its +z, with x to the right and y down.

    Args:
        points: (N, 3).
        intrinsics: `(fx, fy, cx, cy)` in pixels, or the 3 x 3 matrix of those.
        size: `(width, height)`.
        pose: The 4 x 4 or 3 x 4 matrix that takes a point from the cloud's frame to the camera's.
        visibility: Clear the points that show through gaps in nearer surfaces, as CMRNet does.
        max_depth: Points at this depth or beyond are left out.

    Returns:
        float32 (height, width): each pixel's least depth, or 0.
    """
    backend = check.backend_of("points", points, device)
    rows = check.rows(backend, "points", points, points)
    if rows.ndim != 2:
        raise ValueError(f"points must have the shape (N, 3), not {tuple(rows.shape)}")
    options = _intrinsics(intrinsics), _pose(pose), check.positive("max_depth", max_depth), bool(visibility)
    return backend.call(ops.project, rows, check.image_size(size), *options)


def _intrinsics(intrinsics: Any) -> tuple[float, ...]:
    expected = "(fx, fy, cx, cy) or [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]"
    shape, numbers = check.matrix("intrinsics", intrinsics, expected)
    if shape == (4,):
        return numbers
    if shape != (3, 3) or (numbers[1], numbers[3], *numbers[6:]) != (0, 0, 0, 0, 1):
        raise ValueError(f"intrinsics must be {expected}, not {numbers}")
    return numbers[0], numbers[4], numbers[2], numbers[5]


def _pose(pose: Any) -> tuple[float, ...]:
    if pose is None:
        return _IDENTITY
    shape, numbers = check.matrix("pose", pose, "a 4 x 4 or 3 x 4 matrix")
    if shape not in ((4, 4), (3, 4)):
        raise ValueError(f"pose must be a 4 x 4 or 3 x 4 matrix, not of the shape {shape}")
    return numbers + _IDENTITY[len(numbers) :]
