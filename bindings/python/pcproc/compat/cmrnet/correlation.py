"""Stands in for `correlation_cuda`, the cost volume of FlowNet (Dosovitskiy et al., 2015).

A value is the mean product, over the channels and a patch, of one map and a shifted copy of the other. Each step of a
loop takes one vertical shift with all the horizontal ones, which bounds both the memory and the number of launches.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from pcproc.compat._checks import Arguments, integer, widened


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
        self.shifts = range(0, 2 * self.reach + 1, self.step)

        sizes = input1.shape[2:]
        outs = [-((self.patch - 1 + 2 * (displacement - padding) - size) // self.stride) for size in sizes]
        if min(outs) < 1:
            raise ValueError(f"maps of {tuple(sizes)} are too small for this `max_displacement`; raise `pad_size`")
        self.shape = (len(input1), len(self.shifts) ** 2, *outs)
        self.height, self.width = ((out - 1) * self.stride + self.patch for out in outs)
        before = padding - displacement + self.patch // 2
        self.margins = [before, self.width - before - sizes[1], before, self.height - before - sizes[0]]
        input1, input2 = widened(input1, input2)
        self.first = pad(input1, self.margins)
        self.second = pad(input2, [margin + self.reach for margin in self.margins])

    def shifted(self, rows: Tensor) -> Tensor:
        """Views (..., h, w + 2 * reach) under each horizontal shift, as (..., shifts, h, w)."""
        return rows.unfold(-1, rows.shape[-1] - 2 * self.reach, self.step).transpose(-2, -3)

    def second_at(self, down: int) -> Tensor:
        return self.shifted(self.second[:, :, down : down + self.height])

    def pool(self, products: Tensor) -> Tensor:
        return products if self.patch == self.stride == 1 else avg_pool2d(products, self.patch, self.stride)

    def spread(self, gradient: Tensor) -> Tensor:
        """The gradient of what `pool` takes."""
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
    first = volume.first.unsqueeze(2)
    products = torch.cat([(first * volume.second_at(down)).mean(1) for down in volume.shifts], 1)
    output.resize_(volume.shape).copy_(volume.pool(products))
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
    gradient = volume.spread(grad_output.detach().to(volume.first.dtype)).div_(volume.check["C"])
    gradient = gradient.unflatten(1, (len(volume.shifts), len(volume.shifts)))
    # Seen from the second map, the horizontal shifts run the other way, and each has moved its own gradient.
    sideways = [2 * volume.reach] * 2
    first = volume.shifted(pad(volume.first, sideways))
    moved = volume.shifted(pad(gradient.flip(2), sideways)).diagonal(0, 2, 3).movedim(-1, 2)

    to_first, to_second = torch.zeros_like(volume.first), torch.zeros_like(volume.second)
    for row, down in enumerate(volume.shifts):
        to_first += (gradient[:, row, None] * volume.second_at(down)).sum(2)
        to_second[:, :, down : down + volume.height] += (moved[:, row, None] * first).sum(2)
    grad_input1.resize_(input1.shape).copy_(pad(to_first, [-margin for margin in volume.margins]))
    grad_input2.resize_(input2.shape).copy_(pad(to_second, [-margin - volume.reach for margin in volume.margins]))
    return 1


def _check_result(volume: _Volume, name: str, tensor: Tensor) -> None:
    """A result may arrive in any shape."""
    volume.check.floats(name, tensor.flatten()[:0] if isinstance(tensor, Tensor) else tensor, "0")
