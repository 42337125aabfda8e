"""Puts the import hook into a starting Python that has this folder on PYTHONPATH, and then steps aside.

Any Python may get here, so this file keeps to syntax that all of them read.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def activate():  # type: () -> None
    from importlib.util import module_from_spec, spec_from_file_location

    # By path, because importing `pcproc` would load NumPy into every child, ahead of the child's own settings.
    for stem in ("_table", "_hook"):
        name = "pcproc.compat." + stem
        if name not in sys.modules:
            spec = spec_from_file_location(name, os.path.join(os.path.dirname(HERE), stem + ".py"))
            assert spec and spec.loader
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
    sys.modules["pcproc.compat._hook"].activate()


def run_hidden_namesake():  # type: () -> None
    """Runs the user's or the system's `sitecustomize`, which this one hides."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    try:
        run_hidden_namesake()
    finally:
        if sys.version_info >= (3, 9):  # noqa: UP036
            activate()
