"""Stands in for `knn_cuda`. Distances are plain and ascending, rows are int64, and neither has a gradient."""

from __future__ import annotations

from torch import Tensor, nn

from pcproc.compat._checks import Arguments, integer
from pcproc.compat._searches import nearest_in_any_dimension

__version__ = "0.2"


def knn(ref: Tensor, query: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """(D, N) and (D, M), to distances and rows (k, M)."""
    check = Arguments()
    check.numbers("ref", ref, "D N")
    check.numbers("query", query, "D M")
    distances, rows = nearest_in_any_dimension(ref.T[None], query.T[None], integer("k", k, 1))
    return distances[0].T.contiguous(), rows[0].T.contiguous()


class KNN(nn.Module):
    """(B, D, N) and (B, D, M), to (B, k, M). With `transpose_mode`, the last two axes of each are swapped."""

    def __init__(self, k: int, transpose_mode: bool = False) -> None:
        super().__init__()
        self.k = k
        self._t = transpose_mode  # The name that pickled models have.

    def forward(self, ref: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        check = Arguments()
        check.numbers("ref", ref, "B N D" if self._t else "B D N")
        check.numbers("query", query, "B M D" if self._t else "B D M")
        k = integer("k", self.k, 1)
        if self._t:
            return nearest_in_any_dimension(ref, query, k)
        distances, rows = nearest_in_any_dimension(ref.transpose(1, 2), query.transpose(1, 2), k)
        return distances.transpose(1, 2).contiguous(), rows.transpose(1, 2).contiguous()
