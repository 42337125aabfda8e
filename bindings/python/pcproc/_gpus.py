"""The GPUs that this process has opened, and the threads that the CPU may use."""

from __future__ import annotations

import os
import sys
import warnings

from _pcproc import native

_opened: dict[int, native.Gpu | None] = {}
_inherited: list[native.Gpu] = []
_warned: set[str] = set()


def open_gpu(ordinal: int) -> native.Gpu | None:
    """The GPU of this number; or None, after one warning, if it cannot run our kernels."""
    if ordinal not in _opened:
        try:
            if _inherited:
                raise RuntimeError("this process was forked after CUDA had started; start workers with 'spawn'")
            _opened.setdefault(ordinal, native.Gpu(ordinal))
        except (RuntimeError, MemoryError) as error:
            _opened[ordinal] = None
            warn_of_fallback(f"cuda:{ordinal}", str(error))
    return _opened[ordinal]


def warn_of_fallback(device: str, reason: str) -> None:
    if device not in _warned:
        _warned.add(device)
        warnings.warn(f"pcproc runs on the CPU in place of {device}: {reason}", RuntimeWarning, stacklevel=2)


def cpu_threads() -> int:
    """PyTorch's number of threads if the caller uses PyTorch, or else 0 for all cores."""
    torch = sys.modules.get("torch")
    return 0 if torch is None else int(torch.get_num_threads())


def _after_fork() -> None:
    # The child may not call the driver, not even to close a GPU.
    _inherited.extend(gpu for gpu in _opened.values() if gpu is not None)
    _opened.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
