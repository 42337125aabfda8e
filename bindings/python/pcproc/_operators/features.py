"""Gather and interpolation, and their backward passes, in which `shape` is that of the features."""

from __future__ import annotations

from collections.abc import Sequence

from _pcproc import native

from .._backend import Array, Backend
from .shapes import table


def gather(backend: Backend, features: Array, indices: Array, channels_first: bool) -> Array:
    shape = features.shape
    gathered = backend.empty(features, _result_shape(shape, indices.shape, channels_first), features.dtype)
    options = table(indices, shape, channels_first), _channels(shape, channels_first)
    backend.run(native.gather, (features, indices), (gathered,), *options)
    return gathered


def gather_backward(
    backend: Backend, gradient: Array, indices: Array, shape: tuple[int, ...], channels_first: bool
) -> Array:
    to_features = backend.empty(gradient, shape, gradient.dtype)
    options = table(indices, shape, channels_first), _channels(shape, channels_first)
    backend.run(native.gather_backward, (gradient, indices), (to_features,), *options)
    return to_features


def weighted_sum(backend: Backend, features: Array, indices: Array, weights: Array, channels_first: bool) -> Array:
    shape = features.shape
    sums = backend.empty(features, _result_shape(shape, indices.shape[:-1], channels_first), features.dtype)
    options = table(indices, shape, channels_first), _channels(shape, channels_first)
    backend.run(native.weighted_sum, (features, indices, weights), (sums,), *options)
    return sums


def weighted_sum_backward(
    backend: Backend, gradient: Array, indices: Array, weights: Array, shape: tuple[int, ...], channels_first: bool
) -> Array:
    to_features = backend.empty(gradient, shape, gradient.dtype)
    options = table(indices, shape, channels_first), _channels(shape, channels_first)
    backend.run(native.weighted_sum_backward, (gradient, indices, weights), (to_features,), *options)
    return to_features


def interpolate(backend: Backend, features: Array, indices: Array, distances: Array) -> Array:
    """The inverse-distance mean of float32 features with channels last, summed as the command line sums it."""
    shape = features.shape
    means = backend.empty(features, _result_shape(shape, indices.shape[:-1], False), features.dtype)
    backend.run(native.interpolate, (features, indices, distances), (means,), table(indices, shape), shape[-1])
    return means


def inverse_distance_weights(backend: Backend, indices: Array, distances: Array, size: int) -> Array:
    """`size` is the number of points in a cloud."""
    weights = backend.empty(distances, distances.shape, backend.float32)
    shape = (*indices.shape[:-2], size, 1)
    backend.run(native.inverse_distance_weights, (indices, distances), (weights,), table(indices, shape))
    return weights


def _channels(shape: Sequence[int], channels_first: bool) -> tuple[int, bool]:
    return shape[-2] if channels_first else shape[-1], channels_first


def _result_shape(features: Sequence[int], places: Sequence[int], channels_first: bool) -> tuple[int, ...]:
    if channels_first:
        return (*features[:-1], *places[len(features) - 2 :])
    return (*places, features[-1])
