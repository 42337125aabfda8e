"""What the package does with tensors on a GPU. A ball has its lowest rows, as int64, and -1 for a missing distance."""

from __future__ import annotations

from torch import Tensor

from pcproc.compat._checks import integer, real
from pcproc.compat._packed import including, search
from pcproc.compat.pointnet2_ops import _ext
from pcproc.compat.pointr import chamfer
from pcproc.compat.pointr import cubic_feature_sampling as _cubic
from pcproc.compat.pointr import gridding as _gridding

from ._clouds import dense, local_rows, partial_dense, unpacked

furthest_point_sampling = _ext.furthest_point_sampling
three_nn = _ext.three_nn
three_interpolate = _ext.three_interpolate
three_interpolate_grad = _ext.three_interpolate_grad
chamfer_dist = chamfer.forward
chamfer_dist_grad = chamfer.backward
gridding = _gridding.forward
gridding_grad = _gridding.backward
cubic_feature_sampling = _cubic.forward
cubic_feature_sampling_grad = _cubic.backward


def ball_query_dense(query: Tensor, support: Tensor, radius: float, nsample: int) -> tuple[Tensor, Tensor]:
    """A short ball repeats its first member, and an empty one is all 0."""
    clouds, queries = dense(support, query)
    rows, squared = search(clouds, queries, integer("nsample", nsample), real("radius", radius, 0), by_row=True)
    return unpacked(local_rows(rows, clouds, queries), query), unpacked(squared.nan_to_num_(posinf=-1), query)


def ball_query_partial_dense(
    x: Tensor, y: Tensor, batch_x: Tensor, batch_y: Tensor, radius: float, nsample: int
) -> tuple[Tensor, Tensor]:
    """The radius is included. Rows are global, and padded with -1."""
    reach = including(real("radius", radius, 0))
    rows, squared = search(*partial_dense(x, y, batch_x, batch_y), integer("nsample", nsample), reach, by_row=True)
    return rows.long(), squared.nan_to_num_(posinf=-1)
