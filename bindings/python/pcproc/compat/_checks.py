"""Checks of arguments. The originals trust theirs, and crash or read stray memory."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from pcproc import _checks

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
INTEGERS = (torch.int32, torch.int64)


class Arguments:
    """Checks one call's tensors: their types, that they share a device, and that equal letters are equal sizes.

    >>> check = Arguments(B=2)
    >>> check.floats("xyz", torch.zeros(2, 5, 3), "B N 3")
    >>> check["N"]
    5
    """

    def __init__(self, **sizes: Any) -> None:
        self.sizes = {name: integer(name, size) for name, size in sizes.items()}
        self.first: tuple[str, torch.device] | None = None

    def __getitem__(self, letter: str) -> int:
        return self.sizes[letter]

    def floats(self, name: str, tensor: Tensor, shape: str) -> None:
        self.check(name, tensor, shape, FLOATS, "floating-point numbers")

    def integers(self, name: str, tensor: Tensor, shape: str) -> None:
        self.check(name, tensor, shape, INTEGERS, "int32 or int64")

    def numbers(self, name: str, tensor: Tensor, shape: str) -> None:
        self.check(name, tensor, shape, FLOATS + INTEGERS, "floating-point numbers, int32 or int64")

    def check(self, name: str, tensor: Tensor, shape: str, types: tuple[torch.dtype, ...], kind: str) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"`{name}` must be a tensor, not {type(tensor).__name__}")
        if tensor.dtype not in types:
            raise TypeError(f"`{name}` must hold {kind}, not {tensor.dtype}")
        self.first = first, device = self.first or (name, tensor.device)
        if tensor.device != device:
            raise ValueError(f"`{name}` is on {tensor.device}, but `{first}` is on {device}")
        axes = shape.split()
        if len(axes) != tensor.ndim or any(
            size != (int(axis) if axis.isdigit() else self.sizes.setdefault(axis, size))
            for axis, size in zip(axes, tensor.shape)
        ):
            wanted = ", ".join(f"{axis}={self.sizes[axis]}" if axis in self.sizes else axis for axis in axes)
            raise ValueError(f"`{name}` must have the shape ({wanted}), not {tuple(tensor.shape)}")


def integer(name: str, value: Any, least: int = 0) -> int:
    """A whole number, which may come as a NumPy scalar or a tensor of one element."""
    return _checks.integer(f"`{name}`", value, least)


def real(name: str, value: Any, least: float = -math.inf) -> float:
    """A number other than NaN, which may come as a NumPy scalar or a tensor of one element."""
    number = _checks.real(f"`{name}`", value)
    if math.isnan(number):
        raise ValueError(f"`{name}` must be a number, not NaN")
    if number < least:
        raise ValueError(f"`{name}` must be at least {least}, not {number}")
    return number


def widened(*tensors: Tensor) -> list[Tensor]:
    """Tensors without their gradients and in one type: float64 if any is that, and otherwise float32."""
    dtype = torch.float64 if any(tensor.dtype == torch.float64 for tensor in tensors) else torch.float32
    return [tensor.detach().to(dtype) for tensor in tensors]
