"""Voxel-grid downsampling and depth images."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend
from .shapes import batch_shape


def voxelize(
    backend: Backend, points: Array, offsets: Array | None, size: float, origin: tuple[float, ...]
) -> tuple[Array, Array, Array, Array]:
    """Waits. Gives centroids, the inverse, counts, and on the host the voxels' offsets, beyond whose last the centroids
    and counts are unset. An empty `origin` is each cloud's low corner."""
    total = points.shape[0] * points.shape[1] if points.ndim == 3 else points.shape[0]
    centroids, counts = backend.empty(points, (total, 3), points.dtype), backend.empty(points, (total,), backend.int32)
    results = centroids, backend.empty(points, points.shape[:-1], backend.int64), counts
    voxels = backend.run(native.voxelize, (points,), results, backend.layout(points, offsets), size, origin or None)
    (clouds,) = batch_shape(points, offsets) or (1,)
    return *results, backend.from_list(voxels, clouds + 1)


def project(
    backend: Backend,
    points: Array,
    size: tuple[int, ...],
    intrinsics: tuple[float, ...],
    pose: tuple[float, ...],
    max_depth: float,
    visibility: bool,
) -> Array:
    depths = backend.empty(points, (size[1], size[0]), backend.float32)
    backend.run(native.project, (points,), (depths,), size, intrinsics, pose, max_depth, visibility)
    return depths


def occlusion_filter(backend: Backend, depths: Array, intrinsics: Array, radius: int, threshold: float) -> Array:
    """The filter of `project` on a given image (H, W). `intrinsics` are fx, fy, cx and cy, on the same device."""
    height, width = depths.shape
    filtered = backend.empty(depths, (height, width), backend.float32)
    backend.run(native.occlusion_filter, (depths, intrinsics), (filtered,), (width, height), radius, threshold)
    return filtered


def z_buffer(backend: Backend, pixels: Array, depths: Array, width: int, height: int) -> Array:
    """The least depth at each pixel, or NaN. `pixels` has each point's column and row, as int32."""
    image = backend.empty(depths, (height, width), depths.dtype)
    backend.run(native.z_buffer, (pixels, depths), (image,), (width, height))
    return image
