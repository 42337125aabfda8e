"""Stands in for `correlation_cuda`, the cost volume of FlowNet (Dosovitskiy et al., 2015).

A value is the mean product, over the channels and a patch, of one map and a shifted copy of the other. All shifts are
taken at once, as views, because the maps are mostly so small that launches cost more than arithmetic.
"""

from __future__ import annotations

import functools

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from pcproc.compat._checks import Arguments, integer, widened

# The most products that are held at once.
_MOST_PRODUCTS = 1 << 26


class _Volume:
    """Both maps, cut or padded with zeros to the pixels that some patch reads, and the shape of the result."""

    def __init__(self, input1: Tensor, input2: Tensor, *numbers: int) -> None:
        self.check = Arguments()
        self.check.floats("input1", input1, "B C H W")
        self.check.floats("input2", input2, "B C H W")
        least = {"pad_size": 0, "kernel_size": 1, "max_displacement": 0, "stride1": 1, "stride2": 1}
        padding, self.patch, displacement, self.stride, self.step = map(integer, least, numbers, least.values())
        if self.patch % 2 == 0:
            raise ValueError(f"`kernel_size` must be odd, not {self.patch}")
        self.reach = displacement // self.step * self.step
        self.shifts = 2 * (displacement // self.step) + 1

        sizes = input1.shape[2:]
        outs = [-((self.patch - 1 + 2 * (displacement - padding) - size) // self.stride) for size in sizes]
        if min(outs) < 1:
            raise ValueError(f"maps of {tuple(sizes)} are too small for this `max_displacement`; raise `pad_size`")
        self.shape = (len(input1), self.shifts**2, *outs)
        self.height, self.width = ((out - 1) * self.stride + self.patch for out in outs)
        before = padding - displacement + self.patch // 2
        self.margins = [before, self.width - before - sizes[1], before, self.height - before - sizes[0]]
        input1, input2 = widened(input1, input2)
        self.first = pad(input1, self.margins)
        self.second = self.shifted(pad(input2, [margin + self.reach for margin in self.margins]))
        pixels = max(self.height * self.width, sizes.numel())
        self.channels_at_once = max(_MOST_PRODUCTS // max(len(input1) * self.shifts**2 * pixels, 1), 1)

    def shifted(self, maps: Tensor) -> Tensor:
        """Views (..., h + 2 * reach, w + 2 * reach) under each shift, as (..., shifts, shifts, h, w)."""
        height, width = (size - 2 * self.reach for size in maps.shape[-2:])
        return maps.unfold(-2, height, self.step).unfold(-2, width, self.step)

    def sum_over_shifts(self, weights: Tensor, shifted: Tensor) -> Tensor:
        """(B, shifts, shifts, h, w) and (B, C, shifts, shifts, h, w), to (B, C, h, w)."""
        return torch.cat([(part * weights[:, None]).sum((2, 3)) for part in shifted.split(self.channels_at_once, 1)], 1)

    def pool(self, products: Tensor) -> Tensor:
        return products if self.patch == self.stride == 1 else avg_pool2d(products, self.patch, self.stride)

    def spread(self, gradient: Tensor) -> Tensor:
        """The gradient of what `pool` takes."""
        if self.patch == self.stride == 1:
            return gradient
        spread = gradient.new_zeros(*self.shape[:2], self.height, self.width)
        for y in range(self.patch):
            for x in range(self.patch):
                spread[:, :, y :: self.stride, x :: self.stride][:, :, : self.shape[2], : self.shape[3]] += gradient
        return spread.div_(self.patch**2)


def forward(
    input1: Tensor,
    input2: Tensor,
    rinput1: Tensor,
    rinput2: Tensor,
    output: Tensor,
    pad_size: int,
    kernel_size: int,
    max_displacement: int,
    stride1: int,
    stride2: int,
    corr_multiply: int,
) -> int:
    """Resizes and fills `output`, with the vertical shift slowest. The original, too, ignores `corr_multiply`."""
    volume = _Volume(input1, input2, pad_size, kernel_size, max_displacement, stride1, stride2)
    _check_result(volume, "output", output)
    first, second = (maps.split(volume.channels_at_once, 1) for maps in (volume.first[:, :, None, None], volume.second))
    sums = functools.reduce(Tensor.add_, ((a * b).sum(1) for a, b in zip(first, second)))
    output.resize_(volume.shape).copy_(volume.pool(sums.flatten(1, 2)).div_(volume.check["C"]))
    return 1


def backward(
    input1: Tensor,
    input2: Tensor,
    rinput1: Tensor,
    rinput2: Tensor,
    grad_output: Tensor,
    grad_input1: Tensor,
    grad_input2: Tensor,
    pad_size: int,
    kernel_size: int,
    max_displacement: int,
    stride1: int,
    stride2: int,
    corr_multiply: int,
) -> int:
    """Resizes and fills `grad_input1` and `grad_input2`."""
    volume = _Volume(input1, input2, pad_size, kernel_size, max_displacement, stride1, stride2)
    volume.check.floats("grad_output", grad_output, " ".join(map(str, volume.shape)))
    _check_result(volume, "grad_input1", grad_input1)
    _check_result(volume, "grad_input2", grad_input2)
    gradient = volume.spread(grad_output.detach().to(volume.first.dtype) / volume.check["C"])
    gradient = gradient.unflatten(1, (volume.shifts, volume.shifts))
    to_first = pad(volume.sum_over_shifts(gradient, volume.second), [-margin for margin in volume.margins])
    # Seen from the second map, the shifts run the other way, and each has moved its own gradient.
    around = [volume.reach - margin for margin in volume.margins]
    moved = volume.shifted(pad(gradient.flip(1, 2), around)).diagonal(0, 1, 3).diagonal(0, 1, 2).permute(0, 3, 4, 1, 2)
    to_second = volume.sum_over_shifts(moved, volume.shifted(pad(volume.first, around)))
    grad_input1.resize_(input1.shape).copy_(to_first)
    grad_input2.resize_(input2.shape).copy_(to_second)
    return 1


def _check_result(volume: _Volume, name: str, tensor: Tensor) -> None:
    """A result may arrive in any shape."""
    volume.check.floats(name, tensor.flatten()[:0] if isinstance(tensor, Tensor) else tensor, "0")
