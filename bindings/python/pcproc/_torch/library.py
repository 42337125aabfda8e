"""The operators as `torch.ops.pcproc`, which is how `torch.compile`, `torch.export` and tensor subclasses see them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from .. import _operators
from .backend import DIRECT, Shapes

EXISTS = hasattr(torch.library, "register_fake")
"""PyTorch before 2.4 has no public way to give an operator its shapes and its gradient."""

_SCHEMA_TYPES = {
    "Array": "Tensor",
    "Array | None": "Tensor?",
    "bool": "bool",
    "float": "float",
    "int": "SymInt",
    "str": "str",
    "tuple[int, ...]": "SymInt[]",
    "tuple[float, ...]": "float[]",
}

_library = torch.library.Library("pcproc", "DEF")


def _schema(operator: Callable[..., Any]) -> str:
    _, *arguments, (_, returned) = operator.__annotations__.items()
    listed = ", ".join(f"{_SCHEMA_TYPES[annotation]} {name}" for name, annotation in arguments)
    return f"{operator.__name__}({listed}) -> ({', '.join(['Tensor'] * returned.count('Array'))})"


def register(gradients: Mapping[Callable[..., Any], Any]) -> None:
    for name in _operators.__all__:
        operator = getattr(_operators, name)
        _library.define(_schema(operator), tags=(torch.Tag.pt2_compliant_tag,))
        _library.impl(name, partial(operator, DIRECT), "CompositeExplicitAutograd")
        torch.library.register_fake(f"pcproc::{name}", partial(operator, Shapes()), lib=_library)
        if operator in gradients:
            backward, setup = gradients[operator].backward, gradients[operator].setup
            torch.library.register_autograd(f"pcproc::{name}", backward, setup_context=setup, lib=_library)
