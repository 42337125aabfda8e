"""``python -m pcproc.compat``: runs a program with the stand-ins in place."""

import io
import os
import subprocess
import sys
import textwrap

from pcproc.compat import install
from pcproc.compat._table import EXTENSIONS

USAGE = """\
usage: python -m pcproc.compat SCRIPT [ARGS]
       python -m pcproc.compat -m MODULE [ARGS]
       python -m pcproc.compat -c CODE [ARGS]
       python -m pcproc.compat --list

Runs a Python program with pcproc standing in for the CUDA extensions of PointNet++, PoinTr, OpenPCDet and others,
in the program and in every Python that it starts. --list says which."""


def listing() -> str:
    lines = []
    for extension in EXTENSIONS:
        lines.append(extension.title)
        for module in extension.modules:
            lines.append(f"  {module.name}")
            if module.not_covered:
                text = "not covered: " + ", ".join(module.not_covered)
                lines += textwrap.wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 8)
    return "\n".join(lines)


def interpreter_options() -> list[str]:
    # The function that `multiprocessing` starts its workers with. It leaves out -u, which torchrun passes.
    options: list[str] = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    unbuffered = isinstance(sys.__stdout__, io.TextIOWrapper) and sys.__stdout__.write_through
    return [*options, "-u"] if unbuffered else options


def mistake(arguments: list[str]) -> str:
    """What keeps a program from being run with these arguments, if anything."""
    if not arguments:
        return "name a script, or a module after -m"
    if arguments[0] in ("-m", "-c"):
        if len(arguments) == 1:
            return f"{arguments[0]} needs an argument"
    elif arguments[0].startswith("-"):
        return (
            f"unknown option {arguments[0]}; Python's options go before `-m pcproc.compat`, a script's after its name"
        )
    elif not os.path.exists(arguments[0]):
        return f"there is no file {arguments[0]}; to run a module, put -m before its name"
    if sys.flags.ignore_environment or sys.flags.no_site:
        return "the stand-ins cannot be passed on under Python's -E, -I or -S; call pcproc.compat.install() instead"
    return ""


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"], ["--list"]):
        print(listing() if arguments[0] == "--list" else USAGE)
        return 0
    if problem := mistake(arguments):
        print(f"error: {problem}\n\n{USAGE}", file=sys.stderr)
        return 2
    install()
    # A fresh interpreter in this process gives the program exactly Python's own `__main__`, path and tracebacks. It
    # also has NumPy not yet loaded, which matters to the many scripts that begin by setting OMP_NUM_THREADS.
    os.execv(sys.executable, [sys.executable, *interpreter_options(), *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
