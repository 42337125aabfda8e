"""The checkup of this machine."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

import _pcproc


def doctor() -> dict[str, Any]:
    """What `pcproc doctor --json` gives: the driver, each GPU, whether it passes the self-test, and advice.

    It runs in a process of its own, so it starts no GPU in this one, and a broken GPU cannot harm this one.
    """
    folder = os.path.dirname(os.path.dirname(_pcproc.__file__))
    program = "import sys; sys.path.insert(0, sys.argv.pop()); from _pcproc.native import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "doctor", "--json", folder], capture_output=True, text=True)
    if not done.stdout:
        raise RuntimeError(f"pcproc doctor ended with status {done.returncode}: {done.stderr.strip()}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report
