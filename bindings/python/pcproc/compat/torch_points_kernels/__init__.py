"""`torch_points_kernels`, the operators of Torch Points 3D."""

from .chamfer_dist import chamfer_dist
from .cluster import region_grow
from .cubic_feature_sampling import cubic_feature_sampling
from .gridding import gridding
from .knn import knn
from .metrics import instance_iou
from .torchpoints import (
    ball_query,
    ball_query_dense,
    ball_query_partial_dense,
    furthest_point_sample,
    grouping_operation,
    three_interpolate,
    three_nn,
)

__all__ = [
    "ball_query",
    "ball_query_dense",
    "ball_query_partial_dense",
    "chamfer_dist",
    "cubic_feature_sampling",
    "furthest_point_sample",
    "gridding",
    "grouping_operation",
    "instance_iou",
    "knn",
    "region_grow",
    "three_interpolate",
    "three_nn",
]
