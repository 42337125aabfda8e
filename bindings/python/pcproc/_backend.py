"""What the operators need from an array library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import Tensor

    ArrayT = TypeVar("ArrayT", NDArray[Any], Tensor)
else:
    ArrayT = TypeVar("ArrayT")

Array = Any
"""A NumPy array or a tensor. Where an operator takes offsets or starts, it may also be a list."""

Layout = Any
"""The number of clouds and the size of each, as a tuple; or a list of offsets."""


class Backend(ABC):
    """NumPy or PyTorch."""

    kind: type
    noun: str
    float32: Any
    float64: Any
    int32: Any
    int64: Any
    boolean: Any
    floats: tuple[Any, ...]
    integers: tuple[Any, ...]
    other_integers: tuple[Any, ...]
    """Those that the extension does not take, which go by way of int64."""

    @abstractmethod
    def call(self, operator: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function of `_operators`."""

    @abstractmethod
    def run(
        self, function: Callable[..., Any], inputs: Sequence[Array], outputs: Sequence[Array], *options: Any
    ) -> Any:
        """Calls a native operator where the first output lies. Inputs may have any strides, and any array be None."""

    @abstractmethod
    def empty(self, like: Array, shape: Sequence[int], dtype: Any) -> Array:
        """A new, contiguous array on the device of `like`."""

    @abstractmethod
    def cast(self, array: Array, dtype: Any) -> Array:
        """`array` in this type: itself, if it has it."""

    @abstractmethod
    def copy(self, array: Array) -> Array:
        """A copy that shares no memory."""

    @abstractmethod
    def from_list(self, numbers: list[int] | None, length: int) -> Array:
        """What `run` returned, as an int64 array of this length on the host."""

    def check(self, name: str, array: Array, like: Array) -> None:
        """Refuses an argument that cannot be used together with `like`."""
        if not isinstance(array, self.kind):
            raise TypeError(f"{name} must be {self.noun}, like the first argument, not {type(array).__name__}")

    def keeps(self, numbers: Any, on_device: bool) -> bool:
        """Whether offsets or starts stay a tensor, unread. `on_device` says that a kernel can read them."""
        return False

    def layout(self, points: Array, offsets: Array | None, name: str = "offsets") -> Layout:
        """How rows of (B, N, C), (N, C), or packed (N, C) divide into clouds."""
        shape = points.shape
        if offsets is None:
            return (shape[0] if len(shape) == 3 else 1, shape[-2])
        if not isinstance(offsets, list):
            offsets = offsets.tolist()
        if not offsets or offsets[0] != 0 or offsets[-1] != shape[0] or offsets != sorted(offsets):
            shown = offsets if len(offsets) <= 8 else f"[{offsets[0]}, {offsets[1]}, ..., {offsets[-1]}]"
            raise ValueError(f"{name} must ascend from 0 to the number of rows, {shape[0]}, and are {shown}")
        return offsets
