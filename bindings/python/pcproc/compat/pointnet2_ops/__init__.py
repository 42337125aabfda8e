"""Stands in for `pointnet2_ops`: the operators and modules of PointNet++ (Qi et al., 2017)."""

from . import pointnet2_modules, pointnet2_utils
from ._version import __version__

__all__ = ["__version__", "pointnet2_modules", "pointnet2_utils"]
