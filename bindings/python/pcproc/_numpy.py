"""NumPy arrays, which are computed on the CPU or copied to a GPU and back."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from _pcproc import native

from ._backend import Array, Backend
from ._gpus import cpu_threads, open_gpu

_CODES = {np.dtype(name): code for code, name in enumerate(native.TYPES) if name != "bfloat16"}


def _raw(array: Array) -> Any:
    return None if array is None else (array.ctypes.data, array.size, _CODES[array.dtype])


def _plain(array: Array) -> Array:
    """Contiguous, aligned, and in this machine's byte order."""
    if array is None or (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def refuse_masked(name: str, array: object) -> None:
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; pass `{name}.filled(numpy.nan)`")


def _either_order(*names: str) -> tuple[Any, ...]:
    return (*map(np.dtype, names), *(np.dtype(name).newbyteorder() for name in names))


class NumPy(Backend):
    kind = np.ndarray
    noun = "a NumPy array"
    float32, float64 = np.dtype("float32"), np.dtype("float64")
    int32, int64 = np.dtype("int32"), np.dtype("int64")
    boolean = np.dtype("bool")
    floats = _either_order("float32", "float64", "float16")
    integers = _either_order("int64", "int32")
    other_integers = _either_order("bool", "uint8", "int8", "int16", "uint16", "uint32", "uint64")

    def __init__(self, device: object) -> None:
        self.ordinal = None
        if device is not None and str(device) != "cpu":
            match = re.fullmatch(r"cuda(?::(\d{1,4}))?", str(device))
            if match is None:
                raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
            self.ordinal = int(match[1] or 0)

    def call(self, operator: Callable[..., Any], *arguments: Any) -> Any:
        return operator(self, *arguments)

    def run(
        self, function: Callable[..., Any], inputs: Sequence[Array], outputs: Sequence[Array], *options: Any
    ) -> Any:
        arrays = [*map(_plain, inputs), *outputs]
        raws = [_raw(array) for array in arrays]
        gpu = None if self.ordinal is None else open_gpu(self.ordinal)
        if gpu is None:
            return function(cpu_threads(), *raws, *options)
        buffers = [raw and gpu.stage(raw, place < len(inputs)) for place, raw in enumerate(raws)]
        result = function(gpu, *(raw and (buffer.address, *raw[1:]) for buffer, raw in zip(buffers, raws)), *options)
        for buffer, raw in list(zip(buffers, raws))[len(inputs) :]:
            if raw is not None:
                buffer.download(raw)
        return result

    def check(self, name: str, array: Array, like: Array) -> None:
        super().check(name, array, like)
        if type(array) is not np.ndarray:
            refuse_masked(name, array)

    def empty(self, like: Array, shape: Sequence[int], dtype: Any) -> Array:
        return np.empty(shape, dtype if dtype.isnative else dtype.newbyteorder())

    def cast(self, array: Array, dtype: Any) -> Array:
        # Callers compare types by identity, which an unpickled array's type does not have.
        return array.astype(dtype, copy=False).view(dtype)

    def copy(self, array: Array) -> Array:
        return array.copy()

    def from_list(self, numbers: list[int] | None, length: int) -> Array:
        return np.array(numbers, np.int64)
