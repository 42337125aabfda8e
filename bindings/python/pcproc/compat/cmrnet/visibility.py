"""Stands in for CMRNet's `visibility`. Each function fills its output, and also returns it. An empty pixel is 0."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import pad

from pcproc import _operators as ops
from pcproc._torch import call
from pcproc.compat._checks import Arguments, integer, real, widened


@torch.no_grad()
def depth_image(uv: Tensor, depth: Tensor, output: Tensor, size: int, width: int, height: int) -> Tensor:
    """Lowers each pixel to the least depth among the first `size` points that land on it. `uv` is column, row.

    A point outside the image raises on a CPU. On a GPU, where finding out would take a wait, it is left out.
    """
    check = Arguments(W=width, H=height, size=size)
    check.integers("uv", uv, "N 2")
    check.floats("depth", depth, "N")
    check.floats("output", output, "H W")
    if check["size"] > check["N"]:
        raise ValueError(f"`size` is {check['size']}, but `uv` has only {check['N']} points")
    width, height = check["W"], check["H"]
    if check["size"] < check["N"]:
        uv, depth = uv[: check["size"]], depth[: check["size"]]
    if not uv.is_cuda and ((uv < 0) | (uv >= uv.new_tensor([width, height]))).any():
        raise IndexError(f"`uv` has a point outside the image of {width} by {height}")
    if uv.dtype is not torch.int32:
        uv = uv.clamp(-1, max(width, height)).int()
    return torch.fmin(output, call(ops.z_buffer, uv, *widened(depth), width, height), out=output)


@torch.no_grad()
def visibility2(
    depth: Tensor, intrinsics: Tensor, output: Tensor, width: int, height: int, threshold: float, radius: int
) -> Tensor:
    """Clears the points that nearer ones hem in: the filter of `pcproc project --visibility`."""
    check, radius = _check_images(depth, output, width, height), integer("radius", radius, 1)
    check.floats("intrinsics", intrinsics, "4")
    if depth.numel() == 0:
        return output
    filtered = call(ops.occlusion_filter, depth.float(), intrinsics.float(), radius, real("threshold", threshold))
    # The original sees nothing to the left of these columns, so their four cosines never sum to more than 0.
    filtered[:, :radius] = 1
    return output.copy_(depth.masked_fill(filtered == 0, 0))


@torch.no_grad()
def visibility(depth: Tensor, output: Tensor, width: int, height: int, threshold: int) -> Tensor:
    """Clears the pixels of which enough of the 7 x 7 neighbors are more than 3 nearer.

    As in the original, the border is copied, and only whole tiles of 32 x 32 are written.
    """
    check = _check_images(depth, output, width, height)
    rows, columns = check["H"] // 32 * 32, check["W"] // 32 * 32
    if rows and columns:
        windows, centers = depth.unfold(0, 7, 1).unfold(1, 7, 1), depth[3:-3, 3:-3, None, None]
        filled = windows != 0
        nearer = (filled & (centers - windows > 3)).sum((2, 3))
        neighbors = filled.sum((2, 3)) - 1
        hidden = nearer > integer("threshold", threshold) * neighbors // 36
        output[:rows, :columns] = depth.masked_fill(pad(hidden, [3] * 4), 0)[:rows, :columns]
    return output


@torch.no_grad()
def downsample_flow(flow: Tensor, output: Tensor, width: int, height: int, kernel: int) -> Tensor:
    """The mean of each block's nonzero vectors, weighted by a tent over the block; or zero."""
    check, side = Arguments(W=width, H=height), integer("kernel", kernel, 1)
    check.floats("output", output, "H W 2")
    check.floats("flow", flow, f"{side * check['H']} {side * check['W']} 2")
    (blocks,) = widened(flow.reshape(check["H"], side, check["W"], side, 2))
    tent = 1 - (torch.arange(side, device=flow.device) - (side - 1) / 2).abs() / side
    weights = (blocks != 0).any(4, keepdim=True) * tent.view(side, 1, 1, 1) * tent.view(side, 1)
    total = weights.sum((1, 3))
    return output.copy_(torch.where(total > 0, (blocks * weights).sum((1, 3)) / total, 0))


def downsample_mask(mask: Tensor, output: Tensor, width: int, height: int, kernel: int) -> Tensor:
    """1 where any of a block is nonzero, and otherwise 0."""
    check, side = Arguments(W=width, H=height), integer("kernel", kernel, 1)
    check.integers("output", output, "H W")
    check.integers("mask", mask, f"{side * check['H']} {side * check['W']}")
    return output.copy_(mask.reshape(check["H"], side, check["W"], side).any(3).any(1))


def _check_images(depth: Tensor, output: Tensor, width: int, height: int) -> Arguments:
    check = Arguments(W=width, H=height)
    check.floats("depth", depth, "H W")
    check.floats("output", output, "H W")
    return check
