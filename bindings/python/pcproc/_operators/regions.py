"""The members of boxes that may overlap."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend


def region_members(
    backend: Backend, points: Array, regions: Array, spans: Array, radius: float, k: int
) -> tuple[Array, Array]:
    """The k lowest rows of each region (R, 8) among its span (R, 2), padded with -1, and how many there are in all."""
    count = regions.shape[0]
    results = backend.empty(points, (count, k), backend.int32), backend.empty(points, (count,), backend.int32)
    backend.run(native.region_members, (points, regions, spans), results, radius)
    return results
