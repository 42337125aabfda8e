"""What the figures were measured on."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

from .measure import Failure, output_of


def cores() -> int:
    return len(os.sched_getaffinity(0))


def processor() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return str(names[0]) if names else platform.machine()


def gpu() -> str | None:
    try:
        printed = output_of(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])
    except Failure:
        return None
    return printed.splitlines()[0].replace(", ", ", driver ")


def versions(modules: set[str]) -> dict[str, str]:
    """The installed packages that hold `modules`."""
    packages = metadata.packages_distributions() if modules else {}
    return {name: metadata.version(name) for module in sorted(modules) for name in packages.get(module, [])[:1]}
