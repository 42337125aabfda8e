from torch import Tensor

from .points_cpu import dense_knn


def knn(pos_support: Tensor, pos: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The rows of the k nearest of (B, N, 3) to each of (B, M, 3), and their squared distances."""
    return dense_knn(pos_support, pos, k)
