"""The earth mover's distance, and the cut-off auction that papers estimate it with."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend
from .shapes import batch_shape


def emd(backend: Backend, a: Array, b: Array, offsets: Array | None, tolerance: float) -> tuple[Array, Array, Array]:
    """Each pair's value, and the int32 index of each point's partner for `a` and for `b`."""
    partners = backend.empty(a, a.shape[:-1], backend.int32), backend.empty(a, b.shape[:-1], backend.int32)
    bounds = backend.empty(a, (*batch_shape(a, offsets), 2), backend.float64)
    backend.run(native.emd, (a, b), (*partners, bounds), backend.layout(a, offsets), tolerance)
    return backend.cast(bounds[..., 0], backend.float32), *partners


def cut_off_auction(
    backend: Backend, bidders: Array, targets: Array, epsilon: float, rounds: int
) -> tuple[Array, Array]:
    """Each bidder's squared distance to its target, and the int32 index of that."""
    squared = backend.empty(bidders, bidders.shape[:-1], backend.float32)
    partners = backend.empty(bidders, bidders.shape[:-1], backend.int32)
    layout = backend.layout(bidders, None)
    backend.run(native.cut_off_auction, (bidders, targets), (squared, partners), layout, epsilon, rounds)
    return squared, partners
