"""Exact, fast point cloud operators and 3D box filtering, for NumPy arrays and PyTorch tensors.

Operators give back the kind of array that they take, on the same device, with the same bytes on every device.
NumPy arrays are computed on the CPU, unless `device="cuda"` or `"cuda:N"` is given.

Points are (N, 3); or a batch (B, N, 3); or a packed batch (N, 3) with `offsets`, which are B + 1 ascending numbers from
0 to N. Indices are int64, with -1 for none. They count from the start of their cloud or, if packed, of the array.
Non-finite points take part in nothing, and ties go to the lowest index.
"""

import sys

from _pcproc.native import VERSION as __version__
from _pcproc.native import Error

from ._boxes import box_iou, nms, points_in_boxes
from ._cloud import Cloud
from ._distances import chamfer, emd
from ._doctor import doctor
from ._features import gather, interpolate
from ._files import Boxes, read, read_boxes, write
from ._grids import Voxels, project, voxelize
from ._pictures import Picture, render
from ._searches import Neighbors, ball_query, fps, knn
from ._surfaces import normals, radius_inliers, statistical_inliers

__all__ = [
    "Boxes",
    "Cloud",
    "Error",
    "Neighbors",
    "Picture",
    "Voxels",
    "__version__",
    "ball_query",
    "box_iou",
    "chamfer",
    "doctor",
    "emd",
    "fps",
    "gather",
    "interpolate",
    "knn",
    "nms",
    "normals",
    "points_in_boxes",
    "project",
    "radius_inliers",
    "read",
    "read_boxes",
    "render",
    "statistical_inliers",
    "voxelize",
    "write",
]

# An exported model finds our operators by name, and may be loaded before any is called.
if sys.modules.get("torch") is not None:
    from . import _torch  # noqa: F401
