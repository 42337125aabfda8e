"""Grouping, interpolation and attention. Half precision is widened, as the originals give float32."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments

from . import _C
from .query import knn_query


def _widened(features: Tensor) -> Tensor:
    return features.to(torch.promote_types(features.dtype, torch.float32))


def grouping2(features: Tensor, idx: Tensor) -> Tensor:
    """(N, C) by (M, K) gives (M, K, C), with zeros for -1."""
    check = Arguments()
    check.integers("idx", idx, "M K")
    check.numbers("feat", features, "N C")
    grouped: Tensor = call(ops.gather, _widened(features), idx, False)
    return grouped


def grouping(idx: Tensor, feat: Tensor, xyz: Tensor, new_xyz: Tensor | None = None, with_xyz: bool = False) -> Tensor:
    """With `with_xyz`, each neighbor's offset from its query comes before its features."""
    grouped = grouping2(feat, idx)
    if not with_xyz:
        return grouped
    new_xyz = xyz if new_xyz is None else new_xyz
    Arguments(M=len(idx)).floats("new_xyz", new_xyz, "M 3")
    return torch.cat([(grouping2(xyz, idx) - new_xyz[:, None]) * (idx >= 0)[..., None], grouped], 2)


def interpolation(xyz: Tensor, new_xyz: Tensor, feat: Tensor, offset: Tensor, new_offset: Tensor, k: int = 3) -> Tensor:
    """The mean of the k nearest points' features, weighted by inverse distance."""
    idx, distances = knn_query(k, xyz, offset, new_xyz, new_offset)
    Arguments(N=len(xyz)).floats("feat", feat, "N C")
    weights = distances.add_(1e-8).reciprocal_()
    mean: Tensor = call(ops.weighted_sum, _widened(feat), idx, weights / weights.sum(1, keepdim=True), False)
    return mean


interpolation2 = interpolation


def subtraction(input1: Tensor, input2: Tensor, idx: Tensor) -> Tensor:
    """Each row of `input1` less each of its neighbors in `input2`."""
    neighbors = grouping2(input2, idx)
    Arguments(M=len(idx), C=input2.shape[1]).floats("input1", input1, "M C")
    return input1[:, None] - neighbors


class Aggregation(torch.autograd.Function):
    """The sum over each point's neighbors of (features + position) times weights, which repeat along the channels."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, position: Tensor, weight: Tensor, idx: Tensor) -> Tensor:
        check = Arguments()
        check.floats("position", position, "M K C")
        check.floats("weight", weight, "M K W")
        inputs = *map(_widened, (features, position, weight)), idx
        ctx.sizes = [check[size] for size in "MKCW"]
        ctx.save_for_backward(*inputs)
        out = inputs[0].new_empty((check["M"], check["C"]))
        _C.aggregation_forward_cuda(*ctx.sizes, *inputs, out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors
        gradients = [torch.empty_like(tensor) for tensor in inputs[:3]]
        _C.aggregation_backward_cuda(*ctx.sizes, *inputs, gradient, *gradients)
        return *gradients, None


class AttentionRelationStep(torch.autograd.Function):
    """The dot product of each edge's query and key, with a weight for each channel, which gets no gradient."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, weight: Tensor, target: Tensor, refer: Tensor) -> Tensor:
        Arguments().floats("query", query, "N G C")
        query, key = _widened(query), _widened(key)
        ctx.save_for_backward(query, key, weight, target, refer)
        out = query.new_empty((len(target), query.shape[1]))
        _C.attention_relation_step_forward_cuda(*out.shape, query.shape[2], query, key, weight, target, refer, out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        query, key, weight, target, refer = ctx.saved_tensors
        to_query, to_key, to_weight = map(torch.empty_like, (query, key, weight))
        _C.attention_relation_step_backward_cuda(
            len(target), *query.shape[1:], query, to_query, key, to_key, weight, to_weight, target, refer, gradient
        )
        return to_query, to_key, None, None, None


class AttentionFusionStep(torch.autograd.Function):
    """For each target, the sum over its edges of value times weight."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, value: Tensor, target: Tensor, refer: Tensor) -> Tensor:
        Arguments().floats("value", value, "N G C")
        weight, value = _widened(weight), _widened(value)
        ctx.save_for_backward(weight, value, target, refer)
        out = value.new_empty(value.shape)
        _C.attention_fusion_step_forward_cuda(len(target), *value.shape[1:], weight, value, target, refer, out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weight, value, target, refer = ctx.saved_tensors
        to_weight, to_value = torch.empty_like(weight), torch.empty_like(value)
        _C.attention_fusion_step_backward_cuda(
            len(target), *value.shape[1:], weight, to_weight, value, to_value, target, refer, gradient
        )
        return to_weight, to_value, None, None


aggregation = Aggregation.apply
attention_relation_step = AttentionRelationStep.apply
attention_fusion_step = AttentionFusionStep.apply
