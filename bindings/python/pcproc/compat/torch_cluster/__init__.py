"""The geometric part of `torch_cluster`. Its functions wrap registered operators, as TorchScript needs."""

from pcproc.compat._cluster import register

from .fps import fps
from .grid import grid_cluster
from .knn import knn, knn_graph
from .nearest import nearest
from .radius import radius, radius_graph

__version__ = "1.6.3"
__all__ = ["fps", "grid_cluster", "knn", "knn_graph", "nearest", "radius", "radius_graph"]

register("torch_cluster")
