"""Stands in for `correlation_cuda`, the cost volume of FlowNet (Dosovitskiy et al., 2015).

A value is the mean product, over the channels and a patch, of one map and a shifted copy of the other. The operator
gives that mean for each pixel, which is all that CMRNet asks for. Margins, patches and strides are tensor code.
"""

from __future__ import annotations

from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments, integer, widened


class _Volume:
    """The shape of the result, and how it follows from a cost for each pixel of the maps."""

    def __init__(self, input1: Tensor, input2: Tensor, *numbers: int) -> None:
        self.check = Arguments()
        self.check.floats("input1", input1, "B C H W")
        self.check.floats("input2", input2, "B C H W")
        least = {"pad_size": 0, "kernel_size": 1, "max_displacement": 0, "stride1": 1, "stride2": 1}
        padding, self.patch, displacement, self.stride, self.step = map(integer, least, numbers, least.values())
        if self.patch % 2 == 0:
            raise ValueError(f"`kernel_size` must be odd, not {self.patch}")
        self.radius = displacement // self.step
        self.is_per_pixel = self.patch == self.stride == 1 and padding == displacement

        sizes = input1.shape[2:]
        outs = [-((self.patch - 1 + 2 * (displacement - padding) - size) // self.stride) for size in sizes]
        if min(outs) < 1:
            raise ValueError(f"maps of {tuple(sizes)} are too small for this `max_displacement`; raise `pad_size`")
        self.shape = (len(input1), (2 * self.radius + 1) ** 2, *outs)
        # The pixels that some patch reads.
        self.height, self.width = ((out - 1) * self.stride + self.patch for out in outs)
        before = padding - displacement + self.patch // 2
        self.margins = [before, self.width - before - sizes[1], before, self.height - before - sizes[0]]

    def pool(self, costs: Tensor) -> Tensor:
        return avg_pool2d(pad(costs, self.margins), self.patch, self.stride)

    def spread(self, gradient: Tensor) -> Tensor:
        """The gradient of what `pool` takes."""
        spread = gradient.new_zeros(*self.shape[:2], self.height, self.width)
        for y in range(self.patch):
            for x in range(self.patch):
                spread[:, :, y :: self.stride, x :: self.stride][:, :, : self.shape[2], : self.shape[3]] += gradient
        return pad(spread.div_(self.patch**2), [-margin for margin in self.margins])

    def check_result(self, name: str, tensor: Tensor) -> None:
        """A result may arrive in any shape."""
        self.check.floats(name, tensor.flatten()[:0] if isinstance(tensor, Tensor) else tensor, "0")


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
    volume.check_result("output", output)
    arguments = *widened(input1, input2), volume.radius, volume.step
    output.resize_(volume.shape)
    if volume.is_per_pixel:
        fill([output], ops.correlation, *arguments)
    else:
        output.copy_(volume.pool(call(ops.correlation, *arguments)))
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
    volume.check_result("grad_input1", grad_input1)
    volume.check_result("grad_input2", grad_input2)
    first, second, gradient = widened(input1, input2, grad_output)
    if not volume.is_per_pixel:
        gradient = volume.spread(gradient)
    results = grad_input1.resize_(first.shape), grad_input2.resize_(first.shape)
    fill(results, ops.correlation_backward, first, second, gradient, volume.radius, volume.step)
    return 1
