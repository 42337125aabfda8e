"""The way that a call takes to an operator.

PyTorch's dispatcher costs as much as a launch, so plain tensors in eager code go around it: straight to the operator,
or through an `autograd.Function` if they need a gradient. Whatever traces or wraps tensors gets `torch.ops.pcproc`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

from .._backend import Array
from . import library
from .backend import DIRECT, Tensors, is_compiling

_PLAIN = frozenset([Tensor, torch.nn.Parameter])
_OPTIONS = frozenset([type(None), bool, int, float, str, tuple, list])
_FUNCTIONS: dict[str, Callable[..., Any]] = {}
_dispatch_modes: Callable[[], int] = getattr(torch._C, "_len_torch_dispatch_stack", lambda: 0)


def call(operator: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function of `_operators` on tensors, with its gradient if it has one."""
    if (library.EXISTS and (is_compiling() or _dispatch_modes())) or torch._C._is_tracing():
        return _dispatch(operator, arguments)
    needs_gradient = False
    for argument in arguments:
        if type(argument) in _OPTIONS:
            continue
        if type(argument) in _PLAIN:
            needs_gradient |= argument.requires_grad
        elif library.EXISTS and isinstance(argument, Tensor):
            return _dispatch(operator, arguments)
    if needs_gradient and operator.__name__ in _FUNCTIONS and torch.is_grad_enabled():
        return _FUNCTIONS[operator.__name__](*arguments)
    return operator(DIRECT, *arguments)


def _dispatch(operator: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    if not library.EXISTS:
        # The trace would hold the allocation of the results, and nothing that fills them.
        raise RuntimeError(f"tracing pcproc's operators needs PyTorch 2.4 or later, and this is {torch.__version__}")
    # A list is offsets or starts, which the schema has as a tensor.
    arguments = [
        torch.tensor(one, dtype=torch.int64, device="cpu") if isinstance(one, list) else one for one in arguments
    ]
    if operator.__name__ not in _FUNCTIONS:
        arguments = [one.detach() if isinstance(one, Tensor) else one for one in arguments]
    return getattr(torch.ops.pcproc, operator.__name__).default(*arguments)


class _Dispatching(Tensors):
    call = staticmethod(call)


TORCH = _Dispatching()


class _Filling(Tensors):
    """Offers the caller's tensors as an operator's results."""

    def __init__(self, outputs: Sequence[Tensor | None]) -> None:
        self.outputs = list(outputs)

    def empty(self, like: Array, shape: Sequence[int], dtype: Any) -> Array:
        output = self.outputs.pop(0) if self.outputs else None
        fits = output is not None and output.dtype is dtype and output.device == like.device
        if output is not None and fits and output.is_contiguous() and output.numel() == prod(shape):
            return output.view(shape)
        return super().empty(like, shape, dtype)


def fill(outputs: Sequence[Tensor | None], operator: Callable[..., Any], *arguments: Any) -> Any:
    """Like `call` with no gradient, but the first results go into `outputs`, of any shape. None skips one.

    The operator must allocate its results in the order in which it returns them.
    """
    with torch.no_grad():
        shared = {one.data_ptr() for one in arguments if isinstance(one, Tensor)}
        offered = [None if one is None or one.data_ptr() in shared else one for one in outputs]
        returned = operator(_Filling(offered), *arguments)
        for output, result in zip(outputs, returned if isinstance(returned, tuple) else (returned,)):
            if output is None:
                continue
            if output.numel() != result.numel():
                raise ValueError(f"an output has the shape {tuple(output.shape)}, and needs {tuple(result.shape)}")
            if output.data_ptr() != result.data_ptr():
                output.copy_(result.view(output.shape))
    return returned


def _function(operator: Callable[..., Any], gradient: Any) -> Callable[..., Any]:
    def forward(context: Any, *arguments: Any) -> Any:
        output = operator(DIRECT, *arguments)
        gradient.setup(context, arguments, output)
        return output

    methods = {"forward": staticmethod(forward), "backward": staticmethod(gradient.backward)}
    function: Any = type(gradient.__name__, (torch.autograd.Function,), methods)
    return function.apply


def install(gradients: Mapping[Callable[..., Any], Any]) -> None:
    """Takes the table of gradients, which themselves `call` operators."""
    for operator, gradient in gradients.items():
        _FUNCTIONS[operator.__name__] = _function(operator, gradient)
    if library.EXISTS:
        library.register(gradients)
