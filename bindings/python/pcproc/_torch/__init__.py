"""Everything that the package knows of PyTorch. It is imported only once the caller has imported PyTorch."""

from .dispatch import TORCH, call, fill, install
from .gradients import GRADIENTS

__all__ = ["TORCH", "call", "fill"]

install(GRADIENTS)
