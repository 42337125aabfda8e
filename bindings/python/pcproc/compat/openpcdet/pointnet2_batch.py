"""`pointnet2_batch_cuda`: PointNet++ on clouds of one size, with features channels first."""

from __future__ import annotations

from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import fill
from pcproc.compat import _searches
from pcproc.compat._checks import Arguments, real


def farthest_point_sampling_wrapper(b: int, n: int, m: int, xyz: Tensor, temp: Tensor, idx: Tensor) -> int:
    check = Arguments(B=b, N=n, M=m)
    check.floats("xyz", xyz, "B N 3")
    check.integers("idx", idx, "B M")
    idx.copy_(_searches.farthest_points(xyz, check["M"], most_threads=1024, skip_origin=False))
    return 1


# Its name until 2021, which many forks still use.
furthest_point_sampling_wrapper = farthest_point_sampling_wrapper


def ball_query_wrapper(
    b: int, n: int, m: int, radius: float, nsample: int, new_xyz: Tensor, xyz: Tensor, idx: Tensor
) -> int:
    check = Arguments(B=b, N=n, M=m, K=nsample)
    check.floats("new_xyz", new_xyz, "B M 3")
    check.floats("xyz", xyz, "B N 3")
    check.integers("idx", idx, "B M K")
    idx.copy_(_searches.ball_query(xyz, new_xyz, real("radius", radius, 0), check["K"]))
    return 1


def _gather(check: Arguments, slots: str, features: Tensor, idx: Tensor, out: Tensor) -> int:
    check.floats("features", features, "B C N")
    check.integers("idx", idx, f"B {slots}")
    check.floats("out", out, f"B C {slots}")
    fill([out], ops.gather, features, idx, True)
    return 1


def _gather_grad(check: Arguments, slots: str, grad_out: Tensor, idx: Tensor, grad: Tensor) -> int:
    check.floats("grad_out", grad_out, f"B C {slots}")
    check.integers("idx", idx, f"B {slots}")
    check.floats("grad", grad, "B C N")
    fill([grad], ops.gather_backward, grad_out, idx, grad.shape, True)
    return 1


def gather_points_wrapper(b: int, c: int, n: int, m: int, features: Tensor, idx: Tensor, out: Tensor) -> int:
    return _gather(Arguments(B=b, C=c, N=n, M=m), "M", features, idx, out)


def gather_points_grad_wrapper(b: int, c: int, n: int, m: int, grad_out: Tensor, idx: Tensor, grad: Tensor) -> int:
    return _gather_grad(Arguments(B=b, C=c, N=n, M=m), "M", grad_out, idx, grad)


def group_points_wrapper(b: int, c: int, n: int, m: int, k: int, features: Tensor, idx: Tensor, out: Tensor) -> int:
    return _gather(Arguments(B=b, C=c, N=n, M=m, K=k), "M K", features, idx, out)


def group_points_grad_wrapper(
    b: int, c: int, n: int, m: int, k: int, grad_out: Tensor, idx: Tensor, grad: Tensor
) -> int:
    return _gather_grad(Arguments(B=b, C=c, N=n, M=m, K=k), "M K", grad_out, idx, grad)


def three_nn_wrapper(b: int, n: int, m: int, unknown: Tensor, known: Tensor, dist2: Tensor, idx: Tensor) -> None:
    check = Arguments(B=b, N=n, M=m)
    check.floats("unknown", unknown, "B N 3")
    check.floats("known", known, "B M 3")
    check.floats("dist2", dist2, "B N 3")
    check.integers("idx", idx, "B N 3")
    squared, rows = _searches.three_nn(unknown, known)
    dist2.copy_(squared)
    idx.copy_(rows)


def _check_interpolation(check: Arguments, known: Tensor, idx: Tensor, weight: Tensor, unknown: Tensor) -> None:
    check.floats("features", known, "B C M")
    check.integers("idx", idx, "B N 3")
    check.floats("weight", weight, "B N 3")
    check.floats("out", unknown, "B C N")


def three_interpolate_wrapper(
    b: int, c: int, m: int, n: int, features: Tensor, idx: Tensor, weight: Tensor, out: Tensor
) -> None:
    _check_interpolation(Arguments(B=b, C=c, N=n, M=m), features, idx, weight, out)
    fill([out], ops.weighted_sum, features, idx, weight.float(), True)


def three_interpolate_grad_wrapper(
    b: int, c: int, n: int, m: int, grad_out: Tensor, idx: Tensor, weight: Tensor, grad: Tensor
) -> None:
    _check_interpolation(Arguments(B=b, C=c, N=n, M=m), grad, idx, weight, grad_out)
    fill([grad], ops.weighted_sum_backward, grad_out, idx, weight.float(), grad.shape, True)
