"""The operators' gradients. Each class serves both an `autograd.Function` and `torch.library.register_autograd`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor

from .. import _operators as ops
from .dispatch import call


def _only(context: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
    """The gradients of the first arguments, and None for the rest."""
    return *gradients, *[None] * (len(context.needs_input_grad) - len(gradients))


class Gather:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        features, indices, ctx.channels_first = inputs
        ctx.shape = tuple(features.shape)
        ctx.save_for_backward(indices)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _only(ctx, call(ops.gather_backward, gradient, *ctx.saved_tensors, ctx.shape, ctx.channels_first))


class GatherBackward:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        _, indices, _, ctx.channels_first = inputs
        ctx.save_for_backward(indices)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _only(ctx, call(ops.gather, gradient, *ctx.saved_tensors, ctx.channels_first))


class WeightedSum:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        features, indices, weights, ctx.channels_first = inputs
        ctx.shape = tuple(features.shape)
        ctx.save_for_backward(indices, weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _only(ctx, call(ops.weighted_sum_backward, gradient, *ctx.saved_tensors, ctx.shape, ctx.channels_first))


class WeightedSumBackward:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        _, indices, weights, _, ctx.channels_first = inputs
        ctx.save_for_backward(indices, weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _only(ctx, call(ops.weighted_sum, gradient, *ctx.saved_tensors, ctx.channels_first))


class Interpolate:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        features, indices, distances = inputs
        ctx.shape = tuple(features.shape)
        ctx.save_for_backward(indices, distances)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        indices, distances = ctx.saved_tensors
        weights = call(ops.inverse_distance_weights, indices, distances, ctx.shape[-2])
        return _only(ctx, call(ops.weighted_sum_backward, gradient, indices, weights, ctx.shape, False))


class Neighbors:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(inputs[0], inputs[1], output[1])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *_: None) -> Any:
        if gradient is None:
            return _only(ctx)
        points, queries, indices = ctx.saved_tensors
        if queries is not None:
            return _only(ctx, *call(ops.squared_distances_backward, points, queries, indices, gradient))
        as_points, as_queries = call(ops.squared_distances_backward, points, points, indices, gradient)
        return _only(ctx, as_points + as_queries)


class DoubleDistances:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _only(ctx, *call(ops.squared_distances_backward, *ctx.saved_tensors, gradient))


class Chamfer:
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        a, b, *ctx.options = inputs
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(a, b, *output[1:])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *_: None) -> Any:
        if gradient is None:
            return _only(ctx)
        return _only(ctx, *call(ops.chamfer_backward, *ctx.saved_tensors, gradient, *ctx.options))


class DoubleChamfer(Chamfer):
    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.options = inputs[4:]
        ctx.save_for_backward(*inputs[:4])


class Emd(Chamfer):
    """Given the matching, it is the Chamfer distance of norm 1 with partners for nearest points."""

    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        a, b, offsets, _ = inputs
        Chamfer.setup(ctx, (a, b, offsets, offsets, 1), output)


class NoSecondDerivative:
    """Without this, the second derivative of a distance would silently be zero."""

    @staticmethod
    def setup(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> Any:
        raise RuntimeError("pcproc's distances have no second derivative; gather the neighbors and subtract instead")


GRADIENTS: dict[Callable[..., Any], Any] = {
    ops.chamfer: Chamfer,
    ops.chamfer_backward: NoSecondDerivative,
    ops.double_chamfer: DoubleChamfer,
    ops.double_distances: DoubleDistances,
    ops.emd: Emd,
    ops.gather: Gather,
    ops.gather_backward: GatherBackward,
    ops.interpolate: Interpolate,
    ops.neighbors: Neighbors,
    ops.squared_distances_backward: NoSecondDerivative,
    ops.weighted_sum: WeightedSum,
    ops.weighted_sum_backward: WeightedSumBackward,
}
