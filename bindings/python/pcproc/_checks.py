"""Checks of the operators' arguments. Each error names the argument and what was expected."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from ._backend import Array, Backend
from ._numpy import NumPy

MOST_ROWS = 2**31 - 1
MOST_NEIGHBORS = 1024
_LARGEST_SIDE = 16384


def backend_of(name: str, array: Any, device: object) -> Backend:
    """The backend of a call's first argument."""
    if isinstance(array, np.ndarray):
        return NumPy(device)
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(array, torch.Tensor):
        hint = "; pass its `xyz`" if hasattr(array, "xyz") else ""
        raise TypeError(f"{name} must be a NumPy array or a PyTorch tensor, not {type(array).__name__}{hint}")
    if device is not None and str(device) not in (str(array.device), array.device.type):
        raise ValueError(f"device is {device!r}, and {name} is on {array.device}; a tensor is used where it lies")
    import pcproc._torch

    return pcproc._torch.TORCH


def floats(backend: Backend, name: str, array: Array, like: Array) -> Array:
    """`array` as float32 or float64."""
    backend.check(name, array, like)
    dtype = array.dtype
    if dtype is backend.float32 or dtype is backend.float64:
        return array
    if dtype not in backend.floats:
        raise TypeError(f"{name} must hold floating-point numbers, not {dtype}")
    return backend.cast(array, backend.float64 if getattr(dtype, "itemsize", 2) == 8 else backend.float32)


def rows(backend: Backend, name: str, array: Array, like: Array, width: int = 3) -> Array:
    """`array` as (N, width) or (B, N, width) of float32 or float64."""
    backend.check(name, array, like)
    if array.dtype is not backend.float32:
        array = floats(backend, name, array, like)
    shape = array.shape
    if len(shape) not in (2, 3) or shape[-1] != width:
        raise ValueError(f"{name} must have the shape (N, {width}) or (B, N, {width}), not {tuple(shape)}")
    return array


def indices(backend: Backend, name: str, array: Array, like: Array) -> Array:
    """`array` as int32 or int64."""
    backend.check(name, array, like)
    if array.dtype in backend.integers:
        return array
    if array.dtype not in backend.other_integers or "bool" in str(array.dtype):
        raise TypeError(f"{name} must hold integers, such as int64, not {array.dtype}")
    return backend.cast(array, backend.int64)


def same_batch(name: str, array: Array, first_name: str, first: Array) -> None:
    """Refuses two arrays of rows unless both are single, or are batches of as many clouds."""
    own, other = array.shape, first.shape
    if len(own) != len(other) or (len(own) == 3 and own[0] != other[0]):
        expected = "two dimensions" if first.ndim == 2 else f"three dimensions and {first.shape[0]} clouds"
        raise ValueError(f"{name} must have {expected}, like {first_name}, not the shape {tuple(own)}")


def same_precision(backend: Backend, a: Array, b: Array) -> tuple[Array, Array]:
    if a.dtype is b.dtype:
        return a, b
    return backend.cast(a, backend.float64), backend.cast(b, backend.float64)


def integer(name: str, value: Any, least: int, most: int = MOST_ROWS) -> int:
    if type(value) is not int:
        try:
            value = operator.index(value)
        except TypeError:
            raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return value


def real(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    try:
        if not isinstance(value, (str, bytes)):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise TypeError(f"{name} must be a number, not {value!r}")


def positive(name: str, value: Any) -> float:
    number = real(name, value)
    if not number > 0:
        raise ValueError(f"{name} must be above 0, not {number}")
    return number


def is_sequence(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def integer_list(name: str, values: Any) -> list[int]:
    """A sequence or an array as a list. A tensor on a GPU is waited for."""
    if not is_sequence(values):
        raise TypeError(f"{name} must be a list or an array of integers, not {values!r}")
    if getattr(values, "ndim", 1) != 1:
        raise ValueError(f"{name} must have one dimension, not the shape {tuple(values.shape)}")
    numbers = values.tolist() if hasattr(values, "tolist") else values
    return [number if type(number) is int else integer(f"each of {name}", number, -1) for number in numbers]


def numbers(backend: Backend, name: str, values: Any, on_device: bool = False) -> Array:
    """Offsets or starts as a list; or as a tensor, where the backend must not read them yet."""
    if not backend.keeps(values, on_device):
        return integer_list(name, values)
    if values.dtype not in backend.integers:
        raise TypeError(f"{name} must hold int32 or int64, not {values.dtype}")
    if values.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not the shape {tuple(values.shape)}")
    return values


def offsets(backend: Backend, name: str, values: Any, array: Array) -> Array | None:
    """The offsets of a packed `array`. Operators check their values."""
    if values is None:
        return None
    if array.ndim != 2:
        raise ValueError(f"{name} are for packed rows, of two dimensions, not for the shape {tuple(array.shape)}")
    values = numbers(backend, name, values)
    if len(values) == 0:
        raise ValueError(f"{name} is empty; it must have each cloud's start, and then the number of rows")
    return values


def paired_offsets(
    backend: Backend, first: Array, values: Any, name: str, second: Array, second_values: Any
) -> tuple[Array | None, Array | None]:
    """`offsets`, and those called `name` of a second array."""
    if values is None and second_values is None:
        return None, None
    if values is None or second_values is None:
        raise ValueError(f"offsets and {name} must be given together")
    own: Any = offsets(backend, "offsets", values, first)
    other: Any = offsets(backend, name, second_values, second)
    if len(own) != len(other):
        raise ValueError(f"{name} must have {len(own)} entries, like offsets, not {len(other)}")
    return own, other


def image_size(size: Any) -> tuple[int, ...]:
    sides = tuple(integer("each of size", side, 1, _LARGEST_SIDE) for side in integer_list("size", size))
    if len(sides) != 2:
        raise ValueError(f"size must be (width, height), not {sides}")
    return sides


def matrix(name: str, values: Any, shapes: str) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """The shape and the numbers of a short vector or matrix. A tensor on a GPU is waited for."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, (list, tuple)):
        raise TypeError(f"{name} must be {shapes}, not {values!r}")
    if not any(map(is_sequence, values)):
        return (len(values),), tuple(real(f"each of {name}", value) for value in values)
    if not all(is_sequence(row) and len(row) == len(values[0]) for row in values):
        raise ValueError(f"{name} must be {shapes}, and its rows differ in length")
    return (len(values), len(values[0])), tuple(real(f"each of {name}", value) for row in values for value in row)


def vector(name: str, values: Any, length: int, expected: str) -> tuple[float, ...]:
    shape, found = matrix(name, values, expected)
    if shape != (length,):
        raise ValueError(f"{name} must be {expected}, not of the shape {shape}")
    return found
