"""Pointcept's `pointops`. Clouds are packed as (N, 3), an `offset` holds each cloud's end, and rows are global."""

from .features import (
    aggregation,
    attention_fusion_step,
    attention_relation_step,
    grouping,
    grouping2,
    interpolation,
    interpolation2,
    subtraction,
)
from .query import ball_query, farthest_point_sampling, knn_query, random_ball_query
from .utils import ball_query_and_group, batch2offset, knn_query_and_group, offset2batch, query_and_group

__all__ = [
    "aggregation",
    "attention_fusion_step",
    "attention_relation_step",
    "ball_query",
    "ball_query_and_group",
    "batch2offset",
    "farthest_point_sampling",
    "grouping",
    "grouping2",
    "interpolation",
    "interpolation2",
    "knn_query",
    "knn_query_and_group",
    "offset2batch",
    "query_and_group",
    "random_ball_query",
    "subtraction",
]
