"""The modules that pcproc stands in for. Every child process loads this file, so it imports next to nothing."""

from typing import NamedTuple


class Module(NamedTuple):
    name: str
    """What programs import. A package brings its submodules along."""
    source: str
    """The file, or the package's folder, under `pcproc/compat`."""
    not_covered: tuple[str, ...] = ()
    """The original's functions that the stand-in lacks. They can be imported, and raise when called."""
    only_if_missing: bool = False
    """Whether a module of this name that Python can find is left in place."""


class Extension(NamedTuple):
    title: str
    """Completes "standing in for"."""
    modules: tuple[Module, ...]


EXTENSIONS: tuple[Extension, ...] = (
    # PointNet++
    #
    # PoinTr and its relatives
    Extension("PoinTr's emd", (Module("emd", "pointr/emd.py"),)),
    #
    # CMRNet
    #
    # OpenPCDet
    #
    # Stratified Transformer and its relatives
)

MODULES = {module.name: (extension, module) for extension in EXTENSIONS for module in extension.modules}
