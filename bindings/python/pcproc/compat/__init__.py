"""Stand-ins for the CUDA extensions of point cloud research code, so that it runs with nothing to compile.

Run a program as ``python -m pcproc.compat train.py``, or call :func:`install` before its imports.
"""

import os
from pathlib import Path

from pcproc.compat._hook import activate

__all__ = ["install"]


def install() -> None:
    """Makes the stand-ins take the originals' place, in this process and in every Python that it starts.

    Calling it again does no harm. It imports neither PyTorch nor any stand-in.
    """
    activate()
    # Python imports `sitecustomize` as it starts, which is the one moment that precedes any child's own imports.
    startup = str(Path(__file__).with_name("_startup"))
    inherited = os.environ.get("PYTHONPATH")
    others = [entry for entry in inherited.split(os.pathsep) if entry != startup] if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([startup, *others])
