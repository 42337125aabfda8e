"""Tensors, which are used where they lie: on the current stream of their device, with PyTorch's memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from _pcproc import native

from .._backend import Array, Backend, Layout
from .._gpus import open_gpu, warn_of_fallback

_CODES = {getattr(torch, name): code for code, name in enumerate(native.TYPES)}
_IS_NVIDIA = torch.version.hip is None

is_compiling: Callable[[], bool] = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)
# The public way takes 6 µs, which is a quarter of a call.
_current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda ordinal: torch.cuda.current_stream(ordinal).cuda_stream
)


@cache
def _allocator(ordinal: int) -> Callable[[int], tuple[Tensor, int]]:
    device = torch.device("cuda", ordinal)

    def allocate(size: int) -> tuple[Tensor, int]:
        block = torch.empty(size, dtype=torch.uint8, device=device)
        return block, block.data_ptr()

    return allocate


class Tensors(Backend):
    """Calls operators directly, with no gradient."""

    kind = Tensor
    noun = "a tensor"
    float32, float64 = torch.float32, torch.float64
    int32, int64 = torch.int32, torch.int64
    boolean = torch.bool
    floats = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
    integers = (torch.int64, torch.int32)
    other_integers = tuple(
        getattr(torch, name)
        for name in ("bool", "int8", "int16", "uint8", "uint16", "uint32", "uint64")
        if hasattr(torch, name)
    )

    def call(self, operator: Callable[..., Any], *arguments: Any) -> Any:
        return operator(self, *arguments)

    def run(
        self, function: Callable[..., Any], inputs: Sequence[Array], outputs: Sequence[Array], *options: Any
    ) -> Any:
        first = outputs[0]
        device = first.device
        # Copies must live until the call returns.
        tensors: list[Any] = []
        raws: list[Any] = []
        try:
            for tensor in inputs:
                if tensor is None:
                    raws.append(None)
                else:
                    if tensor.device != device:
                        raise ValueError(f"the tensors must be on one device, and are on {device} and {tensor.device}")
                    tensor = tensor.contiguous().resolve_neg()
                    raws.append((tensor.data_ptr(), tensor.numel(), _CODES[tensor.dtype]))
                tensors.append(tensor)
            for tensor in outputs:
                raws.append(None if tensor is None else (tensor.data_ptr(), tensor.numel(), _CODES[tensor.dtype]))
        except KeyError as error:
            raise TypeError(f"a tensor of {error} is not supported here") from None
        if first.is_cuda and _IS_NVIDIA:
            ordinal = device.index
            gpu = open_gpu(ordinal)
            if gpu is not None:
                return function((gpu, _current_stream(ordinal), _allocator(ordinal)), *raws, *options)
        elif device.type == "cpu":
            return function(torch.get_num_threads(), *raws, *options)
        elif first.is_meta:
            return None
        else:
            warn_of_fallback(str(device), "it has kernels for NVIDIA GPUs only")
        return self._run_on_cpu(function, tensors, outputs, options)

    def _run_on_cpu(
        self, function: Callable[..., Any], inputs: Sequence[Array], outputs: Sequence[Array], options: Sequence[Any]
    ) -> Any:
        results = [tensor if tensor is None else torch.empty_like(tensor, device="cpu") for tensor in outputs]
        returned = self.run(
            function, [tensor if tensor is None else tensor.cpu() for tensor in inputs], results, *options
        )
        for tensor, result in zip(outputs, results):
            if tensor is not None:
                tensor.copy_(result)
        return returned

    def check(self, name: str, array: Array, like: Array) -> None:
        if not isinstance(array, Tensor):
            super().check(name, array, like)
        if array is not like and array.device != like.device:
            raise ValueError(f"{name} must be on {like.device}, like the first argument, not on {array.device}")
        if array.layout is not torch.strided or array.is_nested:
            raise TypeError(f"{name} must be a dense tensor; clouds of different sizes are packed, with offsets")

    def keeps(self, numbers: Any, on_device: bool) -> bool:
        if not isinstance(numbers, Tensor):
            return False
        return is_compiling() or type(numbers) is not Tensor or (on_device and numbers.is_cuda)

    def empty(self, like: Array, shape: Sequence[int], dtype: Any) -> Array:
        # Separate numbers are parsed in half the time.
        return like.new_empty(*shape, dtype=dtype) if shape else like.new_empty((), dtype=dtype)

    def cast(self, array: Array, dtype: Any) -> Array:
        return array.to(dtype)

    def copy(self, array: Array) -> Array:
        return array.clone()

    def from_list(self, numbers: list[int] | None, length: int) -> Array:
        return torch.tensor(numbers or [0] * length, dtype=torch.int64, device="cpu")


class Shapes(Tensors):
    """Only allocates results: what a compiler needs in order to trace an operator."""

    def run(
        self, function: Callable[..., Any], inputs: Sequence[Array], outputs: Sequence[Array], *options: Any
    ) -> Any:
        return None

    def layout(self, points: Array, offsets: Array | None, name: str = "offsets") -> Layout:
        return None

    def from_list(self, numbers: list[int] | None, length: int) -> Array:
        return torch.empty(length, dtype=torch.int64, device="cpu")


DIRECT = Tensors()
