"""The code that the manual shows."""

import re
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]


def test_the_first_example_of_the_manual(monkeypatch):
    monkeypatch.chdir(PROJECT)
    names = {}
    exec(re.search(r"```python\n(.*?)```", Path("docs/python.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert (len(names["small"]), names["groups"].shape) == (4096, (8, 128, 32, 3))
    assert names["xyz"].grad.any()


def test_the_training_example_runs_and_fails_while_it_has_learned_too_little(device):
    command = [sys.executable, PROJECT / "examples/train_pointnet2.py", "--steps", "4", "--device", device]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "% of 600 new shapes" in done.stdout, done.stderr
    assert done.returncode == 1
