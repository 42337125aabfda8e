"""The cost volume of two batches of feature maps (B, C, H, W), under shifts of up to `radius` times `step` pixels."""

from __future__ import annotations

from _pcproc import native

from .._backend import Array, Backend


def correlation(backend: Backend, first: Array, second: Array, radius: int, step: int) -> Array:
    images, channels, *size = first.shape
    volume = backend.empty(first, (images, (2 * radius + 1) ** 2, *size), first.dtype)
    backend.run(native.correlation, (first, second), (volume,), (channels, *size, radius, step))
    return volume


def correlation_backward(
    backend: Backend, first: Array, second: Array, gradient: Array, radius: int, step: int
) -> tuple[Array, Array]:
    results = backend.empty(first, first.shape, first.dtype), backend.empty(first, first.shape, first.dtype)
    backend.run(native.correlation_backward, (first, second, gradient), results, (*first.shape[1:], radius, step))
    return results
