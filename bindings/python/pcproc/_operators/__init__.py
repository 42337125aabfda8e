"""The operators beneath the public functions, the stand-ins and `torch.ops.pcproc`.

Each takes a backend and positional arguments, allocates its results, and has the backend run the native function.
Results are new arrays, whose shapes follow from those of the arguments. The annotations become PyTorch's schema, so
they are limited to those in `_torch/library.py`. `narrow` makes indices int32.
"""

from .boxes import box_overlap, nms, points_in_boxes
from .correlation import correlation, correlation_backward
from .distances import chamfer, chamfer_backward, nearest, squared_distances_backward
from .double import double_chamfer, double_distances, origins, recenter
from .edges import edge_dots, edge_sums
from .emd import cut_off_auction, emd
from .features import (
    gather,
    gather_backward,
    interpolate,
    inverse_distance_weights,
    weighted_sum,
    weighted_sum_backward,
)
from .gridding import cell_centroids, cell_centroids_backward, grid_corners, grid_corners_backward
from .grids import occlusion_filter, project, voxelize, z_buffer
from .regions import region_members
from .searches import distinct_fps, fps, neighbor_distances, neighbor_indices, neighbors
from .surfaces import normals, radius_inliers, statistical_inliers
from .voxel_query import voxel_query

__all__ = [
    "box_overlap",
    "cell_centroids",
    "cell_centroids_backward",
    "chamfer",
    "chamfer_backward",
    "correlation",
    "correlation_backward",
    "cut_off_auction",
    "distinct_fps",
    "double_chamfer",
    "double_distances",
    "edge_dots",
    "edge_sums",
    "emd",
    "fps",
    "gather",
    "gather_backward",
    "grid_corners",
    "grid_corners_backward",
    "interpolate",
    "inverse_distance_weights",
    "nearest",
    "neighbor_distances",
    "neighbor_indices",
    "neighbors",
    "nms",
    "normals",
    "occlusion_filter",
    "origins",
    "points_in_boxes",
    "project",
    "radius_inliers",
    "recenter",
    "region_members",
    "squared_distances_backward",
    "statistical_inliers",
    "voxel_query",
    "voxelize",
    "weighted_sum",
    "weighted_sum_backward",
    "z_buffer",
]
