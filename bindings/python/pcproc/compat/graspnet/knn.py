"""Stands in for GraspNet's `knn_pytorch.knn_pytorch`."""

from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat._searches import nearest_in_any_dimension


def knn(ref: Tensor, query: Tensor, idx: Tensor) -> int:
    """Fills `idx` with each query's nearest rows, counted from 1."""
    check = Arguments()
    check.floats("ref", ref, "B D N")
    check.floats("query", query, "B D M")
    check.integers("idx", idx, "B k M")
    _, rows = nearest_in_any_dimension(ref.transpose(1, 2), query.transpose(1, 2), check["k"])
    idx.copy_(rows.transpose(1, 2) + 1)
    return 1
