"""The import hook. Every child process loads this file, so it imports only the standard library and the table.

The hook comes first on `sys.meta_path`: an extension built for another GPU imports without complaint and fails only
when it launches a kernel, so a hook that came last would never be asked.
"""

from __future__ import annotations

import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import NoReturn

from pcproc.compat._table import MODULES, Extension, Module

HERE = os.path.dirname(os.path.abspath(__file__))
PARENTS = {name.rsplit(".", depth)[0] for name in MODULES for depth in range(1, name.count(".") + 1)}
# The extensions that have been announced. It is in the environment so that workers do not repeat their parent.
ANNOUNCED = "PCPROC_COMPAT_ANNOUNCED"

# From 2.8 PyG ignores `torch_cluster`, and notes in this module whether `pyg_lib` has those operators.
PYG_FLAGS = "torch_geometric.typing"


class Loader(SourceFileLoader):
    """Runs a stand-in's source under the original's name, which is the name that pickled models hold."""

    def exec_module(self, module: ModuleType) -> None:
        extension, row = MODULES[self.name]
        super().exec_module(module)
        for function in row.not_covered:
            setattr(module, function, refusal(self.name, function))
        announce(extension)


class PygFlagsLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        warnings.filterwarnings("ignore", "'torch-cluster' is no longer necessary")
        super().exec_module(module)
        complete_pyg(module)


def complete_pyg(flags: ModuleType | None) -> None:
    if flags is not None and getattr(flags, "WITH_FPS", None) is False:
        from pcproc.compat._cluster import serve_pyg

        serve_pyg(flags)
        announce(MODULES["torch_cluster"][0])


class Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in MODULES:
            _, row = MODULES[name]
            if yields_to(row, self.find_elsewhere(name, path)):
                return None
            source = os.path.join(HERE, row.source)
            source = source if source.endswith(".py") else os.path.join(source, "__init__.py")
            return importlib.util.spec_from_file_location(name, source, loader=Loader(name, source))
        if name == PYG_FLAGS and (spec := self.find_elsewhere(name, path)) and type(spec.loader) is SourceFileLoader:
            spec.loader = PygFlagsLoader(name, spec.loader.path)
            return spec
        if name in PARENTS and self.find_elsewhere(name, path) is None:
            # Installing the original would have made this package.
            return ModuleSpec(name, None, is_package=True)
        return None

    def find_elsewhere(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        return next(filter(None, (finder.find_spec(name, path) for finder in others)), None)


FINDER = Finder()


def yields_to(row: Module, found: ModuleSpec | None) -> bool:
    """Whether what Python would import by itself is no original, and so keeps its name."""
    if found is None:
        return False
    # Names such as `chamfer` are common, and a program's own chamfer.py is no build of a compiled module.
    compiled_at_top_level = "." not in row.name and row.source.endswith(".py")
    return row.only_if_missing or (compiled_at_top_level and is_own_source(found))


def is_own_source(found: ModuleSpec) -> bool:
    """Whether a module is one Python file that lies among a program's files, and not among installed packages."""
    if not found.origin or os.path.basename(found.origin) != found.name + ".py":
        return False
    folder = os.path.dirname(os.path.abspath(found.origin))
    if folder == os.path.abspath(sys.path[0]):
        return True
    on_python_path = folder in map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    return not on_python_path and not folder.endswith(("site-packages", "dist-packages", ".egg"))


def refusal(module: str, function: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise NotImplementedError(
            f"pcproc's stand-in for {module} does not cover {function}; "
            "`python -m pcproc.compat --list` says what is covered"
        )

    refuse.__name__ = refuse.__qualname__ = function
    return refuse


def announce(extension: Extension) -> None:
    announced = os.environ.get(ANNOUNCED, "").split()
    if extension.modules[0].name not in announced:
        os.environ[ANNOUNCED] = " ".join([*announced, extension.modules[0].name])
        if os.environ.get("LOCAL_RANK", "0") in ("0", "-1") and sys.stderr:
            print(f"pcproc: standing in for {extension.title}", file=sys.stderr)


def forget_originals() -> None:
    """Makes later imports get the stand-ins, also where an original came first."""
    for name, (_, row) in MODULES.items():
        original = sys.modules.get(name)
        spec = getattr(original, "__spec__", None)
        if original is None or isinstance(getattr(spec, "loader", None), Loader) or yields_to(row, spec):
            continue
        for loaded in [loaded for loaded in sys.modules if loaded == name or loaded.startswith(name + ".")]:
            del sys.modules[loaded]
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:
            vars(sys.modules[parent]).pop(child, None)
        warnings.warn(
            f"{name} was imported before pcproc.compat.install(), and code that has it keeps the original; "
            "call install() first, or run `python -m pcproc.compat SCRIPT`",
            RuntimeWarning,
            stacklevel=4,
        )


def find_loader(name: str) -> object:
    spec = importlib.util.find_spec(name)
    return spec and spec.loader


def activate() -> None:
    sys.meta_path[:] = [FINDER, *(finder for finder in sys.meta_path if finder is not FINDER)]
    forget_originals()
    complete_pyg(sys.modules.get(PYG_FLAGS))
    # chamfer_3D's wrapper looks for its extension with this function, which Python 3.12 removed.
    vars(importlib).setdefault("find_loader", find_loader)
